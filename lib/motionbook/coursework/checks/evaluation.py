"""The checks of assignment 3 (evaluation)."""

from itertools import combinations

import numpy as np
from numpy.random import Generator

from motionbook.coursework.tasks import Answer, assert_close, assert_shape, assert_true, define_task, unpack_tuple


@define_task("frechet", marks=12)
def check_frechet_distance(answer: Answer, rng: Generator) -> None:
    """Check the mean term and the covariance term of the Fréchet distance from `answer` separately."""
    row_count = int(rng.integers(15, 25))
    feature_count = int(rng.integers(3, 6))
    x = rng.normal(size=(row_count, feature_count)) @ rng.normal(size=(feature_count, feature_count))
    x -= x.mean(axis=0)
    shift = rng.uniform(1, 2, feature_count)
    assert_close(
        answer(x, x + shift),
        shift @ shift,
        "It is incorrect for sets that differ only in their means.",
        (np.hypot.reduce(shift), "You took a square root at the end. The usual metric is the squared distance."),
        (0, "You omitted the distance between the means."),
    )
    # A symmetric positive definite map is the optimal transport from x to y, so its cost is the Fréchet distance.
    factor = rng.normal(size=(feature_count, feature_count)) / 2
    y = x @ (factor @ factor.T + np.eye(feature_count) / 2)
    expected = np.square(x - y).sum() / (row_count - 1)
    assert_close(
        answer(x, rng.permutation(y)),
        expected,
        "The covariance term is incorrect. It needs the matrix square root, not the element-wise one.",
        (expected * (row_count - 1) / row_count, "Your covariances divide by N. Divide by N − 1, as `np.cov` does."),
    )


def _make_cluster_points(diameters: np.ndarray, k: int, y: float) -> list[tuple[float, float, float]]:
    """Return a well-separated cluster of `k` + 1 collinear points at height `y` for each non-zero of `diameters`.

    Each point's distance to its `k`-th nearest neighbour is approximately its cluster's diameter.
    """
    offsets = np.append(np.arange(k) / 1e3, 1)
    return [
        (diameter * offset, y, 50 * cluster_index)
        for cluster_index, diameter in enumerate(diameters)
        if diameter
        for offset in offsets
    ]


@define_task("precision_recall", marks=14)
def check_precision_recall(answer: Answer, rng: Generator) -> None:
    """Check the k-nearest-neighbour precision and recall from `answer`, on clusters with known coverage."""
    for k in (1, int(rng.integers(2, 5))):
        cluster_counts = rng.permutation([2, 3, 5, 11])
        matched_count, collapsed_count, dropped_count, spurious_count = cluster_counts
        # (real, generated) diameters for those four kinds of cluster. 0 omits the cluster from that set.
        diameters = np.repeat([(1, 1), (4, 0.1), (1, 0), (0, 1)], cluster_counts, axis=0)
        rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
        real = rng.permutation(_make_cluster_points(diameters[:, 0], k, y=0)) @ rotation
        fake = rng.permutation(_make_cluster_points(diameters[:, 1], k, y=0.5)) @ rotation
        shared_count = matched_count + collapsed_count
        precision = shared_count / (shared_count + spurious_count)
        recall = matched_count / (shared_count + dropped_count)
        assert_close(
            unpack_tuple(answer(real, fake, k), "precision", "recall"),
            (precision, recall),
            f"On separated clusters with k={k}, expected precision {precision:.3f} and recall {recall:.3f}.",
            ((recall, precision), "You swapped the two. Precision is the fraction of generated points near real ones."),
            ((0, 0), "Your radii are 0: each point counts itself as its nearest neighbour."),
        )


def _compute_mean_difference(x: np.ndarray, y: np.ndarray) -> float:
    """Return the absolute difference of the means of `x` and `y`, rounded so that ties compare equal."""
    return round(float(abs(np.mean(x) - np.mean(y))), 9)


def _flag_invalid_permutation(x: np.ndarray, y: np.ndarray) -> float:
    """Return 0 if `x` and `y` are a shuffled 30/40 partition of 0 to 69, and 1 if it is unshuffled or invalid."""
    return float(len(x) != 30 or len(np.unique(np.concatenate([x, y]))) != 70 or np.max(x) == 29)


@define_task("permutation_test", marks=12, banned_functions=("permutation_test",))
def check_permutation_test(answer: Answer, rng: Generator) -> None:
    """Check the p-value from `answer` at its extremes, and against an exact enumeration."""
    permutation_count = int(rng.integers(50, 150))
    min_p_value = 1 / (permutation_count + 1)
    x, y = np.split(np.arange(70.0)[:, None], [30])
    assert_close(
        answer(x, y, _compute_mean_difference, permutation_count, rng),
        min_p_value,
        "Here no permutation reaches the observed statistic.",
        (0, "A p-value cannot be 0. Count the observed partition as one of the permutations."),
    )
    assert_close(
        answer(0 * x, 0 * y, _compute_mean_difference, permutation_count, rng),
        1.0,
        "Here every permutation ties with the observed statistic.",
        (min_p_value, "A permutation that ties with the observed statistic counts too."),
    )
    assert_close(
        answer(x, y, _flag_invalid_permutation, permutation_count, rng),
        min_p_value,
        "Each permutation should use every row exactly once, in sets of the original sizes.",
    )
    rows = rng.normal(size=(7, 1))
    statistics = [
        _compute_mean_difference(rows[list(x_indices)], np.delete(rows, x_indices, axis=0))
        for x_indices in combinations(range(7), 3)
    ]
    assert_close(
        answer(rows[:3], rows[3:], _compute_mean_difference, 1500, rng),
        np.mean(np.array(statistics) >= statistics[0]),
        "It differs from the exact p-value over all partitions of seven rows.",
        tolerance=0.06,
    )


@define_task("group_interval", marks=12, banned_functions=("bootstrap",))
def check_cluster_bootstrap(answer: Answer, rng: Generator) -> None:
    """Check the width and centre of the interval from `answer`, on 50 groups of 8 identical values."""
    group_means = rng.normal(rng.uniform(-5, 5), rng.uniform(1, 3), 50)
    group_indices = rng.permutation(np.arange(400) % 50)
    groups = np.array([f"person {index}" for index in group_indices])
    low, high = assert_shape(unpack_tuple(answer(group_means[group_indices], groups, rng), "low", "high"), (2,))
    expected_half_width = 1.96 * group_means.std() / 50**0.5
    width_ratio = (high - low) / 2 / expected_half_width
    assert_true(
        not 0.25 < width_ratio < 0.5,
        "The interval is far too narrow. You resampled single values, but each group has eight.",
    )
    assert_true(
        not 0.76 < width_ratio < 0.9,
        "The interval is slightly too narrow. A 95 % interval leaves 2.5 % in each tail.",
    )
    assert_true(
        0.9 <= width_ratio < 1.1,
        f"The interval has {width_ratio:.2f} times the expected width. Resample whole groups, with replacement.",
    )
    assert_true(
        abs((low + high) / 2 - group_means.mean()) < 0.2 * expected_half_width,
        "The interval has the expected width, but is not centred on the mean.",
    )


@define_task("group_folds", marks=10)
def check_group_folds(answer: Answer, rng: Generator) -> None:
    """Check that `answer` keeps each group in one fold, and balances the fold sizes."""
    fold_count = int(rng.integers(3, 6))
    group_count = 5 * fold_count
    max_group_size = 12
    # Every fold_count-th group is large, so a round-robin assignment is unbalanced.
    group_sizes = np.where(np.arange(group_count) % fold_count, rng.integers(1, 4, group_count), max_group_size)
    sorted_indices = np.repeat(np.arange(group_count), group_sizes)
    for group_indices in (sorted_indices, rng.permutation(sorted_indices)):
        groups = np.array([f"person {index:02}" for index in group_indices])
        fold_indices = assert_shape(answer(groups, fold_count), groups.shape)
        assert_true(
            set(fold_indices) == set(range(fold_count)),
            f"With {fold_count} folds, use each index from 0 to {fold_count - 1}.",
        )
        assert_true(
            len(set(zip(group_indices, fold_indices, strict=True))) == group_count,
            "One group is in two folds: that is data leakage.",
        )
        fold_sizes = np.bincount(fold_indices.astype(int))
        assert_true(
            np.ptp(fold_sizes) <= max_group_size,
            f"The fold sizes {fold_sizes.tolist()} differ by more than {max_group_size}. "
            "Assign each group to the smallest fold.",
        )
