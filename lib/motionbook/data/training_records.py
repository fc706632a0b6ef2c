"""Matching of a dataset against the record of the videos that a run was trained on."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from motionbook import flow
from motionbook.data.dataset import Dataset
from motionbook.data.frame_ranges import get_whole_video
from motionbook.data.framing import FRAMINGS
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource
from motionbook.data.splits import count_splits, split


class TrainingRecord(Protocol):
    """The identity of a training video, as a run stores it."""

    @property
    def name(self) -> str: ...

    @property
    def group(self) -> str: ...

    @property
    def fingerprint(self) -> str: ...


def partition_by_training_groups(
    records: Sequence[TrainingRecord], videos: Sequence[Recording]
) -> tuple[list[Recording], list[Recording]]:
    """Partition `videos` into (seen, unseen) by group.

    A group is seen if `records` has the contents of one of its videos, or its name. A group that is only a video's
    name is not compared by name: "x/0.mp4" in another directory is another video.
    """
    fingerprints = {record.fingerprint for record in records}
    record_names = {record.name for record in records}
    seen_groups = {record.group for record in records} - record_names
    for recording in videos:
        if recording.group not in seen_groups:
            variants = _iterate_variants(recording, vary_preprocessing=recording.name in record_names)
            if any(variant.compute_fingerprint() in fingerprints for variant in variants):
                seen_groups.add(recording.group)
    seen_videos = [recording for recording in videos if recording.group in seen_groups]
    unseen_videos = [recording for recording in videos if recording.group not in seen_groups]
    return seen_videos, unseen_videos


def select_training_videos(
    videos: Sequence[Recording], split_number: int, legacy_records: Sequence[TrainingRecord] = ()
) -> list[Recording]:
    """Return the training set of split `split_number` of `videos`.

    Version 0.7.0 listed and split some datasets differently. A run that it started passes its `legacy_records`, and
    keeps those videos if all of them still exist.
    """
    recorded_videos = _find_recorded_videos(legacy_records, videos) if legacy_records and videos else None
    if recorded_videos is None:
        return split(videos, split_number)[0]
    train_videos = split(videos, split_number)[0] if split_number <= count_splits(videos) else []
    if [recording.source for recording in train_videos] != [recording.source for recording in recorded_videos]:
        warnings.warn(
            f"The run resumes on the {len(recorded_videos)} videos that it started with, which are not the current "
            f"training set of split {split_number}. To train on that, start a new run.",
            stacklevel=3,
        )
    return recorded_videos


def _find_recorded_videos(records: Sequence[TrainingRecord], videos: Sequence[Recording]) -> list[Recording] | None:
    """Return the video of each of `records`, with its recorded name and group, or None if one is missing or modified.

    The search covers `videos`, the whole videos of their frame ranges, and the skipped files of their directory.
    """
    candidates = [*videos, *(get_whole_video(recording) for recording in videos)]
    if isinstance(videos, Dataset) and videos.directory:
        paths = {record.name: videos.directory.absolute() / record.name for record in records}
        candidates += [
            replace(videos[0], name=name, source=FileSource(path), label=None)
            for name, path in paths.items()
            if path.exists()
        ]
    videos_by_fingerprint = {recording.compute_fingerprint(): recording for recording in reversed(candidates)}
    if any(record.fingerprint not in videos_by_fingerprint for record in records):
        return None
    return [
        replace(videos_by_fingerprint[record.fingerprint], name=record.name, group=record.group) for record in records
    ]


def _iterate_variants(recording: Recording, vary_preprocessing: bool) -> Iterator[Recording]:
    """Yield `recording` in each form in which a run may have recorded it.

    A fingerprint includes the framing and the flow method, which can differ between a run and its parent run.
    """
    yield recording
    whole_video = get_whole_video(recording)
    if whole_video is not recording:
        yield whole_video
    if vary_preprocessing:
        for framing in FRAMINGS:
            for method in dict.fromkeys([recording.method, *flow.METHODS]):
                yield replace(recording, framing=framing, method=method)
