"""Tables and plots of the benchmark records, for book/reference/speed.md.

Run as a script, it prints the table of the record that `make gpu` writes.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from motionbook import settings, show
from motionbook.experiments import load_record
from motionbook.show.plots import BLUE, GRID_COLOUR, ORANGE

# Targets are speedup factors over the baseline.
TARGETS_BY_BENCHMARK = {"feeding": 20, "videos to flow": 3, "fitting primitives": 10, "starting": 4}
DEFAULT_TARGET = 2
CUDA_STEP_TARGET = 3
AVX2_FULL_STEP_TARGET = 1.3
SCHEDULE_TARGET_SECONDS = 3600  # for the paper's training schedule, on an H100


class Measurement(TypedDict):
    """One implementation's time in each round, peak memory and optional quality score."""

    seconds: list[float]
    bytes: int
    score: float | None


class BenchmarkRow(TypedDict):
    """A row of a speed record. `work` is the benchmark's name, `plain` the baseline, and `ours` the library."""

    work: str
    size: str
    plain: Measurement
    ours: Measurement


class Speedup(NamedTuple):
    """The ratio of baseline time to library time over the rounds of a benchmark, and its target."""

    median: float
    minimum: float
    maximum: float
    target: float


def compute_speedups(backend: str) -> dict[str, Speedup]:
    """Return the speedup of each benchmark recorded for `backend` ("cpu", "avx2" or "cuda"), by "name: size"."""
    speedups = {}
    for row in _load_rows(backend):
        ratios = np.divide(row["plain"]["seconds"], row["ours"]["seconds"])
        target = _get_target(row, backend)
        speedups[f"{row['work']}: {row['size']}"] = Speedup(np.median(ratios), ratios.min(), ratios.max(), target)
    return speedups


def tabulate_speedups(backend: str) -> pd.DataFrame:
    """Tabulate the record for `backend`, with pairs of values as "baseline → library". Empty columns are dropped."""
    table_rows = {}
    for row, (label, speedup) in zip(_load_rows(backend), compute_speedups(backend).items(), strict=True):
        baseline = row["plain"]
        optimised = row["ours"]
        range_text = f" ({speedup.minimum:.1f} to {speedup.maximum:.1f})" if len(optimised["seconds"]) > 1 else ""
        memory_text = f"{baseline['bytes'] / 1e6:,.0f} → {optimised['bytes'] / 1e6:,.0f}"
        table_rows[label] = {
            "times as fast": f"{speedup.median:.1f}{range_text}",
            "target": f"{speedup.target:g}, {'met' if speedup.median >= speedup.target else 'missed'}",
            "seconds": f"{np.median(baseline['seconds']):.3g} → {np.median(optimised['seconds']):.3g}",
            "memory, MB": "" if row["work"] == "starting" else memory_text,
            "score": "" if optimised["score"] is None else f"{baseline['score']:.3g} → {optimised['score']:.3g}",
        }
    table = pd.DataFrame.from_dict(table_rows, orient="index")
    return table.loc[:, (table != "").any()]


def tabulate_gpu_speedups() -> pd.DataFrame:
    """Tabulate the `speed_cuda` record, with the projected duration of the paper's training schedule."""
    table = tabulate_speedups("cuda").rename_axis(load_record("speed_cuda")["hardware"])
    full_size_rows = [row for row in _load_rows("cuda") if row["size"].startswith("full")]
    median_seconds = {row["work"]: np.median(row["ours"]["seconds"]) for row in full_size_rows}
    stages = ("flow", "texture", "joint")
    if all(f"{stage} step" in median_seconds for stage in stages):
        step_counts = settings.preset("full").steps
        total_seconds = sum(step_counts[stage] * median_seconds[f"{stage} step"] for stage in stages)
        label = "the paper's 130,000 steps, projected"
        table.loc[label, "target"] = f"{SCHEDULE_TARGET_SECONDS:,} s"
        table.loc[label, "seconds"] = f"{total_seconds:,.0f}"
    return table.fillna("")


def plot_speedups(speedups: Mapping[str, Speedup], caption: str) -> show.Html:
    """Plot the median, range and target of each of `speedups`. A median below its target is orange."""
    figure, axis = show.axes(height=0.7 + 0.23 * len(speedups))
    row_indices = range(len(speedups))
    medians, minima, maxima, targets = np.array(list(speedups.values())).T
    colours = np.where(medians >= targets, BLUE, ORANGE)
    axis.scatter(targets, row_indices, marker="|", s=110, color="black")
    axis.hlines(row_indices, minima, maxima, colors=colours)
    axis.scatter(medians, row_indices, s=22, c=colours, zorder=3)
    axis.axvline(1, color="grey", linewidth=0.7)
    axis.set(xscale="log", xlabel="times as fast as the baseline", ylim=(len(speedups) - 0.5, -0.5))
    axis.set_xticks([1, 2, 3, 5, 10, 20, 50, 100], minor=False)
    axis.xaxis.set_major_formatter("{x:g}")
    axis.set_yticks(row_indices, list(speedups), fontsize=9)
    axis.grid(axis="y", color=GRID_COLOUR)
    return show.figure(figure, caption)


def _load_rows(backend: str) -> list[BenchmarkRow]:
    return load_record(f"speed_{backend}")["results"]["rows"]


def _get_target(row: BenchmarkRow, backend: str) -> float:
    """Return the target speedup of `row` on `backend`."""
    is_training_step = row["work"].endswith(" step")
    if is_training_step and backend == "cuda":
        return CUDA_STEP_TARGET
    if is_training_step and backend == "avx2" and row["size"].startswith("full"):
        return AVX2_FULL_STEP_TARGET
    return TARGETS_BY_BENCHMARK.get(row["work"], DEFAULT_TARGET)


if __name__ == "__main__":
    print(tabulate_gpu_speedups().to_string())
