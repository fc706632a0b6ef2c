"""Record Table 2 of the FTGAN paper on UCF101, or on the installed subset of it. The record holds scores only."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from record_writer import save_record
from step_timing import read_clock

from motionbook import data, experiments, gan, settings
from motionbook.experiments import probing
from motionbook.experiments.probing.features import Readout
from motionbook.experiments.probing.table2_results import PARTS
from motionbook.experiments.probing.table2_rows import READOUTS, UNTRAINED_ROW

STEPS_BY_RECIPE = {
    "tuned": {"flow": 8_000, "texture": 2_000, "joint": 100, "vgan": 8_000, "tgan": 1_500},
    "paper": {"flow": 2_000, "texture": 2_000, "joint": 100},
}
INITIALISATION_SEEDS = range(3)


def score_random_initialisations(table: probing.Table2, output_directory: Path) -> dict[str, dict[str, list[float]]]:
    """Return the untrained flow discriminator's accuracy on the splits of `table`: {row: {recipe: % for each seed}}."""

    def compute_accuracy(recipe: gan.Recipe, seed: int, readout: Readout) -> float:
        split_accuracies = []
        for split_number, split in table.splits.items():
            run = gan.load(output_directory / f"split{split_number}" / "ftgan")
            run.config = replace(run.config, recipe=recipe, seed=seed)
            discriminator = probing.discriminators(run, trained=False)["flow"]
            mirror = readout is probing.max_pool_layers
            features = probing.describe(discriminator, run, split.videos, readout, mirror)
            split_accuracies.append(np.mean(split.fit_predict(features) == [video.label for video in split.test]))
        return 100 * float(np.mean(split_accuracies))

    return {
        UNTRAINED_ROW + suffix: {
            recipe_name: [compute_accuracy(recipe, seed, readout) for seed in INITIALISATION_SEEDS]
            for recipe_name, recipe in gan.RECIPES.items()
        }
        for suffix, readout in READOUTS.items()
    }


def main(
    directory: Annotated[Path, typer.Argument(metavar="FOLDER")],
    recipe: str = "tuned",
    split: int | None = None,
    part: str | None = None,
) -> None:
    """Train in FOLDER, or resume there. With --split or --part, run only that subset and write no record."""
    videos = data.load("ucf101", framing="squash")
    output_directory = directory / recipe
    timing_path = directory / f"{recipe}-seconds.txt"  # one line per invocation
    preset = replace(settings.preset("laptop"), steps=STEPS_BY_RECIPE[recipe])
    is_tuned = recipe == "tuned"
    default_splits = [1, 2, 3] if is_tuned else [1]
    default_parts = list(PARTS) if is_tuned else ["ftgan"]
    device = gan.devices.choose_device()
    start_time = read_clock(device)
    try:
        table = experiments.table2(
            videos,
            output_directory,
            preset=preset,
            recipe=recipe,
            subject="actions",
            splits=[split] if split else default_splits,
            parts=[part] if part else default_parts,
        )
    finally:
        with timing_path.open("a") as timing_file:
            print(read_clock(device) - start_time, file=timing_file)
    if split or part:
        return

    results = dict(table.summary())
    if is_tuned:
        results["other draws"] = score_random_initialisations(table, output_directory)
    save_record(
        "table2" if is_tuned else f"table2_{recipe}",
        command=f"python data_scripts/record_table2.py FOLDER --recipe {recipe}",
        settings={
            "name": preset.name,
            "size": asdict(preset.size),
            "steps": preset.steps,
            "videos": preset.max_videos,
            "contrast": preset.contrastive_steps,
            "supervised": preset.supervised_steps,
            "recipe": recipe,
            "framing": "squash",
        },
        data=repr(videos),
        seeds=[0],
        seconds=sum(map(float, timing_path.read_text().split())),
        results=results,
    )


if __name__ == "__main__":
    typer.run(main)
