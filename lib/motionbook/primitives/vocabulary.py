"""The vocabulary of primitives: clustering instances into it, encoding videos with it, and describing its entries."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster import hierarchy
from scipy.sparse import coo_array
from scipy.spatial.distance import squareform

from motionbook.primitives.components import unscale_velocity
from motionbook.primitives.instances import MotionInstances
from motionbook.primitives.mixtures import (
    Mixture,
    compute_gaussian_kl,
    compute_kl_matrix,
    compute_log_affinity,
    concatenate_mixtures,
    moment_match,
    reduce_mixture,
)
from motionbook.primitives.recipes import Recipe

MAX_INSTANCES = 600  # pairwise comparison is quadratic, so a larger set is subsampled
MAX_PRIMITIVES = 64
MIN_TOTAL_FRACTION = 0.03  # a primitive must have this fraction of the total weight,
MIN_VIDEO_FRACTION = 0.15  # or this fraction of one video's weight
GAUSSIANS_PER_INSTANCE = 8
GAUSSIANS_PER_PRIMITIVE = 12
GAUSSIANS_PER_VOCABULARY = 200  # divided among the primitives, if that exceeds GAUSSIANS_PER_PRIMITIVE
BETWEEN_ACTOR_STD = 0.04  # box widths; the typical variation of one primitive between actors
CLIPS_PER_BLOCK = 640  # 77 s; bounds the memory of `compute_soft_activations`

DIRECTION_NAMES = ["right", "down and right", "down", "down and left", "left", "up and left", "up", "up and right"]
REGION_NAMES = [
    ["upper left", "top", "upper right"],
    ["left", "centre", "right"],
    ["lower left", "bottom", "lower right"],
]


def sample_instances(weights_by_video: Sequence[np.ndarray], rng: np.random.Generator) -> list[tuple[int, int, float]]:
    """Sample at most `MAX_INSTANCES` instances by weight; return (video index, instance index, weight) for each.

    Each array of `weights_by_video` is normalised first, so that all videos contribute equally.
    """
    index_pairs = [
        (video_index, instance_index)
        for video_index, video_weights in enumerate(weights_by_video)
        for instance_index in range(len(video_weights))
    ]
    weights = np.concatenate([video_weights / (video_weights.sum() or 1) for video_weights in weights_by_video])
    if len(index_pairs) <= MAX_INSTANCES:
        return [(*index_pair, weight) for index_pair, weight in zip(index_pairs, weights, strict=True)]
    sampled_indices = np.sort(rng.choice(len(index_pairs), MAX_INSTANCES, replace=False, p=weights / weights.sum()))
    min_weight = weights.sum() / MAX_INSTANCES
    return [(*index_pairs[index], max(weights[index], min_weight)) for index in sampled_indices]


def summarise_instance(instance: Mixture, weight: float, rng: np.random.Generator) -> Mixture:
    """Reduce `instance` to at most `GAUSSIANS_PER_INSTANCE` Gaussians, whose weights sum to `weight`."""
    mixture = reduce_mixture(instance, GAUSSIANS_PER_INSTANCE, rng)
    return mixture._replace(weights=mixture.weights * np.float32(weight / mixture.weights.sum()))


def compute_linkage_matrix(instances: Sequence[Mixture], linkage: str = "average") -> np.ndarray:
    """Cluster `instances` hierarchically by log(1 + symmetric KL divergence); return SciPy's linkage matrix."""
    kl = compute_kl_matrix([instance.inflate_covariances(BETWEEN_ACTOR_STD) for instance in instances])
    return hierarchy.linkage(squareform(np.log1p(kl + kl.T), checks=False), linkage)


def merge(
    instances: Sequence[Mixture], video_indices: Sequence[int], merge_threshold: float, rng: np.random.Generator
) -> list[Mixture]:
    """Merge instances into primitives by average-linkage clustering, discarding clusters of low weight.

    Args:
        instances: Mixtures whose weights sum to 1 within each video.
        video_indices: The index of each instance's video.
        merge_threshold: The log(1 + symmetric KL divergence) at which the dendrogram is cut.
        rng: Initialises the k-means that reduces each primitive.

    Returns:
        At most 64 primitives, in order of decreasing weight.
    """
    if len(instances) > 1:
        cluster_indices = hierarchy.fcluster(compute_linkage_matrix(instances), merge_threshold, "distance") - 1
    else:
        cluster_indices = np.zeros(1, int)
    instance_weights = [instance.weights.sum() for instance in instances]
    weight_matrix = coo_array((instance_weights, (cluster_indices, video_indices))).tocsr()  # (clusters, videos)
    cluster_weights = weight_matrix.sum(axis=1)
    max_video_weights = weight_matrix.max(axis=1).toarray().ravel()
    min_weight = min(MIN_TOTAL_FRACTION * cluster_weights.sum(), cluster_weights.max())
    is_kept = (cluster_weights >= min_weight) | (max_video_weights >= MIN_VIDEO_FRACTION)
    cluster_order = np.argsort(-cluster_weights, kind="stable")
    cluster_mixtures = [
        concatenate_mixtures([instances[index] for index in np.flatnonzero(cluster_indices == cluster_index).tolist()])
        for cluster_index in cluster_order[is_kept[cluster_order]][:MAX_PRIMITIVES]
    ]
    max_components = max(GAUSSIANS_PER_PRIMITIVE, GAUSSIANS_PER_VOCABULARY // len(cluster_mixtures))
    return [reduce_mixture(mixture, max_components, rng) for mixture in cluster_mixtures]


def label(motion: MotionInstances, primitives: Sequence[Mixture]) -> np.ndarray:
    """Assign each instance f to the primitive g that minimises KL(f ‖ g).

    Args:
        motion: The instances of one video.
        primitives: The vocabulary.

    Returns:
        Primitive indices, shape (instances,).
    """
    # Shape (Z, primitives).
    log_affinity = compute_log_affinity(motion.components, primitives)
    log_affinity *= motion.components.weights[:, None]
    scores = np.zeros((motion.instance_count + 1, len(primitives)))
    np.add.at(scores, motion.instance_indices, log_affinity)  # row -1: unassigned
    return scores[:-1].argmax(axis=1)  # the other KL term is independent of g


def compute_hard_activations(motion: MotionInstances, primitives: Sequence[Mixture]) -> np.ndarray:
    """Assign each instance of `motion` to one of `primitives`; return the weights, shape (clips, primitives)."""
    activations = np.zeros((motion.clip_count, len(primitives)), np.float32)
    is_assigned = motion.instance_indices >= 0
    component_labels = label(motion, primitives)[motion.instance_indices[is_assigned]]
    np.add.at(activations, (motion.clip_indices[is_assigned], component_labels), motion.components.weights[is_assigned])
    return activations


def compute_soft_activations(
    motion: MotionInstances,
    primitives: Sequence[Mixture],
) -> np.ndarray:
    """Assign each component to the vocabulary's Gaussians by a softmax of −KL.

    Args:
        motion: The Z components of one video.
        primitives: The vocabulary, with G Gaussians in total.

    Returns:
        The weight assigned to each Gaussian in each clip, shape (clips, G).
    """
    gaussians = concatenate_mixtures(primitives)
    block_activations = []
    for start in range(0, motion.clip_count, CLIPS_PER_BLOCK):
        block = motion.take_clips(start, start + CLIPS_PER_BLOCK)
        kl = compute_gaussian_kl(block.components, gaussians)
        # The bound of 50 avoids underflow.
        assignments = np.exp(-np.minimum(kl - kl.min(axis=1, keepdims=True), 50))
        assignments /= assignments.sum(axis=1, keepdims=True)
        # (clips, Z) @ (Z, G)
        block_activations.append(block.make_clip_weight_matrix() @ assignments)
    return np.concatenate(block_activations)


def describe_primitive(primitive: Mixture, recipe: Recipe) -> str:
    """Describe the mean position, speed and direction of `primitive` as text.

    Args:
        primitive: A primitive or an instance.
        recipe: The recipe that produced it.

    Returns:
        A phrase such as "upper left, moving up". Left and right are in image coordinates.
    """
    x, y, u, v = moment_match(primitive, np.zeros(len(primitive.weights), int)).means[0]
    row, column = np.digitize([y, x], [-0.09, 0.09])
    scaled_velocities = primitive.means[:, 2:]
    speeds = np.linalg.norm(unscale_velocity(scaled_velocities, recipe), axis=1)
    speed_name = ["slowly ", "", "fast "][np.digitize(np.average(speeds, weights=primitive.weights), [0.15, 1.2])]
    if np.hypot(u, v) < 0.4 * np.average(np.linalg.norm(scaled_velocities, axis=1), weights=primitive.weights):
        direction_name = "in several directions"
    else:
        direction_name = DIRECTION_NAMES[round(np.arctan2(v, u) / (np.pi / 4)) % 8]
    return f"{REGION_NAMES[row][column]}, moving {speed_name}{direction_name}"


def compute_expected_flow(
    mixture: Mixture, recipe: Recipe, size: int = 64, extent: float = 1.0, density_threshold: float = 0
) -> np.ndarray:
    """Compute the conditional mean E[u, v | x, y] of `mixture` on a square grid centred on the box.

    Args:
        mixture: A primitive or an instance.
        recipe: The recipe that produced it.
        size: The side of the grid, in pixels.
        extent: The side of the grid, in box widths.
        density_threshold: The fraction of the peak spatial density at or below which the flow is zero. With 0, the
            flow is instead attenuated smoothly where the density is low.

    Returns:
        Flow in box widths per second, float32, shape (size, size, 2).
    """
    y, x = ((np.indices((size, size)) + 0.5) / size - 0.5) * extent
    offsets = np.stack([x, y], axis=-1)[:, :, None] - mixture.means[:, :2]  # (size, size, Z, 2)
    spatial_covariances = mixture.covariances[:, :2, :2]
    cross_covariances = mixture.covariances[:, 2:, :2]
    precision_offsets = np.einsum("zij,yxzj->yxzi", np.linalg.inv(spatial_covariances), offsets)
    squared_distances = (offsets * precision_offsets).sum(axis=-1)
    densities = mixture.weights * np.exp(-squared_distances / 2) / np.sqrt(np.linalg.det(spatial_covariances))
    conditional_means = mixture.means[:, 2:] + np.einsum("zij,yxzj->yxzi", cross_covariances, precision_offsets)
    total_density = densities.sum(axis=-1, keepdims=True) + 1e-30
    flow = unscale_velocity((densities[..., None] * conditional_means).sum(axis=2) / total_density, recipe)
    if density_threshold:
        mask = total_density > density_threshold * total_density.max()
    else:
        mask = np.minimum(total_density / (0.3 * total_density.max()), 1)
    return (flow * mask).astype(np.float32)
