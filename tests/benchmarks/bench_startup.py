"""The start-up time of the package and its command line, against `import torch`."""

import subprocess
import sys
from functools import partial

from harness import BASELINE, Benchmark, Workload

BASELINE_ARGUMENTS = ["-c", "import torch"]
PYTHON_ARGUMENTS = {
    "motionbook --help": ["-m", "motionbook", "--help"],
    "import motionbook": ["-c", "import motionbook"],
}


def list_benchmarks():
    """Return one benchmark for each command in `PYTHON_ARGUMENTS`."""
    return [
        Benchmark("starting", command_name, partial(make_startup_workload, command_name), round_count=5)
        for command_name in PYTHON_ARGUMENTS
    ]


def make_startup_workload(command_name, implementation):
    """Return a workload that runs `command_name` in a new interpreter."""
    arguments = BASELINE_ARGUMENTS if implementation == BASELINE else PYTHON_ARGUMENTS[command_name]
    return Workload(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True))
