"""Video players, plots, diagrams and HTML reports. No other package renders output."""

from motionbook.show.diagrams import (
    draw_discovery_pipeline,
    draw_ftgan_pipeline,
    draw_generator_comparison,
    draw_linear_probe,
    draw_network,
    draw_texture_generator,
)
from motionbook.show.html_reports import write_groups, write_study
from motionbook.show.markup import Html, figure, play, play_file, play_rows, render_images, source
from motionbook.show.monitor import Monitor
from motionbook.show.plots import axes, make_loss_figure, pictures, plot_flow_arrows, plot_frames
from motionbook.show.primitive_plots import (
    draw_boxes,
    play_timeline,
    plot_alignment,
    plot_clip_components,
    plot_component_graph,
    plot_dendrograms,
    plot_instance_labels,
    plot_vocabulary,
)
from motionbook.show.result_plots import (
    confusions,
    plot_accuracy_curves,
    plot_convergence,
    plot_estimates,
    plot_few_shot_curves,
    plot_mmd_by_frame,
    plot_similarity_matrices,
    tabulate_claims,
)
from motionbook.show.sliders import Slider, show_sliders
from motionbook.show.video_grid import make_row_grid, make_video_grid

__all__ = [
    "Html",
    "Monitor",
    "Slider",
    "axes",
    "confusions",
    "draw_boxes",
    "draw_discovery_pipeline",
    "draw_ftgan_pipeline",
    "draw_generator_comparison",
    "draw_linear_probe",
    "draw_network",
    "draw_texture_generator",
    "figure",
    "make_loss_figure",
    "make_row_grid",
    "make_video_grid",
    "pictures",
    "play",
    "play_file",
    "play_rows",
    "play_timeline",
    "plot_accuracy_curves",
    "plot_alignment",
    "plot_clip_components",
    "plot_component_graph",
    "plot_convergence",
    "plot_dendrograms",
    "plot_estimates",
    "plot_few_shot_curves",
    "plot_flow_arrows",
    "plot_frames",
    "plot_instance_labels",
    "plot_mmd_by_frame",
    "plot_similarity_matrices",
    "plot_vocabulary",
    "render_images",
    "show_sliders",
    "source",
    "tabulate_claims",
    "write_groups",
    "write_study",
]
