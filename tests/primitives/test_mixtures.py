import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from motionbook.primitives import Mixture, MotionInstances, mixtures, vocabulary

SEEDS = st.integers(0, 10_000)


def make_random_mixture(rng, component_count, mean_std=1.0):
    factors = rng.normal(size=(component_count, 4, 4))
    weights = rng.uniform(0.5, 2, component_count)
    means = rng.normal(0, mean_std, (component_count, 4))
    return Mixture(weights, means, factors @ factors.mT + np.eye(4))


def compute_log_density(mixture, points):
    log_terms = [
        np.log(weight / mixture.weights.sum()) + multivariate_normal(mean, covariance).logpdf(points)
        for weight, mean, covariance in zip(*mixture, strict=True)
    ]
    return logsumexp(log_terms, axis=0)


def estimate_kl(f, g, rng, sample_count=20_000):
    """Estimate KL(f ‖ g) by Monte Carlo, from `sample_count` samples of `f`."""
    component_indices = rng.choice(len(f.weights), sample_count, p=f.weights / f.weights.sum())
    factors = np.linalg.cholesky(f.covariances)[component_indices]
    samples = f.means[component_indices] + np.einsum("nij,nj->ni", factors, rng.normal(size=(sample_count, 4)))
    return (compute_log_density(f, samples) - compute_log_density(g, samples)).mean()


@given(SEEDS)
def test_squared_mahalanobis_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    mixture = make_random_mixture(rng, 3)
    points = rng.normal(size=(2, 4))
    precisions = np.linalg.inv(mixture.covariances)
    expected = [[mahalanobis(point, mixture.means[i], precisions[i]) ** 2 for i in range(3)] for point in points]
    np.testing.assert_allclose(mixtures.compute_squared_mahalanobis(points, mixture), expected, atol=1e-9)


def test_kl_divergence_matches_monte_carlo_estimate():
    rng = np.random.default_rng(0)
    a = make_random_mixture(rng, 1)
    b = make_random_mixture(rng, 1)
    assert mixtures.compute_gaussian_kl(a, b)[0, 0] == pytest.approx(estimate_kl(a, b, rng), rel=0.05)
    f = make_random_mixture(rng, 3, mean_std=8)
    g = make_random_mixture(rng, 2, mean_std=8)
    assert mixtures.compute_kl_matrix([f, g])[0, 1] == pytest.approx(estimate_kl(f, g, rng), rel=0.1)


@given(SEEDS)
def test_kl_matrix_is_non_negative_zero_diagonal_and_flip_invariant(seed):
    rng = np.random.default_rng(seed)
    random_mixtures = [make_random_mixture(rng, component_count) for component_count in (1, 4, 2)]
    kl = mixtures.compute_kl_matrix(random_mixtures)
    assert (kl >= 0).all()
    assert not kl.diagonal().any()
    flipped_mixtures = [mixture.flip_horizontally() for mixture in random_mixtures]
    np.testing.assert_allclose(mixtures.compute_kl_matrix(flipped_mixtures), kl, atol=1e-4)


@given(SEEDS, st.integers(1, 12))
def test_reduce_mixture_preserves_weight_mean_and_covariance(seed, max_components):
    rng = np.random.default_rng(seed)
    mixture = make_random_mixture(rng, 9)
    reduced_mixture = mixtures.reduce_mixture(mixture, max_components, rng)
    assert len(reduced_mixture.weights) <= max_components
    moments = mixtures.moment_match(reduced_mixture, np.zeros(len(reduced_mixture.weights), int))
    between_covariance = np.cov(mixture.means.T, aweights=mixture.weights, bias=True)
    within_covariance = np.average(mixture.covariances, 0, mixture.weights)
    np.testing.assert_allclose(moments.weights, mixture.weights.sum())
    np.testing.assert_allclose(moments.means[0], np.average(mixture.means, 0, mixture.weights), atol=1e-9)
    np.testing.assert_allclose(moments.covariances[0], between_covariance + within_covariance, atol=1e-9)


@given(SEEDS)
def test_label_minimises_kl_matrix_row(seed):
    rng = np.random.default_rng(seed)
    instances = [make_random_mixture(rng, 3, mean_std=3) for _ in range(2)]
    primitives = [make_random_mixture(rng, component_count, mean_std=3) for component_count in (1, 2, 4)]
    unassigned_component = make_random_mixture(rng, 1)
    components = mixtures.concatenate_mixtures([*instances, unassigned_component])
    motion = MotionInstances(components, np.zeros(7, int), np.array([0, 0, 0, 1, 1, 1, -1]), clip_count=1)
    kl = mixtures.compute_kl_matrix(instances + primitives)[:2, 2:]
    np.testing.assert_allclose(kl[[0, 1], vocabulary.label(motion, primitives)], kl.min(axis=1), atol=1e-4)


def test_k_means_separates_distant_clusters():
    rng = np.random.default_rng(0)
    labels = mixtures.run_k_means(rng.normal(size=(60, 4)) + np.repeat([[0], [50]], 30, axis=0), 6, rng)
    assert not set(labels[:30]) & set(labels[30:])


def test_k_means_assigns_identical_points_to_one_cluster():
    assert not mixtures.run_k_means(np.ones((9, 4)), 3, np.random.default_rng(0)).any()
