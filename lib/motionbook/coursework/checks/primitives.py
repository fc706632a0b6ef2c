"""The checks of assignment 4 (motion primitives)."""

from itertools import product

import numpy as np
import torch
from numpy.random import Generator
from torch.distributions import MultivariateNormal, kl_divergence

from motionbook.coursework.tasks import (
    Answer,
    assert_close,
    assert_shape,
    assert_true,
    define_task,
    is_close,
    unpack_tuple,
)


def sample_hmm(rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a small random HMM: initial probabilities (S,), transitions (S, S) and emission likelihoods (T, S)."""
    state_count = int(rng.integers(2, 4))
    step_count = int(rng.integers(5, 7))
    initial = rng.dirichlet(np.ones(state_count))
    transitions = rng.dirichlet(np.ones(state_count), state_count)
    emissions = rng.uniform(0.1, 1, (step_count, state_count))
    return initial, transitions, emissions


def enumerate_paths(
    initial: np.ndarray, transitions: np.ndarray, emissions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return every state path of an HMM, shape (S**T, T), and the joint probability of each with `emissions`."""
    step_count, state_count = emissions.shape
    paths = np.array(list(product(range(state_count), repeat=step_count)))
    path_priors = initial[paths[:, 0]] * transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    path_likelihoods = emissions[np.arange(step_count), paths].prod(axis=1)
    return paths, path_priors * path_likelihoods


@define_task("components", marks=10)
def check_cluster_moments(answer: Answer, rng: Generator) -> None:
    """Check the weights, means and covariances from `answer`, on clusters with known moments."""
    cluster_count = int(rng.integers(2, 6))
    means = rng.normal(size=(cluster_count, 4))
    factors = rng.normal(size=(cluster_count, 4, 4))
    repeat_counts = rng.permutation(cluster_count) + 1
    sigma_points = np.vstack([2 * np.eye(4), -2 * np.eye(4)])  # 8 points with mean 0 and identity covariance
    points = np.vstack(
        [
            np.tile(sigma_points @ factor + mean, (repeat_count, 1))
            for mean, factor, repeat_count in zip(means, factors, repeat_counts, strict=True)
        ]
    )
    cluster_sizes = len(sigma_points) * repeat_counts
    labels = np.repeat(range(cluster_count), cluster_sizes)
    order = rng.permutation(len(points))
    actual_weights, actual_means, actual_covariances = unpack_tuple(
        answer(points[order], labels[order]), "weights", "means", "covariances"
    )
    assert_close(
        actual_weights,
        cluster_sizes / cluster_sizes.sum(),
        "Each weight should be its cluster's fraction of the points, in label order.",
        (cluster_sizes, "Your weights are counts. They should sum to 1."),
    )
    assert_close(actual_means, means, "The means are incorrect.")
    covariances = factors.swapaxes(1, 2) @ factors
    assert_close(
        actual_covariances,
        covariances,
        "The covariances are incorrect.",
        (
            covariances * (cluster_sizes / (cluster_sizes - 1))[:, None, None],
            "You divided by N − 1, which fails for a single point. Divide by N.",
        ),
        (covariances + means[:, :, None] * means[:, None], "You did not subtract the mean."),
    )


@define_task("gaussian_kl", marks=12, banned_functions=("kl_divergence",))
def check_gaussian_kl(answer: Answer, rng: Generator) -> None:
    """Check `answer` against PyTorch's KL divergence, in 4 dimensions and in one other dimension count."""
    for dimension_count in (4, int(rng.choice([2, 3, 5]))):
        means = rng.normal(size=(2, dimension_count))
        factors = rng.normal(size=(2, dimension_count, dimension_count))
        covariances = factors @ factors.swapaxes(1, 2) + np.eye(dimension_count) / 2
        gaussian_a, gaussian_b = map(MultivariateNormal, torch.tensor(means), torch.tensor(covariances))
        expected = float(kl_divergence(gaussian_a, gaussian_b))
        assert_close(
            answer(means[0], covariances[0], means[1], covariances[1]),
            expected,
            f"It is incorrect for two Gaussians in {dimension_count} dimensions.",
            (float(kl_divergence(gaussian_b, gaussian_a)), "That is KL(b ‖ a). Invert the covariance of b."),
            (2 * expected, "You omitted the factor 1/2."),
            (
                expected + (dimension_count - 4) / 2,
                f"The 4 in the chapter's formula is the number of dimensions. Here it is {dimension_count}.",
            ),
        )


@define_task("chains", marks=12, banned_functions=("connected_components",))
def check_connected_components(answer: Answer, rng: Generator) -> None:
    """Check that `answer` labels the connected components of six path graphs, two of them isolated nodes."""
    chain_count = 6
    expected = rng.permutation(np.repeat(range(chain_count), [1, 1, 2, *rng.integers(6, 15, 3)]))
    paths = [rng.permutation(np.flatnonzero(expected == chain_index)) for chain_index in range(chain_count)]
    edges = np.vstack([np.stack([path[:-1], path[1:]], axis=1) for path in paths])
    actual = assert_shape(answer(rng.permutation(edges), len(expected)), expected.shape)
    assert_true(
        len(set(zip(expected, actual, strict=True))) == chain_count,
        "You split a chain. Edges are undirected, and one edge can merge two existing chains.",
    )
    assert_true(
        len(set(actual)) == chain_count,
        "You merged separate chains. A component with no edge is a chain by itself.",
    )
    assert_true(set(actual) == set(range(chain_count)), "The chains are correct. Index them consecutively from 0.")


@define_task("edit_distance", marks=14)
def check_edit_distance(answer: Answer, rng: Generator) -> None:
    """Check the edit distance from `answer` on insertions, deletions and substitutions of overlapping sets."""
    length = int(rng.integers(6, 10))
    subset_size = int(rng.integers(1, 4))
    *string, new_symbol = (set(row) for row in rng.permutation(4 * length + 4).reshape(-1, 4).tolist())
    assert_close(answer(string, string), 0.0, "The distance from a string to itself is 0.")
    for result in (answer(string, []), answer([], string)):
        assert_close(result, float(length), "To or from an empty string, each symbol costs 1.")
    assert_close(
        answer(string, [*string[1:], new_symbol]),
        2.0,
        "These strings differ by one deletion and one insertion.",
        (length, "You compared the strings index by index. One deletion realigns all the remaining symbols."),
    )
    subset = set(list(string[2])[:subset_size])
    substitution_cost = 1 - (subset_size / 4) ** 0.5
    assert_close(
        answer(string, [*string[:2], subset, *string[3:]]),
        substitution_cost,
        "These strings differ by the substitution of a subset for one set.",
        (1, "You treated overlapping sets as disjoint."),
    )
    assert_close(
        answer([*string[:2], subset, *string[4:]], string),
        1 + substitution_cost,
        "These strings differ by one substitution and one insertion.",
    )


@define_task("viterbi", marks=12)
def check_viterbi(answer: Answer, rng: Generator) -> None:
    """Check the state path from `answer` against an enumeration of all paths, and for underflow."""
    for _ in range(12):
        hmm = sample_hmm(rng)
        paths, path_probabilities = enumerate_paths(*hmm)
        actual = assert_shape(answer(*hmm), paths[0].shape)
        actual_probability = path_probabilities[(paths == actual).all(axis=1)].sum()
        assert_true(
            is_close(actual_probability / path_probabilities.max(), 1, tolerance=1e-9),
            "A more probable path exists. Greedy decoding is not enough: keep the best path to each state, and "
            "backtrack from the end. Entry [i, j] of the transition matrix goes from i to j.",
        )
    expected = rng.integers(3, size=400)
    emissions = np.where(expected[:, None] == range(3), 1e-2, 1e-3)
    assert_close(
        answer(np.full(3, 1 / 3), np.full((3, 3), 1 / 3), emissions),
        expected,
        "It is correct on short sequences, but not on 400 clips. Products underflow: add logarithms instead.",
    )
