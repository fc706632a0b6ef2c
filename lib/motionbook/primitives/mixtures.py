"""Gaussian mixtures over (x, y, u, v), and the KL divergence between them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

FLIP_SIGNS = np.array([-1, 1, -1, 1], np.float32)  # a horizontal flip negates x and u
MAX_BLOCK_ELEMENTS = 2**21  # bounds the memory of `compute_log_affinity`


class Mixture(NamedTuple):
    """A mixture of Z Gaussians over (x, y, u, v).

    Attributes:
        weights: Shape (Z,). They need not sum to 1.
        means: Shape (Z, 4).
        covariances: Shape (Z, 4, 4).
    """

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def take(self, indices: np.ndarray | slice) -> "Mixture":
        """Return the Gaussians selected by `indices`: an integer array, a boolean mask or a slice."""
        return Mixture(*(array[indices] for array in self))

    def inflate_covariances(self, std: float) -> "Mixture":
        """Return the mixture convolved with an isotropic Gaussian of standard deviation `std`."""
        return self._replace(covariances=self.covariances + np.eye(4, dtype=np.float32) * std**2)

    def flip_horizontally(self) -> "Mixture":
        """Return the mixture with x and u negated."""
        return Mixture(self.weights, self.means * FLIP_SIGNS, self.covariances * np.outer(FLIP_SIGNS, FLIP_SIGNS))


def concatenate_mixtures(mixtures: Sequence[Mixture]) -> Mixture:
    """Concatenate the Gaussians of `mixtures`, which may be an empty sequence."""
    empty_mixture = Mixture(*(np.empty((0, *shape), np.float32) for shape in [(), (4,), (4, 4)]))
    return Mixture(*map(np.concatenate, zip(empty_mixture, *mixtures, strict=True)))


def run_k_means(points: np.ndarray, max_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Cluster `points` (N, D) into at most `max_clusters`; return consecutive cluster indices from 0, shape (N,)."""
    points = np.ascontiguousarray(points, np.float32)
    initial_centroids = points[rng.permutation(len(points))[:max_clusters]]
    nearest_indices = ((initial_centroids**2).sum(axis=1) - 2 * points @ initial_centroids.T).argmin(axis=1)
    labels: np.ndarray = np.unique(nearest_indices, return_inverse=True)[1]
    cluster_count = int(labels.max()) + 1
    if 1 < cluster_count < len(points):
        criteria = (cv2.TERM_CRITERIA_MAX_ITER, 8, 0)
        initial_labels = labels.astype(np.int32)[:, None]
        labels = cv2.kmeans(points, cluster_count, initial_labels, criteria, 1, cv2.KMEANS_USE_INITIAL_LABELS)[1]
    return np.unique(labels.ravel(), return_inverse=True)[1]


def moment_match(mixture: Mixture, labels: np.ndarray) -> Mixture:
    """Merge the Gaussians of `mixture` that have equal `labels`, preserving their weight, mean and covariance."""
    membership = (labels == np.arange(labels.max() + 1)[:, None]) * mixture.weights  # (clusters, Z)
    weights = membership.sum(axis=1)
    membership /= weights[:, None]
    means = membership @ mixture.means
    offsets = mixture.means - means[labels]
    second_moments = mixture.covariances + offsets[:, :, None] * offsets[:, None, :]
    return Mixture(weights, means, (membership @ second_moments.reshape(-1, 16)).reshape(-1, 4, 4))


def reduce_mixture(mixture: Mixture, max_components: int, rng: np.random.Generator) -> Mixture:
    """Approximate `mixture` with at most `max_components` Gaussians, by k-means on its means and moment matching."""
    return moment_match(mixture, run_k_means(mixture.means, max_components, rng))


def compute_gaussian_kl(f: Mixture, g: Mixture) -> np.ndarray:
    """Compute KL(a ‖ b) for each Gaussian a of `f` and b of `g`, shape (Z_f, Z_g)."""
    log_det_f = np.linalg.slogdet(f.covariances)[1]
    log_det_g = np.linalg.slogdet(g.covariances)[1]
    expected_distances = compute_squared_mahalanobis(f.means, g, point_covariances=f.covariances)
    return (expected_distances - 4 + log_det_g - log_det_f[:, None]) / 2


def compute_squared_mahalanobis(
    points: np.ndarray, mixture: Mixture, point_covariances: np.ndarray | float = 0
) -> np.ndarray:
    """Compute the squared Mahalanobis distance of `points` (N, 4) from each Gaussian of `mixture`, shape (N, Z).

    With `point_covariances` (N, 4, 4), the result is the expectation over a Gaussian centred on each point. Expanding
    (x − μ)ᵀ Σ⁻¹ (x − μ) reduces all pairs to two matrix products.
    """
    precisions = np.linalg.inv(mixture.covariances)
    precision_means = np.einsum("zij,zj->zi", precisions, mixture.means)  # Σ⁻¹ μ
    second_moments = point_covariances + points[:, :, None] * points[:, None, :]
    return (
        second_moments.reshape(-1, 16) @ precisions.reshape(-1, 16).T
        - 2 * points @ precision_means.T
        + (precision_means * mixture.means).sum(axis=1)
    )


def compute_log_affinity(f: Mixture, mixtures: Sequence[Mixture]) -> np.ndarray:
    """Compute log Σ_b w_b exp(−KL(a ‖ b)) for each Gaussian a of `f` and each of M `mixtures`, shape (Z_f, M)."""
    sizes = np.array([len(mixture.weights) for mixture in mixtures])
    # Pad every mixture to the same size with zero-weight copies of its Gaussians.
    positions = np.arange(sizes.max())[:, None]
    padded_mixtures = concatenate_mixtures(mixtures).take((sizes.cumsum() - sizes + positions % sizes).ravel())
    weights = padded_mixtures.weights.reshape(len(positions), -1) * (positions < sizes)  # (maximum size, M)
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights / weights.sum(axis=0))
    log_affinity = np.empty((len(f.weights), len(mixtures)), np.float32)
    block_size = max(1, MAX_BLOCK_ELEMENTS // weights.size)
    for start in range(0, len(log_affinity), block_size):
        block = slice(start, start + block_size)
        log_terms = log_weights - compute_gaussian_kl(f.take(block), padded_mixtures).reshape(-1, *weights.shape)
        max_terms = log_terms.max(axis=1)
        log_affinity[block] = max_terms + np.log(np.exp(np.maximum(log_terms - max_terms[:, None], -60)).sum(axis=1))
    return log_affinity


def compute_kl_matrix(mixtures: Sequence[Mixture]) -> np.ndarray:
    """Compute KL(f ‖ g) for every pair of mixtures, by the variational approximation of Hershey and Olsen (2007).

    Args:
        mixtures: M mixtures. Their weights are normalised here.

    Returns:
        Non-negative divergences, shape (M, M), with f indexing the rows.
    """
    log_affinity = compute_log_affinity(concatenate_mixtures(mixtures), mixtures)
    stop_indices = np.cumsum([len(f.weights) for f in mixtures])
    rows = []
    for index, (f, stop) in enumerate(zip(mixtures, stop_indices, strict=True)):
        f_affinity = log_affinity[stop - len(f.weights) : stop]  # (Z_f, M)
        rows.append(f.weights @ (f_affinity[:, [index]] - f_affinity) / f.weights.sum())
    return np.maximum(rows, 0)  # the approximation can be negative
