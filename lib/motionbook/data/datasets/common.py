"""Types and parsing helpers shared by the dataset loaders."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from motionbook.data.recording import Recording, Segment


class Archive(NamedTuple):
    """One downloadable file of a dataset."""

    url: str
    target: str  # the name of the directory to extract to, or of the saved text file
    label: str | None = None  # set if the archive contains a single class
    byte_count: int | None = None
    sha256: str | None = None

    @property
    def is_text_file(self) -> bool:
        """Whether the file is an annotation list, which is saved without extraction."""
        return self.url.endswith(".txt")


@dataclass(frozen=True)
class DatasetSpec:
    """The layout, size and origin of a real dataset.

    Args:
        load_recordings: Returns the dataset's recordings, given the video paths in a directory and that directory.
        path_pattern: Matches the end of each video's absolute path, without its suffix.
        video_count: The number of videos in the complete dataset.
        archives: The files to download. Empty if the dataset must be obtained manually.
        manual_source: What to obtain manually and from where, for error messages.
        frame_range_file_name: The annotation file, if the dataset's examples are frame ranges of its videos.
    """

    load_recordings: Callable[[list[Path], Path], list[Recording]]
    path_pattern: re.Pattern[str]
    video_count: int
    archives: tuple[Archive, ...] = ()
    manual_source: str = ""
    frame_range_file_name: str = ""


def match_paths(pattern: re.Pattern[str], paths: Sequence[Path]) -> Iterator[tuple[re.Match[str], Path]]:
    """Yield (match, absolute path) for each of `paths` that matches `pattern` with its file suffix removed."""
    for path in map(Path.absolute, paths):
        match = pattern.search((path if path.is_dir() else path.with_suffix("")).as_posix())
        if match:
            yield match, path


def assign_leave_one_out_splits(videos: list[Recording], get_fold: Callable[[Recording], str]) -> list[Recording]:
    """Return `videos` with one split per distinct value of `get_fold`, in which that fold is the test set."""
    folds = sorted(set(map(get_fold, videos)))
    return [
        replace(recording, partitions=tuple("test" if get_fold(recording) == fold else "training" for fold in folds))
        for recording in videos
    ]


def read_lines(path: Path) -> list[str]:
    """Read the lines of the UTF-8 annotation file at `path`."""
    try:
        return path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f"Cannot read {path}: expected UTF-8 text ({error}).") from error


def parse_frame_ranges(path: Path, line: str, label: str) -> tuple[Segment, ...]:
    """Parse a `line` of the file `path` such as "… frames 1-95, 96-185" (1-based, inclusive) into sorted segments."""
    if "*missing*" in line:
        return ()
    match = re.fullmatch(r'(?i).*?frames((?:[\s",;]*\d+\s*-\s*\d+)+)[\s",;]*', line)
    if not match:
        raise ValueError(f'Cannot read {path}: expected a line that ends like "frames 1-95, 96-185", got {line!r}.')
    frame_ranges = re.findall(r"(\d+)\s*-\s*(\d+)", match[1])
    return tuple(sorted(Segment(max(int(first) - 1, 0), int(last), label) for first, last in frame_ranges))


def read_mat_variables(path: Path, *variable_names: str) -> list[np.ndarray]:
    """Read `variable_names` from the MATLAB file at `path`."""
    from scipy.io import loadmat, matlab  # slow to import

    try:
        variables = loadmat(str(path), variable_names=variable_names)
        return [variables[name] for name in variable_names]
    except (ValueError, KeyError, OSError, IndexError, matlab.MatReadError) as error:
        raise ValueError(
            f"Cannot read {path}: expected a MATLAB file with the variables {', '.join(variable_names)} ({error!r})."
        ) from error
