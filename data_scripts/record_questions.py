"""Train and score every arm of chapter 12's ablation study, and record the results."""

import json
import time
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import torch
import typer
from record_writer import describe_hardware, save_record

from motionbook import data, experiments, gan, settings, show, video
from motionbook.experiments import questions
from motionbook.experiments.questions.ablations import FTGAN_ARM
from motionbook.experiments.questions.scoring import generate_object_pairs
from motionbook.files import write_json

SIZE = gan.Size(16, 32, 16, fps=25, jitter=False)
EXTRA_FRAME_COUNTS = (32,)  # clip lengths besides SIZE.frames. ARMS supports 16, 32 and 48
STEPS = {"flow": 1_500, "texture": 900, "joint": 200, "vgan": 2_700}
SEEDS = [0, 1, 2]

PREVIEW_CLIP_COUNT = 8
FLOW_LIMIT = 0.8  # the speed that the previews show at full saturation, in pixels per frame
CONTROLS_JOB = "controls"  # passed as an arm name, it scores real clips instead of a run


def make_lab(directory: Path) -> questions.Lab:
    return questions.Lab(directory, settings.Preset("questions", SIZE, STEPS))


@cache
def get_evaluator(directory: Path, size: gan.Size) -> questions.AblationEvaluator:
    return questions.AblationEvaluator(make_lab(directory), size)


def get_scores_path(directory: Path, arm: str, seed: int) -> Path:
    return directory / f"{arm}, seed {seed}.json"


def run_job(directory: Path, arm: str, seed: int) -> None:
    """Train and score `arm` with `seed`, or score the controls, and write the scores to `directory`."""
    start_time = time.monotonic()
    lab = make_lab(directory)
    scores: Mapping[str, object]
    if arm == CONTROLS_JOB:
        scores = get_evaluator(directory, SIZE).score_controls()
    else:
        scores = get_evaluator(directory, lab.get_size(arm)).score_run(lab.train_arm(arm, seed))
    job_result = {"scores": scores, "hardware": describe_hardware(), "seconds": time.monotonic() - start_time}
    write_json(get_scores_path(directory, arm, seed), job_result)
    print(f"Done: {arm}, seed {seed}", flush=True)


def write_previews(lab: questions.Lab, longest_arms: tuple[str, str]) -> None:
    """Write two videos: the first samples of `longest_arms`, and held-out puppets with and without a ball."""
    test_videos = lab.test_videos[::11][:PREVIEW_CLIP_COUNT]  # a stride of 11 changes both the person and the action
    with_ball, without_ball = generate_object_pairs(lab.train_arm(FTGAN_ARM, 0), test_videos)
    previews = {
        "lengths": {arm: lab.train_arm(arm, 0).sample(PREVIEW_CLIP_COUNT).video for arm in longest_arms},
        "ball": {
            "real": with_ball.real,
            "its flow": with_ball.flow,
            "generated from that flow": with_ball.generated,
            "generated from the flow without the ball": without_ball.generated,
        },
    }
    for preview_name, rows in previews.items():
        path = experiments.RESULTS_DIRECTORY / f"questions_{preview_name}.mp4"
        video.write(path, show.make_row_grid(rows, FLOW_LIMIT), SIZE.fps / 2)


def main(directory: Annotated[Path, typer.Argument(metavar="FOLDER")], processes: int = 1) -> None:
    """Train and score in FOLDER, or resume there. The cores are divided among --processes workers."""
    lab = make_lab(directory)
    arms = [arm for arm, variant in questions.ARMS.items() if variant.frame_count in (None, *EXTRA_FRAME_COUNTS)]
    # An arm that inherits stages blocks until the FTGAN arm has finished, so it is scheduled last.
    scheduled_arms = sorted(arms, key=lambda arm: len(questions.ARMS[arm].inherited_stages))
    jobs = [(CONTROLS_JOB, 0), *((arm, seed) for seed in SEEDS for arm in scheduled_arms)]
    for size in {lab.get_size(arm) for arm in arms}:
        data.Clips([*lab.unfiltered_train_videos, *lab.test_videos], size)  # fills the cache, using every core

    pending_jobs = [job for job in jobs if not get_scores_path(directory, *job).exists()]
    thread_count = max(1, torch.get_num_threads() // processes)
    with ProcessPoolExecutor(processes, get_context("spawn"), torch.set_num_threads, (thread_count,)) as pool:
        futures = [pool.submit(run_job, directory, *job) for job in pending_jobs]
        for future in futures:
            future.result()

    job_results = {job: json.loads(get_scores_path(directory, *job).read_bytes()) for job in jobs}
    results = {arm: [job_results[arm, seed]["scores"] for seed in SEEDS] for arm in arms}
    controls_result = job_results[CONTROLS_JOB, 0]
    arms_by_length = questions.get_arms_by_length(results)
    write_previews(lab, arms_by_length[max(arms_by_length)])
    save_record(
        "questions",
        command=f"python data_scripts/record_questions.py FOLDER --processes {processes}",
        settings={"size": asdict(SIZE), "steps": STEPS, "recipe": "tuned", "count": lab.clip_count},
        data=f"{len(lab.train_videos)} videos of puppet_crowd, scored against {len(lab.test_videos)} of other people",
        seeds=SEEDS,
        seconds=sum(job_result["seconds"] for job_result in job_results.values()),
        results={"arms": results, "controls": controls_result["scores"], "flow limit": FLOW_LIMIT},
        hardware=controls_result["hardware"],
    )


if __name__ == "__main__":
    typer.run(main)
