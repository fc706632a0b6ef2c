"""Train FTGAN on real video for about an hour on one core, and record its scores, but no frames or weights."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from record_recipes import split_weizmann_crops
from record_writer import save_record
from step_timing import StageTimer

from motionbook import experiments, gan

STEP_COUNTS = {"flow": 20_000, "texture": 8_000, "joint": 300}


def main(
    output_directory: Annotated[Path, typer.Argument(metavar="FOLDER")],
    crops_directory: Annotated[Path, typer.Argument(metavar="CROPS")],
) -> None:
    """Train or resume the run in FOLDER on CROPS, the weizmann-crops directory, and write the record."""
    output_directory.mkdir(parents=True, exist_ok=True)
    training_videos, test_videos = split_weizmann_crops(crops_directory)
    timer = StageTimer(output_directory / "seconds.json")
    run = gan.train(training_videos, output_directory / "ftgan", preset="laptop", steps=STEP_COUNTS, callback=timer)

    evaluator = experiments.make_evaluator(run, training_videos + test_videos)
    scores = experiments.score_real_clips(evaluator) | experiments.score_model(run, evaluator)
    run_before_joint = gan.load(run.directory, joint=False)
    scores["FTGAN, before the joint stage"] = evaluator.score(run_before_joint.sample(evaluator.count).video)
    scores |= experiments.score_warping_baseline(evaluator) | experiments.score_degraded_clips(evaluator)
    save_record(
        "real_run",
        command="python data_scripts/record_real_run.py FOLDER CROPS",
        settings={"size": asdict(run.config.size), "recipe": run.config.recipe.name, "steps": run.steps},
        data=(
            f"weizmann-crops: {len(training_videos)} videos to train on, "
            f"and {len(test_videos)} of other people to score on"
        ),
        seeds=[run.config.seed],
        seconds=sum(timer.seconds_by_stage.values()),
        results={"scores": scores},
    )


if __name__ == "__main__":
    typer.run(main)
