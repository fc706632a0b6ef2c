"""Timing of training steps and stages. On a CPU it measures process time, which other programs do not inflate."""

import json
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from motionbook import data, gan
from motionbook.gan.loader import BatchLoader
from motionbook.gan.step import TrainingStep

ROUND_COUNT = 9  # after one warm-up round
FLOW_SCALE = 2.0  # pixels per frame; it does not affect the timing
SAVE_INTERVAL = 500  # steps


def read_clock(device: torch.device) -> float:
    """Return the process time in seconds if `device` is a CPU, and otherwise the monotonic wall time."""
    return time.process_time() if device.type == "cpu" else time.monotonic()


def measure_step_seconds(cases: Mapping[str, tuple[str, gan.Recipe]], size: gan.Size) -> dict[str, float]:
    """Return the median duration of a step at `size`, with batch loading, for each (stage, recipe) in `cases`.

    The rounds of the cases are interleaved, so that a change in the machine's load affects all of them.
    """
    device = gan.devices.choose_device()
    loader = BatchLoader(data.Clips(data.load("puppets"), size), FLOW_SCALE, device)
    rng = np.random.default_rng(0)
    training_steps = []
    for stage, recipe in cases.values():
        model = gan.MODELS[gan.registry.get_model_name(stage)].build(size, 0, recipe)
        gan.devices.place(model, device)
        training_steps.append(TrainingStep(model, stage, recipe, gan.devices.choose_precision(device)))

    def time_round(training_step: TrainingStep) -> float:
        recipe = training_step.recipe
        step_count = recipe.r1_every  # exactly one of these steps computes the R1 penalty
        start_time = read_clock(device)
        losses = [training_step(loader.load_batch(recipe.batch_size, rng), step) for step in range(step_count)]
        next(iter(losses[-1].values())).item()  # synchronises with a GPU
        return (read_clock(device) - start_time) / step_count

    durations = [[time_round(training_step) for training_step in training_steps] for _ in range(1 + ROUND_COUNT)]
    return dict(zip(cases, np.median(durations[1:], axis=0).tolist(), strict=True))


class StageTimer:
    """A training callback that accumulates each stage's duration in the JSON file `path`, across resumed runs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.seconds_by_stage: dict[str, float] = json.loads(path.read_bytes()) if path.exists() else {}
        self._previous_run: gan.Run | None = None
        self._previous_time = 0.0

    def __call__(self, report: gan.Report) -> None:
        """Add the time since the same run's previous report to `report.stage`, and save the totals periodically."""
        current_time = read_clock(report.run.device)
        stage_seconds = self.seconds_by_stage.get(report.stage, 0)
        if report.run is self._previous_run:
            stage_seconds += current_time - self._previous_time
            self.seconds_by_stage[report.stage] = stage_seconds
        self._previous_run = report.run
        self._previous_time = current_time
        if report.step % SAVE_INTERVAL == 0 or report.step == report.total_steps:
            self.path.write_text(json.dumps(self.seconds_by_stage))
            print(f"{report.stage}: step {report.step}, {stage_seconds:.0f} s", flush=True)
