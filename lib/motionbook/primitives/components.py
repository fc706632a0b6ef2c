"""Conversion of optical flow to points (x, y, u, v), and of each clip's points to Gaussian components."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from motionbook.primitives.actor_flow import ActorFlow, threshold_blocks
from motionbook.primitives.mixtures import Mixture, concatenate_mixtures, moment_match, run_k_means
from motionbook.primitives.preprocessing import FLOW_STRIDE
from motionbook.primitives.recipes import CLIP_FRAMES, Recipe

MAX_POINTS_PER_CLIP = 400  # bounds the run time of k-means
MIN_COMPONENT_STD = 0.02  # box widths, along every axis


class FlowPoints(NamedTuple):
    """The thresholded flow vectors of one video, in clip order.

    Attributes:
        values: Points (x, y, u, v), shape (N, 4). Position is in box widths from the box centre, and velocity in box
            widths per second.
        point_counts: The number of points in each clip, shape (clips,).
        area_fractions: The fraction of the box that passes the thresholds in each clip, shape (clips,).
    """

    values: np.ndarray
    point_counts: np.ndarray
    area_fractions: np.ndarray

    def by_clip(self) -> list[np.ndarray]:
        """Split `values` into one float32 array of shape (points, 4) per clip."""
        return np.split(self.values.astype(np.float32), self.point_counts.cumsum()[:-1])


def find_points(actor_flow: ActorFlow, recipe: Recipe) -> FlowPoints:
    """Convert the flow vectors that pass the thresholds to points (x, y, u, v).

    Args:
        actor_flow: The result of `measure`.
        recipe: Supplies the thresholds, `pixels` and `keep_box_velocity`.

    Returns:
        A deterministic sample of at most 400 points from each 3-frame clip.
    """
    return find_points_in_blocks([actor_flow], recipe)


def find_points_in_blocks(blocks: Iterable[ActorFlow], recipe: Recipe) -> FlowPoints:
    """Compute `find_points` for the concatenation of `blocks`, from `measure_blocks`, holding three at a time."""
    rng = np.random.default_rng(0)
    clip_points = []
    area_fractions = []
    for actor_flow, mask in threshold_blocks(blocks, recipe):
        crop_centre = np.array(actor_flow.crops.shape[:0:-1]) / 2
        for start in range(0, len(mask), CLIP_FRAMES):
            clip_mask = mask[start : start + CLIP_FRAMES]
            t, y, x = rng.permutation(np.argwhere(clip_mask))[:MAX_POINTS_PER_CLIP].T
            positions = (FLOW_STRIDE * np.stack([x, y], axis=-1) + 0.5 - crop_centre) / recipe.pixels
            velocities = actor_flow.flow[start + t, y, x]
            if not recipe.keep_box_velocity:
                velocities = velocities - actor_flow.box_velocity[start + t]
            clip_points.append(np.hstack([positions, velocities]).astype(np.float16))
            area_fractions.append(clip_mask.mean())
    point_counts = np.array([len(points) for points in clip_points])
    return FlowPoints(np.vstack(clip_points), point_counts, np.array(area_fractions))


def rescale(points: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Map velocities to lengths, so that one metric covers all four axes.

    Args:
        points: (x, y, u, v) in box widths and box widths per second, shape (..., 4).
        recipe: Supplies `velocity_scale` and `speed_exponent`.

    Returns:
        The points with all four axes in box widths, shape (..., 4).
    """
    position = points[..., :2]
    velocity = points[..., 2:]
    speed = np.linalg.norm(velocity, axis=-1, keepdims=True) + 1e-9
    length = recipe.velocity_scale * (speed / 0.5) ** recipe.speed_exponent
    return np.concatenate([position, velocity / speed * length], axis=-1)


def unscale_velocity(scaled_velocity: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Invert `rescale` for `scaled_velocity` (..., 2); return box widths per second."""
    length = np.linalg.norm(scaled_velocity, axis=-1, keepdims=True) + 1e-9
    return scaled_velocity / length * 0.5 * (length / recipe.velocity_scale) ** (1 / recipe.speed_exponent)


def fit_clip_components(
    points: np.ndarray,
    k: int,
    rng: np.random.Generator,
) -> Mixture:
    """Fit one Gaussian to each k-means cluster of a clip's points.

    Args:
        points: The result of `rescale`, shape (N, 4).
        k: The maximum number of components. It is capped at N / 4.
        rng: Selects the initial centroids.

    Returns:
        A mixture whose weights sum to 1, or an empty mixture if N < 8.
    """
    if len(points) < 8:  # too few to distinguish from noise
        return concatenate_mixtures([])
    labels = run_k_means(points, min(k, len(points) // 4), rng)
    # Treat the points as equally weighted Gaussians with zero covariance.
    weights = np.full(len(points), 1 / len(points), np.float32)
    point_masses = Mixture(weights, points, np.zeros((1, 4, 4), np.float32))
    return moment_match(point_masses, labels).inflate_covariances(MIN_COMPONENT_STD)


def find_components(points: FlowPoints, recipe: Recipe, seed: int = 0) -> list[Mixture]:
    """Rescale the points of every clip, and fit Gaussian components to them.

    Args:
        points: The result of `find_points`.
        recipe: Supplies `components` and the parameters of `rescale`.
        seed: The seed of k-means.

    Returns:
        One mixture per clip. A component's weight is the fraction of the box that it covers.
    """
    rng = np.random.default_rng(seed)
    clip_mixtures = []
    for clip_points, area_fraction in zip(points.by_clip(), points.area_fractions, strict=True):
        mixture = fit_clip_components(rescale(clip_points, recipe), recipe.components, rng)
        clip_mixtures.append(mixture._replace(weights=mixture.weights * np.float32(area_fraction)))
    return clip_mixtures
