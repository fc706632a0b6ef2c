"""The MMD estimator and its bootstrap interval."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionbook.experiments import FeatureSet, compute_mmd


def make_feature_set(points, sources):
    """Return `points` (N, D) as a feature set with one feature group."""
    return FeatureSet({"x": np.asarray(points, float)}, np.asarray(sources).astype(str))


def test_mmd_matches_the_unbiased_estimator_formula():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(7, 3))
    y = rng.normal(1, size=(5, 3))
    bandwidth = np.median([np.sum((x[i] - x[j]) ** 2) for i in range(7) for j in range(i)])

    def compute_kernel_mean(first_points, second_points):
        squared_distances = [np.sum((p - q) ** 2) for p in first_points for q in second_points if (p != q).any()]
        return np.exp(-np.array(squared_distances) / bandwidth).mean()

    expected = 1000 * (compute_kernel_mean(x, x) + compute_kernel_mean(y, y) - 2 * compute_kernel_mean(x, y))
    actual = compute_mmd(make_feature_set(x, range(7)), make_feature_set(y, range(7, 12))).value
    assert actual == pytest.approx(expected)


def test_mmd_is_unbiased_and_its_interval_covers_zero():
    trial_count = 100
    sample_pairs = np.random.default_rng(0).normal(size=(trial_count, 2, 20, 4))
    estimates = [
        compute_mmd(make_feature_set(x, range(20)), make_feature_set(y, range(20, 40))) for x, y in sample_pairs
    ]
    values, lows, highs = np.transpose(estimates)
    assert abs(values.mean()) < 3 * values.std() / np.sqrt(trial_count)
    assert np.mean((lows < 0) & (highs > 0)) >= 0.9


@given(st.integers(0, 1000), st.integers(2, 5))
def test_mmd_is_invariant_to_repeats_within_a_source(seed, repeat_count):
    x, y = np.random.default_rng(seed).normal(size=(2, 6, 3))
    feature_sets = [make_feature_set(x, range(6)), make_feature_set(y, range(6, 12))]
    repeated_sets = [
        make_feature_set(np.repeat(features["x"], repeat_count, axis=0), np.repeat(sources, repeat_count))
        for features, sources in feature_sets
    ]
    np.testing.assert_allclose(compute_mmd(*repeated_sets), compute_mmd(*feature_sets), atol=1e-3)


def test_mmd_rejects_a_set_with_one_source():
    with pytest.raises(ValueError, match="candidate must have clips from at least 2 videos, but has 1"):
        compute_mmd(make_feature_set(np.eye(3), range(3)), make_feature_set(np.eye(3), [3, 3, 3]))
