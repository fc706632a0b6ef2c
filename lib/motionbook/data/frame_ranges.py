"""Recordings that are one annotated frame range of a video file, as the sequences of KTH and Keck are."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from motionbook import video
from motionbook.data.recording import Recording, Segment
from motionbook.data.sources import FileSource


@dataclass(frozen=True)
class FrameRangeSource:
    """The frames `start:stop` of the video file at `path`, which the dataset names `video_name`."""

    path: Path
    start: int
    stop: int
    video_name: str

    def compute_fingerprint(self) -> str:
        return f"{FileSource(self.path).compute_fingerprint()} {self.start}:{self.stop}"

    def read_frames(self, fps: float | None = None, short_side: int | None = None) -> video.DecodedVideo:
        frames, times = video.read_with_timestamps(self.path, start=self.start, stop=self.stop, short_side=short_side)
        times = times - times[0]
        frame_indices = video.subsample_indices(times, fps)
        return video.DecodedVideo(frames[frame_indices], times[frame_indices])


def split_into_frame_ranges(recording: Recording, segments: Iterable[Segment]) -> list[Recording]:
    """Return one recording for each of `segments` of the file `recording`, or `recording` itself if there are none."""
    range_recordings = [
        replace(
            recording,
            name=f"{recording.name}_{start + 1}-{stop}",
            source=FrameRangeSource(get_file_path(recording), start, stop, recording.name),
            segments=(Segment(0, stop - start, label),),
        )
        for start, stop, label in segments
    ]
    return range_recordings or [recording]


def get_whole_video(recording: Recording) -> Recording:
    """Return the video that `recording` is a frame range of, or else `recording` itself."""
    source = recording.source
    if not isinstance(source, FrameRangeSource):
        return recording
    return replace(recording, name=source.video_name, source=FileSource(source.path), segments=())


def is_file_backed(recording: Recording) -> bool:
    """Return whether the frames of `recording` are read from a file or a frame directory."""
    return isinstance(recording.source, FileSource | FrameRangeSource)


def get_file_path(recording: Recording) -> Path:
    """Return the file or frame directory of `recording`, which must be file-backed."""
    assert isinstance(recording.source, FileSource | FrameRangeSource)
    return recording.source.path
