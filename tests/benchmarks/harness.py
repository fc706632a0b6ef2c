"""Interleaved timing of a baseline and an optimised implementation, each in its own process."""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any, NamedTuple, TypedDict

import psutil
import torch
from joblib.externals.loky import get_reusable_executor

# The names of the two implementations, which are also keys of the records.
BASELINE = "plain"
OPTIMISED = "ours"
IMPLEMENTATIONS = (BASELINE, OPTIMISED)

# A worker starts with these modules imported, and no other state.
PRELOADED_MODULES = ["av", "motionbook.gan", "motionbook.primitives", "motionbook.experiments.probing"]
PROCESS_CONTEXT = get_context("forkserver")
PROCESS_CONTEXT.set_forkserver_preload(PRELOADED_MODULES)


class Workload(NamedTuple):
    """One implementation of a task. It is constructed in its worker process, before the timing starts."""

    run: Callable[[], Any]
    score: Callable[[Any], float] | None = None  # applied to the result of `run`, and not timed


class Benchmark(NamedTuple):
    """A task at one size. `make_workload` takes `BASELINE` or `OPTIMISED`."""

    name: str
    size: str
    make_workload: Callable[[str], Workload]
    round_count: int
    warm_up: bool = True  # if False, each round starts new processes, as a first use does
    iteration_count: int = 1  # how many times `Workload.run` repeats the task


class Measurement(TypedDict):
    """The duration of one iteration in each round, the peak memory, and the score of one implementation."""

    seconds: list[float]
    bytes: int
    score: float | None


class BenchmarkResult(TypedDict):
    """One row of a speed record."""

    work: str
    size: str
    plain: Measurement
    ours: Measurement


def run_benchmark(benchmark: Benchmark) -> BenchmarkResult:
    """Measure both implementations of `benchmark`, alternating which runs first in each round."""
    measurements = {implementation: Measurement(seconds=[], bytes=0, score=None) for implementation in IMPLEMENTATIONS}
    if benchmark.warm_up:
        _run_rounds(benchmark, range(-1, benchmark.round_count), measurements)
    else:
        for round_index in range(benchmark.round_count):
            _run_rounds(benchmark, range(round_index, round_index + 1), measurements)
    return BenchmarkResult(
        work=benchmark.name, size=benchmark.size, plain=measurements[BASELINE], ours=measurements[OPTIMISED]
    )


def _run_rounds(benchmark: Benchmark, round_indices: range, measurements: dict[str, Measurement]) -> None:
    """Run `round_indices` in a new pair of workers, and update `measurements`. Round -1 is a discarded warm-up."""
    with ExitStack() as stack:
        workers = {
            implementation: stack.enter_context(ProcessPoolExecutor(1, PROCESS_CONTEXT))
            for implementation in IMPLEMENTATIONS
        }
        setup_futures = []
        for implementation, worker in workers.items():
            setup_futures.append(worker.submit(_set_up_worker, benchmark.make_workload, implementation))
            if not benchmark.warm_up:
                setup_futures[-1].result()  # cold set-ups write the same input files, so they must not overlap
        for future in setup_futures:
            future.result()

        for round_index in round_indices:
            for implementation in (BASELINE, OPTIMISED) if round_index % 2 else (OPTIMISED, BASELINE):
                seconds = workers[implementation].submit(_time_workload).result()
                if round_index >= 0:
                    measurements[implementation]["seconds"].append(seconds / benchmark.iteration_count)

        includes_last_round = round_indices[-1] == benchmark.round_count - 1
        for implementation, worker in workers.items():
            peak_bytes, score = worker.submit(_tear_down_worker, includes_last_round).result()
            measurement = measurements[implementation]
            measurement["bytes"] = max(peak_bytes, measurement["bytes"])
            measurement["score"] = score


@dataclass
class _WorkerState:
    """The state that a worker process keeps between calls."""

    initial_rss_bytes: int = 0
    workload: Workload | None = None
    result: object = None


_worker_state = _WorkerState()


def _set_up_worker(make_workload: Callable[[str], Workload], implementation: str) -> None:
    """Record this process's initial memory, and construct the workload of `implementation`."""
    _worker_state.initial_rss_bytes = psutil.Process().memory_info().rss
    _worker_state.workload = make_workload(implementation)


def _time_workload() -> float:
    """Run this process's workload once, and return the wall time in seconds."""
    start_time = time.perf_counter()
    _worker_state.result = _worker_state.workload.run()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - start_time


def _measure_peak_bytes() -> int:
    """Return the peak GPU memory, or on a CPU, this process's peak growth plus its child processes' current memory."""
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_reserved()
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peak_rss_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit
    child_rss_bytes = sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))
    return peak_rss_bytes - _worker_state.initial_rss_bytes + child_rss_bytes


def _tear_down_worker(should_score: bool) -> tuple[int, float | None]:
    """Stop this process's joblib workers. Return the peak memory, and if `should_score`, the last result's score."""
    peak_bytes = _measure_peak_bytes()
    compute_score = _worker_state.workload.score
    score = float(compute_score(_worker_state.result)) if should_score and compute_score else None
    if any("LokyProcess" in " ".join(child.cmdline()) for child in psutil.Process().children()):
        get_reusable_executor(reuse=True).terminate()  # otherwise, exiting waits for their five-minute idle timeout
    return peak_bytes, score
