"""Fitting motion primitives to video files, and comparing videos by their strings and HMMs."""

from functools import partial
from unittest import mock

import numpy as np
from harness import BASELINE, Benchmark, Workload
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from synthetic_videos import make_file_recordings

from motionbook import data, primitives
from motionbook.flow.estimators import estimate_pair
from motionbook.primitives import components, hmm, preprocessing, strings, vocabulary

MONTE_CARLO_SAMPLE_COUNT = 200  # for each mixture


def list_benchmarks():
    """Return the benchmarks of fitting, string matching and HMM scoring, at two sizes each."""
    benchmarks = []
    for video_count, round_count in ((20, 3), (200, 1)):
        make_workload = partial(make_fitting_workload, video_count)
        benchmarks.append(
            Benchmark("fitting primitives", f"{video_count} videos", make_workload, round_count, warm_up=False)
        )
    for video_count in (10, 100):
        for name, make_workload in (("matching strings", make_string_workload), ("scoring HMMs", make_hmm_workload)):
            benchmarks.append(
                Benchmark(name, f"{video_count} videos", partial(make_workload, video_count), round_count=3)
            )
    return benchmarks


def make_fitting_workload(video_count, implementation):
    """Return a workload that fits a vocabulary to `video_count` video files. Its score is the one-shot accuracy."""
    recordings = make_file_recordings(video_count, resolution=128)
    if implementation == BASELINE:
        model = primitives.MotionPrimitives(flow="lucas-kanade", n_jobs=1)
        # The same pipeline, with three naive steps. The patches last until the worker process exits, and raise
        # AttributeError if a target is renamed.
        mock.patch.object(preprocessing, "estimate_pair", estimate_dense_then_subsample).start()
        mock.patch.object(components, "run_k_means", run_sklearn_k_means).start()
        mock.patch.object(vocabulary, "compute_kl_matrix", estimate_kl_matrix).start()
    else:
        model = primitives.MotionPrimitives()
    return Workload(partial(model.fit, recordings), partial(compute_one_shot_accuracy, recordings))


def compute_one_shot_accuracy(recordings, model):
    """Return the nearest-neighbour accuracy of `model` on `recordings`, with each performer in turn as the examples."""
    similarities = primitives.pairwise(model.read(recordings), "string", model.read(recordings, mirrored=True))
    labels = np.array([recording.label for recording in recordings])
    groups = np.array([recording.group for recording in recordings])
    is_correct = []
    for group in np.unique(groups):
        is_example = groups == group
        nearest_indices = similarities[~is_example][:, is_example].argmax(axis=1)
        is_correct.append(labels[is_example][nearest_indices] == labels[~is_example])
    return np.mean(is_correct)


def estimate_dense_then_subsample(first_frame, second_frame, method, stride):
    """Estimate the flow at every pixel, and keep every `stride`-th vector."""
    return estimate_pair(first_frame, second_frame, method, 1)[::stride, ::stride]


def run_sklearn_k_means(points, max_clusters, rng):
    """Return consecutive cluster indices for `points` from scikit-learn's k-means, which does not use `rng`."""
    return np.unique(KMeans(max_clusters).fit_predict(points), return_inverse=True)[1]


def estimate_kl_matrix(mixtures):
    """Estimate the KL divergence between all pairs of `mixtures` by Monte Carlo, with one sample set for each row."""
    rng = np.random.default_rng(0)
    sample_sets = []
    for mixture in mixtures:
        probabilities = mixture.weights / mixture.weights.sum()
        component_indices = rng.choice(len(probabilities), MONTE_CARLO_SAMPLE_COUNT, p=probabilities)
        cholesky_factors = np.linalg.cholesky(mixture.covariances)[component_indices]
        noise = cholesky_factors @ rng.normal(size=(MONTE_CARLO_SAMPLE_COUNT, 4, 1))
        sample_sets.append(mixture.means[component_indices] + noise[..., 0])
    samples = np.array(sample_sets)  # (mixtures, samples, 4)

    mean_log_densities = []  # [j][i] is the mean log density of mixture j on the samples of mixture i
    for mixture in mixtures:
        component_log_densities = [
            np.log(weight) + multivariate_normal(mean, covariance).logpdf(samples)
            for weight, mean, covariance in zip(*mixture, strict=True)
        ]
        log_densities = logsumexp(component_log_densities, axis=0)
        mean_log_densities.append(log_densities.mean(axis=1) - np.log(mixture.weights.sum()))
    return np.maximum(np.diagonal(mean_log_densities)[:, None] - np.transpose(mean_log_densities), 0)


def make_string_workload(video_count, implementation):
    """Return a workload that aligns all pairs of `video_count` strings. The baseline aligns one pair at a time."""
    video_strings = compute_descriptors(video_count).strings

    def run_baseline():
        return [[strings.align_strings(first, second)[0] for second in video_strings] for first in video_strings]

    run_optimised = partial(strings.match_strings, video_strings, video_strings)
    return Workload(run_baseline if implementation == BASELINE else run_optimised, np.mean)


def make_hmm_workload(video_count, implementation):
    """Return a workload that scores `video_count` strings under as many HMMs. The baseline calls hmmlearn."""
    descriptors = compute_descriptors(video_count)
    models = descriptors.hmms

    def run_baseline():
        return [
            [model.score(string.astype(float) ** 2) / len(string) for model in models] for string in descriptors.strings
        ]

    def run_optimised():
        return hmm.compute_log_likelihoods(descriptors.strings, models)

    return Workload(run_baseline if implementation == BASELINE else run_optimised, np.mean)


def compute_descriptors(video_count):
    """Fit a vocabulary to the first `video_count` puppet videos, and return their descriptors."""
    recordings = data.load("puppets")[:video_count]
    return primitives.MotionPrimitives(n_jobs=1).fit(recordings).read(recordings)
