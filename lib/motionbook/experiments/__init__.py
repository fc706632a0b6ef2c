"""Metrics, the papers' experimental protocols, and recorded results of experiments too large for a chapter."""

from importlib import import_module
from typing import TYPE_CHECKING

from motionbook.experiments.action_recognition import (
    RecognitionResult,
    both_recipes,
    compute_levenshtein_distance,
    recognition,
    transcription,
)
from motionbook.experiments.metrics.intervals import (
    Estimate,
    classify_effect,
    compute_bootstrap_interval,
    compute_t_interval,
    estimate_table,
    format_estimate,
    table,
)
from motionbook.experiments.records import RESULTS_DIRECTORY, Record, load_record
from motionbook.experiments.video_clustering import (
    ClusteringResult,
    clustering,
    compare_centring,
    score_clusters,
    sort_videos,
    tabulate_cluster_scores,
)

if TYPE_CHECKING:
    from motionbook.experiments import probing
    from motionbook.experiments.evaluation import (
        EvaluationResult,
        evaluate,
        get_class_shares,
        score_degraded_clips,
        score_model,
        score_real_clips,
        score_table,
        score_warping_baseline,
        tabulate_convergence,
    )
    from motionbook.experiments.metrics.clip_metrics import (
        compute_motion_statistics,
        compute_pixel_distance,
        degrade_clips,
        find_nearest_clips,
        flow_mismatch,
        handle_strengths,
    )
    from motionbook.experiments.metrics.distribution_metrics import compute_distribution_metrics
    from motionbook.experiments.metrics.evaluator import Evaluator, make_evaluator, measure_flow
    from motionbook.experiments.metrics.features import compute_appearance_features, motion_features
    from motionbook.experiments.metrics.learned_features import Dinov2Extractor
    from motionbook.experiments.metrics.mmd import FeatureSet, compute_mmd
    from motionbook.experiments.preference_study import (
        PreferenceStudy,
        VoteSummary,
        estimate_preference,
        make_study,
        tally,
    )
    from motionbook.experiments.probing import table2

__all__ = [
    "RESULTS_DIRECTORY",
    "ClusteringResult",
    "Dinov2Extractor",
    "Estimate",
    "EvaluationResult",
    "Evaluator",
    "FeatureSet",
    "PreferenceStudy",
    "RecognitionResult",
    "Record",
    "VoteSummary",
    "both_recipes",
    "classify_effect",
    "clustering",
    "compare_centring",
    "compute_appearance_features",
    "compute_bootstrap_interval",
    "compute_distribution_metrics",
    "compute_levenshtein_distance",
    "compute_mmd",
    "compute_motion_statistics",
    "compute_pixel_distance",
    "compute_t_interval",
    "degrade_clips",
    "estimate_preference",
    "estimate_table",
    "evaluate",
    "find_nearest_clips",
    "flow_mismatch",
    "format_estimate",
    "get_class_shares",
    "handle_strengths",
    "load_record",
    "make_evaluator",
    "make_study",
    "measure_flow",
    "motion_features",
    "probing",
    "recognition",
    "score_clusters",
    "score_degraded_clips",
    "score_model",
    "score_real_clips",
    "score_table",
    "score_warping_baseline",
    "sort_videos",
    "table",
    "table2",
    "tabulate_cluster_scores",
    "tabulate_convergence",
    "tally",
    "transcription",
]

# These modules import PyTorch, which takes about 0.4 GB. Motion primitives do not need it.
_LAZY_MODULES = (
    "metrics.clip_metrics",
    "metrics.distribution_metrics",
    "metrics.evaluator",
    "metrics.features",
    "metrics.learned_features",
    "metrics.mmd",
    "evaluation",
    "preference_study",
    "probing",
)

if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> object:
        """Import `_LAZY_MODULES` at the first use of one of their public names (PEP 562)."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        for module_name in _LAZY_MODULES:
            members = vars(import_module(f"{__name__}.{module_name}"))
            globals().update({member: members[member] for member in __all__ if member in members})
        return globals()[name]

    def __dir__() -> list[str]:
        """List the lazily imported names too, for completion and for the API page."""
        return sorted({*globals(), *__all__})
