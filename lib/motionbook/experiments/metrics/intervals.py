"""Means with 95 % confidence intervals, and their formatting."""

import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

RESAMPLE_COUNT = 2000
StoredEstimate = Sequence[float | None] | np.ndarray  # (value, low, high); JSON stores NaN as None


class Estimate(NamedTuple):
    """A point estimate and the bounds of its 95 % confidence interval. An undefined bound is NaN."""

    value: float
    low: float
    high: float


def make_percentile_interval(value: float, resampled_values: np.ndarray) -> Estimate:
    """Return `value` with the 2.5th and 97.5th percentiles of its bootstrap `resampled_values`, ignoring NaN."""
    low, high = np.nanquantile(resampled_values, [0.025, 0.975]).tolist()
    return Estimate(float(value), low, high)


def compute_bootstrap_interval(
    values: ArrayLike, sources: ArrayLike | None = None, weights: ArrayLike = 1.0
) -> Estimate:
    """Compute the weighted mean of `values`, with a 95 % cluster bootstrap interval.

    Args:
        values: Observations, shape (N,). NaN entries are ignored.
        sources: The cluster of each observation, such as its video's name, shape (N,). A cluster is resampled as a
            whole. By default, the observations are independent.
        weights: A scalar, or the weight of each observation, shape (N,).

    Returns:
        The mean and its interval. The bounds are NaN if there are fewer than two clusters.
    """
    values = np.asarray(values, float)
    is_valid = ~np.isnan(values)
    sources = np.arange(len(values)) if sources is None else np.asarray(sources)
    _, source_indices = np.unique(sources[is_valid], return_inverse=True)
    weights = np.broadcast_to(weights, values.shape)[is_valid]
    weighted_sums = np.bincount(source_indices, weights * values[is_valid])
    weight_sums = np.bincount(source_indices, weights)

    source_count = len(weight_sums)
    mean = float(weighted_sums.sum() / weight_sums.sum()) if source_count else np.nan
    if source_count < 2:
        return Estimate(mean, np.nan, np.nan)
    resampled_indices = np.random.default_rng(0).choice(source_count, (RESAMPLE_COUNT, source_count))
    resampled_means = weighted_sums[resampled_indices].sum(axis=1) / weight_sums[resampled_indices].sum(axis=1)
    return make_percentile_interval(mean, resampled_means)


def compute_t_interval(values: ArrayLike) -> Estimate:
    """Compute the mean of `values`, with a 95 % interval from Student's t distribution.

    Use it for a few values, such as one for each training seed, where a bootstrap interval is far too narrow.

    Args:
        values: Independent observations, shape (N,).

    Returns:
        The mean and its interval. The bounds are NaN if N is 1.
    """
    values = np.asarray(values, float)
    mean = float(values.mean())
    if len(values) < 2:
        return Estimate(mean, np.nan, np.nan)
    with warnings.catch_warnings():
        # SciPy warns about identical values, whose zero-width interval is correct.
        warnings.filterwarnings("ignore", "Precision loss", RuntimeWarning)
        low, high = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    return Estimate(mean, float(low), float(high))


def classify_effect(difference: Sequence[float], positive_label: str = "higher", negative_label: str = "lower") -> str:
    """Classify `difference` by the sign of its confidence interval.

    Args:
        difference: An estimate, as (value, low, high).
        positive_label: The result if the interval lies above zero.
        negative_label: The result if the interval lies below zero.

    Returns:
        One of the two labels, or "too small to tell" if the interval contains zero or is undefined.
    """
    _, low, high = difference
    if low > 0:
        return positive_label
    if high < 0:
        return negative_label
    return "too small to tell"


def format_estimate(estimate: Sequence[float], digits: int = 2) -> str:
    """Format `estimate` as "value [low, high]".

    Args:
        estimate: An estimate, as (value, low, high).
        digits: The number of decimal places.

    Returns:
        A string such as "0.52 [0.48, 0.57]", or "0.52 (no interval)" if a bound is undefined.
    """
    value, low, high = estimate
    if np.isnan(value):
        return "undefined"
    if np.isnan(low) or np.isnan(high):
        return f"{value:z.{digits}f} (no interval)"
    return f"{value:z.{digits}f} [{low:z.{digits}f}, {high:z.{digits}f}]"


def parse_estimate(stored_estimate: StoredEstimate) -> Estimate:
    """Convert `stored_estimate`, a (value, low, high) from JSON, to an `Estimate`. None becomes NaN."""
    return Estimate(*np.array(stored_estimate, float))


def table(rows: Mapping[str, Mapping[str, ArrayLike | Estimate]], digits: int = 2) -> pd.DataFrame:
    """Tabulate the mean and the bootstrap interval of the observations in each cell of `rows`.

    Args:
        rows: {row label: {column label: cell}}. A cell is an array of independent observations, shape (N,), or an
            `Estimate`, which is used unchanged.
        digits: The number of decimal places.

    Returns:
        A table of "mean [low, high]" strings. A missing cell is an empty string.
    """

    def format_cell(cell: ArrayLike | Estimate) -> str:
        return format_estimate(cell if isinstance(cell, Estimate) else compute_bootstrap_interval(cell), digits)

    formatted_rows = {row: {column: format_cell(cell) for column, cell in cells.items()} for row, cells in rows.items()}
    return pd.DataFrame.from_dict(formatted_rows, "index").fillna("")


def estimate_table(rows: Mapping[str, Mapping[str, StoredEstimate]], digits: int = 2) -> pd.DataFrame:
    """Tabulate the precomputed estimates in `rows`, such as those of a record.

    Args:
        rows: {row label: {column label: (value, low, high)}}.
        digits: The number of decimal places.

    Returns:
        A table of "value [low, high]" strings. A missing cell is an empty string.
    """
    estimates = {row: {column: parse_estimate(cell) for column, cell in cells.items()} for row, cells in rows.items()}
    return table(estimates, digits)
