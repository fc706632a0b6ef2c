"""Record the scores of 15 CPU-minutes of training on 20 real videos, from scratch and from the pretrained weights."""

from pathlib import Path

import typer
from record_writer import save_record
from step_timing import StageTimer

from motionbook import data, experiments, gan, settings

STEP_COUNTS = {"flow": 4_500, "texture": 2_500, "joint": 100}
INITIAL_WEIGHTS = {"scratch": None, "fine-tuned": "shipped"}


def main(output_directory: Path, crops_directory: Path, only: str | None = None) -> None:
    """Train or resume both runs in OUTPUT_DIRECTORY on CROPS_DIRECTORY (weizmann-crops), and save the record.

    --only trains the named run, "scratch" or "fine-tuned", and saves no record.
    """
    videos = data.load(crops_directory)
    pretrained_run = gan.load()
    train_groups = sorted({recording.group for recording in videos})[:5]
    train_videos = [recording for recording in videos if recording.group in train_groups]
    preset = settings.Preset("own", pretrained_run.config.size, STEP_COUNTS)
    output_directory.mkdir(parents=True, exist_ok=True)
    timers = {name: StageTimer(output_directory / f"{name}.json") for name in ([only] if only else INITIAL_WEIGHTS)}
    runs = {
        name: gan.train(
            train_videos, output_directory / name, preset=preset, start=INITIAL_WEIGHTS[name], callback=timer
        )
        for name, timer in timers.items()
    }
    if only:
        return
    evaluator = experiments.make_evaluator(runs["scratch"], videos)
    scores = experiments.score_real_clips(evaluator)
    for name, run in (runs | {"shipped": pretrained_run}).items():
        scores[name] = evaluator.score(run.sample(evaluator.count).video)
    minutes = {name: sum(timer.seconds_by_stage.values()) / 60 for name, timer in timers.items()}
    test_count = len(videos) - len(train_videos)
    save_record(
        "own_videos",
        command="python data_scripts/record_own_videos.py FOLDER CROPS",
        settings={"recipe": "tuned", "steps": STEP_COUNTS},
        data=f"weizmann-crops: {len(train_videos)} videos to train on, and {test_count} of other people",
        seeds=[0],
        seconds=60 * sum(minutes.values()),
        results={"scores": scores, "minutes": minutes},
    )


if __name__ == "__main__":
    typer.run(main)
