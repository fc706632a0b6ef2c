"""Detection of byte-identical videos. Only files that agree in size and in a sample of their bytes are hashed."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from pathlib import Path

from motionbook import video
from motionbook.data.frame_ranges import FrameRangeSource, get_file_path, is_file_backed
from motionbook.data.recording import Recording

SAMPLE_BYTE_COUNT = 4096


def find_copies(videos: Sequence[Recording]) -> list[list[Recording]]:
    """Return each set of two or more file-backed `videos` with identical, non-empty contents."""
    candidate_sets = [[recording for recording in videos if is_file_backed(recording)]]
    for compute_key in (_compute_size_key, _read_sample, _compute_source_fingerprint):
        candidate_sets = [
            matches for candidates in candidate_sets for matches in _find_equal_keys(candidates, compute_key)
        ]
    return candidate_sets


def _find_equal_keys(videos: list[Recording], compute_key: Callable[[Recording], Hashable]) -> list[list[Recording]]:
    """Return each set of two or more `videos` for which `compute_key` has the same result, other than None."""
    videos_by_key = defaultdict(list)
    for recording in videos:
        with suppress(OSError):  # decoding reports the unreadable file
            videos_by_key[compute_key(recording)].append(recording)
    return [matches for key, matches in videos_by_key.items() if key is not None and len(matches) > 1]


def _compute_size_key(recording: Recording) -> Hashable:
    """Return the size in bytes and the frame range of `recording`, or None if its file is empty."""
    source = recording.source
    frame_range = (source.start, source.stop) if isinstance(source, FrameRangeSource) else None
    byte_count = _count_bytes(get_file_path(recording))
    return (byte_count, frame_range) if byte_count else None


def _count_bytes(path: Path) -> int:
    if not path.is_dir():
        return path.stat().st_size
    image_suffixes = tuple(video.IMAGE_SUFFIXES)
    with os.scandir(path) as entries:
        return sum(
            entry.stat().st_size
            for entry in entries
            if entry.name.lower().endswith(image_suffixes) and not entry.name.startswith(".")
        )


def _read_sample(recording: Recording) -> bytes:
    """Read from the middle of the file of `recording`: uncompressed videos of one length share a size and a header."""
    path = get_file_path(recording)
    if path.is_dir():
        return b""
    with path.open("rb") as file:
        file.seek(path.stat().st_size // 2)
        return file.read(SAMPLE_BYTE_COUNT)


def _compute_source_fingerprint(recording: Recording) -> str:
    return recording.source.compute_fingerprint()
