"""Plots of each step of motion primitive discovery and matching (Yang et al. 2013, Figures 1 and 3 to 6)."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from PIL import Image, ImageDraw

from motionbook import flow
from motionbook.data import Recording
from motionbook.data.sources import open_frame_stream
from motionbook.show import markup, video_grid
from motionbook.show.plots import BLUE, ORANGE, axes, draw_image
from motionbook.show.video_grid import BACKGROUND_RGB, TEXT_RGB
from motionbook.video import stack_frames

if TYPE_CHECKING:  # `primitives` imports scikit-learn, which is slow, so functions import it when they are called
    from scipy.sparse import coo_matrix

    from motionbook.primitives import ActorFlow, Box, Mixture, MotionInstances, MotionPrimitives, Recipe

# Layout of `play_timeline`, in pixels.
TIMELINE_WIDTH = 760
PANEL_SIZE = 224
ROW_HEIGHT = 22
BARS_LEFT = 370
BARS_RIGHT = TIMELINE_WIDTH - 12
BARS_TOP = PANEL_SIZE + 2 * ROW_HEIGHT

MAX_TIMELINE_ROWS = 10
MAX_TIMELINE_SECONDS = 12


def draw_boxes(frames: np.ndarray, box: Box) -> np.ndarray:
    """Draw the actor's bounding box on each frame.

    Args:
        frames: Greyscale frames or masks, shape (T, H, W).
        box: The box's centre in each frame, and its size, in pixels.

    Returns:
        RGB frames, uint8, shape (len(box.centres), H, W, 3).
    """
    rgb_frames = video_grid.convert_to_rgb(frames[: len(box.centres)]).copy()
    for frame, centre in zip(rgb_frames, box.centres, strict=True):
        top_left, bottom_right = (centre + np.outer([-0.5, 0.5], box.size)).round().astype(int).tolist()
        cv2.rectangle(frame, top_left, bottom_right, (255, 140, 0), 2)
    return rgb_frames


def plot_vocabulary(model: MotionPrimitives, caption: str, max_count: int = 18) -> markup.Html:
    """Plot the most frequent primitives, each as its expected flow and a text description (Figure 1).

    Args:
        model: A fitted model.
        caption: Text below the plot.
        max_count: Maximum number of primitives to plot.

    Returns:
        The captioned plot.
    """
    mixtures = model.primitives_[:max_count]
    extent = _compute_extent(model.primitives_)
    descriptions = model.words()
    column_count = min(len(mixtures), 6)
    row_count = math.ceil(len(mixtures) / column_count)
    figure, _ = axes(column_count, row_count, height=1.85 * row_count, width=8 * max(column_count, 2) / 6)
    for index, (axis, mixture) in enumerate(zip(figure.axes, mixtures, strict=False)):
        _draw_mixture(axis, mixture, model.recipe_, extent)
        axis.set_xlabel(textwrap.fill(f"{index}: {descriptions[index]}", 20), fontsize=8)
    for axis in figure.axes[len(mixtures) :]:
        axis.set_axis_off()
    return markup.figure(figure, caption, markup.make_direction_legend())


def plot_clip_components(
    actor_flow: ActorFlow, points: np.ndarray, clip_mixtures: Sequence[Mixture], clip_index: int, recipe: Recipe
) -> markup.Html:
    """Plot one clip's flow points by position and by velocity, and its Gaussian components (Figure 4).

    Args:
        actor_flow: The video's flow, from `primitives.measure`.
        points: The clip's (x, y, u, v) points, in box widths and box widths per second, shape (N, 4).
        clip_mixtures: The components of every clip, from `primitives.find_components`.
        clip_index: Index of the clip in `clip_mixtures`.
        recipe: The recipe that produced the other arguments.

    Returns:
        The captioned plot.
    """
    from motionbook.primitives import rescale

    mixture = clip_mixtures[clip_index]
    scaled_points = rescale(points, recipe)
    colours = _compute_direction_colours(scaled_points[:, 2:])
    figure, (position_axis, velocity_axis, component_axis) = axes(3, height=3.2)

    _draw_actor_crop(position_axis, actor_flow, clip_index, recipe)
    position_axis.scatter(*scaled_points[:, :2].T, c=colours, s=7, linewidths=0)
    position_axis.set_title(f"{len(points)} points, by place", fontsize=10)

    velocity_axis.scatter(*points[:, 2:].T, c=colours, s=7, linewidths=0)
    limit = 1.1 * np.abs(points[:, 2:]).max(initial=0.01)
    velocity_axis.set(xlim=(-limit, limit), ylim=(limit, -limit), aspect=1, xlabel="u (widths a second)", ylabel="v")
    velocity_axis.set_title("the same, by velocity", fontsize=10)

    _draw_actor_crop(component_axis, actor_flow, clip_index, recipe)
    _draw_covariance_ellipses(component_axis, mixture)
    component_axis.set_title(f"{len(mixture.weights)} components", fontsize=10)

    caption = f"Clip {clip_index}. An ellipse shows where a component lies, out to 1.5 standard deviations."
    return markup.figure(figure, caption, markup.make_direction_legend())


def plot_component_graph(instances: MotionInstances, edges: coo_matrix, caption: str) -> markup.Html:
    """Plot a video's components over time, and the adjacency matrix that links them (Figure 5).

    Args:
        instances: The video's components and their instances, from `primitives.find_instances`.
        edges: Edge weights in [0, 1], shape (components, components), from `primitives.graph`.
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    figure, (graph_axis, matrix_axis) = axes(2, height=3.4)
    graph_axis.get_subplotspec().get_gridspec().set_width_ratios([3, 2])
    means = instances.components.means
    jittered_times = instances.clip_indices + np.random.default_rng(0).uniform(-0.2, 0.2, len(means))

    # Draw only each component's maximum-weight edge, which is enough to show the connectivity.
    strongest_neighbours = np.ravel(edges.tocsr().argmax(axis=1)) if edges.nnz else np.zeros(len(means), int)
    source_indices = np.unique(edges.row)
    endpoints = np.stack([source_indices, strongest_neighbours[source_indices]])
    graph_axis.plot(jittered_times[endpoints], means[endpoints, 0], color="#b8bcc4", linewidth=0.4, zorder=0)
    graph_axis.scatter(jittered_times, means[:, 0], c=_compute_direction_colours(means[:, 2:]), s=9, linewidths=0)
    label_box = {"boxstyle": "circle,pad=0.2", "fc": "w", "lw": 0.5}
    for instance_index in range(instances.instance_count):
        is_member = instances.instance_indices == instance_index
        centroid = (jittered_times[is_member].mean(), means[is_member, 0].mean())
        graph_axis.text(*centroid, instance_index, ha="center", va="center", fontsize=8, bbox=label_box)
    graph_axis.set(xlabel="clip", ylabel="x (widths of the box)")
    graph_axis.set_title("components, and the instances that they form", fontsize=10)

    adjacency = (edges + edges.T).tocsr()[:300, :300].toarray()
    matrix_axis.imshow(adjacency, cmap="Greys", vmin=0, vmax=1, interpolation="nearest")
    matrix_axis.set(xlabel="component, in order of time", ylabel="component")
    matrix_axis.set_title("edge weights (black is 1)", fontsize=10)
    return markup.figure(figure, caption, markup.make_direction_legend())


def plot_dendrograms(linkage_matrices: Mapping[str, np.ndarray], merge_threshold: float, caption: str) -> markup.Html:
    """Plot hierarchical clusterings of instances side by side, with the threshold that defines their clusters.

    Args:
        linkage_matrices: Mapping from panel title to a SciPy linkage matrix, shape (instances − 1, 4).
        merge_threshold: Distance below which clusters merge, as log(1 + symmetric KL divergence).
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    from scipy.cluster.hierarchy import dendrogram

    figure, _ = axes(len(linkage_matrices), height=2.8)
    for axis, (title, linkage) in zip(figure.axes, linkage_matrices.items(), strict=True):
        dendrogram(linkage, color_threshold=merge_threshold, no_labels=True, above_threshold_color="grey", ax=axis)
        axis.axhline(merge_threshold, color=BLUE, ls=":")
        axis.set(xlabel="instances", ylabel="log(1 + symmetric KL)")
        cluster_count = 1 + (linkage[:, 2] > merge_threshold).sum()
        axis.set_title(f"{title}: {cluster_count} groups", fontsize=10)
    return markup.figure(figure, caption)


def plot_instance_labels(
    actor_flow: ActorFlow, instances: MotionInstances, model: MotionPrimitives, caption: str, max_count: int = 6
) -> markup.Html:
    """Plot a video's largest instances in temporal order, above the primitives assigned to them (Figure 6).

    Args:
        actor_flow: The video's flow, from `primitives.measure`.
        instances: The video's instances, from `model.extract_instances`.
        model: A fitted model.
        caption: Text below the plot.
        max_count: Maximum number of instances to plot.

    Returns:
        The captioned plot.
    """
    from motionbook.primitives.vocabulary import label

    instance_indices = np.sort(np.argsort(-instances.instance_weights)[:max_count])
    primitive_indices = label(instances, model.primitives_)
    extent = _compute_extent([*model.primitives_, instances.components])
    figure, subplots = axes(max_count, 3, height=4.4)
    subplots = np.reshape(subplots, (3, max_count))
    for axis in subplots[:, len(instance_indices) :].ravel():
        axis.set_axis_off()
    for (crop_axis, instance_axis, primitive_axis), instance_index in zip(subplots.T, instance_indices, strict=False):
        clip_indices = instances.clip_indices[instances.instance_indices == instance_index]
        primitive_index = primitive_indices[instance_index]
        _draw_actor_crop(crop_axis, actor_flow, int(np.median(clip_indices)), model.recipe_, white_fraction=0)
        crop_axis.set_title(f"clips {clip_indices.min()} to {clip_indices.max()}", fontsize=9)
        _draw_mixture(instance_axis, instances.get_instance(instance_index), model.recipe_, extent)
        _draw_mixture(primitive_axis, model.primitives_[primitive_index], model.recipe_, extent)
        primitive_axis.set_xlabel(f"label {primitive_index}", fontsize=9)
    for axis, row_label in zip(subplots[:, 0], ["video", "instance", "primitive"], strict=True):
        axis.set_ylabel(row_label, fontsize=9)
    return markup.figure(figure, caption, markup.make_direction_legend())


def plot_alignment(query: np.ndarray, examples: Mapping[str, np.ndarray], caption: str) -> markup.Html:
    """Plot the symbol similarities between a query string and each example, with the optimal alignment path.

    Args:
        query: A string of unit-length symbols, shape (clips, D).
        examples: Mapping from panel title to a string, shape (clips, D).
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    from motionbook.primitives.strings import align_strings

    figure, _ = axes(len(examples))
    for axis, (title, example) in zip(figure.axes, examples.items(), strict=True):
        score, path = align_strings(query, example)
        heatmap = axis.imshow(example @ query.T, cmap="Blues", vmin=0, vmax=1, origin="lower", aspect="auto")
        axis.plot(path, "o-", color=ORANGE, markersize=3, linewidth=1)
        axis.set(xlabel="clip of the query", ylabel="clip of the example")
        axis.locator_params(integer=True)
        axis.set_title(f"{title}: {score:.2f}", fontsize=10, parse_math=False)
    figure.colorbar(heatmap, ax=figure.axes, label="agreement")
    return markup.figure(figure, caption)


def play_timeline(recording: Recording, model: MotionPrimitives, caption: str) -> markup.Html:
    """Play a video beside the flow of its active primitives, above a timeline of their activations.

    Args:
        recording: The video. Only its first 12 seconds are shown.
        model: A fitted model. Only the 10 primitives that are most active in the video are shown.
        caption: Text below the player.

    Returns:
        The video player.
    """
    from motionbook.primitives import CLIP_FRAMES, FPS, compute_expected_flow

    stream = open_frame_stream(recording.source, FPS, PANEL_SIZE, stop=2 * FPS * MAX_TIMELINE_SECONDS)
    frames, timestamps = stack_frames(stream, recording.name)
    (activations,) = model.timelines([recording])  # (clips, primitives)
    activations = activations[: MAX_TIMELINE_SECONDS * FPS // CLIP_FRAMES]
    frame_count = len(activations) * CLIP_FRAMES

    extent = _compute_extent(model.primitives_)
    flow_by_primitive = {}
    for index in _select_active_primitives(activations):
        expected_flow = compute_expected_flow(model.primitives_[index], model.recipe_, extent=extent)
        flow_by_primitive[index] = expected_flow / flow.compute_speed_limit(expected_flow)

    height, width = frames.shape[1:3]
    video_width = min(round(PANEL_SIZE * width / height), TIMELINE_WIDTH - PANEL_SIZE - 24)
    video_height = min(PANEL_SIZE, max(1, round(video_width * height / width)))
    video_left = (TIMELINE_WIDTH - video_width - PANEL_SIZE - 8) // 2
    flow_left = video_left + video_width + 8
    panel_top = ROW_HEIGHT + 4
    bars_bottom = BARS_TOP + ROW_HEIGHT * len(flow_by_primitive)

    background = _draw_activation_bars(activations, flow_by_primitive, model.words())
    canvas = ImageDraw.Draw(background)
    font = video_grid.load_font()
    canvas.text((BARS_LEFT, bars_bottom + 3), "0 s", TEXT_RGB, font)
    canvas.text((BARS_RIGHT, bars_bottom + 3), f"{frame_count / FPS:.1f} s", TEXT_RGB, font, anchor="ra")
    canvas.text((video_left, 4), "video", TEXT_RGB, font)
    canvas.text((flow_left, 4), "primitives under way", TEXT_RGB, font)

    output_frames = np.repeat(np.asarray(background)[None], frame_count, axis=0)
    video_panel = output_frames[:, panel_top : panel_top + video_height, video_left : video_left + video_width]
    flow_panel = output_frames[:, panel_top : panel_top + PANEL_SIZE, flow_left : flow_left + PANEL_SIZE]
    for t in range(frame_count):
        source_index = np.searchsorted(timestamps - timestamps[0], (t + 0.5) / FPS) - 1
        video_panel[t] = cv2.resize(frames[source_index], (video_width, video_height))
        active_flows = (flow_by_primitive[index] for index in flow_by_primitive if activations[t // CLIP_FRAMES, index])
        total_flow = sum(active_flows, np.zeros((64, 64, 2)))
        flow_panel[t] = cv2.resize(flow.colour(total_flow, 1), (PANEL_SIZE, PANEL_SIZE))
        cursor_x = round(np.interp(t + 0.5, [0, frame_count], [BARS_LEFT, BARS_RIGHT]))
        output_frames[t, BARS_TOP - 4 : bars_bottom + 2, cursor_x - 1 : cursor_x + 1] = TEXT_RGB
    return markup.play_frames(output_frames, caption, FPS, markup.make_direction_legend())


def _select_active_primitives(activations: np.ndarray) -> list[int]:
    """Return the indices of the most active columns of `activations` (clips, primitives), ordered by onset."""
    top_indices = np.argsort(-activations.sum(axis=0))[:MAX_TIMELINE_ROWS].tolist()
    active_indices = [index for index in top_indices if activations[:, index].any()]
    return sorted(active_indices, key=lambda index: np.flatnonzero(activations[:, index])[0])


def _draw_activation_bars(
    activations: np.ndarray, flow_by_primitive: Mapping[int, np.ndarray], descriptions: Sequence[str]
) -> Image.Image:
    """Draw the timeline's background: a row of `activations` for each primitive in `flow_by_primitive`."""
    image_height = BARS_TOP + ROW_HEIGHT * (len(flow_by_primitive) + 1) + 6
    image = Image.new("RGB", (TIMELINE_WIDTH, image_height), BACKGROUND_RGB)
    canvas = ImageDraw.Draw(image)
    clip_edges = np.linspace(BARS_LEFT, BARS_RIGHT, len(activations) + 1)
    for row, (index, expected_flow) in enumerate(flow_by_primitive.items()):
        y = BARS_TOP + ROW_HEIGHT * row
        direction_rgb = flow.colour(expected_flow.mean(axis=(0, 1))[None, None], 1e-6)[0, 0]
        bar_rgb = tuple((direction_rgb * 0.9).astype(int))
        row_label = f"{index}: {descriptions[index]}"
        canvas.text((BARS_LEFT - 8, y + ROW_HEIGHT // 2), row_label, TEXT_RGB, video_grid.load_font(), anchor="rm")
        canvas.rectangle((BARS_LEFT, y + 3, BARS_RIGHT, y + ROW_HEIGHT - 3), "white")
        for clip_index in np.flatnonzero(activations[:, index]):
            canvas.rectangle((clip_edges[clip_index], y + 3, clip_edges[clip_index + 1], y + ROW_HEIGHT - 3), bar_rgb)
    return image


def _compute_extent(mixtures: Sequence[Mixture]) -> float:
    """Return the side length, in box widths, of a centred square that contains the means of `mixtures`."""
    return max(1.0, *(2.1 * float(np.abs(mixture.means[:, :2]).max(initial=0)) for mixture in mixtures))


def _render_expected_flow(mixture: Mixture, recipe: Recipe, extent: float) -> np.ndarray:
    """Render the expected flow of `mixture` as RGB, saturating at its 99th percentile speed."""
    from motionbook.primitives import compute_expected_flow

    expected_flow = compute_expected_flow(mixture, recipe, extent=extent)
    return flow.colour(expected_flow, float(np.quantile(np.linalg.norm(expected_flow, axis=-1), 0.99)) or None)


def _draw_mixture(axis: Axes, mixture: Mixture, recipe: Recipe, extent: float) -> None:
    """Draw the expected flow of `mixture` on `axis`, with arrows for its reduction to three Gaussians."""
    from motionbook.primitives.mixtures import reduce_mixture

    limit = extent / 2
    draw_image(axis, _render_expected_flow(mixture, recipe, extent), extent=(-limit, limit, limit, -limit))
    x, y, u, v = reduce_mixture(mixture, 3, np.random.default_rng(0)).means.T
    speed = np.hypot(u, v) + 1e-9
    axis.quiver(x, y, u / speed, v / speed, angles="xy", pivot="middle", scale=7, width=0.014)


def _draw_actor_crop(
    axis: Axes, actor_flow: ActorFlow, clip_index: int, recipe: Recipe, white_fraction: float = 0.6
) -> None:
    """Draw the middle frame of clip `clip_index` in box coordinates, blended with `white_fraction` of white."""
    from motionbook.primitives import CLIP_FRAMES

    crop = actor_flow.crops[min(clip_index * CLIP_FRAMES + 1, len(actor_flow.crops) - 1)]
    half_height, half_width = np.array(crop.shape) / recipe.pixels / 2
    blended_crop = white_fraction + (1 - white_fraction) * crop / 255
    image = video_grid.convert_to_rgb(blended_crop[None])[0]
    draw_image(axis, image, extent=(-half_width, half_width, half_height, -half_height))
    axis.autoscale(False)


def _draw_covariance_ellipses(axis: Axes, mixture: Mixture) -> None:
    """Draw the (x, y) covariance of each component of `mixture`, at 1.5 standard deviations."""
    colours = _compute_direction_colours(mixture.means[:, 2:])
    for mean, covariance, colour in zip(mixture.means, mixture.covariances, colours, strict=True):
        eigenvalues, eigenvectors = np.linalg.eigh(covariance[:2, :2])
        width, height = 3 * np.sqrt(eigenvalues)
        angle = np.degrees(np.arctan2(eigenvectors[1, 0], eigenvectors[0, 0]))
        axis.add_patch(Ellipse(mean[:2], width, height, angle=angle, fc=(*colour, 0.4), ec=colour, lw=0.8))


def _compute_direction_colours(velocities: np.ndarray) -> np.ndarray:
    """Return the saturated flow colour of each of `velocities` (N, 2), as RGB in [0, 1]."""
    return flow.colour(velocities[None], 1e-6)[0] / 255 * 0.92
