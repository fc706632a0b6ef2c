"""A user's directory of videos: its subdirectories give the labels, and possibly a train/test split."""

from collections.abc import Mapping
from pathlib import Path

from motionbook import video
from motionbook.data.datasets.groups_file import canonicalise_names, normalise_unicode, read_groups
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource

RUN_FILE_NAME = "run.json"
PREVIEW_DIRECTORY_NAME = "previews"
PARTITION_BY_DIRECTORY_NAME = {
    **dict.fromkeys(["train", "training"], "training"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}

DirectoryParts = dict[str, list[str]]  # by video name, the directories that lead to the video


def find_videos(directory: Path) -> list[Path]:
    """Recursively list the video files and frame directories in `directory`, without the output of training runs."""
    return video.find_videos(directory, is_excluded=_is_run_output)


def load_directory(
    directory: Path, paths: list[Path], groups_paths: list[Path], known_groups: Mapping[Path, str]
) -> list[Recording]:
    """Return a recording for each of `paths`, which are in `directory`.

    Groups are read from the files `groups_paths`. If there are none, they are `known_groups`, by absolute path.
    """
    if not paths:
        raise ValueError(f"Cannot load {directory}: it contains no video file and no directory of frame images.")
    if paths == [directory]:
        return [Recording.from_file(directory)]
    names = [normalise_unicode(path.relative_to(directory).as_posix()) for path in paths]
    if groups_paths:
        groups = read_groups(groups_paths, directory, names)
    else:
        groups = {name: known_groups.get(path.absolute(), "") for name, path in zip(names, paths, strict=True)}
    parts = _remove_wrapper_directories({name: name.split("/")[:-1] for name in names})
    partitions, parts = _extract_partitions(directory, parts)
    parts = _remove_wrapper_directories(parts)
    labels = canonicalise_names([video_parts[0] for video_parts in parts.values() if video_parts])
    videos = [
        Recording(
            name,
            FileSource(path.absolute()),
            label=labels[parts[name][0]] if parts[name] else None,
            group=groups[name],
            partitions=(partitions[name],) if partitions else (),
        )
        for name, path in zip(names, paths, strict=True)
    ]
    if partitions:
        _check_groups_are_disjoint(directory, videos)
    return videos


def _is_run_output(directory: Path) -> bool:
    """Return whether `directory` is a run, or the previews of a run that was written to the dataset's root."""
    run_directory = directory.parent if directory.name == PREVIEW_DIRECTORY_NAME else directory
    return (directory / RUN_FILE_NAME).exists() or (run_directory / RUN_FILE_NAME).exists()


def _remove_wrapper_directories(parts: DirectoryParts) -> DirectoryParts:
    """Remove the leading directories of `parts` that have no sibling, such as the one that an archive extracts to."""
    while len({video_parts[0] for video_parts in parts.values() if video_parts}) == 1:
        parts = {name: video_parts[1:] for name, video_parts in parts.items()}
    return parts


def _get_partition(directory_name: str) -> str | None:
    return PARTITION_BY_DIRECTORY_NAME.get(directory_name.strip().casefold())


def _extract_partitions(directory: Path, parts: DirectoryParts) -> tuple[dict[str, str], DirectoryParts]:
    """Return each video's partition in a layout `train/wave` or `wave/train`, and `parts` without those directories.

    Validation videos are training videos, unless there are no test videos. Without such a layout, no video has one.
    """
    for depth in (0, 1):
        directory_names = {name: video_parts[depth] for name, video_parts in parts.items() if len(video_parts) > depth}
        found_partitions = set(map(_get_partition, directory_names.values()))
        if len(found_partitions - {None}) < 2:  # a single "train" is a class
            continue
        if None in found_partitions:
            other_name = next(name for name, value in directory_names.items() if not _get_partition(value))
            raise ValueError(
                f"Cannot load {directory}: it has directories of a train/test split, but {other_name} is in none of "
                "them. Move that video into one, or rename the directories if they are classes."
            )
        test_partition = "test" if "test" in found_partitions else "validation"
        partitions = {
            name: "test" if _get_partition(directory_names.get(name, "")) == test_partition else "training"
            for name in parts
        }
        # An archive of one partition extracts to train/train/wave.
        is_repeated = all(parts[name][depth + 1 : depth + 2] == [value] for name, value in directory_names.items())
        stop = depth + 2 if is_repeated else depth + 1
        return partitions, {name: video_parts[:depth] + video_parts[stop:] for name, video_parts in parts.items()}
    return {}, parts


def _check_groups_are_disjoint(directory: Path, videos: list[Recording]) -> None:
    train_names = {recording.group: recording.name for recording in videos if recording.partitions == ("training",)}
    for recording in videos:
        if recording.partitions == ("test",) and recording.group in train_names:
            raise ValueError(
                f"Cannot load {directory}: the group {recording.group} is on both sides of its split, as "
                f"{train_names[recording.group]} and {recording.name}. Move the group's videos to one side."
            )
