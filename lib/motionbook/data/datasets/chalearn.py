"""ChaLearn CGD2011: each batch has one person, one training example per gesture, and test sequences of gestures."""

import re
from pathlib import Path

import numpy as np
from natsort import natsorted

from motionbook.data.datasets.common import DatasetSpec, match_paths, read_lines, read_mat_variables
from motionbook.data.recording import Recording, Segment
from motionbook.data.sources import FileSource

PATH_PATTERN = re.compile(r"/(?:devel|valid|final)\d+/([MK])_(\d+)$")  # M is RGB, and K is depth


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load the RGB videos among `paths`. Each batch has its own gestures, so labels have the form `devel01:7`."""
    paths_by_batch: dict[Path, dict[int, Path]] = {}
    for match, path in match_paths(PATH_PATTERN, paths):
        if match[1] == "M":
            paths_by_batch.setdefault(path.parent, {})[int(match[2])] = path
    unique_batches = {batch_directory.name: batch_directory for batch_directory in natsorted(paths_by_batch)}
    return [
        recording
        for batch_directory in unique_batches.values()
        for recording in _load_batch(batch_directory, paths_by_batch[batch_directory])
    ]


def _load_batch(batch_directory: Path, paths_by_id: dict[int, Path]) -> list[Recording]:
    batch_name = batch_directory.name
    train_labels = _read_labels(batch_directory / f"{batch_name}_train.csv")
    test_labels_path = batch_directory / f"{batch_name}_test.csv"  # not published for some batches
    test_labels = _read_labels(test_labels_path) if test_labels_path.exists() else {}
    labels_by_id = train_labels | test_labels
    frame_ranges_by_id = _read_frame_ranges(batch_directory.parent / "tempo_segment" / f"{batch_name}.mat")
    videos = []
    for video_id, path in sorted(paths_by_id.items()):
        labels = labels_by_id.get(video_id, ())
        frame_ranges = frame_ranges_by_id.get(video_id, [])
        if labels and frame_ranges and len(labels) != len(frame_ranges):
            raise ValueError(f"Cannot load {path}: it has {len(labels)} labels, but {len(frame_ranges)} segments.")
        segments = tuple(
            Segment(first - 1, last, label) for (first, last), label in zip(frame_ranges, labels, strict=False)
        )
        videos.append(
            Recording(
                f"{batch_name}_{video_id}",
                FileSource(path),
                label=labels[0] if len(labels) == 1 else None,
                group=batch_name,
                partitions=("training" if video_id in train_labels else "test",),
                sequence=labels,
                segments=segments,
            )
        )
    return videos


def _read_labels(path: Path) -> dict[int, tuple[str, ...]]:
    """Read the label sequence of each video ID from the CSV file at `path`."""
    batch_name = path.parent.name
    labels_by_id = {}
    for line in read_lines(path):
        match = re.fullmatch(rf'(?i)\W*{batch_name}_(\d+)[" ]*[,;\t]([\d\s,;"]*)', line)
        if match:
            labels_by_id[int(match[1])] = tuple(f"{batch_name}:{int(label)}" for label in re.findall(r"\d+", match[2]))
        elif re.search(r"\w", line):
            raise ValueError(f'Cannot read {path}: expected a UTF-8 line like "{batch_name}_11, 9 4", got {line!r}.')
    if not labels_by_id:
        raise ValueError(f"Cannot read {path}: it lists no video.")
    return labels_by_id


def _read_frame_ranges(path: Path) -> dict[int, list[list[int]]]:
    """Read the 1-based first and last frame of each gesture, by video ID, from the MATLAB file at `path`."""
    if not path.exists():
        return {}
    cells = read_mat_variables(path, "saved_annotation")[0].ravel()
    return {video_id: np.reshape(cell, (-1, 2)).astype(int).tolist() for video_id, cell in enumerate(cells, start=1)}


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=940,  # in the 20 batches that have complete labels and segments
    manual_source="batches such as devel01, and tempo_segment, from http://gesture.chalearn.org/data",
)
