"""Confidence intervals and their formatting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionbook import experiments


def test_bootstrap_interval_matches_normal_theory_and_ignores_nan():
    values = np.random.default_rng(0).normal(5, 2, 400)
    mean, low, high = experiments.compute_bootstrap_interval([*values, np.nan])
    assert mean == pytest.approx(values.mean())
    assert low < mean < high
    assert high - low == pytest.approx(2 * 1.96 * 2 / np.sqrt(400), rel=0.1)


@given(st.integers(0, 1000), st.integers(2, 5))
def test_bootstrap_interval_is_invariant_to_repeats_within_a_source(seed, repeat_count):
    values = np.random.default_rng(seed).normal(size=6)
    estimate = experiments.compute_bootstrap_interval(
        np.repeat(values, repeat_count), np.repeat(range(6), repeat_count)
    )
    np.testing.assert_allclose(estimate, experiments.compute_bootstrap_interval(values))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0.0, 2.5])
def test_t_interval_of_identical_values_has_zero_width(value):
    assert experiments.compute_t_interval([value] * 3) == (value, value, value)


def test_format_estimate_omits_the_sign_of_a_rounded_zero():
    assert experiments.format_estimate((-0.2, -1.4, 1.6), digits=0) == "0 [-1, 2]"


def test_table_formats_mean_and_interval():
    assert experiments.table({"row": {"column": [1, 1]}}).loc["row", "column"] == "1.00 [1.00, 1.00]"


def test_format_estimate_states_that_one_cluster_has_no_interval():
    estimate = experiments.compute_bootstrap_interval([0, 1], ["ann", "ann"])
    assert experiments.format_estimate(estimate) == "0.50 (no interval)"
