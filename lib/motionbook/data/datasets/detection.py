"""Loading of a directory as a catalogue dataset if it has that layout, and otherwise as a user's directory."""

from pathlib import Path

from motionbook.data.dataset import Dataset, format_names
from motionbook.data.datasets import REAL_DATASETS
from motionbook.data.datasets.common import match_paths
from motionbook.data.datasets.directory import find_videos, load_directory
from motionbook.data.datasets.groups_file import find_groups_files
from motionbook.data.frame_ranges import get_file_path

MAX_STRAY_FRACTION = 0.1  # of the videos in a copy of a catalogue dataset


def load_real_dataset(name: str, directory: Path, paths: list[Path]) -> Dataset:
    """Load the videos of the catalogue dataset `name` among `paths`, which are in `directory`. Report the others."""
    spec = REAL_DATASETS[name]
    videos = spec.load_recordings(paths, directory)
    notes = []
    stray_names = [path.relative_to(directory).as_posix() for path in _find_stray_paths(name, paths)]
    if stray_names:
        notes.append(f"Skipped {len(stray_names)} video(s) that are not part of {name}: {format_names(stray_names)}.")
    unannotated_names = [recording.name for recording in videos if not recording.segments]
    if spec.frame_range_file_name and unannotated_names:
        notes.append(
            f"{len(unannotated_names)} video(s) are read whole, including any empty scene, because no "
            f"{spec.frame_range_file_name} in {directory} lists their frame ranges: {format_names(unannotated_names)}."
        )
    return Dataset(name, videos, spec.video_count, notes)


def detect_and_load_directory(directory: Path) -> Dataset:
    """Load `directory`. Unless it has a groups file, videos of a catalogue dataset keep that dataset's groups."""
    name = directory.resolve().name
    paths = find_videos(directory)
    groups_paths = find_groups_files(directory, paths)
    known_groups: dict[Path, str] = {}
    for dataset_name in () if groups_paths else REAL_DATASETS:
        stray_paths = _find_stray_paths(dataset_name, paths)
        if len(stray_paths) == len(paths):
            continue
        dataset = load_real_dataset(dataset_name, directory, paths)
        if dataset and _is_dataset_copy(directory, len(paths), stray_paths):
            return Dataset(name, dataset, dataset.full_video_count, dataset.notes, directory)
        known_groups |= {
            get_file_path(recording): recording.group for recording in dataset if recording.group != recording.name
        }
    return Dataset(name, load_directory(directory, paths, groups_paths, known_groups), directory=directory)


def _find_stray_paths(name: str, paths: list[Path]) -> list[Path]:
    """Return the `paths` that do not match the layout of the catalogue dataset `name`."""
    matching_paths = {path for _, path in match_paths(REAL_DATASETS[name].path_pattern, paths)}
    return [path for path in paths if path.absolute() not in matching_paths] if matching_paths else paths


def _is_dataset_copy(directory: Path, video_count: int, stray_paths: list[Path]) -> bool:
    """Return whether `stray_paths` are few among `video_count` videos, or a minority directly in `directory`."""
    are_unlabelled = all(path.parent == directory for path in stray_paths)
    return len(stray_paths) <= MAX_STRAY_FRACTION * video_count or (
        are_unlabelled and 2 * len(stray_paths) < video_count
    )
