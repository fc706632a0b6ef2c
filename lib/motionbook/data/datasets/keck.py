"""Keck (Lin et al. 2009): 14 military signals, as `training files/person1_gesture1_….avi` and `testingfiles/…`."""

import re
from pathlib import Path

from motionbook.data.datasets.common import Archive, DatasetSpec, match_paths, parse_frame_ranges, read_lines
from motionbook.data.frame_ranges import split_into_frame_ranges
from motionbook.data.recording import Recording, Segment
from motionbook.data.sources import FileSource

BASE_URL = "http://www.zhuolin.umiacs.io/PrototypeTree"
ANNOTATION_FILE_NAME = "sequences.txt"
NAME_PATTERN = r"person ?(\d)_(gesture\d+)"
PATH_PATTERN = re.compile(rf"/(training|test)(?:ing)? ?files/{NAME_PATTERN}(?:_[^/]*)?$")


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load each frame range that the annotation file in `directory` lists for `paths`.

    The official split has three of the four people in both partitions.
    """
    video_paths = {match.groups(): path for match, path in match_paths(PATH_PATTERN, paths)}
    annotation_path = next(directory.rglob(ANNOTATION_FILE_NAME), None) if video_paths else None
    segments = _read_segments(annotation_path) if annotation_path else {}
    videos = []
    for (partition, person, gesture), path in sorted(video_paths.items()):
        name = f"{partition}/person{person}_{gesture}"
        recording = Recording(name, FileSource(path), gesture, f"keck{person}", partitions=(partition,))
        videos += split_into_frame_ranges(recording, segments.get((partition, person, gesture), ()))
    return videos


def _read_segments(path: Path) -> dict[tuple[str, str, str], tuple[Segment, ...]]:
    """Read the segments of each (partition, person, gesture) from the annotation file at `path`."""
    segments = {}
    partition = "training"
    for line in read_lines(path):
        if re.match(r"\W*testing set", line.lower()):
            partition = "test"
        match = re.match(rf"\W*{NAME_PATTERN}", line.lower())
        if match:
            person, gesture = match.groups()
            segments[partition, person, gesture] = parse_frame_ranges(path, line, gesture)
    if partition != "test":
        raise ValueError(f'Cannot read {path}: expected a UTF-8 line "Testing set:", but found none.')
    return segments


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=98,
    frame_range_file_name=ANNOTATION_FILE_NAME,
    archives=(
        Archive(f"{BASE_URL}/{ANNOTATION_FILE_NAME}", ANNOTATION_FILE_NAME),
        Archive(f"{BASE_URL}/Keck_Dataset.zip", "videos"),
    ),
)
