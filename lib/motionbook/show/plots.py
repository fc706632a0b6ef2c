"""Matplotlib plots of frames, flow fields and loss curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from motionbook.show import markup, video_grid

BLUE = "#2f6fb3"
ORANGE = "#d9751e"
GREEN = "#3f9b5b"
CHARCOAL = "#2b303a"
GRID_COLOUR = "#eceef1"


def axes(columns: int = 1, rows: int = 1, height: float = 3.0, width: float = 8.0) -> tuple[Figure, Any]:
    """Create a Matplotlib figure with a grid of subplots, sized for the page.

    Args:
        columns: Number of subplot columns.
        rows: Number of subplot rows.
        height: Height of the figure, in inches.
        width: Width of the figure, in inches.

    Returns:
        The figure, to pass to `figure`, and one `Axes` or an array of them, as from `Figure.subplots`.
    """
    figure = Figure(figsize=(width, height), layout="constrained")
    subplots = figure.subplots(rows, columns)
    for axis in figure.axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, subplots


def pictures(images: Mapping[str, np.ndarray], caption: str, limit: float | None = None) -> markup.Html:
    """Plot a row of titled images.

    Args:
        images: Mapping from title to an RGB image (H, W, 3), a flow field (H, W, 2), or a greyscale image (H, W) that
            is uint8 or in [0, 1].
        caption: Text below the plot.
        limit: Flow speed at full saturation, in pixels per frame. The default is estimated.

    Returns:
        The captioned plot, with a colour legend if any image is flow.
    """
    clips = [np.asarray(image)[None] for image in images.values()]
    limit = video_grid.resolve_flow_limit(clips, limit)
    panel_width = min(2.6, 8 / len(clips))  # inches
    panel_height = panel_width * clips[0].shape[1] / clips[0].shape[2]
    figure, _ = axes(len(clips), height=panel_height + 0.35, width=panel_width * len(clips))
    for axis, title, clip in zip(figure.axes, images, clips, strict=True):
        draw_image(axis, video_grid.convert_to_rgb(clip, limit)[0])
        axis.set_title(title, fontsize=10, parse_math=False)
    return markup.figure(figure, caption, markup.make_flow_legend(limit))


def plot_frames(
    clips: Mapping[str, np.ndarray], caption: str, frame_count: int = 8, limit: float | None = None
) -> markup.Html:
    """Plot a row of evenly spaced frames for each clip.

    Args:
        clips: Mapping from title to a video (T, H, W, 3), flow (T, H, W, 2) or a mask (T, H, W).
        caption: Text below the plot.
        frame_count: Number of frames in a row, sampled over the length of the shortest clip.
        limit: Flow speed at full saturation, in pixels per frame. The default is estimated.

    Returns:
        The captioned plot, with a colour legend if any clip is flow.
    """
    limit = video_grid.resolve_flow_limit(list(clips.values()), limit)
    height, width = next(iter(clips.values())).shape[1:3]
    min_length = min(len(clip) for clip in clips.values())
    frame_indices = np.linspace(0, min_length - 1, frame_count).round().astype(int)
    figure, subplots = axes(frame_count, len(clips), height=7.6 / frame_count * len(clips) * height / width + 0.3)
    for row_axes, (title, clip) in zip(np.reshape(subplots, (-1, frame_count)), clips.items(), strict=True):
        for axis, frame in zip(row_axes, video_grid.convert_to_rgb(clip[frame_indices], limit), strict=True):
            draw_image(axis, frame)
        row_axes[0].set_ylabel(title, fontsize=9, parse_math=False)
    for axis, frame_index in zip(figure.axes, frame_indices, strict=False):
        axis.set_title(f"frame {frame_index}", fontsize=9)
    return markup.figure(figure, caption, markup.make_flow_legend(limit))


def plot_flow_arrows(frame: np.ndarray, flow_field: np.ndarray, caption: str) -> markup.Html:
    """Plot a flow field as arrows on its frame, and colour-coded beside the colour wheel.

    Args:
        frame: The first frame of the pair, uint8, shape (H, W, 3).
        flow_field: The flow, in pixels per frame, shape (H, W, 2).
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    limit = video_grid.resolve_flow_limit([flow_field[None]])
    assert limit is not None
    height, width = flow_field.shape[:2]
    stride = max(1, width // 26)
    y, x = np.mgrid[stride // 2 : height : stride, stride // 2 : width : stride]
    is_moving = flow_field[y, x].any(axis=-1)
    y = y[is_moving]
    x = x[is_moving]
    u, v = flow_field[y, x].T

    figure, (arrow_axis, colour_axis, wheel_axis) = axes(3)
    draw_image(arrow_axis, frame // 2 + 127)
    arrow_axis.quiver(x, y, u, v, angles="xy", scale_units="xy", scale=0.5, width=0.006)
    arrow_axis.set_title("as arrows, twice their true length", fontsize=10)
    draw_image(colour_axis, video_grid.convert_to_rgb(flow_field[None], limit)[0])
    colour_axis.set_title("as colour", fontsize=10)
    wheel_axis.imshow(video_grid.make_colour_wheel(201), extent=(-limit, limit, limit, -limit))
    wheel_axis.set(xlabel="u (px a frame)", ylabel="v (px a frame)")
    wheel_axis.set_title("the key", fontsize=10)
    return markup.figure(figure, caption)


def make_loss_figure(losses: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    """Plot each training stage's per-step losses and their moving averages.

    Args:
        losses: Mapping from stage to loss name to values, shape (steps,), as in `Run.losses`.

    Returns:
        A figure with one subplot per stage, to save or to pass to `figure`.
    """
    stage_count = len(losses)
    figure, _ = axes(stage_count, height=2.8 + 0.4 * stage_count, width=max(8, 3.2 * stage_count))
    for axis, (stage, curves) in zip(figure.axes, losses.items(), strict=True):
        for loss_name, values in curves.items():
            colour = ORANGE if loss_name.endswith("generator") else BLUE
            line_style = "--" if stage == "joint" and loss_name.startswith("texture") else "-"
            steps = np.arange(1, len(values) + 1)
            window_size = max(1, len(values) // 40)
            moving_average = np.convolve(values, np.ones(window_size) / window_size, "valid")
            window_centres = steps[window_size // 2 :][: len(moving_average)]
            axis.plot(steps, values, color=colour, alpha=0.2, linewidth=0.6)
            axis.plot(window_centres, moving_average, line_style, color=colour, label=loss_name.replace("_", " "))
        is_wasserstein = stage == "tgan"  # Wasserstein losses can have either sign
        chance_loss = 0 if is_wasserstein else 2 * np.log(2)
        axis.axhline(chance_loss, color="grey", ls=":", label="a discriminator that guesses")
        axis.set(title=f"{stage} stage", xlabel="step", ylabel="loss")
        if not is_wasserstein:  # clip the axis, or early outliers would dominate its range
            axis.set_ylim(0, max(2.0, *(1.5 * np.quantile(values, 0.95) for values in curves.values())))
        axis.legend(fontsize=8, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=3 // stage_count)
    return figure


def draw_image(axis: Axes, image: np.ndarray, extent: tuple[float, float, float, float] | None = None) -> None:
    """Draw `image` on `axis` with a border and no ticks. `extent` is as for `imshow`."""
    axis.imshow(image, interpolation="nearest", extent=extent)
    axis.set(xticks=[], yticks=[])
    axis.spines[:].set(visible=True, color="#c8ccd2")
