"""Recorded results that are distributed with the package, each with its provenance."""

import json
from pathlib import Path
from typing import Any, TypedDict

RESULTS_DIRECTORY = Path(__file__).parents[1] / "assets" / "results"


class Record(TypedDict):
    """The results of one script, and how they were produced.

    Attributes:
        format: The version of the record's format.
        command: The command that writes the record.
        settings: The script's parameters.
        data: A description of the dataset.
        seeds: The random seeds.
        hardware: The GPU, or the CPU and its thread count.
        versions: The version of each main dependency.
        seconds: The duration of the computation.
        results: The measurements, as JSON whose structure depends on the script.
    """

    format: int
    command: str
    settings: dict[str, Any]
    data: str
    seeds: list[int]
    hardware: str
    versions: dict[str, str]
    seconds: int
    results: dict[str, Any]


def get_record_path(name: str) -> Path:
    """Return the path of the record `name`, which need not exist."""
    return RESULTS_DIRECTORY / f"{name}.json"


def load_record(name: str) -> Record:
    """Load a record from `RESULTS_DIRECTORY`.

    Args:
        name: The file name without ".json", such as "shipped_scores".

    Returns:
        The record's results and provenance.
    """
    return json.loads(get_record_path(name).read_bytes())


def replace_nan_with_none(value: object) -> Any:
    """Return a copy of the nested `value` that is valid JSON: NaN and infinity become None, and tuples become lists."""
    return json.loads(json.dumps(value), parse_constant=lambda _: None)
