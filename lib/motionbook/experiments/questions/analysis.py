"""Effect sizes of the ablation study, and the verdicts that they imply for the claims of Ohnishi et al. (2018)."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from motionbook.experiments.metrics.intervals import Estimate, classify_effect, compute_t_interval, format_estimate
from motionbook.experiments.questions.ablations import (
    FTGAN_ARM,
    JOINT_PAPER_LR_ARM,
    JOINT_ZERO_LR_ARM,
    LENGTH_ARMS,
    REPLICATE_PADDING_ARM,
    VGAN_ARM,
    WARP_LOSS_ARM,
)
from motionbook.experiments.questions.scoring import AblationResults
from motionbook.experiments.records import load_record

REPRODUCED = "reproduced"
REDUCED_SCALE = "reduced scale"
DIFFERS = "differs"
NOT_RUN = "not run"

_format_rounded = partial(format_estimate, digits=0)


class Claim(NamedTuple):
    """A row of the reproduction report: a table, figure, statement or dataset of a paper.

    Attributes:
        location: The section, table or figure of the paper.
        paper_claim: What the paper states.
        our_result: What this project measured.
        verdict: "reproduced", "reduced scale", "differs", "too small to tell" or "not run".
        command: The command that runs the experiment at the paper's scale, if there is one.
    """

    location: str
    paper_claim: str
    our_result: str
    verdict: str
    command: str = ""


def load_results(record_name: str) -> dict[str, Any]:
    """Load the "results" object of the JSON record `record_name`."""
    return load_record(record_name)["results"]


def is_interval_above(higher: Sequence[float], lower: Sequence[float]) -> bool:
    """Return whether the interval of `higher` lies entirely above that of `lower`. Each is (value, low, high)."""
    return Estimate(*higher).low > Estimate(*lower).high


def get_reduced_scale_verdict(is_supported: bool) -> str:
    """Return the verdict on a claim that was tested below the paper's scale: it differs unless `is_supported`."""
    return REDUCED_SCALE if is_supported else DIFFERS


def get_seed_scores(results: AblationResults, arm: str, metric: str) -> np.ndarray:
    """Return the value of `metric` for each seed of `arm`.

    Args:
        results: The result of `experiment`, or the "arms" of the record "questions".
        arm: A key of `results`.
        metric: A key of each run's scores, such as "motion MMD".

    Returns:
        Shape (seeds,), or (seeds, frames - 1) for a per-frame metric.
    """
    return np.array([run_scores[metric] for run_scores in results[arm]], float)


def compute_paired_differences(results: AblationResults, arm: str, metric: str, control: str = FTGAN_ARM) -> np.ndarray:
    """Subtract the score of `control` from that of `arm`, seed by seed.

    Args:
        results: The result of `experiment`.
        arm: The treatment arm.
        metric: A key of each run's scores.
        control: The control arm, trained with the same seeds.

    Returns:
        Differences in the unit of `metric`, shape (seeds,).
    """
    return get_seed_scores(results, arm, metric) - get_seed_scores(results, control, metric)


def compute_boundary_excess(results: AblationResults, arm: str, metric: str = "appearance by frame") -> np.ndarray:
    """Compute the mean MMD of the first and last frames minus that of the interior frames.

    Args:
        results: The result of `experiment`.
        arm: An arm of FTGAN.
        metric: "appearance by frame" or "flow by frame".

    Returns:
        Shape (seeds,). A positive value means that the boundary frames are worse.
    """
    curves = get_seed_scores(results, arm, metric)  # (seeds, frames - 1)
    return (curves[:, 0] + curves[:, -1]) / 2 - curves[:, 1:-1].mean(axis=1)


def get_arms_by_length(results: AblationResults) -> dict[int, tuple[str, str]]:
    """Return the pair of arms that compares FTGAN with VGAN at each clip length.

    Args:
        results: The result of `experiment`, including the arm "FTGAN".

    Returns:
        {frame count: (FTGAN arm, VGAN arm)} for the lengths in `results`, in increasing order.
    """
    default_frame_count = get_seed_scores(results, FTGAN_ARM, "flow by frame").shape[1] + 1
    arms_by_length = {default_frame_count: (FTGAN_ARM, VGAN_ARM)}
    for frame_count, (ftgan_arm, vgan_arm) in LENGTH_ARMS.items():
        if ftgan_arm in results:
            arms_by_length[frame_count] = (ftgan_arm, vgan_arm)
    return dict(sorted(arms_by_length.items()))


def compute_primary_effects(results: AblationResults) -> dict[str, np.ndarray]:
    """Compute the primary outcome of each question. These comparisons were fixed before any arm was scored.

    Args:
        results: The result of `experiment` for the arms of chapter 12.

    Returns:
        For each question, the effect for each seed, shape (seeds,). A positive effect supports the paper.
    """
    ftgan_advantages = [
        compute_paired_differences(results, vgan_arm, "motion MMD", control=ftgan_arm)
        for ftgan_arm, vgan_arm in get_arms_by_length(results).values()
    ]
    boundary_excess = compute_boundary_excess(results, FTGAN_ARM)
    return {
        "ends": boundary_excess,
        "padding": boundary_excess - compute_boundary_excess(results, REPLICATE_PADDING_ARM),
        "length": ftgan_advantages[-1] - ftgan_advantages[0],
        "warping": -compute_paired_differences(results, WARP_LOSS_ARM, "painted: motion MMD"),
        "pairs": -compute_paired_differences(results, VGAN_ARM, "withheld pairs (%)"),
        "ball": get_seed_scores(results, FTGAN_ARM, "ball drawn (%)"),
        "joint": -compute_paired_differences(results, JOINT_PAPER_LR_ARM, "motion MMD"),
    }


def evaluate_conjectures() -> list[Claim]:
    """Compare the conjectures of the FTGAN paper with the recorded experiments of chapter 12.

    Returns:
        One report row per conjecture. Intervals are over training seeds, unless the row states otherwise.
    """
    results = load_results("questions")["arms"]
    effects = {question: compute_t_interval(values) for question, values in compute_primary_effects(results).items()}
    effect_texts = {question: _format_rounded(effect) for question, effect in effects.items()}
    verdicts = {question: classify_effect(effect, REDUCED_SCALE, DIFFERS) for question, effect in effects.items()}
    clip_lengths = list(get_arms_by_length(results))
    flow_excess_texts = {
        arm: _format_rounded(compute_t_interval(compute_boundary_excess(results, arm, "flow by frame")))
        for arm in (FTGAN_ARM, REPLICATE_PADDING_ARM)
    }
    appearance_gain_texts = {
        arm: _format_rounded(compute_t_interval(-compute_paired_differences(results, arm, "appearance MMD")))
        for arm in (JOINT_PAPER_LR_ARM, JOINT_ZERO_LR_ARM)
    }
    pretrained_results = load_results("shipped_pairs")
    withheld_rates = pretrained_results["withheld pairs (%)"]
    pretrained_ball_contrast = pretrained_results["ball drawn (%)"]

    return [
        Claim(
            "Experiments",
            "The first and last frames are worse.",
            f"Their appearance MMD is higher than the others' by {effect_texts['ends']}.",
            verdicts["ends"],
        ),
        Claim(
            "Experiments",
            "Zero padding is the cause.",
            f"Replicate padding removes {effect_texts['padding']} of that. In the flow, the end frames' excess goes "
            f"from {flow_excess_texts[FTGAN_ARM]} to {flow_excess_texts[REPLICATE_PADDING_ARM]}.",
            verdicts["padding"],
        ),
        Claim(
            "Conclusion",
            "Separating flow from texture helps more on longer clips.",
            f"From {clip_lengths[0]} frames to {clip_lengths[-1]}, FTGAN's lead over VGAN in motion MMD grows by "
            f"{effect_texts['length']}.",
            verdicts["length"],
        ),
        Claim(
            "Conclusion",
            "Another design may suit flow better.",
            f"We tried one, a loss on warping error. It lowers the motion MMD by {effect_texts['warping']}.",
            verdicts["warping"],
        ),
        Claim(
            "Abstract",
            "It makes pairs of action and scene that the training data lacks.",
            f"{_format_rounded(withheld_rates['FTGAN'])} % of the pretrained FTGAN's clips do, and "
            f"{_format_rounded(withheld_rates['VGAN'])} % of VGAN's, where blurred training clips get "
            f"{_format_rounded(withheld_rates['training clips, blurred'])} %. Intervals are over clips.",
            get_reduced_scale_verdict(
                is_interval_above(withheld_rates["FTGAN"], withheld_rates["training clips, blurred"])
            ),
        ),
        Claim(
            "Introduction",
            "Earlier models are limited to the pairs in the data, and FTGAN is not.",
            f"Given two conspicuous withheld pairs, FTGAN generates them {effect_texts['pairs']} points more often "
            "than VGAN.",
            verdicts["pairs"],
        ),
        Claim(
            "Figure 3",
            "TextureGAN draws a carried object as well as the person.",
            f"It generates {effect_texts['ball']} % of a ball's contrast. A texture generator trained without balls "
            f"gets {_format_rounded(pretrained_ball_contrast)} %, with an interval over clips.",
            get_reduced_scale_verdict(is_interval_above(effects["ball"], pretrained_ball_contrast)),
        ),
        Claim(
            "Method",
            "Joint training, at learning rates of 1e-7 and 1e-6, improves the video.",
            f"A short stage lowers the motion MMD by {effect_texts['joint']}. It lowers the appearance MMD by "
            f"{appearance_gain_texts[JOINT_PAPER_LR_ARM]}, and by {appearance_gain_texts[JOINT_ZERO_LR_ARM]} at "
            "learning rates of 0.",
            verdicts["joint"],
        ),
    ]
