"""The maximum mean discrepancy (Gretton et al. 2012): a distance between two distributions of clips."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from motionbook.experiments.metrics.features import Features
from motionbook.experiments.metrics.intervals import RESAMPLE_COUNT, Estimate, make_percentile_interval


class FeatureSet(NamedTuple):
    """The features of N clips, with the source video of each.

    Attributes:
        features: An array of shape (N, D) for each feature group.
        sources: Names, shape (N,). Clips derived from the same video have the same name.
    """

    features: Features
    sources: np.ndarray


def compute_mmd(real: FeatureSet, candidate: FeatureSet, resample_count: int = RESAMPLE_COUNT) -> Estimate:
    """Compute 1000 × the unbiased squared MMD between `real` and `candidate`, with a Gaussian kernel.

    Pairs of clips with the same source are excluded. The bandwidth is the median squared distance between real clips.

    Args:
        real: The reference clips, from at least two sources.
        candidate: The clips to score, from at least two sources, with the same feature groups.
        resample_count: The number of bootstrap resamples. Each resamples whole sources.

    Returns:
        The score and its 95 % interval. Its expectation is 0 for two samples of one distribution.
    """
    for name, feature_set in (("real", real), ("candidate", candidate)):
        source_count = len(set(feature_set.sources))
        if source_count < 2:
            raise ValueError(
                f"Cannot compute an MMD: {name} must have clips from at least 2 videos, but has {source_count}."
            )
    points = _stack_normalised_features(real.features, candidate.features)
    squared_distances = cdist(points, points, "sqeuclidean")
    real_count = len(real.sources)
    real_sources = np.asarray(real.sources)
    bandwidth = np.median(squared_distances[:real_count, :real_count][real_sources[:, None] != real_sources])
    kernel = np.exp(-squared_distances / max(bandwidth, 1e-12))
    return compute_unbiased_mmd(kernel, real.sources, candidate.sources, resample_count)


def compute_unbiased_mmd(
    kernel: np.ndarray, real_sources: np.ndarray, candidate_sources: np.ndarray, resample_count: int = RESAMPLE_COUNT
) -> Estimate:
    """Compute 1000 × the squared MMD from `kernel`, the Gram matrix of the real clips followed by the candidates.

    Pairs of clips with the same source are excluded, and the interval resamples sources `resample_count` times.
    """
    source_names, source_indices = np.unique(np.concatenate([real_sources, candidate_sources]), return_inverse=True)
    is_independent = source_indices[:, None] != source_indices  # (clips, clips)
    kernel = kernel * is_independent

    source_count = len(source_names)
    rng = np.random.default_rng(0)
    multiplicities = rng.multinomial(source_count, np.full(source_count, 1 / source_count), resample_count)
    # (1 + resample_count, clips). Row 0 is the original sample.
    weights = np.vstack([np.ones(source_count), multiplicities])[:, source_indices]

    def compute_kernel_mean(row_mask: np.ndarray, column_mask: np.ndarray) -> np.ndarray:
        row_weights = weights[:, row_mask]
        column_weights = weights[:, column_mask]
        block = np.ix_(row_mask, column_mask)
        kernel_sums = (row_weights @ kernel[block] * column_weights).sum(1)
        pair_counts = (row_weights @ is_independent[block] * column_weights).sum(1)
        with np.errstate(invalid="ignore"):  # a resample of very few sources may contain no independent pair
            return kernel_sums / pair_counts

    is_real = np.arange(len(kernel)) < len(real_sources)
    scores = 1000 * (
        compute_kernel_mean(is_real, is_real)
        + compute_kernel_mean(~is_real, ~is_real)
        - 2 * compute_kernel_mean(is_real, ~is_real)
    )
    return make_percentile_interval(scores[0], scores[1:])


def _stack_normalised_features(real: Features, candidate: Features) -> np.ndarray:
    """Stack `real` above `candidate`, with each feature group scaled to unit total variance in `real`."""
    scales = {group: np.sqrt(values.var(axis=0).sum()) + 1e-6 for group, values in real.items()}
    return np.hstack([np.vstack([real[group], candidate[group]]) / scale for group, scale in scales.items()])
