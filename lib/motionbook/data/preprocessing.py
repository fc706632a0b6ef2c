"""Parallel preprocessing of recordings into the cache, and estimates of its disk usage and duration."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

import joblib
import numpy as np
from tqdm import tqdm

from motionbook import flow, settings
from motionbook.data import framing
from motionbook.data.frame_ranges import is_file_backed
from motionbook.data.recording import Recording
from motionbook.data.sources import open_frame_stream
from motionbook.files import check_disk_space, format_bytes, remove_partial_files
from motionbook.settings import Size
from motionbook.video import UnreadableError

Result = TypeVar("Result")

MAX_THREADED_VIDEOS = 24  # threads start immediately; processes take 1 to 2 s to start, but do not contend for the GIL
ESTIMATE_SAMPLE_SIZE = 40  # videos whose frames are counted to estimate the disk usage


@dataclass(frozen=True)
class ReadFailure:
    """The result for a recording that could not be read."""

    reason: str


class PreprocessingEstimate(NamedTuple):
    """The estimated disk usage and duration of preprocessing the videos that are not yet cached."""

    video_count: int
    bytes: int
    seconds: float

    def __str__(self) -> str:
        minutes = self.seconds / 60
        return f"To prepare: {self.video_count} video(s), about {format_bytes(self.bytes)} and {minutes:.1f} minutes."


def map_recordings(
    function: Callable[[Recording], Result],
    videos: Sequence[Recording],
    jobs: int | None,
    progress: bool,
    uncached_count: int,
) -> list[Result | ReadFailure]:
    """Apply `function` to each of `videos` on `jobs` workers, and return a `ReadFailure` for each unreadable one.

    `uncached_count`, the number of slow calls, selects serial execution, threads or processes.
    """
    supports_generator = joblib.parallel.get_active_backend()[0].supports_return_generator  # required for progress
    parallel = joblib.Parallel(
        jobs if uncached_count > 1 else 1,
        prefer="threads" if uncached_count <= MAX_THREADED_VIDEOS else None,
        return_as="generator" if supports_generator else "list",
    )
    results = parallel(joblib.delayed(_catch_read_errors)(function, recording) for recording in videos)
    return list(tqdm(results, "flow cache", len(videos), unit="video", delay=1, mininterval=1, disable=not progress))


def collect_failures(videos: Sequence[Recording], results: Sequence[object]) -> dict[str, str]:
    """Map the name of each of `videos` whose entry in `results` is a `ReadFailure` to the failure's reason."""
    return {
        recording.name: result.reason
        for recording, result in zip(videos, results, strict=True)
        if isinstance(result, ReadFailure)
    }


def fill_cache(
    function: Callable[[Recording], object], key: tuple, videos: Sequence[Recording], jobs: int | None, progress: bool
) -> dict[str, str]:
    """Call `function` on the `videos` with no cache entry for `key`. Return the read errors by recording name."""
    uncached_videos = [recording for recording in videos if not recording.is_cached(key)]
    results = map_recordings(partial(_discard_result, function), uncached_videos, jobs, progress, len(uncached_videos))
    return collect_failures(uncached_videos, results)


def preprocess_recordings(
    function: Callable[[Recording], Result], videos: Sequence[Recording], size: Size, jobs: int, progress: bool
) -> list[Result | ReadFailure]:
    """Check the disk space for the windows of `videos` at `size`, then map `function`, which caches them."""
    uncached_videos = _find_uncached(videos, size)
    if uncached_videos:
        remove_partial_files(settings.get_cache_directory(uncached_videos[0].home), min_age_seconds=24 * 3600)
    _check_cache_space(uncached_videos, _estimate_cache_bytes(uncached_videos, size))
    return map_recordings(function, videos, jobs, progress, len(uncached_videos))


def readable(videos: Sequence[Recording], log: Callable[[str], object] = print) -> list[Recording]:
    """Filter out the recordings that cannot be decoded to the end.

    Args:
        videos: The recordings to check.
        log: Called once, if any are unreadable, with their count and their error messages.

    Returns:
        The readable recordings, in the order of `videos`.
    """
    file_videos = [recording for recording in videos if is_file_backed(recording)]
    # Decoding alone is far cheaper than flow estimation, so ten videos count as one slow call.
    results = map_recordings(_decode_frames, file_videos, -1, progress=False, uncached_count=len(file_videos) // 10)
    reasons_by_id = {
        id(recording): result.reason
        for recording, result in zip(file_videos, results, strict=True)
        if isinstance(result, ReadFailure)
    }
    if reasons_by_id:
        summary = f"Skipped {len(reasons_by_id)} of {len(videos)} videos as unreadable:"
        log("\n".join([summary, *reasons_by_id.values()]))
    return [recording for recording in videos if id(recording) not in reasons_by_id]


def cost(videos: Sequence[Recording], size: Size, jobs: int = -1) -> PreprocessingEstimate:
    """Estimate the disk usage and duration of `Clips(videos, size, jobs)`, by timing the first frames of one video.

    Args:
        videos: The recordings to preprocess. Cached ones are not counted.
        size: The clip size.
        jobs: The number of workers, or -1 for one per core.

    Returns:
        The `video_count`, `bytes` and `seconds`.

    Raises:
        OSError: If the free disk space is less than the estimate.
    """
    uncached_videos = _find_uncached(videos, size)
    required_bytes = _estimate_cache_bytes(uncached_videos, size)
    _check_cache_space(uncached_videos, required_bytes)
    candidates = _sample_frame_counts(uncached_videos[:: len(uncached_videos) // 3 + 1], size)
    seconds_per_frame = 0.0
    if candidates:
        recording, _ = candidates[0]
        with suppress(UnreadableError):
            seconds_per_frame = _measure_seconds_per_frame(recording, size)
    worker_count = min(joblib.effective_n_jobs(jobs), len(uncached_videos) or 1)
    seconds = required_bytes / _get_bytes_per_frame(size) * seconds_per_frame / worker_count
    return PreprocessingEstimate(len(uncached_videos), required_bytes, seconds)


def _catch_read_errors(function: Callable[[Recording], Result], recording: Recording) -> Result | ReadFailure:
    try:
        return function(recording)
    except (UnreadableError, FileNotFoundError) as error:
        return ReadFailure(str(error))


def _discard_result(function: Callable[[Recording], object], recording: Recording) -> None:
    function(recording)  # the result is in the cache, so the worker need not serialise it


def _decode_frames(recording: Recording) -> None:
    deque(open_frame_stream(recording.source, short_side=16).frames, maxlen=0)


def _find_uncached(videos: Sequence[Recording], size: Size) -> list[Recording]:
    return [recording for recording in videos if not recording.get_window_cache_path(size).exists()]


def _estimate_cache_bytes(videos: Sequence[Recording], size: Size) -> int:
    frame_counts = [frame_count for _, frame_count in _sample_frame_counts(videos, size)] or [0]
    return round(len(videos) * np.mean(frame_counts) * _get_bytes_per_frame(size))


def _check_cache_space(videos: Sequence[Recording], required_bytes: int) -> None:
    if required_bytes:
        remedy = "Choose a smaller preset, fewer classes (as in ucf101:PushUps,PullUps), or another MOTIONBOOK_HOME."
        cache_directory = settings.get_cache_directory(videos[0].home)
        check_disk_space(cache_directory, required_bytes, f"prepare {len(videos)} video(s)", remedy)


def _measure_seconds_per_frame(recording: Recording, size: Size) -> float:
    """Measure the CPU time per frame of decoding and flow estimation, on the first clip of `recording`."""
    start_time = time.process_time()
    stream = open_frame_stream(recording.source, size.fps, framing.get_flow_resolution(size))
    frames = list(islice(stream.frames, size.frames))
    if recording.method in flow.METHODS and len(frames) > 1:
        flow.estimate(np.stack(frames), recording.method)
    return (time.process_time() - start_time) / len(frames)


def _get_bytes_per_frame(size: Size) -> int:
    return framing.allocate_windows(1, 1, size.resized_pixels).nbytes


def _sample_frame_counts(videos: Sequence[Recording], size: Size) -> list[tuple[Recording, int]]:
    """Return (recording, number of frames to cache) for an evenly spaced sample of `videos`, skipping read errors."""
    window_length = framing.get_window_length(size.frames)
    frame_counts = []
    for recording in videos[:: len(videos) // ESTIMATE_SAMPLE_SIZE + 1]:
        with suppress(UnreadableError, FileNotFoundError):
            frame_count = len(open_frame_stream(recording.source, size.fps, 16).times) - 1
            if recording.framing == "motion":  # its windows overlap
                window_count = -(-frame_count // window_length)
                frame_count = window_count * min(frame_count, window_length)
            frame_counts.append((recording, frame_count))
    return frame_counts
