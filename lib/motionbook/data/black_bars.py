"""Removal of letterbox and pillarbox bars, which would count as a static background."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from motionbook.data.sources import Source, open_frame_stream
from motionbook.video import FrameStream

MAX_BLACK_LEVEL = 24  # above video black, 16, in a file whose range is mislabelled
MIN_BAR_FRACTION = 0.04  # of the frame, on each side; thinner borders do not affect the framing
MAX_LIT_FRACTION = 0.03  # of a line in a bar, for compression artefacts
EDGE_WIDTH = 2  # pixels over which scaling and compression blur the edge of a bar


class Bars(NamedTuple):
    """The thickness in pixels of the bars at the top and the left. The opposite ones are equally thick."""

    top: int = 0
    left: int = 0

    def crop_image(self, image: np.ndarray) -> np.ndarray:
        """Return `image`, shape (H, W, ...), without the bars."""
        height, width = image.shape[:2]
        return np.ascontiguousarray(image[self.top : height - self.top, self.left : width - self.left])


def open_stream_without_bars(source: Source, fps: float | None, short_side: int) -> tuple[FrameStream, Bars]:
    """Return a stream of the picture between the bars of `source`, at about `short_side`, and the cropped bars.

    The video is decoded an extra time only if its first frame has black borders.
    """
    frames, times = open_frame_stream(source, fps, short_side)
    first_frame = next(frames)
    frames = chain([first_frame], frames)
    if not any(_measure_black_borders(_find_lit_pixels(first_frame))):
        return FrameStream(frames, times), Bars()
    bars = _detect_bars(frames)
    enlargement = min(first_frame.shape[:2]) / min(bars.crop_image(first_frame).shape[:2])
    frames, times = open_frame_stream(source, fps, round(short_side * enlargement))
    enlarged_frame = next(frames)
    scale = len(enlarged_frame) / len(first_frame)  # less than `enlargement` for a small video, which is not upscaled
    bars = Bars(round(scale * bars.top), round(scale * bars.left))
    return FrameStream(_crop_frames(chain([enlarged_frame], frames), bars), times), bars


def _crop_frames(frames: Iterator[np.ndarray], bars: Bars) -> Iterator[np.ndarray]:
    """Yield `frames` without `bars`. A repeated array object, which marks a lost frame, remains one."""
    previous_frame = None
    for frame in frames:
        if frame is not previous_frame:
            picture = bars.crop_image(frame)
        previous_frame = frame
        yield picture


def _detect_bars(frames: Iterator[np.ndarray]) -> Bars:
    """Return the borders that are black in all `frames` and end at a straight edge, unlike a dark background."""
    lit_counts: np.ndarray = np.zeros((), np.int32)
    lit_frame_count = 0
    for is_lit in map(_find_lit_pixels, frames):
        lit_counts = lit_counts + is_lit
        lit_frame_count += bool(is_lit.any())
    height, width = lit_counts.shape
    top, left = _measure_black_borders(lit_counts > 0)
    if min(height - 2 * top, width - 2 * left) <= 8 * EDGE_WIDTH:
        return Bars()
    edge_indices = [EDGE_WIDTH, -1 - EDGE_WIDTH]
    for bars in (Bars(top, left), Bars(top, 0), Bars(0, left)):
        is_usually_lit = bars.crop_image(lit_counts) > lit_frame_count / 2
        edges = (is_usually_lit[edge_indices], is_usually_lit[:, edge_indices])
        if any(bars) and all(edge.mean() > 0.5 for edge, thickness in zip(edges, bars, strict=True) if thickness):
            return Bars(*(thickness + EDGE_WIDTH if thickness else 0 for thickness in bars))
    return Bars()


def _find_lit_pixels(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) > MAX_BLACK_LEVEL


def _measure_black_borders(is_lit: np.ndarray) -> tuple[int, int]:
    """Return the number of rows, and of columns, that are black at both ends of `is_lit`, or 0 if they are few."""

    def count_black_lines(lit_fractions: np.ndarray) -> int:
        is_picture = np.maximum(lit_fractions, lit_fractions[::-1]) > MAX_LIT_FRACTION
        line_count = int(is_picture.argmax()) if is_picture.any() else len(is_picture) // 2
        return line_count if line_count >= MIN_BAR_FRACTION * len(is_picture) else 0

    return count_black_lines(is_lit.mean(axis=1)), count_black_lines(is_lit.mean(axis=0))
