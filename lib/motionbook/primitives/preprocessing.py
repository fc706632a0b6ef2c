"""Camera stabilisation, and tracking of the actor with a bounding box."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from motionbook.data import Recording
from motionbook.data.frame_store import GreyFrameStore
from motionbook.primitives.recipes import CLIP_FRAMES, FPS

GRID_SIZE = 10  # tracked points along each axis of a frame
MAX_SHORT_SIDE = 120  # pixels; larger frames are downscaled
MAX_CROP_SIZE = 96  # pixels; a frame of at most this size is assumed to be a crop of the actor
FLOW_STRIDE = 2  # flow is smooth, so every second pixel is sufficient
BOX_SMOOTHING = 12  # frames
MIN_BOX_FRACTION = 0.5  # of the frame's short side
BLOCK_SIZE = 100 * CLIP_FRAMES  # frames in memory at a time; it does not affect the result

INVERSE_WARP_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Box(NamedTuple):
    """A bounding box of constant size, with one position per frame pair.

    Attributes:
        centres: The (x, y) position in pixels, shape (T-1, 2).
        size: The width and height in pixels, shape (2,).
    """

    centres: np.ndarray
    size: np.ndarray


class ActorTrack(NamedTuple):
    """The motion of the camera and of the actor's bounding box, for each frame pair of a video.

    Attributes:
        camera_transforms: The result of `camera_motion`, shape (T-1, 3, 3).
        box: The bounding box.
        box_velocity: The velocity of the box relative to the background, in pixels per second, shape (T-1, 2).
    """

    camera_transforms: np.ndarray
    box: Box
    box_velocity: np.ndarray


def read_grey_frames(video: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Decode `video` in greyscale, at up to 25 frames per second and 120 pixels on the short side.

    Args:
        video: The recording to decode.

    Returns:
        The frames, uint8 of shape (T, H, W), and their timestamps in seconds, shape (T,).
    """
    return video.read_grey_frames(FPS, MAX_SHORT_SIDE)


def camera_motion(grey_frames: np.ndarray) -> np.ndarray:
    """Estimate the background's translation, rotation and scaling between consecutive frames.

    Args:
        grey_frames: uint8, shape (T, H, W).

    Returns:
        Similarity transforms, shape (T-1, 3, 3). Each maps a point (x, y, 1) of one frame to the next frame.
    """
    height, width = grey_frames.shape[1:]
    y, x = (np.indices((GRID_SIZE, GRID_SIZE)).reshape(2, -1) + 0.5) / GRID_SIZE
    grid_points = np.stack([x * width, y * height], axis=-1).astype(np.float32)
    transforms = [_estimate_transform(frame, next_frame, grid_points) for frame, next_frame in pairwise(grey_frames)]
    return np.reshape(transforms, (-1, 3, 3))


def stabilise_frame(frame: np.ndarray, next_frame: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Warp `next_frame` by the inverse of `transform`, filling out-of-bounds pixels from `frame`."""
    output_size = next_frame.shape[::-1]
    return cv2.warpAffine(
        next_frame, transform[:2], output_size, frame.copy(), INVERSE_WARP_FLAGS, cv2.BORDER_TRANSPARENT
    )


def motion_blobs(grey_frames: np.ndarray, camera_transforms: np.ndarray) -> np.ndarray:
    """Threshold the difference between consecutive frames, after compensating for camera motion.

    Args:
        grey_frames: uint8, shape (T, H, W).
        camera_transforms: The result of `camera_motion`, shape (T-1, 3, 3).

    Returns:
        Boolean motion masks, shape (T-1, H, W).
    """
    masks = np.empty(grey_frames[1:].shape, bool)
    for t, transform in enumerate(camera_transforms):
        difference = cv2.absdiff(grey_frames[t], stabilise_frame(grey_frames[t], grey_frames[t + 1], transform))
        masks[t] = cv2.blur(difference, (5, 5)) > 8  # grey levels; above the noise floor
    return masks


def make_full_frame_box(shape: tuple[int, ...]) -> Box:
    """Return the static box that covers the entire frame, for `shape` = (T-1, H, W)."""
    size = np.array(shape[:0:-1], float)
    return Box(np.tile(size / 2, (shape[0], 1)), size)


def follow(
    motion_masks: np.ndarray, smoothing: float = BOX_SMOOTHING, min_size_fraction: float = MIN_BOX_FRACTION
) -> Box:
    """Track the moving region with a square bounding box.

    Args:
        motion_masks: The result of `motion_blobs`, shape (T-1, H, W).
        smoothing: The standard deviation of the trajectory's Gaussian filter, in frames. 0 disables it.
        min_size_fraction: The minimum side of the box, as a fraction of the frame's short side.

    Returns:
        The box, or the entire frame if `motion_masks` is all False.
    """
    return _fit_box(_measure_blob_extents(motion_masks), motion_masks.shape[1:], smoothing, min_size_fraction)


def track_actor(frames: GreyFrameStore, times: np.ndarray, stabilise: bool, centre: bool | str) -> ActorTrack:
    """Run `camera_motion` if `stabilise`, and `follow` according to `centre`, on one block of `frames` at a time."""
    pair_count = len(frames) - 1
    is_centred = max(frames.frame_shape) > MAX_CROP_SIZE if centre == "auto" else centre
    camera_transforms = np.tile(np.eye(3), (pair_count, 1, 1))
    blob_extents = []
    for start in range(0, pair_count, BLOCK_SIZE):
        block = slice(start, start + BLOCK_SIZE)
        block_frames = frames[block.start : block.stop + 1]
        if stabilise:
            camera_transforms[block] = camera_motion(block_frames)
        if is_centred:
            blob_extents.append(_measure_blob_extents(motion_blobs(block_frames, camera_transforms[block])))
    if is_centred:
        box = _fit_box(np.concatenate(blob_extents), frames.frame_shape, BOX_SMOOTHING, MIN_BOX_FRACTION)
    else:
        box = make_full_frame_box((pair_count, *frames.frame_shape))
    return ActorTrack(camera_transforms, box, _compute_box_velocity(box, camera_transforms, times))


def _measure_blob_extents(motion_masks: np.ndarray) -> np.ndarray:
    """Return each mask's area, and the 5 % and 95 % quantiles of its x and then of its y, shape (T-1, 5)."""
    projections = [motion_masks.sum(axis=1), motion_masks.sum(axis=2)]  # onto x, then onto y
    areas = projections[0].sum(axis=1)
    columns = [areas]
    for projection in projections:
        cumulative_fraction = projection.cumsum(axis=1) / np.maximum(areas, 1)[:, None]
        columns.append((cumulative_fraction < 0.05).sum(axis=1))
        columns.append((cumulative_fraction < 0.95).sum(axis=1) + 1)
    return np.stack(columns, axis=1)


def _fit_box(blob_extents: np.ndarray, frame_shape: tuple[int, ...], smoothing: float, min_size_fraction: float) -> Box:
    """Fit the box of `follow` to the result of `_measure_blob_extents`, for frames of `frame_shape` = (H, W)."""
    pair_count = len(blob_extents)
    areas = blob_extents[:, 0]
    active_indices = np.flatnonzero(areas > 0.2 * areas.mean())
    if len(active_indices) == 0:
        return make_full_frame_box((pair_count, *frame_shape))
    edges_by_axis = blob_extents[active_indices, 1:].T.reshape(2, 2, -1)
    centres = np.empty((pair_count, 2))
    half_extents = np.empty(2)
    for axis, (lower_edges, upper_edges) in enumerate(edges_by_axis):
        trajectory = np.interp(range(pair_count), active_indices, (lower_edges + upper_edges) / 2)
        centres[:, axis] = _smooth_trajectory(trajectory, smoothing)
        active_centres = centres[active_indices, axis]
        half_extents[axis] = np.quantile(np.maximum(upper_edges - active_centres, active_centres - lower_edges), 0.75)
    box_size = np.clip(2.5 * half_extents.max(), min_size_fraction * min(frame_shape), max(frame_shape))
    return Box(centres, np.array([box_size, box_size]))


def _estimate_transform(frame: np.ndarray, next_frame: np.ndarray, grid_points: np.ndarray) -> np.ndarray:
    """Fit a 3×3 similarity transform to the tracks of `grid_points` by RANSAC; return the identity if unreliable."""
    tracked_points, status, _ = cv2.calcOpticalFlowPyrLK(
        frame, next_frame, grid_points, grid_points.copy(), winSize=(11, 11), maxLevel=2, minEigThreshold=1e-3
    )
    is_tracked = status[:, 0] > 0
    source_points = grid_points[is_tracked]
    target_points = tracked_points[is_tracked]
    if len(source_points) < 8 or np.median(np.linalg.norm(target_points - source_points, axis=1)) < 0.05:
        return np.eye(3)
    matrix, inlier_mask = cv2.estimateAffinePartial2D(source_points, target_points, ransacReprojThreshold=0.4)
    if matrix is None:
        return np.eye(3)
    # On a textureless background only the actor is trackable, and its inliers span less of the frame.
    inlier_std = source_points[inlier_mask[:, 0] > 0].std(axis=0)
    if (inlier_std < (0.65, 0.35) * grid_points.std(axis=0)).any():
        return np.eye(3)
    return np.vstack([matrix, [0, 0, 1]])


def _smooth_trajectory(trajectory: np.ndarray, sigma: float) -> np.ndarray:
    """Filter `trajectory` with a Gaussian of `sigma` frames. Its linear trend is preserved, to avoid boundary lag."""
    if not sigma:
        return trajectory
    t = np.linspace(-1, 1, len(trajectory))
    trend = trajectory.mean() + t * (t @ (trajectory - trajectory.mean())) / (t @ t)
    return trend + gaussian_filter1d(trajectory - trend, sigma)


def _compute_box_velocity(box: Box, camera_transforms: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Compute the velocity of `box` relative to the background, in pixels per second."""
    transformed_centres = np.einsum("tij,tj->ti", camera_transforms[:, :2, :2], box.centres)
    background_displacement = transformed_centres + camera_transforms[:, :2, 2] - box.centres
    box_displacement = np.gradient(box.centres, axis=0) if len(camera_transforms) > 1 else 0
    return (box_displacement - background_displacement) / np.diff(times)[:, None]
