"""KTH (Schüldt et al. 2004): 6 actions by 25 people, in files named `person01_boxing_d1_uncomp.avi`."""

import re
from pathlib import Path

from motionbook.data.datasets.common import Archive, DatasetSpec, match_paths, parse_frame_ranges, read_lines
from motionbook.data.frame_ranges import split_into_frame_ranges
from motionbook.data.recording import Recording, Segment
from motionbook.data.sources import FileSource

BASE_URL = "https://www.csc.kth.se/cvap/actions"
ANNOTATION_FILE_NAME = "00sequences.txt"
ACTIONS = ("boxing", "handclapping", "handwaving", "jogging", "running", "walking")
NAME_PATTERN = rf"(person(\d\d)_({'|'.join(ACTIONS)})_d[1-4])"
PATH_PATTERN = re.compile(rf"(?i)/{NAME_PATTERN}(?:_uncomp)?$")
TEST_PERSON_IDS = {2, 3, 5, 6, 7, 8, 9, 10, 22}  # the official validation set is merged into the training set


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load each frame range that the annotation file in `directory` lists for `paths`, grouped by person."""
    matches_by_name = {match[1].lower(): (match, path) for match, path in match_paths(PATH_PATTERN, paths)}
    annotation_path = next(directory.rglob(ANNOTATION_FILE_NAME), None) if matches_by_name else None
    segments = _read_segments(annotation_path) if annotation_path else {}
    videos = []
    for name, (match, path) in sorted(matches_by_name.items()):
        partition = "test" if int(match[2]) in TEST_PERSON_IDS else "training"
        recording = Recording(name, FileSource(path), match[3].lower(), f"person{match[2]}", partitions=(partition,))
        videos += split_into_frame_ranges(recording, segments.get(name, ()))
    return videos


def _read_segments(path: Path) -> dict[str, tuple[Segment, ...]]:
    """Read the segments of each video name from the annotation file at `path`."""
    segments = {}
    for line in read_lines(path):
        match = re.match(rf"\W*{NAME_PATTERN}", line.lower())
        if match:
            segments[match[1]] = parse_frame_ranges(path, line, match[3])
    if not segments:
        raise ValueError(f"Cannot read {path}: expected UTF-8 lines that start with a video name, but found none.")
    return segments


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=599,
    frame_range_file_name=ANNOTATION_FILE_NAME,
    archives=(
        Archive(f"{BASE_URL}/{ANNOTATION_FILE_NAME}", ANNOTATION_FILE_NAME),
        *(Archive(f"{BASE_URL}/{action}.zip", action, label=action) for action in ACTIONS),
    ),
)
