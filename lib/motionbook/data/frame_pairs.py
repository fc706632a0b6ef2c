"""Consecutive frame pairs with their flow, normalised for the frame rate and for duplicated frames and cuts."""

from collections.abc import Callable, Iterator
from itertools import groupby, islice, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from motionbook.data.scene_cuts import find_scene_cuts
from motionbook.video import FrameStream

MAX_DUPLICATE_RUN = 3  # a longer run of repeated frames is a pause in the motion
BLOCK_SIZE = 192  # frame pairs estimated at once
BLOCK_MARGIN = 8  # extra frame pairs at each end of a block, as context for duplicate and cut detection


class FramePair(NamedTuple):
    """Two consecutive frames and the flow between them."""

    frame: np.ndarray  # uint8 (H, W, 3)
    next_frame: np.ndarray  # uint8 (H, W, 3)
    flow: np.ndarray  # float32 (H, W, 2)
    is_cut: bool = False  # no clip may contain this pair, whose flow is zero


class SceneCutError(Exception):
    """Frame pairs that were assumed to form one shot contain a cut."""


def iterate_frame_pairs(
    stream: FrameStream, estimate_flow: Callable[[np.ndarray, np.ndarray], np.ndarray], fps: float
) -> Iterator[FramePair]:
    """Yield the frame pairs of `stream`, with the flow of `estimate_flow(frames, times)` in pixels per 1/`fps` s.

    Only one block of frames is in memory at a time.
    """
    buffer: list[np.ndarray] = []
    buffer_start = 0  # the frame index of buffer[0]
    block_start = 0  # the index of the next pair to yield
    while True:
        required_length = block_start + BLOCK_SIZE + BLOCK_MARGIN + 1 - buffer_start
        buffer += islice(stream.frames, required_length - len(buffer))
        if len(buffer) < 2:
            return
        frames = np.stack(buffer)
        times = stream.times[buffer_start : buffer_start + len(buffer)]
        is_last_block = len(buffer) < required_length
        differences = compute_frame_differences(frames)
        is_cut = find_scene_cuts(frames, differences) | _find_decoding_gaps(buffer)
        flow = estimate_flow(frames, times)
        flow[is_cut] = 0
        flow = rescale_flow_to_fps(flow, times, _find_duplicates(differences), fps)
        for t in range(block_start - buffer_start, len(flow) if is_last_block else len(flow) - BLOCK_MARGIN):
            pair_flow = flow[t].copy()  # a view would keep the whole block in memory
            yield FramePair(buffer[t], buffer[t + 1], pair_flow, bool(is_cut[t]))
        if is_last_block:
            return
        block_start += BLOCK_SIZE
        buffer = buffer[block_start - BLOCK_MARGIN - buffer_start :]
        buffer_start = block_start - BLOCK_MARGIN


def reject_cuts(pairs: Iterator[FramePair]) -> Iterator[FramePair]:
    """Yield `pairs`, and raise `SceneCutError` at the first cut."""
    for pair in pairs:
        if pair.is_cut:
            raise SceneCutError
        yield pair


def find_shots(stream: FrameStream) -> list[range]:
    """Return the ranges of pair indices of `stream` between its cuts, without estimating its flow."""
    pairs = iterate_frame_pairs(stream, lambda frames, _: np.zeros((len(frames) - 1, 1, 1, 2), np.float32), fps=1)
    is_cut = [pair.is_cut for pair in pairs]
    boundaries = [-1, *np.flatnonzero(is_cut).tolist(), len(is_cut)]
    return [range(cut + 1, next_cut) for cut, next_cut in pairwise(boundaries) if next_cut > cut + 1]


def compute_frame_differences(frames: np.ndarray) -> np.ndarray:
    """Return the sum of squared differences of each pair of consecutive `frames`, shape (T-1,)."""
    return np.array([cv2.norm(frame, next_frame, cv2.NORM_L2SQR) for frame, next_frame in pairwise(frames)])


def find_duplicate_frames(frames: np.ndarray) -> np.ndarray:
    """Return a bool mask, shape (T-1,), of the pairs of `frames` that differ far less than the neighbouring pairs."""
    return _find_duplicates(compute_frame_differences(frames))


def _find_duplicates(differences: np.ndarray) -> np.ndarray:
    padded_differences = np.pad(differences, 1, constant_values=np.inf)
    is_duplicate = np.zeros(len(differences), bool)
    for run_length in range(1, min(MAX_DUPLICATE_RUN, len(differences) - 1) + 1):
        for start in range(len(differences) - run_length + 1):
            stop = start + run_length
            if differences[start:stop].max() < 0.02 * min(padded_differences[start], padded_differences[stop + 1]):
                is_duplicate[start:stop] = True
    return is_duplicate


def _find_decoding_gaps(frames: list[np.ndarray]) -> np.ndarray:
    """Return a bool mask of the pairs in and after a run of lost `frames` that is too long to interpolate across."""
    is_gap: list[bool] = []
    for _, repeats in groupby(frames, id):  # the decoder replaces a lost frame with the previous array object
        repeat_count = len(list(repeats))
        is_gap += [repeat_count > MAX_DUPLICATE_RUN + 1] * repeat_count
    return np.array(is_gap[:-1])


def rescale_flow_to_fps(flow: np.ndarray, times: np.ndarray, is_duplicate: np.ndarray, fps: float) -> np.ndarray:
    """Rescale `flow` in place from pixels per frame to pixels per 1/`fps` s, given the frames' `times` in seconds.

    A duplicated frame produces zero flow and then a double displacement. That displacement is distributed over the
    pairs that `is_duplicate` marks before it.
    """
    start = 0
    for pair_index in np.flatnonzero(~is_duplicate).tolist():
        flow[start : pair_index + 1] = flow[pair_index] / np.float32((times[pair_index + 1] - times[start]) * fps)
        start = pair_index + 1
    flow[start:] = flow[start - 1]  # trailing duplicates keep the last velocity
    return flow
