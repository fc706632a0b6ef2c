"""The checks of the chapters' exercises, in chapter order."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import pdist

from motionbook import flow
from motionbook.coursework.checks.primitives import enumerate_paths, sample_hmm
from motionbook.coursework.tasks import (
    Answer,
    assert_close,
    assert_shape,
    assert_true,
    define_task,
    is_close,
    unpack_tuple,
)


@define_task("empty_scene")
def check_background_estimate(answer: Answer, rng: Generator) -> None:
    """Check that `answer` recovers a static background behind a moving white and black occluder."""
    background = rng.integers(100, size=(rng.integers(5, 8), 12, 3), dtype=np.uint8) + np.uint8(80)
    frames = np.repeat(background[None], 11, axis=0)
    for t, frame in enumerate(frames):
        frame[:2, t : t + 2] = 255
        frame[2:4, t : t + 2] = 0
    actual = assert_shape(answer(frames), background.shape)
    assert_true(
        not is_close(actual - frames.mean(axis=0), 0, tolerance=1),
        "The temporal mean blends in the moving object. Use a statistic that is robust to outliers.",
    )
    assert_close(actual, background, "An object that is both brighter and darker than the background is still visible.")


@define_task("mirror_clip")
def check_horizontal_flip(answer: Answer, rng: Generator) -> None:
    """Check that `answer` flips frames and their flow horizontally, and negates u."""
    frames = rng.integers(256, size=(4, 5, rng.integers(6, 9), 3), dtype=np.uint8)
    flow_fields = rng.standard_normal((3, *frames.shape[1:3], 2), np.float32)
    actual_frames, actual_flow = unpack_tuple(answer(frames, flow_fields), "frames", "flow_fields")
    assert_close(
        actual_frames,
        frames[:, :, ::-1],
        "The frames are not flipped horizontally.",
        (frames[:, ::-1], "You flipped the frames vertically. The width is axis 2."),
    )
    expected_flow = flow.flip(flow_fields)
    assert_close(
        actual_flow,
        expected_flow,
        "The flow fields do not match the flipped frames.",
        (flow_fields[:, :, ::-1], "You flipped the frames but did not negate u."),
        (expected_flow[:, :, ::-1], "You negated u, but did not flip the positions of the vectors."),
        (expected_flow * [1, -1], "You negated v too. A horizontal flip does not change vertical motion."),
        (-expected_flow, "You negated v. The horizontal component is u."),
    )


@define_task("limit_stretch")
def check_singular_value_clipping(answer: Answer, rng: Generator) -> None:
    """Check that `answer` clips the singular values of a matrix to at most 1."""
    column_count = rng.integers(5, 9)
    left_vectors = np.linalg.qr(rng.normal(size=(4, 4)))[0]
    right_vectors = np.linalg.qr(rng.normal(size=(column_count, 4)))[0]
    singular_values = np.array([rng.uniform(5, 9), rng.uniform(1.5, 3), rng.uniform(0.5, 0.9), 0.2])
    matrix = left_vectors * singular_values @ right_vectors.T
    assert_close(
        answer(matrix),
        left_vectors * [1, 1, *singular_values[2:]] @ right_vectors.T,
        "Singular values above 1 should become 1. The others, and the singular vectors, should not change.",
        (matrix.clip(-1, 1), "You clipped the entries. A matrix of small entries can have a large singular value."),
        (matrix / singular_values[0], "You rescaled the whole matrix. That is spectral normalisation, not clipping."),
        (left_vectors @ right_vectors.T, "You also raised the small singular values to 1."),
    )


@define_task("variety")
def check_mean_pairwise_distance(answer: Answer, rng: Generator) -> None:
    """Check that `answer` returns the mean Euclidean distance between distinct flow clips."""
    clip_count = rng.integers(4, 8)
    flow_fields = rng.normal(size=(clip_count, 3, 4, 5, 2))
    distances = pdist(flow_fields.reshape(clip_count, -1))
    assert_close(
        answer(flow_fields),
        distances.mean(),
        "It should be the mean Euclidean distance between two different clips.",
        (distances.mean() * (clip_count - 1) / clip_count, "You included each clip's distance from itself."),
        (np.square(distances).mean(), "You averaged squared distances."),
    )


@define_task("flicker")
def check_flicker(answer: Answer, rng: Generator) -> None:
    """Check that `answer` returns the mean absolute temporal difference of the static pixels."""
    videos = rng.integers(256, size=(2, 6, 4, 5, 3), dtype=np.uint8)
    amplitude = int(rng.integers(3, 30))
    videos[:, :, 2:] = 100 + amplitude * (np.arange(6) % 2)[:, None, None, None]
    flow_fields = np.zeros((2, 6, 4, 5, 2))
    flow_fields[:, 3, :2] = (-1, 0)  # the top rows move in one frame only
    flow_fields[:, :, 2:] = 0.1  # the bottom rows stay below the speed threshold
    actual = assert_shape(answer(videos, flow_fields), ())
    wrapped_mean = (3 * amplitude + 2 * (256 - amplitude)) / 5
    assert_true(not is_close(actual, wrapped_mean), "uint8 subtraction wraps around below 0. Convert to float first.")
    assert_true(
        actual <= amplitude + 1e-3,
        "You included moving pixels. A pixel is static only if its speed is below the threshold in every frame.",
    )
    assert_close(actual, float(amplitude), "Every static pixel here has the same absolute difference in each frame.")


@define_task("arc")
def check_slerp(answer: Answer, rng: Generator) -> None:
    """Check that `answer` interpolates spherically between two latent vectors that are not orthogonal."""
    first_axis, second_axis = np.linalg.qr(rng.normal(size=(100, 2)))[0].T
    point_count = int(rng.integers(5, 9))
    angles = np.linspace(0, rng.choice([0.7, 2.2]) + rng.random() / 4, point_count)[:, None]
    expected = 10 * (np.cos(angles) * first_axis + np.sin(angles) * second_axis)
    actual = assert_shape(answer(expected[0], expected[-1], point_count), expected.shape)
    assert_close(actual[[0, -1]], expected[[0, -1]], "The first row should be `start`, and the last `end`.")
    assert_true(
        not is_close(actual, np.linspace(expected[0], expected[-1], point_count)),
        "That is linear interpolation, whose midpoint is too near the origin.",
    )
    assert_true(
        is_close(np.linalg.norm(actual, axis=1), 10),
        "The norm changes along the path. Here `start` and `end` are not orthogonal.",
    )
    assert_close(actual, expected, "The norm is correct, but each step should rotate by the same angle.")


@define_task("nearer_to_training")
def check_memorisation_fraction(answer: Answer, rng: Generator) -> None:
    """Check that `answer` returns the fraction of samples whose nearest neighbour is a training row."""
    training, held_out = rng.normal(size=(2, 11, 20))
    copy_count = int(rng.integers(7, 10))
    samples = np.vstack([training[:copy_count], held_out[copy_count:]]) + rng.normal(0, 0.01, (11, 20))
    assert_close(
        answer(samples, training, held_out),
        copy_count / 11,
        f"Here {copy_count} of 11 samples nearly duplicate a training row. Compare minimum distances, not means.",
        (1 - copy_count / 11, "That is the fraction that is nearer to the held-out rows."),
        (copy_count, "That is a count. Return a fraction, from 0 to 1."),
    )


@define_task("standardise")
def check_standardisation(answer: Answer, rng: Generator) -> None:
    """Check that `answer` standardises both partitions with the training statistics, and handles constant columns."""
    expected_train = np.tile([[-1.0], [1.0]], (4, 3))
    expected_test = rng.normal(2, 3, (5, 3))
    mean = rng.normal(size=3)
    std = rng.uniform(2, 5, 3)
    output_names = ("train_features", "test_features")
    actual_train, actual_test = unpack_tuple(
        answer(expected_train * std + mean, expected_test * std + mean), *output_names
    )
    assert_close(
        actual_train,
        expected_train,
        "Each column of `train_features` should get mean 0 and `np.std` 1, independently of `test_features`.",
    )
    assert_close(
        actual_test,
        expected_test,
        "`test_features` should be shifted and scaled exactly as `train_features` was.",
        (
            (expected_test - expected_test.mean(axis=0)) / expected_test.std(axis=0),
            "You used the test set's own mean and standard deviation.",
        ),
    )
    column_mask = [1, 1, 0]
    outputs = unpack_tuple(answer(expected_train * column_mask, expected_test * column_mask), *output_names)
    assert_true(
        np.isfinite(np.vstack(outputs)).all(), "A constant feature has standard deviation 0, and you divided by it."
    )


@define_task("sampled_kl")
def check_monte_carlo_kl(answer: Answer, rng: Generator) -> None:
    """Check the Monte Carlo estimate of KL(f ‖ g) from `answer`, on mixtures for which it has a closed form."""
    # f and g share two well-separated Gaussians, so their KL divergence is that of their weights.
    means = np.outer([0, 60], rng.uniform(1, 2, 4))
    covariances = np.stack([np.eye(4)] * 2)
    first_weight = rng.uniform(0.4, 0.5)
    f_weights = np.array([first_weight, 1 - first_weight])
    g_weights = np.array([0.99, 0.01])
    expected = f_weights @ np.log(f_weights / g_weights)
    assert_close(
        answer((f_weights, means, covariances), (g_weights, means, covariances), rng),
        expected,
        "It is incorrect for mixtures that differ only in their weights.",
        (g_weights @ np.log(g_weights / f_weights), "That is KL(g ‖ f). Sample the points from f."),
        (-expected, "The sign is reversed: average log f − log g."),
        tolerance=0.07,
    )
    wide_gaussian = (np.ones(1), means[:1], 4 * covariances[:1])
    narrow_gaussian = (np.ones(1), means[:1], 2 * covariances[:1])
    assert_close(
        answer(wide_gaussian, narrow_gaussian, rng),
        2 - 2 * np.log(2),
        "It is incorrect for two Gaussians of different variance. Did you use a covariance as a standard deviation?",
        tolerance=0.07,
    )


@define_task("log_likelihood")
def check_forward_algorithm(answer: Answer, rng: Generator) -> None:
    """Check the HMM log-likelihood from `answer` against a sum over all paths, and for underflow."""
    initial, transitions, emissions = sample_hmm(rng)
    _, path_probabilities = enumerate_paths(initial, transitions, emissions)
    assert_close(
        answer(initial, transitions, emissions),
        np.log(path_probabilities.sum()),
        "It differs from the sum over all paths. transitions[i, j] goes from i to j, and none precedes clip 0.",
        (path_probabilities.sum(), "That is the likelihood. Return its logarithm."),
        (np.log(path_probabilities.max()), "That is the most probable path alone. Sum over all paths."),
    )
    long_result = answer(initial, transitions, np.full((400, len(initial)), 0.01))
    assert_true(
        np.isfinite(long_result),
        "It is correct on a short sequence, but underflows on 400 clips. Rescale at each step.",
    )
    assert_close(long_result, 400 * np.log(0.01), "It is correct on a short sequence, but not on 400 clips.")


@define_task("purity")
def check_cluster_purity(answer: Answer, rng: Generator) -> None:
    """Check the purity from `answer` on clusters of unequal size, and on singleton clusters."""
    majority_count = int(rng.integers(5, 9))
    video_count = majority_count + 8
    labels = np.array(["wave"] * majority_count + ["bend"] * 3 + ["bend", "bend", "wave"] + ["wave", "run"])
    cluster_indices = np.array([0] * (majority_count + 3) + [1] * 3 + [2, 3])
    order = rng.permutation(video_count)
    macro_average = (majority_count / (majority_count + 3) + 2 / 3 + 2) / 4
    assert_close(
        answer(labels[order], cluster_indices[order]),
        (majority_count + 4) / video_count,
        "Assign each cluster its most frequent label, and return the fraction of all videos that are then correct.",
        (macro_average, "You averaged over clusters, which gives a singleton the same weight as a large cluster."),
    )
    assert_close(
        answer(np.array(["a", "b"] * 3), np.arange(6)),
        1.0,
        "Singleton clusters have purity 1.",
        (1 / 3, "You assigned each label its most frequent cluster. Assign each cluster its most frequent label."),
    )


@define_task("paired_interval")
def check_paired_t_interval(answer: Answer, rng: Generator) -> None:
    """Check that `answer` returns the 95 % Student's t interval of the mean paired difference."""
    seed_count, t_quantile = [(3, 4.303), (4, 3.182), (6, 2.571)][rng.integers(3)]
    noise = rng.standard_normal(seed_count)
    noise = (noise - noise.mean()) / noise.std(ddof=1) * np.sqrt(seed_count)  # mean 0, standard error 1
    effect = rng.uniform(3, 5)
    control = rng.normal(60, 20, seed_count)
    bounds = np.array(unpack_tuple(answer(control + effect + noise, control), "low", "high"), float)
    assert_true(
        is_close(bounds.mean(), effect, tolerance=0.01),
        "The interval should be centred on the mean difference, variant minus control.",
    )
    assert_close(
        bounds[1] - effect,
        t_quantile,
        "The half-width is incorrect. Subtract seed by seed first, so that the variation shared by a pair cancels.",
        (1.96, "1.96 assumes a known standard deviation. One estimated from a few seeds needs Student's t."),
        (t_quantile * np.sqrt(1 - 1 / seed_count), "The sample variance divides by n − 1: pass ddof=1."),
        (t_quantile * np.sqrt(seed_count), "You used the standard deviation. The standard error divides it by √n."),
        tolerance=0.01,
    )


@define_task("steady")
def check_camera_motion_removal(answer: Answer, rng: Generator) -> None:
    """Check that `answer` subtracts each frame's camera translation from its flow field."""
    camera_flow = rng.normal(0, 2, (5, 1, 1, 2))
    actor_flow = np.zeros((5, 8, 10, 2))
    actor_flow[:, 2:6, 3:7] = rng.uniform(2, 5, (5, 1, 1, 2))
    flow_fields = actor_flow + camera_flow
    assert_close(
        answer(flow_fields),
        actor_flow,
        "The background should have zero flow in every frame, and the actor should keep their own motion.",
        (
            flow_fields - flow_fields.mean(axis=(1, 2), keepdims=True),
            "The actor's motion biases the mean. Use the median.",
        ),
        (
            flow_fields - np.median(flow_fields, axis=(0, 1, 2)),
            "The camera motion differs between frames. Estimate it for each frame.",
        ),
        (
            flow_fields - np.median(flow_fields, axis=(1, 2, 3), keepdims=True),
            "Compute separate medians for u and v.",
        ),
    )
