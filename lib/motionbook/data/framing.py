"""Conversion of a video of any aspect ratio to the square input of the networks.

The result is a structured array of *cached windows*: frame ranges of equal length, each with its own crop, from which
clips are extracted.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice

import cv2
import numpy as np

from motionbook import flow
from motionbook.data.frame_pairs import FramePair
from motionbook.flow.transforms import resize_images
from motionbook.settings import Size

FRAMINGS = ("squash", "motion")
FRAMING_VERSIONS = {"squash": "squash", "motion": "motion 2"}  # in the cache key: change one when its output changes
MIN_CROP_SIDE = 96  # pixels; a frame whose short side is at most this is treated as already cropped
MAX_OVERHANG = 0.15  # fraction of the crop that may leave the frame to cancel camera shake, with replicate padding
MOTION_THRESHOLD = 20  # grey levels: above sensor noise, and below the contrast of a limb with the background


def get_flow_resolution(size: Size) -> int:
    """Return the short side at which flow is estimated for clips of `size`, so that a limb is several pixels wide."""
    return max(152, 3 * size.resized_pixels)


def get_window_length(clip_length: int) -> int:
    """Return the length in frames of a window of the "motion" framing, for clips of `clip_length` frames."""
    return clip_length * 3 // 2


def allocate_windows(window_count: int, window_length: int, resolution: int) -> np.ndarray:
    """Return `window_count` zeroed windows, with the fields "frames" (uint8, 3 channels) and "flow" (float16, 2)."""
    shape = (window_length, resolution, resolution)
    return np.zeros(window_count, [("frames", np.uint8, (*shape, 3)), ("flow", np.float16, (*shape, 2))])


def pad_or_truncate_windows(windows: np.ndarray, window_length: int) -> np.ndarray:
    """Truncate `windows` to `window_length` frames, or pad them with their last frame and zero flow."""
    window_count, input_length, resolution = windows["frames"].shape[:3]
    output_windows = allocate_windows(window_count, window_length, resolution)
    output_windows["frames"] = windows["frames"][:, np.arange(window_length).clip(max=input_length - 1)]
    output_windows["flow"][:, :input_length] = windows["flow"][:, :window_length]
    return output_windows


def resize_to_square(pairs: Iterable[FramePair], pair_count: int, resolution: int) -> np.ndarray:
    """Apply the paper's "squash" framing: resize up to `pair_count` whole frames to a square, as a single window."""
    windows = allocate_windows(1, pair_count, resolution)
    decoded_count = 0
    for decoded_count, pair in enumerate(pairs, start=1):
        windows["frames"][0, decoded_count - 1] = resize_images(pair.frame, resolution, resolution)
        windows["flow"][0, decoded_count - 1] = flow.resize(pair.flow, resolution, resolution)
    return windows if decoded_count == pair_count else pad_or_truncate_windows(windows, decoded_count)


def crop_to_motion(pairs: Iterable[FramePair], pair_count: int, resolution: int, clip_length: int) -> np.ndarray:
    """Apply the "motion" framing: stabilise `pairs`, and crop a square around the moving region.

    Each window of 1.5 × `clip_length` frames has its own crop, so that a subject who crosses the scene stays large.
    """
    window_length = min(pair_count, get_window_length(clip_length))
    window_stops = _compute_window_stops(range(pair_count), window_length)
    windows = allocate_windows(len(window_stops), window_length, resolution)
    recent_pairs = deque[FramePair](maxlen=window_length)
    window_index = 0
    decoded_count = 0
    for decoded_count, pair in enumerate(pairs, start=1):
        recent_pairs.append(pair)
        if decoded_count == window_stops[window_index]:
            _fill_window(recent_pairs, windows[window_index])
            window_index += 1
    if decoded_count and decoded_count not in window_stops:  # the file has fewer frames than its header declares
        windows = pad_or_truncate_windows(windows, len(recent_pairs))
        _fill_window(recent_pairs, windows[window_index])
        window_index += 1
    return windows[:window_index]


def frame_shots(
    pairs: Iterable[FramePair], shots: Sequence[range], resolution: int, clip_length: int, framing: str
) -> np.ndarray:
    """Apply `framing` to windows that each lie within one of `shots`, which are ranges of indices into `pairs`.

    Shots shorter than `clip_length` are omitted. If all are, only the longest is kept.
    """
    if not shots:
        return allocate_windows(0, clip_length, resolution)
    shots = [shot for shot in shots if len(shot) >= clip_length] or [max(shots, key=len)]
    window_length = min(get_window_length(clip_length), *map(len, shots))
    window_stops = [stop for shot in shots for stop in _compute_window_stops(shot, window_length)]
    windows = allocate_windows(len(window_stops), window_length, resolution)
    recent_pairs = deque[FramePair](maxlen=window_length)
    window_index = 0
    for decoded_count, pair in enumerate(islice(pairs, window_stops[-1]), start=1):
        recent_pairs.append(pair)
        if decoded_count == window_stops[window_index]:
            if framing == "squash":
                windows[window_index] = resize_to_square(recent_pairs, window_length, resolution)[0]
            else:
                _fill_window(recent_pairs, windows[window_index])
            window_index += 1
    return windows


def _compute_window_stops(pair_indices: range, window_length: int) -> list[int]:
    """Return the index after each of the fewest evenly spaced windows of `window_length` that cover `pair_indices`."""
    window_count = -(-len(pair_indices) // window_length)
    offsets = np.linspace(0, len(pair_indices) - window_length, window_count).round().astype(int)
    return [pair_indices.start + offset + window_length for offset in offsets.tolist()]


def _fill_window(pairs: Sequence[FramePair], window: np.ndarray) -> None:
    """Write the stabilised, cropped and resized frames and flow of `pairs` to `window`."""
    frames = np.stack([*(pair.frame for pair in pairs), pairs[-1].next_frame])
    flow_fields = [pair.flow for pair in pairs]
    corners, crop_side = _compute_crop(frames, flow_fields)
    crop_size = (crop_side, crop_side)
    resolution = window["frames"].shape[1]
    for t in range(len(pairs)):
        window["frames"][t] = resize_images(_translate_image(frames[t], corners[t], crop_size), resolution, resolution)
        stabilised_flow = _translate_image(flow_fields[t], corners[t], crop_size) - (corners[t + 1] - corners[t])
        window["flow"][t] = flow.resize(stabilised_flow, resolution, resolution)


def _translate_image(
    image: np.ndarray, offset: np.ndarray, output_size: tuple[int, int], border_mode: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """Return output[y, x] = image[y + offset[1], x + offset[0]], where `output_size` is (width, height)."""
    matrix = np.array([[1, 0, -offset[0]], [0, 1, -offset[1]]], float)
    return cv2.warpAffine(image, matrix, output_size, borderMode=border_mode)


def _compute_crop(frames: np.ndarray, flow_fields: Sequence[np.ndarray]) -> tuple[np.ndarray, int]:
    """Return the crop's top-left corner (x, y) in each of `frames`, shape (T, 2), and its side in pixels."""
    frame_size = (frames.shape[2], frames.shape[1])
    grey_frames = [cv2.blur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32), (3, 3)) for frame in frames]
    camera_translations = [
        _estimate_camera_translation(frame, next_frame, flow_field)
        for frame, next_frame, flow_field in zip(grey_frames[:-1], grey_frames[1:], flow_fields, strict=True)
    ]
    offsets = np.cumsum([(0, 0), *camera_translations], axis=0)
    offsets -= offsets[len(offsets) // 2]  # the background's position in each frame, relative to the middle frame

    stabilised_frames = np.stack(
        [_translate_image(frame, offset, frame_size) for frame, offset in zip(grey_frames, offsets, strict=True)]
    )
    # Exclude the border that a pan moves in and out of the frame, which would be detected as motion.
    ones = np.ones_like(grey_frames[0])
    is_always_visible = np.all(
        [_translate_image(ones, offset, frame_size, cv2.BORDER_CONSTANT) > 0.99 for offset in offsets], axis=0
    )
    y, x = np.nonzero(is_always_visible & (np.ptp(stabilised_frames, axis=0) > MOTION_THRESHOLD))
    box_min, box_max = np.quantile([x, y], [0.01, 0.99], axis=1) if len(x) else np.array([(0.0, 0.0), frame_size])

    crop_side = _compute_crop_side(*frame_size, (box_max - box_min).max())
    margin = np.array(frame_size) - crop_side  # negative where the crop is wider than the frame
    min_corner = np.where(margin < 0, margin // 2, 0)
    max_corner = np.where(margin < 0, margin // 2, margin)
    corner = ((box_min + box_max - crop_side) / 2).round().clip(min_corner, max_corner)
    overhang = MAX_OVERHANG * crop_side if min(frame_size) > MIN_CROP_SIDE else 0
    return (corner + offsets).clip(min_corner - overhang, max_corner + overhang), crop_side


def _compute_crop_side(width: int, height: int, motion_extent: float) -> int:
    """Return the crop side for a moving region `motion_extent` pixels across, in a `width` × `height` frame.

    The lower bounds keep the whole person in the crop when only an arm moves. In a portrait frame they exceed `width`.
    """
    if MIN_CROP_SIDE < width < height:
        return int(min(height, np.clip(1.3 * motion_extent, 1.2 * width, 1.5 * width)))
    return int(min(width, height, max(1.3 * motion_extent, 0.75 * height, MIN_CROP_SIDE)))


def _estimate_camera_translation(frame: np.ndarray, next_frame: np.ndarray, flow_field: np.ndarray) -> np.ndarray:
    """Return the median of `flow_field` if compensating for it reduces the median photometric error, and else zero.

    On a textureless background, the median flow may be the actor's motion.
    """
    translation = np.median(flow_field[::4, ::4].reshape(-1, 2), axis=0)
    compensated_frame = _translate_image(next_frame, translation, (frame.shape[1], frame.shape[0]))
    original_error = np.median(np.abs(next_frame - frame)[::2, ::2])
    compensated_error = np.median(np.abs(compensated_frame - frame)[::2, ::2])
    return translation if compensated_error + 0.1 < 0.7 * original_error else np.zeros(2)
