"""A named list of recordings."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from motionbook.data.frame_ranges import get_whole_video
from motionbook.data.recording import Recording

MAX_LISTED_NAMES = 10


class Dataset(list[Recording]):
    """A named list of recordings.

    Args:
        name: The catalogue name, or the name of the directory.
        videos: The recordings.
        full_video_count: The number of videos in the complete dataset, if known. It identifies a partial copy.
        notes: Sentences that report skipped files and copies. They are part of the `repr`.
        directory: The directory that was loaded, if the dataset was not loaded by name.
    """

    def __init__(
        self,
        name: str,
        videos: Iterable[Recording],
        full_video_count: int | None = None,
        notes: Iterable[str] = (),
        directory: Path | None = None,
    ) -> None:
        super().__init__(videos)
        self.name = name
        self.full_video_count = full_video_count
        self.notes = list(notes)
        self.directory = directory

    def compute_fingerprint(self) -> str:
        """Return an 8-digit hexadecimal hash of every recording's fingerprint and group, for run directory names."""
        description = " ".join(recording.compute_fingerprint() + recording.group for recording in self)
        return hashlib.sha256(description.encode()).hexdigest()[:8]

    def __repr__(self) -> str:
        labels = {recording.label for recording in self} - {None}
        groups = {recording.group for recording in self}
        video_count = count_whole_videos(self)
        sequence_note = f" ({len(self)} sequences)" if len(self) > video_count else ""
        summary = f"{self.name}: {video_count} videos{sequence_note}, {len(labels)} classes, {len(groups)} groups"
        if self.full_video_count and video_count < self.full_video_count:
            summary += f" (a partial copy: the full dataset has {self.full_video_count} videos)"
        if len(groups) == len(self):
            summary += " (each file is its own group)"
        return "\n".join([summary, *self.notes])


def count_whole_videos(videos: Iterable[Recording]) -> int:
    """Count the distinct names in `videos`, where all frame ranges of one video count once."""
    return len({get_whole_video(recording).name for recording in videos})


def format_names(names: list[str]) -> str:
    """Join the first `MAX_LISTED_NAMES` of `names`, and count the rest."""
    omitted_count = len(names) - MAX_LISTED_NAMES
    return ", ".join(names[:MAX_LISTED_NAMES]) + (f" and {omitted_count} more" if omitted_count > 0 else "")
