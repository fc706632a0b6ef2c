"""Run the CUDA tests, a short training run at two presets, and the benchmarks, in about eight minutes on a GPU."""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import torch

from motionbook import data, gan

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(REPOSITORY_ROOT / "data_scripts"))  # record_writer

TIME_LIMIT_MINUTES = 8
STEP_COUNT = 30
TEST_EXPRESSION = "cuda or half_precision"


def measure_short_run(preset_name, output_directory):
    """Train each stage at `preset_name`, and return the seconds per step and the samples' standard deviation."""
    reports_by_stage = defaultdict(list)

    def record_time(report):
        reports_by_stage[report.stage].append((report.step, time.perf_counter()))

    videos = data.load("puppets", home=output_directory)
    run = gan.train(videos, output_directory / preset_name, preset=preset_name, steps=STEP_COUNT, callback=record_time)
    step_seconds = {}
    for stage, reports in reports_by_stage.items():
        # The first and the last interval include the stage's start-up and its checkpoint.
        first_step, first_time = reports[1]
        last_step, last_time = reports[-2]
        step_seconds[stage] = (last_time - first_time) / (last_step - first_step)
    return {"seconds a step": step_seconds, "deviation of the samples": float(run.sample(4).video.std())}


def main():
    """Write the records `gpu_runs` and `speed_cuda`. Exit with a non-zero status if a test or a benchmark fails."""
    from record_writer import save_record

    if not torch.cuda.is_available():
        sys.exit("No CUDA GPU is available, so nothing was run or recorded.")
    start_time = time.perf_counter()
    test_command = [sys.executable, "-m", "pytest", "-q", "-k", TEST_EXPRESSION, REPOSITORY_ROOT / "tests" / "gan"]
    test_exit_code = subprocess.run(test_command).returncode
    with tempfile.TemporaryDirectory() as output_directory:
        runs = {
            preset_name: measure_short_run(preset_name, Path(output_directory)) for preset_name in ("colab", "full")
        }
    torch.cuda.empty_cache()
    elapsed_seconds = time.perf_counter() - start_time
    save_record(
        "gpu_runs",
        command="python tests/benchmarks/gpu.py",
        settings={"steps": STEP_COUNT, "recipe": "tuned"},
        data="puppets",
        seeds=[0],
        seconds=elapsed_seconds,
        results={"tests passed": test_exit_code == 0, "runs": runs},
    )
    remaining_minutes = TIME_LIMIT_MINUTES - 1 - elapsed_seconds / 60  # one minute is reserved for the last benchmark
    benchmark_command = [sys.executable, Path(__file__).with_name("run.py"), "--minutes", str(remaining_minutes)]
    sys.exit(subprocess.run(benchmark_command).returncode or test_exit_code)


if __name__ == "__main__":
    main()
