"""Record the endpoint error of the classical flow estimators on the puppets and on Middlebury, for chapter 2."""

import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from record_writer import save_record

from motionbook import data, flow, video

METHODS = ("zero", *flow.CLASSICAL)  # "zero" is the control, which predicts no motion
FRAME_INDICES = [8, 24, 40]  # the first frame of each scored pair in a puppet video


def estimate_flow(frame_pair: np.ndarray, method: str) -> np.ndarray:
    """Return the flow (H, W, 2) that `method` estimates from `frame_pair` (2, H, W, 3)."""
    if method == "zero":
        return np.zeros((*frame_pair.shape[1:3], 2))
    return flow.estimate(frame_pair, method)[0]


def compute_puppet_errors(recordings: Sequence[data.Recording]) -> dict[str, dict[str, list[float]]]:
    """Return {method: {region: the mean endpoint error of each performer}} for the puppet `recordings`."""
    errors_by_group: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for recording in recordings:
        ground_truth = recording.truth()
        puppet_masks = ground_truth.masks[FRAME_INDICES]
        region_masks = {"whole frame": None, "puppet": puppet_masks, "background": ~puppet_masks}
        for method in METHODS:
            estimated_flow = np.stack([estimate_flow(ground_truth.frames[t : t + 2], method) for t in FRAME_INDICES])
            for region, mask in region_masks.items():
                error = flow.endpoint_error(estimated_flow, ground_truth.flow[FRAME_INDICES], mask)
                errors_by_group[method, region][recording.group].append(error)

    mean_errors: dict[str, dict[str, list[float]]] = {method: {} for method in METHODS}
    for (method, region), group_errors in errors_by_group.items():
        mean_errors[method][region] = [float(np.mean(errors)) for errors in group_errors.values()]
    return mean_errors


def compute_middlebury_errors(directory: Path) -> dict[str, dict[str, float]]:
    """Return {method: {scene: mean endpoint error}}. `directory` contains `other-data` and `other-gt-flow`."""
    flow_paths = sorted(directory.glob("other-gt-flow/*/flow10.flo"))
    if not flow_paths:
        raise FileNotFoundError(f"Cannot score on {directory}: it has no other-gt-flow/<scene>/flow10.flo.")
    errors: dict[str, dict[str, float]] = {method: {} for method in METHODS}
    for flow_path in flow_paths:
        scene = flow_path.parent.name
        scene_directory = directory / "other-data" / scene
        frame_names = [path.stem for path in video.list_files(scene_directory, video.IMAGE_SUFFIXES)]
        start = frame_names.index("frame10")
        frame_pair = video.read(scene_directory, start=start, stop=start + 2)
        true_flow = flow.read_flo(flow_path)
        for method in METHODS:
            errors[method][scene] = flow.endpoint_error(estimate_flow(frame_pair, method), true_flow)
    return errors


def main(middlebury_directory: Annotated[Path, typer.Argument(metavar="MIDDLEBURY")]) -> None:
    """Write the record. MIDDLEBURY contains other-data and other-gt-flow, from vision.middlebury.edu/flow/data."""
    start_time = time.monotonic()
    middlebury_errors = compute_middlebury_errors(middlebury_directory)
    puppet_errors = compute_puppet_errors(data.load("puppets"))
    scene_count = len(middlebury_errors["zero"])
    save_record(
        "flow_accuracy",
        command="python data_scripts/record_flow_accuracy.py MIDDLEBURY",
        settings={"estimators": "the defaults of flow.estimate", "pairs": "3 from each puppet video"},
        data=f"all 120 puppet videos, and {scene_count} of Middlebury's 8 pairs with public true flow",
        seeds=[],
        seconds=time.monotonic() - start_time,
        results={"middlebury": middlebury_errors, "puppets": puppet_errors},
    )


if __name__ == "__main__":
    typer.run(main)
