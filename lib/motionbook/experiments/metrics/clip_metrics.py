"""Metrics with one value for each clip, and the degradations that validate a metric.

These metrics detect specific failures. They do not measure realism.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motionbook import flow
from motionbook.data import Clips

MOTION_THRESHOLD = 0.25  # pixels per frame
SEARCH_BATCH_SIZE = 16  # start frames compared at once by find_nearest_clips


def compute_motion_statistics(flow_clips: np.ndarray) -> dict[str, np.ndarray]:
    """Compute the moving area, the mean speed and the roughness of each of `flow_clips`.

    Args:
        flow_clips: Flow in pixels per frame, shape (N, T, H, W, 2).

    Returns:
        Three arrays of shape (N,). "moving pixels (%)" counts speeds above 0.25, "mean speed (px)" averages all
        pixels, and "roughness" is the mean difference between horizontally adjacent vectors over the mean speed.
    """
    clip_axes = (1, 2, 3)
    speed = np.linalg.norm(flow_clips, axis=-1)
    horizontal_differences = np.linalg.norm(np.diff(flow_clips, axis=3), axis=-1)
    return {
        "moving pixels (%)": 100 * (speed > MOTION_THRESHOLD).mean(clip_axes),
        "mean speed (px)": speed.mean(clip_axes),
        "roughness": horizontal_differences.mean(clip_axes) / (speed.mean(clip_axes) + 1e-9),
    }


def flow_mismatch(videos: np.ndarray, flow_clips: np.ndarray) -> np.ndarray:
    """Divide the warping error of `videos` under their flow by that under its negation.

    Args:
        videos: Clips, shape (N, T, H, W, C).
        flow_clips: Flow in pixels per frame, shape (N, T, H, W, 2).

    Returns:
        Shape (N,): 0 if a video follows its flow exactly, 1 if it ignores it.
    """
    videos = videos.astype(np.float32)
    flow_clips = flow_clips[:, :-1]  # the last field has no next frame
    is_moving = np.linalg.norm(flow_clips, axis=-1) > MOTION_THRESHOLD

    def sum_warping_error(displacements: np.ndarray) -> np.ndarray:
        warped = flow.warp(videos[:, 1:], displacements)
        pixel_errors = np.abs(warped - videos[:, :-1]).mean(-1)
        return (pixel_errors * is_moving).sum((1, 2, 3)) + 1e-6

    return sum_warping_error(flow_clips) / sum_warping_error(-flow_clips)


def compute_pixel_distance(first_videos: np.ndarray, second_videos: np.ndarray) -> np.ndarray:
    """Compute the mean absolute difference between corresponding clips.

    Args:
        first_videos: Clips, uint8, shape (N, T, H, W, 3).
        second_videos: Clips of the same shape and type.

    Returns:
        Distances in intensity levels (0 to 255), shape (N,).
    """
    return np.abs(first_videos.astype(np.int16) - second_videos).mean(axis=(1, 2, 3, 4))


def handle_strengths(generate: Callable[[np.ndarray, int], tuple], flow_clips: np.ndarray) -> dict[str, np.ndarray]:
    """Measure a texture generator's sensitivity to each of its inputs: the latent vector and the flow.

    Args:
        generate: Maps (flow clips, seed) to a tuple whose first item is uint8 videos, as `Run.paint` does.
        flow_clips: Flow in pixels per frame, shape (N, T, H, W, 2).

    Returns:
        The pixel distances, shape (N,), that result from changing only the latent vector ("another z tex") and only
        the flow ("another flow").
    """
    videos = generate(flow_clips, 0)[0]
    changed_latent_videos = generate(flow_clips, 1)[0]
    changed_flow_videos = generate(np.roll(flow_clips, 1, axis=0), 0)[0]
    return {
        "another z tex": compute_pixel_distance(videos, changed_latent_videos),
        "another flow": compute_pixel_distance(videos, changed_flow_videos),
    }


def find_nearest_clips(videos: np.ndarray, training_clips: Clips) -> np.ndarray:
    """Find the nearest training clip to each of `videos`, over every video, start frame, crop and horizontal flip.

    The distance is Euclidean, on a subsample of 4×8×8 pixels.

    Args:
        videos: The queries, uint8, shape (N, T, H, W, 3).
        training_clips: The clips to search, of the same T, H and W.

    Returns:
        The nearest clips, with the shape and type of `videos`.
    """
    size = training_clips.size
    clip_shape = (size.frames, size.pixels, size.pixels)
    stride = size.pixels // 8
    subsample = np.s_[..., :: size.frames // 4, stride // 2 :: stride, stride // 2 :: stride]

    # Flipping the queries is equivalent to flipping every training clip, and cheaper.
    query_count = 2 * len(videos)
    queries = np.concatenate([np.moveaxis(clips, -1, 1)[subsample] for clips in (videos, videos[:, :, :, ::-1])])
    queries = queries.reshape(query_count, -1).astype(np.float32) - 128
    min_distances = np.full(query_count, np.inf)
    nearest_clips = np.empty((query_count, *clip_shape, 3), np.uint8)
    for video_index in range(len(training_clips.videos)):
        for frames in training_clips.get_cached_windows(video_index)[0]:
            crops = sliding_window_view(frames, clip_shape, axis=(0, 1, 2))  # (start, top, left, 3, T, H, W)
            for start in range(0, len(crops), SEARCH_BATCH_SIZE):
                batch = crops[start : start + SEARCH_BATCH_SIZE]
                candidates = batch[subsample].reshape(-1, queries.shape[1]).astype(np.float32) - 128
                # Squared distances, without the query's squared norm, which does not affect the ranking.
                distances = np.einsum("ij,ij->i", candidates, candidates) - 2 * queries @ candidates.T
                for query_index in np.flatnonzero(distances.min(axis=1) < min_distances):
                    best_index = distances[query_index].argmin()
                    best_crop = batch[np.unravel_index(best_index, batch.shape[:3])]
                    min_distances[query_index] = distances[query_index, best_index]
                    nearest_clips[query_index] = np.moveaxis(best_crop, 0, -1)

    min_distances += np.square(queries).sum(axis=1)
    unflipped_distances, flipped_distances = np.split(min_distances, 2)
    unflipped_matches, flipped_matches = np.split(nearest_clips, 2)
    is_flipped = (flipped_distances < unflipped_distances).reshape(-1, 1, 1, 1, 1)
    return np.where(is_flipped, flipped_matches[:, :, :, ::-1], unflipped_matches)


def degrade_clips(videos: np.ndarray, seed: int = 0) -> dict[str, np.ndarray]:
    """Degrade `videos` in five ways that a useful metric must detect.

    Args:
        videos: Clips, uint8, shape (N, T, H, W, 3).
        seed: The seed of the noise and of the frame permutations.

    Returns:
        Clips of the same shape and type, under the keys "frozen" (the first frame repeated), "shuffled" (frames
        permuted), "blurred", "noisy" and "collapsed" (the first two clips repeated, as in mode collapse).
    """
    rng = np.random.default_rng(seed)
    clip_count, frame_count, _, width, _ = videos.shape
    blurred_frames = [cv2.GaussianBlur(frame, (0, 0), width / 32) for clip in videos for frame in clip]
    noise = 20 * rng.standard_normal(videos.shape, np.float32)
    return {
        "frozen": videos[:, :1].repeat(frame_count, axis=1),
        "shuffled": np.stack([rng.permutation(clip) for clip in videos]),
        "blurred": np.reshape(blurred_frames, videos.shape),
        "noisy": (videos + noise).clip(0, 255).astype(np.uint8),
        "collapsed": videos[np.arange(clip_count) % 2],
    }
