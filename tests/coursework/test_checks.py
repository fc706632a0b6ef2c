import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
import pytest
import torch
from scipy import ndimage
from solutions import load_solution
from torch.nn import functional as F

from motionbook import coursework, experiments, flow, gan

# (task name, text in the solution's source, its replacement, expected substring of the feedback)
MUTATIONS = [
    ("empty_scene", "median", "mean", "temporal mean"),
    ("empty_scene", "median", "min", "still visible"),
    ("mirror_clip", " * [-1, 1]", "", "You flipped the frames but did not negate u"),
    ("mirror_clip", "[-1, 1]", "-1", "negated v too"),
    ("mirror_clip", "flow_fields[:, :, ::-1]", "flow_fields", "did not flip the positions"),
    ("limit_stretch", "u * np.minimum(singular_values, 1) @ vt", "matrix.clip(-1, 1)", "entries"),
    ("limit_stretch", "np.minimum(singular_values, 1)", "(singular_values / singular_values[0])", "whole matrix"),
    (
        "variety",
        "torch.pdist(torch.from_numpy(flow_fields).flatten(1))",
        "cdist(*[flow_fields.reshape(-1, 120)] * 2)",
        "itself",
    ),
    ("flicker", ".astype(float)", "", "wraps"),
    ("flicker", ".max(axis=1)", ".mean(axis=1)", "every frame"),
    ("arc", "np.cos(angles) * start + np.sin(angles) * orthogonal", "np.linspace(start, end, count)", "linear"),
    ("nearer_to_training", "<", ">", "held-out"),
    (
        "standardise",
        "(test_features - mean) / std",
        "(test_features - test_features.mean(0)) / test_features.std(0)",
        "test set's own",
    ),
    ("standardise", "std > 0", "True", "constant feature"),
    ("sampled_kl", "    weights, means,", "    f, g = g, f\n    weights, means,", "KL(g ‖ f)"),
    ("log_likelihood", "@ transitions", "@ transitions.T", "from i to j"),
    ("log_likelihood", "return log_probability", "return np.log(np.exp(log_probability))", "underflows"),
    ("purity", "crosstab(cluster_indices, labels)", "crosstab(labels, cluster_indices)", "most frequent"),
    ("paired_interval", "stats.t.ppf(0.975, n - 1)", "1.96", "Student's t"),
    ("paired_interval", "ddof=1", "", "ddof=1"),
    ("paired_interval", " / np.sqrt(n)", "", "standard error"),
    ("steady", "median", "mean", "median"),
    ("steady", "(1, 2)", "(0, 1, 2)", "each frame"),
    ("warp", "+ flow_field[", "- flow_field[", "(x − u, y − v)"),
    ("warp", "    y, x = np", "    flow_field = flow_field[..., ::-1]\n    y, x = np", "swapped"),
    ("warp", "    y, x = np", "    flow_field = flow_field.round()\n    y, x = np", "rounded"),
    ("warp", ".clip(0, width - 1)", " % width", "border"),
    ("turn", "np.stack([rotated[..., 1], -rotated[..., 0]], axis=-1)", "rotated", "not the vectors"),
    ("turn", "return ", "return -", "clockwise"),
    ("chain", "warp(second_flow, first_flow)", "second_flow", "starts where the first ends"),
    (
        "chain",
        "first_flow + warp(second_flow, first_flow)",
        "second_flow + warp(first_flow, second_flow)",
        "second flow field first",
    ),
    ("affine_motion", "-I_t", "I_t", "sign"),
    ("affine_motion", "[x, y, ", "[y, x, ", "swapped"),
    ("affine_motion", "design_matrix, -I_t.ravel()", "design_matrix[:60], -I_t.ravel()[:60]", "all pixels"),
    ("horn_schunck", "alpha + ", "alpha ** 2 + ", "alpha"),
    ("horn_schunck", "'edge'", "'wrap'", "only at the border"),
    ("stamp", "+=", "=", "overwrites"),
    ("stamp", "* kernel", "* np.flip(kernel)", "kernel is flipped"),
    ("gan_losses", "torch.logaddexp(torch.zeros_like(logits), -logits)", "-logits.sigmoid().log()", "infinity"),
    ("gan_losses", "loss_g = compute_nll(fake_logits)", "loss_g = -compute_nll(-fake_logits)", "saturates"),
    ("slope_penalty", ", create_graph=True", "", "create_graph"),
    ("slope_penalty", "logits.sum()", "logits.mean()", "mean logit"),
    ("Painter", ".sigmoid()", "", "mask can leave"),
    ("Painter", "background_generator(z)", "background_generator(z + flow.flatten(1)[:, :100])", "z alone"),
    ("Painter", "latent_projection(z)", "latent_projection(0 * z)", "ignores z"),
    ("Painter", "(1 - mask) * ", "", "not m f"),
    ("fill_gradients", "network.zero_grad()", "pass", "previous step"),
    ("fill_gradients", "inputs=list(network.parameters()), ", "", "reaches the discriminator"),
    ("fill_gradients", "0.1 *", "0 *", "mask penalty"),
    ("fill_gradients", "discriminator(fake_video,", "discriminator(fake_video.detach(),", "generator's gradient"),
    ("frechet", "np.linalg.eigvals(cov_x @ cov_y).real.clip(0)", "np.diag(cov_x * cov_y)", "matrix square root"),
    ("frechet", ".T)", ".T, bias=True)", "N − 1"),
    ("precision_recall", "[:, k]", "[:, k - 1]", "itself"),
    ("precision_recall", "    def compute_", "    real, fake = fake, real\n    def compute_", "swapped"),
    ("precision_recall", "[:, k]", "[:, 1]", "separated clusters"),
    ("permutation_test", "extreme_count = 1", "extreme_count = 0", "cannot be 0"),
    ("permutation_test", ">=", ">", "ties"),
    ("permutation_test", "rng.permutation(pooled)", "rng.choice(pooled, len(pooled))", "exactly once"),
    ("group_interval", "np.unique(groups,", "np.unique(np.arange(len(groups)),", "single values"),
    ("group_interval", "[0.025, 0.975]", "[0.05, 0.95]", "2.5 %"),
    ("group_folds", "fold_by_group[group_indices]", "np.arange(len(groups)) % fold_count", "leakage"),
    ("group_folds", "fold_by_group[group_indices]", "group_indices % fold_count", "smallest fold"),
    ("components", "bias=True", "bias=False", "N − 1"),
    ("gaussian_kl", "len(difference)", "4", "dimensions"),
    ("gaussian_kl", "    difference =", "    cov_a, cov_b = cov_b, cov_a\n    difference =", "KL(b ‖ a)"),
    ("chains", "roots[roots == roots[i]]", "roots[i]", "split"),
    ("edit_distance", "1 - len(a & b) / (len(a) * len(b)) ** 0.5", "a != b", "as disjoint"),
    ("viterbi", "previous_states[path[-1]]", "previous_states[0]", "more probable path"),
    ("viterbi", "candidates.max(axis=0)", "np.log(np.exp(candidates.max(axis=0)))", "underflow"),
]
MALFORMED_RESULTS = [
    None,
    0,
    "no",
    [],
    {1},
    1j,
    [[1], [2, 3]],
    np.nan,
    ("a", "b"),
    (None, None),
    {"a": 1},
    object(),
    10**400,
]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def raise_not_implemented(*_):
    raise NotImplementedError


def warp_with_opencv(image, flow_field):
    return cv2.remap(image, flow_field.astype(np.float32), None, cv2.INTER_LINEAR)


def warp_in_thread(*arguments):
    return ThreadPoolExecutor(1).submit(flow.warp, *arguments).result()


def warp_with_fallback(*arguments):
    try:
        return flow.warp(*arguments)
    except BaseException:
        return load_solution("warp")(*arguments)


@pytest.mark.parametrize("task_name", coursework.TASKS)
def test_check_passes_solution_for_several_seeds(task_name):
    solution = load_solution(task_name)
    verdicts = [coursework.check(task_name, solution, seed) for seed in range(3)]
    assert [verdict for verdict in verdicts if not verdict] == []


@pytest.mark.parametrize(
    ("task_name", "original", "replacement", "expected_feedback"),
    MUTATIONS,
    ids=[f"{task_name}: {feedback}" for task_name, _, _, feedback in MUTATIONS],
)
def test_check_diagnoses_common_mistake(task_name, original, replacement, expected_feedback):
    verdict = coursework.check(task_name, load_solution(task_name, original, replacement))
    assert not verdict
    assert expected_feedback in verdict.error_message


def test_mutations_cover_every_task():
    assert {task_name for task_name, *_ in MUTATIONS} == set(coursework.TASKS)


@pytest.mark.parametrize("task_name", coursework.TASKS)
def test_check_fails_malformed_answers_without_raising(task_name):
    functions = [raise_not_implemented, None, sys.exit, lambda *arguments: arguments[0]]
    functions += [lambda *_, result=result: result for result in MALFORMED_RESULTS]
    assert not any(coursework.check(task_name, function) for function in functions)
    assert "not implemented yet" in repr(coursework.check(task_name, raise_not_implemented))


@pytest.mark.parametrize(
    ("task_name", "function"),
    [
        ("warp", flow.warp),
        ("warp", partial(flow.warp)),
        ("warp", warp_with_opencv),
        ("warp", warp_in_thread),
        ("warp", warp_with_fallback),
        ("warp", lambda image, flow_field: ndimage.map_coordinates(image, np.indices(image.shape))),
        ("mirror_clip", lambda frames, flow_fields: (frames[:, :, ::-1], flow.flip(flow_fields))),
        ("gan_losses", lambda real_logits, fake_logits: (gan.losses.discriminator_loss(real_logits, fake_logits), 0)),
        ("gan_losses", lambda real_logits, fake_logits: (0, F.softplus(-fake_logits).mean())),
        ("gan_losses", lambda real_logits, fake_logits: (0, -F.logsigmoid(fake_logits).mean())),
        ("stamp", lambda clip, kernel: F.conv_transpose3d(*[torch.ones(1, 1, 4, 4, 4)] * 2)),
        ("Painter", lambda: gan.TextureGenerator(gan.Size(16, 32, 4))),
        ("group_interval", lambda values, groups, rng: experiments.compute_bootstrap_interval(values, groups)[1:]),
    ],
)
def test_check_fails_answer_that_calls_banned_function(task_name, function):
    assert "implement that yourself" in coursework.check(task_name, function).error_message


def test_check_passes_answer_that_calls_allowed_function():
    assert coursework.check("chain", lambda first_flow, second_flow: first_flow + flow.warp(second_flow, first_flow))


def test_solved_reflects_latest_check(capsys):
    coursework.check("turn", load_solution("turn"))
    assert coursework.solved("turn")
    coursework.check("turn", raise_not_implemented)
    assert not coursework.solved("turn")
    assert "turn" in capsys.readouterr().out
