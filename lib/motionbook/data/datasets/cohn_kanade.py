"""Cohn-Kanade (Lucey et al. 2010): faces, as `cohn-kanade-images/S005/001/*.png` and `Emotion/S005/001/*.txt`."""

import re
from pathlib import Path

from motionbook.data.datasets.common import DatasetSpec, match_paths, read_lines
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource

PATH_PATTERN = re.compile(r"/cohn-kanade-images/(S\d{3})/(\d{3})$")
EMOTIONS: dict[float, str] = dict(  # the files store the codes as floats
    enumerate(["neutral", "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise"])
)


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load the sequences among `paths`, grouped by person, with labels from `directory`. Many are unlabelled."""
    label_paths = {path.parts[-3:-1]: path for path in directory.rglob("Emotion/S*/*/S*_emotion.txt")}
    video_paths = {match.groups(): path for match, path in match_paths(PATH_PATTERN, paths)}
    videos = []
    for (person, take), path in sorted(video_paths.items()):
        label_path = label_paths.get((person, take))
        label = _read_emotion(label_path) if label_path else None
        videos.append(Recording(f"{person}_{take}", FileSource(path), label, group=person))
    return videos


def _read_emotion(path: Path) -> str:
    text = " ".join(read_lines(path))
    try:
        return EMOTIONS[float(text)]
    except (ValueError, KeyError) as error:
        raise ValueError(f"Cannot read {path}: expected one integer from 0 to 7, got {text.strip()!r}.") from error


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=593,
    manual_source=(
        "cohn-kanade-images and Emotion, by a signed request to the authors of CK+, from https://www.jeffcohn.net"
    ),
)
