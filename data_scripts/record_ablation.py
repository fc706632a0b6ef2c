"""Record an ablation of the recipe's options at 64×64, scored on validation people."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import torch
import typer
from ablation_variants import VARIANTS, Variant
from comparison_plan import PLANS, Plan
from generator_scores import (
    fit_flow_classifier,
    score_flow,
    score_flow_generator,
    score_texture_generator,
    score_videos,
)
from record_writer import save_record

from motionbook import data, experiments, gan, settings
from motionbook.experiments.metrics.evaluator import Scores, sample_balanced_clips
from motionbook.experiments.metrics.learned_features import DINOV2_MODEL
from motionbook.experiments.records import get_record_path


def split_videos(plan: Plan) -> tuple[list[data.Recording], list[data.Recording]]:
    """Return the training and the validation videos. Neither contains the test people of split 1."""
    videos = plan.load_videos()
    validation_videos = data.split(videos, 2)[1]
    validation_groups = {video.group for video in validation_videos}
    training_videos = [video for video in data.split(videos, 1)[0] if video.group not in validation_groups]
    return training_videos, validation_videos


def train_variant(variant: Variant, directory: Path, plan_name: str) -> Path:
    """Train or resume `variant` below `directory`, on one thread, and return its run directory."""
    torch.set_num_threads(1)
    plan = PLANS[plan_name]
    steps = {stage: plan.scale_steps(step_count) for stage, step_count in variant.steps.items()}
    preset = replace(settings.preset("laptop"), size=plan.size)
    training_videos, _ = split_videos(plan)
    run = gan.train(
        training_videos,
        directory / variant.name,
        model=variant.model,
        preset=preset,
        recipe=variant.recipe,
        steps=steps,
        stages=list(steps),
        save_every=60,
    )
    return run.directory


def main(directory: Path, only: str = "*", processes: int = 1, plan: str = "full", features: str = "dinov2") -> None:
    """Train and score the variants whose names match --only and that are not recorded. DIRECTORY keeps the runs."""
    start_time = time.monotonic()
    size = PLANS[plan].size
    training_videos, validation_videos = split_videos(PLANS[plan])
    data.Clips(training_videos, size)  # fills the cache once, for all processes
    previous = experiments.load_record("ablation") if get_record_path("ablation").exists() else None
    rows: dict[str, Any] = previous["results"]["variants"] if previous else {}
    pending_variants = [variant for variant in VARIANTS if fnmatch(variant.name, only) and variant.name not in rows]

    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        futures = {pool.submit(train_variant, variant, directory, plan): variant for variant in pending_variants}
        extractor = experiments.Dinov2Extractor(features)
        evaluator = experiments.Evaluator(training_videos, validation_videos, size, PLANS[plan].clip_count, extractor)
        classifier = fit_flow_classifier(evaluator)
        assert evaluator.training_clips is not None
        real = sample_balanced_clips(evaluator.training_clips, evaluator.count, seed=1)
        real_scores = score_flow(real.flow, evaluator, classifier) | score_videos(real.video, evaluator)
        print("real", format_scores(real_scores), flush=True)
        for future in as_completed(futures):
            variant = futures[future]
            if isinstance(future.exception(), FloatingPointError):
                print(variant.name, future.exception(), flush=True)
                continue
            run = gan.load(future.result())
            if "texture" in variant.steps:
                scores = score_texture_generator(run, evaluator)
            elif variant.model == "vgan":
                scores = score_videos(run.sample(evaluator.count).video, evaluator)
            else:
                scores = score_flow_generator(run, evaluator, classifier)
            print(f"{time.monotonic() - start_time:.0f} s:", variant.name, format_scores(scores), flush=True)
            rows[variant.name] = {"recipe": asdict(variant.recipe), "steps": run.steps, "scores": scores}
            save_record(
                "ablation",
                command="python data_scripts/record_ablation.py DIRECTORY",
                settings={"size": asdict(size), "count": evaluator.count, "features": DINOV2_MODEL},
                data=f"puppet_crowd: {len(training_videos)} training and {len(validation_videos)} validation videos",
                seeds=[0],
                seconds=time.monotonic() - start_time + (previous["seconds"] if previous else 0),
                results={"real": real_scores, "variants": rows},
            )


def format_scores(scores: Scores) -> str:
    """Return the values of `scores` on one line, without their intervals and the class shares."""
    return " ".join(f"{name}={score.value:.3g}" for name, score in scores.items() if not name.startswith("share_"))


if __name__ == "__main__":
    typer.run(main)
