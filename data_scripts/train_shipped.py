"""Train the pretrained weights that are distributed with the package."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer
from record_writer import save_record
from step_timing import measure_step_seconds

from motionbook import data, gan, settings
from motionbook.gan import checkpoints

SIZE = replace(settings.preset("laptop").size, jitter=False)
# VGAN's count is a minimum: it trains for at least as long as FTGAN.
STEP_COUNTS = {"flow": 18_000, "texture": 8_500, "joint": 200, "vgan": 30_000, "tgan": 1_200}


def main(output_directory: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Train or resume each model in FOLDER, export its weights to the package, and write the record."""
    videos = data.load("puppet_crowd")
    preset = settings.Preset("shipped", SIZE, STEP_COUNTS)
    runs = {
        model_name: gan.train(videos, output_directory / model_name, model=model_name, preset=preset, split=1)
        for model_name in checkpoints.PRETRAINED_MODELS
    }
    timing_cases = {stage: (stage, run.config.recipe) for run in runs.values() for stage in run.steps}
    step_seconds = measure_step_seconds(timing_cases, SIZE)

    def estimate_training_seconds(run: gan.Run) -> float:
        return sum(step_count * step_seconds[stage] for stage, step_count in run.steps.items())

    ftgan_seconds = estimate_training_seconds(runs["ftgan"])
    if estimate_training_seconds(runs["vgan"]) < ftgan_seconds:
        vgan_step_count = math.ceil(ftgan_seconds / step_seconds["vgan"])
        runs["vgan"] = gan.train(videos, output_directory / "vgan", steps=vgan_step_count)
    for model_name, run in runs.items():
        weights_path = checkpoints.get_pretrained_path(model_name)
        checkpoints.export_model(weights_path, run.config, run.networks, run.history, quantise=True)

    training_seconds = {model_name: estimate_training_seconds(run) for model_name, run in runs.items()}
    recipe_names = {model_name: run.config.recipe.name for model_name, run in runs.items()}
    config = runs["ftgan"].config  # all runs have the same videos and seed
    save_record(
        "shipped_training",
        command="python data_scripts/train_shipped.py FOLDER",
        settings={"size": asdict(SIZE), "recipes": recipe_names},
        data=f"puppet_crowd, split 1: {len(config.videos)} videos",
        seeds=[config.seed],
        seconds=sum(training_seconds.values()),
        results={
            "steps": {model_name: run.steps for model_name, run in runs.items()},
            "step_seconds": step_seconds,
            "seconds": training_seconds,
        },
    )


if __name__ == "__main__":
    typer.run(main)
