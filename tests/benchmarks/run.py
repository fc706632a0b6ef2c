"""Time each feature against its baseline, and record the results for the Speed page."""

import os
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(REPOSITORY_ROOT / "tests"), str(REPOSITORY_ROOT / "data_scripts")]  # reference_training, record_writer

AVX2_MODULES = ["bench_training"]
GPU_MODULES = [*AVX2_MODULES, "bench_inference"]
CPU_MODULES = [*GPU_MODULES, "bench_preprocessing", "bench_primitives", "bench_startup"]
AVX2_ENVIRONMENT = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def main(
    filters: Annotated[
        list[str] | None, typer.Argument(help='Run only the benchmarks whose "name, size" contains one of these.')
    ] = None,
    avx2: Annotated[bool, typer.Option(help="Limit the CPU to AVX2 instructions, and time only training.")] = False,
    minutes: Annotated[float, typer.Option(help="Start no benchmark after this many minutes.")] = float("inf"),
):
    """Run the benchmarks. Without FILTERS, also replace the record for this type of device."""
    if avx2:
        os.environ.update(AVX2_ENVIRONMENT)
    # These import torch, which must see the environment variables above.
    from harness import run_benchmark
    from record_writer import save_record

    from motionbook.gan import devices

    start_time = time.perf_counter()
    device = devices.choose_device()
    if avx2 and device.type != "cpu":
        raise typer.BadParameter(
            f"--avx2 times the CPU, but the device is {device.type}. Hide the GPU with CUDA_VISIBLE_DEVICES=."
        )
    module_names = CPU_MODULES if device.type == "cpu" else GPU_MODULES
    benchmarks = collect_benchmarks(AVX2_MODULES if avx2 else module_names, filters)
    if not benchmarks:
        raise typer.BadParameter(f"No benchmark's name or size contains any of {filters}.")

    rows = []
    with tempfile.TemporaryDirectory() as home_directory:
        os.environ["MOTIONBOOK_HOME"] = home_directory
        for benchmark in benchmarks:
            if time.perf_counter() - start_time > 60 * minutes:
                skipped_count = len(benchmarks) - len(rows)
                print(f"Time limit of {minutes:g} minutes reached: skipped {skipped_count} of {len(benchmarks)} rows.")
                break
            rows.append(run_benchmark(benchmark))
            print(format_row(rows[-1]), flush=True)
    if not filters:
        save_record(
            "speed_avx2" if avx2 else f"speed_{device.type}",
            command="python tests/benchmarks/run.py" + (" --avx2" if avx2 else ""),
            settings={"precision": "fp32" if avx2 else devices.choose_precision(device)},
            data="puppets",
            seeds=[0],
            seconds=time.perf_counter() - start_time,
            results={"rows": rows},
        )


def collect_benchmarks(module_names, filters):
    """Return the benchmarks of `module_names` whose "name, size" contains one of `filters`, or all without filters."""
    return [
        benchmark
        for module_name in module_names
        for benchmark in import_module(module_name).list_benchmarks()
        if not filters or any(text in f"{benchmark.name}, {benchmark.size}" for text in filters)
    ]


def format_row(row):
    """Format the speed-up in `row`, and its time, memory and score as "baseline → optimised", on one line."""
    baseline = row["plain"]
    optimised = row["ours"]
    speedups = np.divide(baseline["seconds"], optimised["seconds"])
    speedup_text = f"{np.median(speedups):.2f}× ({speedups.min():.2f} to {speedups.max():.2f})"
    resource_text = " → ".join(
        f"{np.median(measurement['seconds']):.3g} s, {measurement['bytes'] / 1e6:.0f} MB"
        for measurement in (baseline, optimised)
    )
    score_text = "" if optimised["score"] is None else f"; scores {baseline['score']:.4g} → {optimised['score']:.4g}"
    return f"{row['work']:19}{row['size']:32}{speedup_text:26}{resource_text}{score_text}"


if __name__ == "__main__":
    typer.run(main)
