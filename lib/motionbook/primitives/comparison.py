"""Similarities between videos, from 0 to 1, and the classification and clustering rules that use them."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.preprocessing import normalize

from motionbook.primitives.limits import check_video_count
from motionbook.primitives.strings import make_hard_string, make_soft_string, match_strings, trim_rest
from motionbook.threads import limit_to_one_thread

if TYPE_CHECKING:  # hmmlearn is imported lazily
    from motionbook.primitives.hmm import SetHMM

REPRESENTATIONS = ("histogram", "string", "HMM")
KERNEL_GAMMA = 5
RIDGE_PENALTY = 0.1
MAX_CLUSTERS = 120
SINGLE_CLUSTER_SIMILARITY = 0.9  # if every similarity exceeds this, there is one cluster


class VideoDescriptors:
    """The histograms, strings and HMMs of some videos, each computed lazily from their activations.

    Args:
        activations: One array per video, shape (clips, D).
        soft: Whether `strings` has one soft symbol per clip; otherwise it has the paper's sets.
    """

    def __init__(self, activations: Sequence[np.ndarray], soft: bool) -> None:
        self.activations = activations
        self.soft = soft

    @cached_property
    def histograms(self) -> np.ndarray:
        """The activations summed over clips, shape (videos, D)."""
        return np.stack([video_activations.sum(axis=0) for video_activations in self.activations])

    @cached_property
    def strings(self) -> list[np.ndarray]:
        """One string per video, shape (symbols, D + 1), with unit-norm rows."""
        if self.soft:
            return [trim_rest(make_soft_string(video_activations)) for video_activations in self.activations]
        return [make_hard_string(video_activations) for video_activations in self.activations]

    @cached_property
    def hmms(self) -> list["SetHMM"]:
        """One HMM per video, fitted to its string."""
        from motionbook.primitives.hmm import fit_hmm

        return [fit_hmm([string]) for string in self.strings]


def compute_histogram_similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute 1 − χ² distance for each pair of histograms, after L1 normalisation.

    Args:
        first: Non-negative counts, shape (M, D).
        second: Non-negative counts, shape (N, D).

    Returns:
        Similarities from 0 to 1, shape (M, N). An all-zero histogram has similarity 0 to every histogram.
    """
    p = normalize(first, "l1")
    q = normalize(second, "l1")
    return (p.sum(axis=1)[:, None] + q.sum(axis=1) + additive_chi2_kernel(p, q)) / 2


@limit_to_one_thread
def compute_directed_similarity(
    queries: VideoDescriptors, examples: VideoDescriptors, representation: str
) -> np.ndarray:
    """Score each of `queries` against each of `examples` in `representation`, shape (queries, examples)."""
    if representation == "histogram":
        return compute_histogram_similarity(queries.histograms, examples.histograms)
    if representation == "string":
        return match_strings(queries.strings, examples.strings)
    if representation != "HMM":
        raise ValueError(f"Unknown representation {representation!r}. Choose from {', '.join(REPRESENTATIONS)}.")
    from motionbook.primitives.hmm import DRAWS_PER_OBSERVATION, compute_log_likelihoods

    # Subtract the log-likelihood of the saturated model, which has one state per symbol.
    upper_bounds = [
        DRAWS_PER_OBSERVATION * (string**2 * np.log(string**2 + 1e-30)).sum(axis=1).mean() for string in queries.strings
    ]
    log_ratios = compute_log_likelihoods(queries.strings, examples.hmms) - np.array(upper_bounds)[:, None]
    return np.exp(log_ratios / (2 * DRAWS_PER_OBSERVATION))


def compute_similarity(first: VideoDescriptors, second: VideoDescriptors, representation: str = "string") -> np.ndarray:
    """Compute the similarity between two sets of videos, averaged over both directions.

    Args:
        first: The result of `MotionPrimitives.read` for M videos.
        second: The result of the same model's `read` for N videos.
        representation: "histogram", "string" or "HMM".

    Returns:
        Similarities from 0 to 1, shape (M, N).
    """
    forward = compute_directed_similarity(first, second, representation)
    backward = compute_directed_similarity(second, first, representation)
    return (forward + backward.T) / 2


def pairwise(
    videos: VideoDescriptors, representation: str = "string", mirrored: VideoDescriptors | None = None
) -> np.ndarray:
    """Compute the similarity of every pair of videos.

    Args:
        videos: The result of `MotionPrimitives.read` for N videos, at most `MAX_VIDEOS`.
        representation: "histogram", "string" or "HMM".
        mirrored: The descriptors of the same videos, flipped horizontally. If given, each pair gets the maximum of its
            direct and its flipped similarity.

    Returns:
        A symmetric matrix of similarities from 0 to 1, shape (N, N).
    """
    check_video_count(len(videos.activations))
    query_sets = [videos] if mirrored is None else [videos, mirrored]
    return symmetrise_max([compute_directed_similarity(queries, videos, representation) for queries in query_sets])


def symmetrise_max(matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Average each of the square `matrices` with its transpose, and return their elementwise maximum."""
    return np.max([(matrix + matrix.T) / 2 for matrix in matrices], axis=0)


def predict_nearest_neighbour(
    query_similarities: np.ndarray,
    labels: ArrayLike,
) -> np.ndarray:
    """Predict the label of the most similar training example, as the paper does.

    Args:
        query_similarities: Between Q queries and N examples, shape (Q, N).
        labels: The examples' labels, shape (N,).

    Returns:
        Predicted labels, shape (Q,).
    """
    return np.asarray(labels)[query_similarities.argmax(axis=1)]


def predict_kernel_ridge(
    query_similarities: np.ndarray,
    labels: ArrayLike,
    train_similarities: np.ndarray,
) -> np.ndarray:
    """Predict labels by kernel ridge regression on one-hot targets.

    Args:
        query_similarities: Between Q queries and N examples, shape (Q, N).
        labels: The examples' labels, shape (N,).
        train_similarities: Between the examples, shape (N, N).

    Returns:
        Predicted labels, shape (Q,).
    """
    classes = np.unique(labels)
    targets = np.asarray(labels)[:, None] == classes  # (N, classes)
    train_kernel = np.exp(KERNEL_GAMMA * (train_similarities - 1))
    query_kernel = np.exp(KERNEL_GAMMA * (query_similarities - 1))
    ridge = RIDGE_PENALTY * np.eye(len(train_kernel))
    class_scores = query_kernel @ np.linalg.solve(train_kernel + ridge, targets)
    return classes[class_scores.argmax(axis=1)]


def compute_locally_scaled_distances(similarities: np.ndarray) -> np.ndarray:
    """Convert similarities to distances, scaled by each video's fifth neighbour.

    Args:
        similarities: A symmetric matrix, shape (N, N).

    Returns:
        Distances from 0 to 1, shape (N, N).
    """
    norms = np.sqrt(np.maximum(similarities.diagonal(), 1e-6))
    distances = np.maximum(1 - similarities / np.outer(norms, norms), 0)
    np.fill_diagonal(distances, 0)
    scales = np.sort(distances)[:, min(5, len(distances) - 1)] + 1e-6
    return 1 - np.exp(-(distances**2) / (2 * np.outer(scales, scales)))


def group(similarities: np.ndarray, linkage: str = "average") -> np.ndarray:
    """Cluster videos hierarchically, selecting the number of clusters that maximises the silhouette score.

    Args:
        similarities: The result of `pairwise`, shape (N, N).
        linkage: A SciPy linkage method. "single" is the paper's rule: the connected components of the thresholded
            similarities.

    Returns:
        The cluster index of each video, shape (N,). Clusters are indexed in order of decreasing size.
    """
    video_count = len(similarities)
    if similarities.min() > SINGLE_CLUSTER_SIMILARITY:
        return np.zeros(video_count, int)
    if video_count < 3:  # the silhouette score is undefined
        return np.arange(video_count)
    distances = compute_locally_scaled_distances(similarities)
    linkage_matrix = hierarchy.linkage(squareform(distances, checks=False), linkage)
    partitions = hierarchy.cut_tree(linkage_matrix, range(2, min(video_count - 1, MAX_CLUSTERS) + 1)).T
    best_partition = max(partitions, key=lambda partition: silhouette_score(distances, partition, metric="precomputed"))
    size_ranks = np.argsort(np.argsort(-np.bincount(best_partition), kind="stable"))
    return size_ranks[best_partition]
