"""Train the paper's recipe on the puppets for a tenth of its steps, and record the results for chapters 4 to 6."""

import shutil
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from record_writer import save_record

from motionbook import data, experiments, gan, show, video

SNAPSHOT_STEPS = (500, 2_000, 6_000)
JOINT_STEPS = 1_000
SAMPLE_COUNT = 64
DISPLAYED_COUNT = 8  # clips in each row of a video grid


def train_snapshots(videos: list[data.Recording], output_directory: Path) -> tuple[dict[int, gan.Run], float]:
    """Train one run on `videos`, and return its snapshot at each of `SNAPSHOT_STEPS` and the total process time."""
    snapshots = {}
    total_seconds = 0.0
    previous_directory = None
    for step_count in SNAPSHOT_STEPS:
        start_time = time.process_time()
        run_directory = output_directory / f"steps-{step_count}"
        if previous_directory and not run_directory.exists():
            shutil.copytree(previous_directory, run_directory)
        gan.train(
            videos,
            run_directory,
            preset="laptop",
            recipe="paper",
            steps={"flow": step_count, "texture": step_count, "joint": JOINT_STEPS},
            stages=None if step_count == SNAPSHOT_STEPS[-1] else ("flow", "texture"),
            callback=show.Monitor(),
        )
        duration_path = output_directory / f"seconds-{step_count}.txt"
        if not duration_path.exists():
            duration_path.write_text(str(time.process_time() - start_time))
        total_seconds += float(duration_path.read_text())
        snapshots[step_count] = gan.load(run_directory, joint=False)
        previous_directory = run_directory
    return snapshots, total_seconds


def write_video_grid(name: str, rows: dict[str, np.ndarray], config: gan.Config) -> None:
    """Write the first clips of each of `rows` to `long_run_<name>.mp4`, at the flow scale and fps of `config`."""
    grid = show.make_row_grid({title: clips[:DISPLAYED_COUNT] for title, clips in rows.items()}, config.flow_scale)
    video.write(experiments.RESULTS_DIRECTORY / f"long_run_{name}.mp4", grid, config.size.fps)


def sample_with_flow(run: gan.Run) -> tuple[np.ndarray, np.ndarray]:
    """Return `SAMPLE_COUNT` videos from the FTGAN `run`, and the generated flow that they are conditioned on."""
    samples = run.sample(SAMPLE_COUNT)
    assert samples.flow is not None
    return samples.video, samples.flow


def main(output_directory: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Train in FOLDER, reusing its runs, and write the record. The duration is correct only if no run was resumed."""
    training_videos, test_videos = data.split(data.load("puppets"))
    snapshots, total_seconds = train_snapshots(training_videos, output_directory)
    last_snapshot = snapshots[SNAPSHOT_STEPS[-1]]
    joint_run = gan.load(last_snapshot.directory)
    config = joint_run.config
    held_out = data.Clips(test_videos, config.size).one_each()

    runs_by_title = {f"after {step_count:,} steps": run for step_count, run in snapshots.items()}
    generated_flow = {title: run.sample_flow(SAMPLE_COUNT) for title, run in runs_by_title.items()}
    generated_videos = {title: run.paint(held_out.flow).video for title, run in runs_by_title.items()}
    write_video_grid("flow", generated_flow, config)
    write_video_grid("texture", {"real flow, unseen in training": held_out.flow} | generated_videos, config)

    frozen_videos = held_out.video[:, :1].repeat(config.size.frames, axis=1)
    flow_rows = {"real": held_out.flow} | generated_flow
    texture_rows = {"real": held_out.video, "control: a frozen frame": frozen_videos} | generated_videos
    joint_videos, joint_flow = sample_with_flow(joint_run)
    joint_rows = {"before the joint stage": sample_with_flow(last_snapshot), "after it": (joint_videos, joint_flow)}
    results = {
        "handles": experiments.handle_strengths(joint_run.paint, joint_flow),
        "flow_limit": config.flow_scale,
        "flow": {title: experiments.compute_motion_statistics(flow_clips) for title, flow_clips in flow_rows.items()},
        "texture": {
            title: {"mismatch": experiments.flow_mismatch(videos, held_out.flow)}
            for title, videos in texture_rows.items()
        },
        "joint": {title: {"mismatch": experiments.flow_mismatch(*samples)} for title, samples in joint_rows.items()},
    }
    save_record(
        "long_run",
        command="python data_scripts/record_long_run.py FOLDER",
        settings={"preset": "laptop", "recipe": "paper", "steps": joint_run.steps},
        data=f"puppets, split 1: {len(training_videos)} videos to train on and {len(test_videos)} to score on",
        seeds=[config.seed],
        seconds=total_seconds,
        results=results,
    )


if __name__ == "__main__":
    typer.run(main)
