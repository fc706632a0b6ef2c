"""Writing the records in `motionbook/assets/results`."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version

import cv2
import numpy as np
import torch

from motionbook.experiments.records import Record, get_record_path
from motionbook.files import write_json

FORMAT_VERSION = 1
SIGNIFICANT_DIGITS = 6


def describe_hardware() -> str:
    """Return the name of the GPU, or without one, the name of the CPU and PyTorch's thread count."""
    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    has_capabilities = hasattr(torch.cpu, "get_capabilities")
    cpu_name = torch.cpu.get_capabilities()["cpu_name"] if has_capabilities else platform.machine()
    return f"{cpu_name}, {torch.get_num_threads()} CPU thread(s)"


def save_record(
    name: str,
    *,
    command: str,
    settings: Mapping[str, object],
    data: str,
    seeds: list[int],
    seconds: float,
    results: Mapping[str, object],
    hardware: str = "",
) -> None:
    """Write the record `name`, adding the versions of PyTorch and OpenCV. `Record` documents the fields.

    `results` may contain arrays, and its floats are rounded to six significant digits. `hardware` defaults to this
    machine's.
    """
    record: Record = {
        "format": FORMAT_VERSION,
        "command": command,
        "settings": dict(settings),
        "data": data,
        "seeds": seeds,
        "hardware": hardware or describe_hardware(),
        "versions": {"torch": version("torch"), "opencv": cv2.__version__},
        "seconds": round(seconds),
        "results": json.loads(json.dumps(results, default=np.ndarray.tolist), parse_float=_parse_rounded_float),
    }
    write_json(get_record_path(name), record)


def _parse_rounded_float(literal: str) -> float:
    return float(f"{float(literal):.{SIGNIFICANT_DIGITS}g}")
