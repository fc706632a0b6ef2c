"""Train every model at 64×64, and FTGAN and VGAN under both recipes. A second call resumes."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from comparison_plan import COMPARISON_MILESTONE, JOBS, JOINT_STEPS, PLANS

from motionbook import data, gan, settings

PROGRESS_CLIP_COUNT = 6
UNFINISHED_EXIT_CODE = 75  # EX_TEMPFAIL: call again to resume


def train_job(job_name: str, directory: Path, plan_name: str, deadline: float) -> bool:
    """Train `job_name` through its milestones until `deadline`, a `time.time()`. Return whether it finished."""
    torch.set_num_threads(1)
    job = JOBS[job_name]
    plan = PLANS[plan_name]
    # TGAN is not compared at equal time, so it is narrower and takes less of the package's size.
    size = replace(plan.size, channels=plan.size.channels // 2) if job.model == "tgan" else plan.size

    def check_deadline(report: gan.Report) -> None:
        if time.time() > deadline:
            raise TimeoutError(f"{job_name}: {report.stage} is at step {report.step} of {report.total_steps}.")

    for milestone in job.milestones:
        samples_path = directory / "milestones" / f"{job_name}-{round(1 / milestone)}.npz"
        if samples_path.exists():
            continue
        steps = {stage: plan.scale_steps(step_count * milestone) for stage, step_count in job.steps.items()}
        if job.model == "ftgan" and milestone >= COMPARISON_MILESTONE:
            steps["joint"] = plan.scale_steps(JOINT_STEPS)
        try:
            run = gan.train(
                plan.load_videos(),
                directory / job_name,
                model=job.model,
                preset=replace(settings.preset("laptop"), size=size),
                recipe=job.recipe,
                steps=steps,
                stages=list(steps),
                split=1,
                callback=check_deadline,
            )
        except TimeoutError as error:
            print(error, flush=True)
            return False
        save_milestone(run, samples_path)
        print(f"{job_name}: reached {run.steps}", flush=True)
    return True


def save_milestone(run: gan.Run, samples_path: Path) -> None:
    """Write samples of `run` to `samples_path`, and its weights beside them."""
    weights_path = samples_path.with_suffix(".safetensors")
    gan.checkpoints.export_model(weights_path, run.config, run.networks, run.history, quantise=True)
    samples = {}
    if run.config.model in ("ftgan", "flow-matching"):
        samples["flow"] = run.sample_flow(PROGRESS_CLIP_COUNT).astype(np.float16)
    if run.config.model != "flow-matching":  # it shares FTGAN's TextureGAN
        samples["video"] = run.sample(PROGRESS_CLIP_COUNT).video
    np.savez_compressed(samples_path, allow_pickle=False, **samples)


def export_weights(directory: Path, weights_directory: Path) -> None:
    """Write the final weights of each model in `directory` to `weights_directory`."""
    for model_name in gan.MODELS:
        run = gan.load(directory / model_name, "cpu")
        path = weights_directory / gan.checkpoints.get_pretrained_path(model_name).name
        texture_source = "ftgan.safetensors" if model_name == "flow-matching" else ""
        gan.checkpoints.export_model(path, run.config, run.networks, run.history, True, texture_source)


def main(
    directory: Path,
    minutes: Annotated[float, typer.Option(help="Stop after this long.")] = float("inf"),
    processes: Annotated[int, typer.Option(help="Runs at once. They share the GPU.")] = 1,
    only: Annotated[list[str] | None, typer.Option(help="A run to train. Default: all.")] = None,
    plan: str = "full",
) -> None:
    """Train in DIRECTORY. When every run has finished, export each model's weights to DIRECTORY/weights."""
    deadline = time.time() + 60 * minutes
    data.Clips(PLANS[plan].load_videos(), PLANS[plan].size)  # fills the cache once, for all processes
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        futures = [pool.submit(train_job, job_name, directory, plan, deadline) for job_name in only or JOBS]
    if not all(future.result() for future in futures):
        raise typer.Exit(UNFINISHED_EXIT_CODE)
    if not only:
        export_weights(directory, directory / "weights")


if __name__ == "__main__":
    typer.run(main)
