"""Conversion of clips to RGB, and their layout in a grid."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from motionbook import flow
from motionbook.memory import check_memory

CELL_GAP = 4  # pixels
TITLE_HEIGHT = 24  # pixels
BACKGROUND_RGB = (238, 240, 243)
TEXT_RGB = (30, 34, 42)

ClipRows = Mapping[str, Sequence[np.ndarray] | np.ndarray]


def is_flow_clip(clip: np.ndarray) -> bool:
    """Return whether `clip` has the shape of optical flow, (T, H, W, 2)."""
    return clip.ndim == 4 and clip.shape[-1] == 2


def convert_to_rgb(clip: np.ndarray, limit: float | None = None) -> np.ndarray:
    """Convert a video, flow or mask `clip` to uint8 (T, H, W, 3). Flow saturates at a speed of `limit`."""
    clip = np.asarray(clip)
    if is_flow_clip(clip):
        return flow.colour(clip, limit)
    if clip.dtype != np.uint8:
        clip = (clip.clip(0, 1) * 255).round().astype(np.uint8)
    return np.broadcast_to(clip.reshape(*clip.shape[:3], -1), (*clip.shape[:3], 3))


def resolve_flow_limit(clips: Sequence[np.ndarray], limit: float | None = None) -> float | None:
    """Return one saturation speed for all flow in `clips`, to two significant digits, or None if none is flow.

    The default for `limit` is the upper quartile of the clips' individual limits.
    """
    flow_clips = [clip for clip in clips if is_flow_clip(clip)]
    if not flow_clips:
        return None
    shared_limit = limit or np.quantile([flow.compute_speed_limit(clip) for clip in flow_clips], 0.75)
    return float(f"{shared_limit:.2g}")


def make_colour_wheel(diameter: int) -> np.ndarray:
    """Return the flow legend, `diameter` pixels wide: a pixel has the colour of its offset from the centre."""
    y, x = np.mgrid[-1 : 1 : diameter * 1j, -1 : 1 : diameter * 1j]
    return flow.colour(np.stack([x, y], axis=-1) * (np.hypot(x, y) <= 1)[..., None], 1)


def make_video_grid(
    clips: Sequence[np.ndarray],
    columns: int,
    titles: Sequence[str] = (),
    limit: float | None = None,
    width: int = 804,
) -> np.ndarray:
    """Tile clips into one video, in row-major order.

    A shorter clip repeats its last frame. Upscaling by 2 or more is nearest-neighbour, so that pixels stay visible.

    Args:
        clips: Videos (T, H, W, 3), flow (T, H, W, 2) or masks (T, H, W). The first sets the cells' aspect ratio.
        columns: Number of clips in a row.
        titles: Text above each clip. It may have fewer entries than `clips`.
        limit: Flow speed at full saturation, in pixels per frame. None scales each clip separately.
        width: Approximate maximum width of the grid, in pixels.

    Returns:
        The grid, uint8, shape (maximum T, height, width, 3).
    """
    cell_width = min(256, max(width // columns - CELL_GAP, 64)) // 16 * 16
    cell_height = round(cell_width * clips[0].shape[1] / clips[0].shape[2])
    row_count = math.ceil(len(clips) / columns)
    title_heights = [
        TITLE_HEIGHT if any(titles[row * columns : (row + 1) * columns]) else 0 for row in range(row_count)
    ]
    row_tops = np.cumsum([CELL_GAP + height for height in title_heights]) + cell_height * np.arange(row_count)
    cell_origins = [
        (CELL_GAP + index % columns * (cell_width + CELL_GAP), int(row_tops[index // columns]))
        for index in range(len(clips))
    ]

    grid_size = (CELL_GAP + columns * (cell_width + CELL_GAP), int(row_tops[-1]) + cell_height + CELL_GAP)
    frame_count = max(len(clip) for clip in clips)
    check_memory(frame_count * math.prod(grid_size) * 3, f"tile {len(clips)} clips", "Use fewer or shorter clips.")
    background = Image.new("RGB", grid_size, BACKGROUND_RGB)
    for (left, top), title in zip(cell_origins, titles, strict=False):
        ImageDraw.Draw(background).text((left + 2, top - 6), title, TEXT_RGB, load_font(), anchor="ls")

    grid = np.repeat(np.asarray(background)[None], frame_count, axis=0)
    for (left, top), clip in zip(cell_origins, clips, strict=True):
        _paste_frames(grid[:, top : top + cell_height, left : left + cell_width], convert_to_rgb(clip, limit))
    return grid


def make_row_grid(rows: ClipRows, limit: float | None = None) -> np.ndarray:
    """Tile clips into one video, with a title above each row.

    Args:
        rows: Mapping from a row's title to its clips, as for `make_video_grid`. All rows must have the same length.
        limit: Flow speed at full saturation, in pixels per frame. None scales each clip separately.

    Returns:
        The grid, uint8, shape (maximum T, height, width, 3).
    """
    row_lengths = [len(row) for row in rows.values()]
    column_count = row_lengths[0]
    if any(length != column_count for length in row_lengths):
        raise ValueError(f"All rows must have the same number of clips, but their lengths are {row_lengths}.")
    titles = [title for row_title in rows for title in (row_title, *[""] * (column_count - 1))]
    return make_video_grid([clip for row in rows.values() for clip in row], column_count, titles, limit)


@cache
def load_font() -> ImageFont.FreeTypeFont:
    """Load the DejaVu Sans font that Matplotlib bundles, so that text is identical on every platform."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 15)


def _paste_frames(cell: np.ndarray, frames: np.ndarray) -> None:
    """Resize RGB `frames` into the top left of `cell` (T, H, W, 3) in place, repeating the last frame."""
    scale = min(cell.shape[2] / frames.shape[2], cell.shape[1] / frames.shape[1])
    height, width = (max(1, round(length * scale)) for length in frames.shape[1:3])
    interpolation = cv2.INTER_NEAREST_EXACT if scale >= 2 else cv2.INTER_AREA
    for t, frame in enumerate(frames):
        stop = None if t == len(frames) - 1 else t + 1
        cell[t:stop, :height, :width] = cv2.resize(frame.copy(), (width, height), interpolation=interpolation)
