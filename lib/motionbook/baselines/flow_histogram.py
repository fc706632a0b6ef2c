"""Histograms of optical flow: magnitude-weighted direction bins on a spatial grid."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from motionbook import flow
from motionbook.data import Recording
from motionbook.data.preprocessing import fill_cache
from motionbook.data.sources import open_frame_stream

GRID_SIZE = 4  # cells per side
DIRECTION_COUNT = 8
HISTOGRAM_SHAPE = (GRID_SIZE, GRID_SIZE, DIRECTION_COUNT)
CACHE_KEY = ("flow histogram", 1)


def bin_flow(flow_field: np.ndarray) -> np.ndarray:
    """Sum the magnitudes of `flow_field` (H, W, 2) by grid row, grid column and direction, giving shape (4, 4, 8)."""
    height, width = flow_field.shape[:2]
    y, x = np.indices((height, width))
    cell_indices = y * GRID_SIZE // height * GRID_SIZE + x * GRID_SIZE // width
    angles = np.arctan2(flow_field[..., 1], flow_field[..., 0])
    direction_indices = np.round(angles / (2 * np.pi) * DIRECTION_COUNT).astype(int) % DIRECTION_COUNT
    histogram = np.bincount(
        (cell_indices * DIRECTION_COUNT + direction_indices).ravel(),
        weights=np.linalg.norm(flow_field, axis=-1).ravel(),
        minlength=GRID_SIZE**2 * DIRECTION_COUNT,
    )
    return histogram.reshape(HISTOGRAM_SHAPE)


def compute_binned_flow(recording: Recording) -> np.ndarray:
    """Compute a histogram of the full-frame DIS flow of each consecutive frame pair. The result is cached.

    Args:
        recording: A video of T frames, which are downscaled to a shorter side of at most 120 pixels.

    Returns:
        float32 sums of flow magnitudes in pixels, shape (T-1, 4, 4, 8): frame pair, grid row, grid column, direction.
    """

    def compute_arrays() -> dict[str, np.ndarray]:
        frame_pairs = pairwise(open_frame_stream(recording.source, short_side=120).frames)
        histograms = [bin_flow(flow.estimate(np.stack(frame_pair), "dis")[0]) for frame_pair in frame_pairs]
        return {"steps": np.array(histograms, np.float32).reshape(-1, *HISTOGRAM_SHAPE)}

    return recording.load_or_compute(CACHE_KEY, compute_arrays)["steps"]


def flow_histograms(videos: Sequence[Recording], mirrored: bool = False) -> np.ndarray:
    """Compute one flow histogram per video: `compute_binned_flow`, summed over time and flattened.

    Args:
        videos: N recordings.
        mirrored: Whether to reflect the grid columns and the directions, as a horizontal flip of the video would.

    Returns:
        Unnormalised histograms, shape (N, 128).
    """
    fill_cache(compute_binned_flow, CACHE_KEY, videos, jobs=-1, progress=False)
    histograms = np.stack([compute_binned_flow(recording).sum(axis=0) for recording in videos])
    if mirrored:
        reflected_directions = (DIRECTION_COUNT // 2 - np.arange(DIRECTION_COUNT)) % DIRECTION_COUNT
        histograms = histograms[:, :, ::-1, reflected_directions]
    return histograms.reshape(len(videos), -1)
