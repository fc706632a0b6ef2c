"""Frame sources of a recording: a file or an array. `puppets` adds synthetic sources."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from motionbook import video
from motionbook.flow.transforms import resize_images

MIN_FILE_AGE_NS = 3 * 10**9  # exceeds the timestamp resolution of common file systems


class Source(Protocol):
    """A provider of video frames with a content fingerprint."""

    def compute_fingerprint(self) -> str:
        """Return a string that changes whenever the frames change."""

    def read_frames(self, fps: float | None = None, short_side: int | None = None) -> video.DecodedVideo:
        """Return the frames and timestamps, subsampled to about `fps` and downscaled to at most `short_side`."""


@dataclass(frozen=True)
class FileSource:
    """A video file, or a directory of frame images."""

    path: Path

    def compute_fingerprint(self) -> str:
        """Hash the file contents, so that moving or copying preserves the fingerprint and editing changes it."""
        try:
            return hash_files(video.list_files(self.path, video.IMAGE_SUFFIXES) if self.path.is_dir() else [self.path])
        except OSError:  # decoding raises the informative error later
            return f"unreadable {self.path.name}"

    def read_frames(self, fps: float | None = None, short_side: int | None = None) -> video.DecodedVideo:
        return video.read_with_timestamps(self.path, fps=fps, short_side=short_side)


@dataclass(frozen=True, eq=False)
class ArraySource:
    """In-memory frames with a constant frame rate."""

    frames: np.ndarray
    fps: float

    def compute_fingerprint(self) -> str:
        return f"{hashlib.sha256(np.ascontiguousarray(self.frames).data).hexdigest()} {self.frames.shape} {self.fps}"

    def read_frames(self, fps: float | None = None, short_side: int | None = None) -> video.DecodedVideo:
        times = np.arange(len(self.frames)) / self.fps
        frame_indices = video.subsample_indices(times, fps)
        height, width = self.frames.shape[1:3]
        frames = resize_images(self.frames[frame_indices], *video.compute_scaled_size(height, width, short_side))
        return video.DecodedVideo(frames, times[frame_indices])


def open_frame_stream(
    source: Source, fps: float | None = None, short_side: int | None = None, stop: int | None = None
) -> video.FrameStream:
    """Return a stream of the first `stop` frames of `source`. A file is decoded lazily, one frame at a time."""
    if isinstance(source, FileSource):
        return video.unreel(source.path, fps=fps, short_side=short_side, stop=stop)
    frames, times = source.read_frames(fps, short_side)
    return video.FrameStream(iter(frames[:stop]), times[:stop])


@dataclass(frozen=True)
class _FileSetKey:
    """An `lru_cache` key that compares by a digest of the files' metadata."""

    metadata_digest: bytes
    paths: Iterable[Path] = field(compare=False)


def hash_files(paths: Sequence[Path]) -> str:
    """Return the SHA-256 of the contents of `paths`, memoised until the metadata of any file changes."""
    metadata = []
    for path in paths:
        status = path.stat()
        # Timestamps are coarse, so a recently modified file could change again with no change in its metadata.
        if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < MIN_FILE_AGE_NS:
            return _hash_contents(paths)
        metadata.append((str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    metadata_digest = hashlib.sha256(repr(metadata).encode()).digest()
    # `paths` is passed as an iterator that hashing exhausts, so the cache does not retain every frame image's path.
    return _hash_contents_cached(_FileSetKey(metadata_digest, iter(paths)))


@lru_cache(maxsize=2**15)
def _hash_contents_cached(key: _FileSetKey) -> str:
    return _hash_contents(key.paths)


def _hash_contents(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
