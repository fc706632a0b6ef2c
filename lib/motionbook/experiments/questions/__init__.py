"""Controlled experiments on the conjectures of the FTGAN paper."""

from motionbook.experiments.questions.ablations import ARMS, Lab
from motionbook.experiments.questions.analysis import (
    Claim,
    compute_boundary_excess,
    compute_paired_differences,
    compute_primary_effects,
    evaluate_conjectures,
    get_arms_by_length,
    get_seed_scores,
)
from motionbook.experiments.questions.motion_scripts import draw_script, learn_vocabulary, score_nearest_string
from motionbook.experiments.questions.scoring import AblationEvaluator, experiment

__all__ = [
    "ARMS",
    "AblationEvaluator",
    "Claim",
    "Lab",
    "compute_boundary_excess",
    "compute_paired_differences",
    "compute_primary_effects",
    "draw_script",
    "evaluate_conjectures",
    "experiment",
    "get_arms_by_length",
    "get_seed_scores",
    "learn_vocabulary",
    "score_nearest_string",
]
