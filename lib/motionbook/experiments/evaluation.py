"""Evaluation of a generative model, beside the controls that give its scores a scale."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from motionbook import baselines, data, gan
from motionbook.experiments.metrics.clip_metrics import degrade_clips
from motionbook.experiments.metrics.evaluator import (
    CLASS_SHARE_PREFIX,
    Evaluator,
    Scores,
    make_evaluator,
    sample_balanced_clips,
)
from motionbook.experiments.metrics.intervals import Estimate, StoredEstimate, estimate_table, parse_estimate
from motionbook.experiments.metrics.learned_features import FeatureExtractor
from motionbook.experiments.probing import InsufficientLabelsError, evaluate_probes, make_labelled_split
from motionbook.experiments.records import replace_nan_with_none

TRAINING_ROW = "real, training"
RESAMPLED_ROW = "real, drawn again"
HELD_OUT_ROW = "real, held out"


class ColumnFormat(NamedTuple):
    """The heading and the number of decimal places of a metric in `score_table`."""

    heading: str
    digits: int


COLUMN_FORMATS = {
    "kid": ColumnFormat("KID", 0),
    "frechet_distance": ColumnFormat("Fréchet distance", 0),
    "precision": ColumnFormat("precision", 2),
    "recall": ColumnFormat("recall", 2),
    "motion_mmd": ColumnFormat("motion MMD", 0),
    "appearance_mmd": ColumnFormat("appearance MMD", 0),
    "flow_mismatch": ColumnFormat("flow mismatch", 2),
    "right_action": ColumnFormat("right action", 2),
    "nearest_training_clip": ColumnFormat("nearest training clip", 1),
}


class EvaluationResult(TypedDict):
    """The result of `evaluate`. It is valid JSON: an undefined number is None.

    Attributes:
        model: A key of `gan.MODELS`.
        recipe: The name of the run's recipe.
        steps: The number of completed training steps of each stage.
        count: The number of clips in each row of `scores`.
        seed: The seed of the samples.
        test_videos: The number of held-out videos.
        test_groups: The names of their groups, sorted.
        dropped: The names of the videos that were unreadable, or too short for a clip.
        scores: {row: {metric: [value, low, high]}}, with 95 % intervals that resample source videos.
        probe: The linear probes' accuracies (Table 2), from 0 to 1. None if there are too few labels.
        probe_intervals: The [low, high] of each accuracy in `probe`, or None.
    """

    model: str
    recipe: str
    steps: dict[str, int]
    count: int
    seed: int
    test_videos: int
    test_groups: list[str]
    dropped: list[str]
    scores: dict[str, dict[str, list[float | None]]]
    probe: dict[str, float] | None
    probe_intervals: dict[str, list[float | None]] | None


def score_real_clips(evaluator: Evaluator) -> dict[str, Scores]:
    """Score real clips, which give the best attainable value of each metric.

    Args:
        evaluator: The evaluator whose training and held-out clips are scored.

    Returns:
        Two rows. "real, training" is the lower bound of the MMDs, and the score of a model that memorised its
        training data; without training videos it is "real, drawn again", a second sample of the held-out ones.
        "real, held out" has the other metrics.
    """
    held_out_scores = evaluator.score(evaluator.real.video, conditioned_on_real=True)
    clips = sample_balanced_clips(evaluator.training_clips or evaluator.test_clips, evaluator.count, seed=1)
    return {
        TRAINING_ROW if evaluator.training_clips else RESAMPLED_ROW: evaluator.score(clips.video, clips.sources),
        # The MMD between the held-out clips and themselves is 0 by construction.
        HELD_OUT_ROW: {metric: score for metric, score in held_out_scores.items() if not metric.endswith("mmd")},
    }


def score_degraded_clips(evaluator: Evaluator) -> dict[str, Scores]:
    """Score the held-out clips after each degradation of `degrade_clips`.

    Args:
        evaluator: The evaluator whose held-out clips are degraded.

    Returns:
        One row for each degradation.
    """
    degraded_videos = degrade_clips(evaluator.real.video)
    return {name: evaluator.score(videos, conditioned_on_real=True) for name, videos in degraded_videos.items()}


def score_warping_baseline(evaluator: Evaluator) -> dict[str, Scores]:
    """Score the baseline that warps each held-out clip's first frame along the clip's flow.

    Args:
        evaluator: The evaluator whose held-out clips provide the frames and the flow.

    Returns:
        One row, "warping".
    """
    real_clips = zip(evaluator.real.video, evaluator.real.flow, strict=True)
    warped_videos = np.stack([baselines.warp_first_frame(frames[0], flow_clip) for frames, flow_clip in real_clips])
    return {"warping": evaluator.score(warped_videos, conditioned_on_real=True)}


def score_model(run: gan.Run, evaluator: Evaluator, seed: int = 0) -> dict[str, Scores]:
    """Score `evaluator.count` samples of `run`.

    Args:
        run: A trained run.
        evaluator: An evaluator of the run's clip size.
        seed: The seed of the latent vectors.

    Returns:
        A row of unconditional samples, named "FTGAN", "Flow matching", "VGAN" or "TGAN". The first two also have
        "TextureGAN", whose samples are conditioned on the held-out flow.
    """
    rows = {gan.MODELS[run.config.model].title: evaluator.score(run.sample(evaluator.count, seed).video)}
    if "texture" in run.steps:
        rows["TextureGAN"] = evaluator.score(run.paint(evaluator.real.flow, seed).video, conditioned_on_real=True)
    return rows


def evaluate(
    run: gan.Run,
    videos: Sequence[data.Recording],
    count: int = 240,
    seed: int = 0,
    extractor: FeatureExtractor | None = None,
) -> EvaluationResult:
    """Score the samples of `run` and the controls against held-out videos, and probe the run's discriminators.

    Args:
        run: A trained run.
        videos: The dataset. At least two videos must belong to groups that the run was not trained on.
        count: The number of clips in each row of scores.
        seed: The seed of the latent vectors.
        extractor: Adds KID, the Fréchet distance, precision and recall on its features. See `Evaluator`.

    Returns:
        The result that `motionbook evaluate --json` prints.
    """
    run.sample(1, seed)  # raises for an untrained run, before the slow preprocessing
    evaluator = make_evaluator(run, videos, count, extractor)
    rows = score_model(run, evaluator, seed) | score_real_clips(evaluator)
    if "texture" in run.steps:
        rows |= score_warping_baseline(evaluator)
    try:
        probe_scores = evaluate_probes(run, make_labelled_split(run, videos))
    except InsufficientLabelsError:
        probe_scores = {}
    probe_intervals = {stream: [score.low, score.high] for stream, score in probe_scores.items()}

    dropped_names: list[str] = []
    for clips in (evaluator.test_clips, evaluator.training_clips):
        if clips:
            dropped_names += [*clips.too_short, *clips.unreadable]
    return {
        "model": run.config.model,
        "recipe": run.config.recipe.name,
        "steps": run.steps,
        "count": count,
        "seed": seed,
        "test_videos": len(evaluator.test_clips.videos),
        "test_groups": sorted({video.group for video in evaluator.test_clips.videos}),
        "dropped": dropped_names,
        "scores": replace_nan_with_none(rows),
        "probe": {stream: score.value for stream, score in probe_scores.items()} or None,
        "probe_intervals": replace_nan_with_none(probe_intervals) or None,
    }


def score_table(rows: Mapping[str, Mapping[str, StoredEstimate]], *metrics: str) -> pd.DataFrame:
    """Tabulate `rows` of scores, computed or loaded from a record.

    Args:
        rows: {row label: {metric: (value, low, high)}}.
        *metrics: The metrics to include. By default, all except the class shares.

    Returns:
        A table of "value [low, high]" strings. A missing cell is an empty string.
    """
    columns = []
    for metric in metrics or COLUMN_FORMATS:
        heading, digits = COLUMN_FORMATS[metric]
        cells = {row: {heading: scores[metric]} for row, scores in rows.items() if metric in scores}
        columns.append(estimate_table(cells, digits))
    return pd.concat(columns, axis=1).reindex(list(rows)).fillna("")


def get_class_shares(scores: Mapping[str, StoredEstimate]) -> dict[str, Estimate]:
    """Extract the distribution of predicted actions from one row of scores.

    Args:
        scores: {metric: (value, low, high)}, computed or loaded from a record.

    Returns:
        For each label, the fraction of the row's clips that the action classifier assigns to it, from 0 to 1.
    """
    return {
        metric.removeprefix(CLASS_SHARE_PREFIX): parse_estimate(score)
        for metric, score in scores.items()
        if metric.startswith(CLASS_SHARE_PREFIX)
    }


def tabulate_convergence(results: Mapping[str, Any], stage: str) -> pd.DataFrame:
    """Tabulate how soon each `tuned` run reached the lowest MMD of the `paper` run with the same dataset and seed.

    Args:
        results: The "results" of the record "recipes".
        stage: "flow" or "texture".

    Returns:
        One row for each dataset and seed: both lowest MMDs, and the steps and the relative time that `tuned` needed.
    """
    curves = {
        (curve["data"], curve["seed"], curve["variant"]): curve for curve in results["race"] if curve["stage"] == stage
    }
    step_seconds = results["step_seconds"][stage]
    rows = {}
    for (dataset, seed, variant), tuned_curve in curves.items():
        paper_curve = curves.get((dataset, seed, "paper"))
        if variant != "tuned" or paper_curve is None:
            continue
        target_mmd = min(mmd for mmd, _, _ in paper_curve["mmd"])
        tuned_mmds = [mmd for mmd, _, _ in tuned_curve["mmd"]]
        matching_steps = [step for step, mmd in zip(tuned_curve["steps"], tuned_mmds, strict=True) if mmd <= target_mmd]
        step_count = matching_steps[0] if matching_steps else tuned_curve["steps"][-1]
        time_fraction = step_count * step_seconds["tuned"] / (paper_curve["steps"][-1] * step_seconds["paper"])
        qualifier = "" if matching_steps else "over "
        rows[f"{dataset}, seed {seed}"] = {
            "paper's best MMD": round(target_mmd),
            "tuned's best": round(min(tuned_mmds)),
            "tuned's steps to match": f"{qualifier}{step_count:,}",
            "share of paper's time": f"{qualifier}{time_fraction:.0%}",
        }
    return pd.DataFrame.from_dict(rows, "index")
