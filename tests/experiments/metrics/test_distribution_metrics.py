import numpy as np
import pytest
from scipy import linalg

from motionbook import experiments
from motionbook.experiments.metrics.distribution_metrics import compute_frechet_distance, compute_kid


def make_sources(prefix, count):
    return np.array([f"{prefix}{index}" for index in range(count)])


def compute_metrics(real, candidate):
    sources = make_sources("real", len(real)), make_sources("candidate", len(candidate))
    return experiments.compute_distribution_metrics(real, candidate, *sources)


@pytest.mark.parametrize("clip_count", [4, 50])
def test_frechet_distance_matches_the_matrix_square_root_formula(clip_count):
    rng = np.random.default_rng(0)
    real = rng.normal(size=(clip_count, 6)) @ rng.normal(size=(6, 6))
    candidate = 1 + rng.normal(size=(40, 6))
    real_covariance = np.cov(real.T)
    candidate_covariance = np.cov(candidate.T)
    root = linalg.sqrtm(real_covariance @ candidate_covariance).real
    expected = np.square(real.mean(0) - candidate.mean(0)).sum()
    expected += np.trace(real_covariance + candidate_covariance - 2 * root)
    assert compute_frechet_distance(real, candidate) == pytest.approx(expected, rel=1e-5)


def test_kid_matches_the_unbiased_estimator_with_a_cubic_kernel():
    rng = np.random.default_rng(0)
    real = rng.normal(size=(9, 4))
    real = (real - real.mean(0)) / (real - real.mean(0)).std()
    candidate = rng.normal(1, size=(7, 4))

    def compute_kernel_mean(first, second):
        return np.mean(
            [
                (x @ y / 4 + 1) ** 3
                for i, x in enumerate(first)
                for j, y in enumerate(second)
                if first is not second or i != j
            ]
        )

    within_sets = compute_kernel_mean(real, real) + compute_kernel_mean(candidate, candidate)
    expected = 1000 * (within_sets - 2 * compute_kernel_mean(real, candidate))
    actual = compute_kid(5 * real + 3, 5 * candidate + 3, make_sources("real", 9), make_sources("candidate", 7))
    assert actual.value == pytest.approx(expected)


def test_precision_and_recall_separate_mode_collapse_from_outliers():
    rng = np.random.default_rng(0)

    def sample_modes(*means):
        return np.vstack([rng.normal(mean, size=(120 // len(means), 2)) for mean in means])

    real = sample_modes(0, 30)
    matching = compute_metrics(real, sample_modes(0, 30))
    collapsed = compute_metrics(real, sample_modes(0))
    with_outliers = compute_metrics(real, sample_modes(0, 30, 60, 90))
    assert matching["kid"].low < 0 < matching["kid"].high
    assert collapsed["kid"].low > 0
    assert collapsed["frechet_distance"].low > matching["frechet_distance"].high
    assert min(matching["precision"].value, matching["recall"].value) > 0.85
    assert collapsed["precision"].value > 0.85
    assert collapsed["recall"].value == pytest.approx(0.5, abs=0.08)
    assert with_outliers["precision"].value == pytest.approx(0.5, abs=0.08)
    assert with_outliers["recall"].value > 0.85
