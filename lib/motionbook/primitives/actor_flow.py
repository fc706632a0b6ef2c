"""Optical flow inside the actor's bounding box, estimated and thresholded one block of frames at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from motionbook.data import Recording, frame_pairs
from motionbook.data.frame_store import GreyFrameStore, store_grey_frames
from motionbook.data.sources import open_frame_stream
from motionbook.flow import warp
from motionbook.flow.estimators import estimate_pair
from motionbook.primitives.limits import check_duration
from motionbook.primitives.preprocessing import (
    BLOCK_SIZE,
    FLOW_STRIDE,
    INVERSE_WARP_FLAGS,
    MAX_SHORT_SIDE,
    ActorTrack,
    Box,
    stabilise_frame,
    track_actor,
)
from motionbook.primitives.recipes import FPS, Recipe


class ActorFlow(NamedTuple):
    """The frames and optical flow inside the actor's bounding box, resampled to 25 frames per second.

    The unit of length, a box width, is the shorter side of the box.

    Attributes:
        box: The bounding box, with T centres.
        crops: The greyscale contents of the box, uint8, shape (T, h, w).
        flow: Flow relative to the background, in box widths per second, shape (T, h/2, w/2, 2).
        photometric_gain: Each vector's reduction in photometric error relative to zero flow, in grey levels,
            shape (T, h/2, w/2).
        box_velocity: The velocity of the box relative to the background, in box widths per second, shape (T, 2).
    """

    box: Box
    crops: np.ndarray
    flow: np.ndarray
    photometric_gain: np.ndarray
    box_velocity: np.ndarray


def measure(video: Recording, recipe: Recipe, centre: bool | str = "auto") -> ActorFlow:
    """Stabilise `video`, track the actor, and estimate optical flow inside the actor's bounding box.

    Args:
        video: The recording, of at most one hour.
        recipe: Supplies `stabilise`, `flow` and `pixels`.
        centre: Whether to track the actor; otherwise the box is the entire frame. "auto" tracks unless the frames are
            at most 96×96 pixels.

    Returns:
        The crops and their unthresholded flow, with one entry per 1/25 s of the entire video.
    """
    return _concatenate_blocks(list(measure_blocks(video, recipe, centre)))


def measure_blocks(video: Recording, recipe: Recipe, centre: bool | str) -> Iterator[ActorFlow]:
    """Yield the result of `measure` in consecutive blocks of `BLOCK_SIZE` entries."""
    rgb_frames, times = open_frame_stream(video.source, FPS, MAX_SHORT_SIDE)
    check_duration(video.name, times)
    first_frame = next(rgb_frames)
    second_frame = next(rgb_frames, None)
    if second_frame is None:  # treat a single image as a static video
        second_frame = first_frame
        times = np.arange(2) / FPS
    with store_grey_frames(chain([first_frame, second_frame], rgb_frames)) as frames:
        times = times[: len(frames)]
        track = track_actor(frames, times, recipe.stabilise, centre)
        is_duplicate = _find_duplicate_frames(frames)
        # A pair of duplicate frames takes the flow and the photometric gain of the next pair of distinct frames.
        distinct_indices = np.flatnonzero(~is_duplicate)
        next_distinct = np.searchsorted(distinct_indices, range(len(is_duplicate))).clip(max=len(distinct_indices) - 1)
        source_indices = distinct_indices[next_distinct]
        scale = max(track.box.size.min(), track.box.size.max() / 2) / recipe.pixels  # frame pixels per crop pixel

        sample_count = max(1, round((times[-1] - times[0]) * FPS))
        sample_times = times[0] + (np.arange(sample_count) + 0.5) / FPS
        pair_indices = (np.searchsorted(times, sample_times) - 1).clip(max=len(is_duplicate) - 1)
        for indices in np.split(pair_indices, range(BLOCK_SIZE, sample_count, BLOCK_SIZE)):
            # Extend the block's pairs to complete runs of duplicates.
            start = int(np.searchsorted(source_indices, source_indices[indices[0]], "left"))
            stop = int(np.searchsorted(source_indices, source_indices[indices[-1]], "right"))
            crops, flow, gain = _estimate_crop_flow(frames, range(start, stop), track, scale, recipe.flow)
            flow = frame_pairs.rescale_flow_to_fps(flow, times[start : stop + 1], is_duplicate[start:stop], fps=1)
            yield ActorFlow(
                box=Box(track.box.centres[indices], track.box.size),
                crops=crops[indices - start],
                flow=flow[indices - start] / np.float32(recipe.pixels),
                photometric_gain=gain[source_indices[indices] - start],
                box_velocity=track.box_velocity[indices] / (scale * recipe.pixels),
            )


def moving(actor_flow: ActorFlow, recipe: Recipe) -> np.ndarray:
    """Threshold the flow vectors by speed and by photometric gain.

    Args:
        actor_flow: The result of `measure`.
        recipe: Supplies the three thresholds.

    Returns:
        A boolean mask of the vectors to keep, shape (T, h/2, w/2).
    """
    speed = np.linalg.norm(actor_flow.flow, axis=-1)
    peak_speed = np.quantile(speed, 0.98, axis=(1, 2))  # (T,)
    smoothed_peak = np.sqrt(gaussian_filter1d(peak_speed**2, 8))  # σ = 8 frames
    relative_threshold = recipe.relative_speed_threshold * smoothed_peak
    mask = speed > np.maximum(recipe.min_speed, relative_threshold)[:, None, None]
    if recipe.min_photometric_gain:
        mask &= actor_flow.photometric_gain > recipe.min_photometric_gain
    return mask


def threshold_blocks(blocks: Iterable[ActorFlow], recipe: Recipe) -> Iterator[tuple[ActorFlow, np.ndarray]]:
    """Yield each of the consecutive `blocks` with its part of the mask that `moving` gives for the entire video."""
    previous_blocks: list[ActorFlow] = []
    for current_blocks, next_blocks in pairwise(chain(([block] for block in blocks), [[]])):
        # The adjacent blocks cover the radius of the temporal filter in `moving`.
        mask = moving(_concatenate_blocks(previous_blocks + current_blocks + next_blocks), recipe)
        start = sum(len(block.flow) for block in previous_blocks)
        (block,) = current_blocks
        yield block, mask[start : start + len(block.flow)]
        previous_blocks = current_blocks


def _concatenate_blocks(blocks: Sequence[ActorFlow]) -> ActorFlow:
    """Concatenate consecutive `blocks` of one video in time."""
    boxes, *array_fields = zip(*blocks, strict=True)
    box = Box(np.concatenate([box.centres for box in boxes]), boxes[0].size)
    return ActorFlow(box, *map(np.concatenate, array_fields))


def _find_duplicate_frames(frames: GreyFrameStore) -> np.ndarray:
    """Apply `frame_pairs.find_duplicate_frames` to overlapping blocks of `frames`; return a mask of shape (T-1,)."""
    block_masks = []
    for start in range(0, len(frames) - 1, BLOCK_SIZE):
        left_margin = min(start, frame_pairs.BLOCK_MARGIN)
        block_frames = frames[start - left_margin : start + BLOCK_SIZE + frame_pairs.BLOCK_MARGIN + 1]
        block_masks.append(frame_pairs.find_duplicate_frames(block_frames)[left_margin : left_margin + BLOCK_SIZE])
    return np.concatenate(block_masks)


def _estimate_crop_flow(
    frames: GreyFrameStore, pair_indices: range, track: ActorTrack, scale: float, method: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the crops, the flow in crop pixels per frame, and the photometric gain of the pairs at `pair_indices`."""
    pair_results = []
    for t in pair_indices:
        frame, next_frame = frames[t : t + 2]
        frame_pair = np.dstack([frame, stabilise_frame(frame, next_frame, track.camera_transforms[t])])
        crop_pair, valid_mask = _crop_frame_pair(frame_pair, track.box.centres[t], track.box.size, scale)
        first_crop, second_crop = (cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB) for crop in crop_pair)
        pair_flow = estimate_pair(first_crop, second_crop, method, FLOW_STRIDE) * valid_mask[..., None]
        pair_results.append((crop_pair[0], pair_flow, _compute_photometric_gain(crop_pair, pair_flow)))
    crops, flow, gain = map(np.stack, zip(*pair_results, strict=True))
    return crops, flow, gain


def _crop_frame_pair(
    frame_pair: np.ndarray, box_centre: np.ndarray, box_size: np.ndarray, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """Crop `frame_pair` (H, W, 2) to the box; return the crops (2, h, w) and their in-bounds mask (h/2, w/2)."""
    output_size = np.maximum((box_size / scale).round(), 1).astype(int).tolist()
    if scale > 1.2:
        frame_pair = cv2.GaussianBlur(frame_pair, (0, 0), 0.4 * scale)  # anti-aliasing
    left, top = box_centre - box_size / 2 + (scale - 1) / 2
    matrix = np.array([[scale, 0, left], [0, scale, top]])
    crops = cv2.warpAffine(frame_pair, matrix, output_size, flags=INVERSE_WARP_FLAGS, borderMode=cv2.BORDER_REPLICATE)
    valid_mask = cv2.warpAffine(np.ones(frame_pair.shape[:2], np.uint8), matrix, output_size, flags=INVERSE_WARP_FLAGS)
    return np.moveaxis(crops, -1, 0), valid_mask[::FLOW_STRIDE, ::FLOW_STRIDE]


def _compute_photometric_gain(crop_pair: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Compute the reduction in the photometric error of `crop_pair` from warping by `flow`, in grey levels."""
    first_crop, second_crop = crop_pair.astype(np.float32)
    height, width = first_crop.shape
    dense_flow = flow.repeat(FLOW_STRIDE, axis=0).repeat(FLOW_STRIDE, axis=1)[:height, :width]
    gain = np.abs(second_crop - first_crop) - np.abs(warp(second_crop, dense_flow) - first_crop)
    return cv2.blur(gain, (5, 5))[::FLOW_STRIDE, ::FLOW_STRIDE]
