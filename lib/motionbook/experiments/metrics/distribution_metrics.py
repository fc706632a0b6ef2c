"""The standard metrics of generative models, on any features: Fréchet distance, KID, precision and recall."""

import numpy as np
from scipy import linalg, stats
from scipy.spatial.distance import cdist

from motionbook.experiments.metrics.intervals import Estimate, compute_bootstrap_interval
from motionbook.experiments.metrics.mmd import compute_unbiased_mmd

NEIGHBOUR_COUNT = 3  # k of the k-nearest-neighbour balls in precision and recall
JACKKNIFE_FOLD_COUNT = 10


def compute_distribution_metrics(
    real: np.ndarray, candidate: np.ndarray, real_sources: np.ndarray, candidate_sources: np.ndarray
) -> dict[str, Estimate]:
    """Compare the distribution of `candidate` with that of `real`.

    Args:
        real: The features of real clips, shape (N, D).
        candidate: The features of the clips to score, shape (M, D).
        real_sources: The source video of each real clip, shape (N,). Intervals resample whole sources.
        candidate_sources: The same for `candidate`, shape (M,). Each side needs at least two sources.

    Returns:
        "frechet_distance", "kid", "precision" and "recall", each with a 95 % interval.
    """
    real = np.asarray(real, float)
    candidate = np.asarray(candidate, float)
    is_precise = find_covered_points(candidate, real, real_sources)
    is_recalled = find_covered_points(real, candidate, candidate_sources)
    return {
        "kid": compute_kid(real, candidate, real_sources, candidate_sources),
        "frechet_distance": _estimate_frechet_distance(real, candidate, real_sources, candidate_sources),
        "precision": compute_bootstrap_interval(is_precise, candidate_sources),
        "recall": compute_bootstrap_interval(is_recalled, real_sources),
    }


def compute_frechet_distance(real: np.ndarray, candidate: np.ndarray) -> float:
    """Compute the squared Fréchet distance between Gaussians fitted to `real`, (N, D), and `candidate`, (M, D).

    It is FID on Inception features (Heusel et al. 2017), and FVD on I3D features (Unterthiner et al. 2018). It is
    biased upwards, so compare it only between sets of the same size.
    """
    a = (real - real.mean(axis=0)) / np.sqrt(len(real) - 1)  # the covariance is aᵀa
    b = (candidate - candidate.mean(axis=0)) / np.sqrt(len(candidate) - 1)
    mean_term = np.square(real.mean(axis=0) - candidate.mean(axis=0)).sum()
    # The trace of the square root of aᵀa bᵀb is the sum of the singular values of a bᵀ.
    cross_term = linalg.svdvals(_reduce_rows(a) @ _reduce_rows(b).T).sum()
    return float(mean_term + np.square(a).sum() + np.square(b).sum() - 2 * cross_term)


def compute_kid(
    real: np.ndarray, candidate: np.ndarray, real_sources: np.ndarray, candidate_sources: np.ndarray
) -> Estimate:
    """Compute 1000 × KID (Bińkowski et al. 2018), the unbiased squared MMD with a cubic kernel.

    The features are first centred on `real`, and scaled by one factor to give `real` a variance of 1. The arguments are
    those of `compute_distribution_metrics`.
    """
    points = np.vstack([real, candidate]) - real.mean(axis=0)
    points /= points[: len(real)].std() + 1e-12
    kernel = (points @ points.T / points.shape[1] + 1) ** 3
    return compute_unbiased_mmd(kernel, real_sources, candidate_sources)


def find_covered_points(points: np.ndarray, reference: np.ndarray, reference_sources: np.ndarray) -> np.ndarray:
    """Return whether each of `points`, (N, D), lies in the support of `reference`, (M, D) (Kynkäänniemi et al. 2019).

    The support is a ball around each reference point that reaches its third nearest neighbour from another source. Its
    mean is the precision if `points` are generated and `reference` is real, and the recall if they are swapped.
    """
    is_independent = reference_sources[:, None] != reference_sources
    neighbour_distances = np.sort(np.where(is_independent, cdist(reference, reference), np.inf), axis=1)
    neighbour_counts = is_independent.sum(axis=1).clip(max=NEIGHBOUR_COUNT)
    radii = neighbour_distances[np.arange(len(reference)), neighbour_counts - 1]
    return (cdist(points, reference) <= radii).any(axis=1)


def _reduce_rows(matrix: np.ndarray) -> np.ndarray:
    """Return a matrix R of at most D rows, with RᵀR equal to that product of `matrix`, (N, D)."""
    return linalg.qr(matrix, mode="r")[0][: matrix.shape[1]]


def _estimate_frechet_distance(
    real: np.ndarray, candidate: np.ndarray, real_sources: np.ndarray, candidate_sources: np.ndarray
) -> Estimate:
    """Return the Fréchet distance with a grouped jackknife interval: a bootstrap's duplicates would add to its bias."""
    distance = compute_frechet_distance(real, candidate)
    real_indices = np.unique(real_sources, return_inverse=True)[1]
    candidate_indices = np.unique(candidate_sources, return_inverse=True)[1]
    fold_count = min(JACKKNIFE_FOLD_COUNT, real_indices.max() + 1, candidate_indices.max() + 1)
    if fold_count < 3:
        return Estimate(distance, np.nan, np.nan)
    distances = [
        compute_frechet_distance(
            real[real_indices % fold_count != fold], candidate[candidate_indices % fold_count != fold]
        )
        for fold in range(fold_count)
    ]
    margin = stats.t.ppf(0.975, fold_count - 1) * np.sqrt((fold_count - 1) * np.var(distances))
    return Estimate(distance, max(0.0, float(distance - margin)), float(distance + margin))
