"""Clip extraction: random training clips with the paper's crop and flip augmentation, and sliding windows."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from motionbook.data.preprocessing import ReadFailure, collect_failures, preprocess_recordings
from motionbook.data.recording import Recording
from motionbook.flow.transforms import flip, flip_images
from motionbook.settings import Size

U_SIGN_BIT = np.array([-0.0, 0.0], np.float16).view(np.int32)  # in a float16 (u, v) pair viewed as one int32
MAX_WINDOWS_PER_BATCH = 32  # bounds the memory that `windows` uses on a long video


class Batch(NamedTuple):
    """A batch of clips. `flow[:, t]` is the motion from frame t to frame t + 1.

    Args:
        video: RGB frames, uint8 (N, T, H, W, 3).
        flow: Optical flow, float32 (N, T, H, W, 2), in clip pixels per frame.
    """

    video: np.ndarray
    flow: np.ndarray


class Clips:
    """A sampler of fixed-size clips from a list of recordings. The constructor fills the flow cache.

    Args:
        videos: The recordings to sample from.
        size: The clip size.
        jobs: The number of preprocessing workers, or -1 for one per core.
        progress: Whether to show a progress bar.
        mirror: Whether augmentation includes horizontal flips.

    Attributes:
        videos: The recordings that yield at least one clip.
        too_short: The names of the recordings that are shorter than a clip.
        unreadable: The error message of each unreadable recording, by name.
        window_shapes: The number and the length of the cached windows of each of `videos`.
    """

    def __init__(
        self, videos: Sequence[Recording], size: Size, jobs: int = -1, progress: bool = False, mirror: bool = True
    ) -> None:
        self.size = size
        self.mirror = mirror
        self.videos: list[Recording] = []
        self.too_short: list[str] = []
        self.unreadable: dict[str, str] = {}
        self.window_shapes: list[tuple[int, int]] = []
        self._cache_paths: list[Path] = []
        results = preprocess_recordings(partial(_load_window_shape, size=size), videos, size, jobs, progress)
        for recording, result in zip(videos, results, strict=True):
            if isinstance(result, ReadFailure):
                self.unreadable[recording.name] = result.reason
            elif result[0] == 0:
                self.too_short.append(recording.name)
            else:
                self.videos.append(recording)
                self.window_shapes.append(result)
                self._cache_paths.append(recording.get_window_cache_path(size))
        if not self.videos:
            raise ValueError(f"No video yields a clip. {self}")

    @property
    def byte_count(self) -> int:
        """The total size of the cached windows, in bytes."""
        return sum(path.stat().st_size for path in self._cache_paths)

    def __str__(self) -> str:
        total_count = len(self.videos) + len(self.too_short) + len(self.unreadable)
        lines = [f"Using {len(self.videos)} of {total_count} videos."]
        if self.too_short:
            min_frame_count = self.size.frames + 1
            lines.append(
                f"Dropped {len(self.too_short)} as too short: a clip requires {min_frame_count} frames at about "
                f"{self.size.fps:g} fps, or {min_frame_count / self.size.fps:.2f} s, without a scene cut."
            )
        if self.unreadable:
            lines += [f"Dropped {len(self.unreadable)} as unreadable:", *self.unreadable.values()]
        return "\n".join(lines)

    def batch(self, count: int, seed: int | np.random.Generator = 0, augment: bool = True) -> Batch:
        """Sample clips from random videos and start frames.

        Args:
            count: The number of clips, N.
            seed: A random seed or generator.
            augment: Whether to crop and flip at random. If False, clips are centre-cropped and not flipped.

        Returns:
            `video`, uint8 (N, T, H, W, 3), and `flow`, float32 (N, T, H, W, 2), in pixels per frame.
        """
        return _cast_flow_to_float32(self.extract_clips(self.sample_indices(count, seed, augment)))

    def one_each(self, seed: int = 0) -> Batch:
        """Sample one centre-cropped clip per video. Clips of one video are correlated, so statistics use only one.

        Args:
            seed: The random seed for the start frames.

        Returns:
            A batch in the order of `videos`.
        """
        return self.from_videos(np.arange(len(self.videos)), seed, augment=False)

    def from_videos(
        self, video_indices: np.ndarray, seed: int | np.random.Generator = 0, augment: bool = True
    ) -> Batch:
        """Sample one clip from each of the specified videos.

        Args:
            video_indices: Indices into `videos`, shape (N,). They may repeat.
            seed: A random seed or generator.
            augment: Whether to crop and flip at random.

        Returns:
            A batch in the order of `video_indices`.
        """
        clip_indices = self._sample_clip_indices(video_indices, np.random.default_rng(seed), augment)
        return _cast_flow_to_float32(self.extract_clips(clip_indices))

    def flow_scale(self) -> float:
        """Return the 99th percentile of the moving flow components, in pixels per frame, which normalises flow."""
        magnitudes = np.concatenate(
            [np.abs(self.batch(16, seed, augment=False).flow[:, ::4]).ravel() for seed in range(16)]
        )
        moving_magnitudes = magnitudes[magnitudes > 0.05]  # static pixels are the majority, and would dominate
        return float(np.quantile(moving_magnitudes, 0.99)) if len(moving_magnitudes) else 1.0

    def sample_indices(self, count: int, seed: int | np.random.Generator = 0, augment: bool = True) -> np.ndarray:
        """Sample the indices of the clips that `batch(count, seed, augment)` returns.

        Returns:
            int64 (count, 6). A row is (video index, window index, start frame, top, left, is flipped).
        """
        rng = np.random.default_rng(seed)
        return self._sample_clip_indices(rng.integers(len(self.videos), size=count), rng, augment)

    def get_cached_windows(self, video_index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the memory-mapped frames and flow of `videos[video_index]`, each (windows, L, S, S, channels)."""
        return _open_windows(self._cache_paths[video_index])

    def extract_clips(self, clip_indices: np.ndarray) -> Batch:
        """Extract the clips at `clip_indices`, rows of `sample_indices`. The flow stays in its stored type, float16."""
        clip_length = self.size.frames
        resolution = self.size.pixels
        shape = (len(clip_indices), clip_length, resolution, resolution)
        batch = Batch(np.empty((*shape, 3), np.uint8), np.empty((*shape, 2), np.float16))
        for batch_index, (video_index, window_index, start, top, left, is_flipped) in enumerate(clip_indices.tolist()):
            frames, flow = self.get_cached_windows(video_index)
            crop = np.s_[window_index, start : start + clip_length, top : top + resolution, left : left + resolution]
            batch.video[batch_index] = flip_images(frames[crop]) if is_flipped else frames[crop]
            packed_flow = flow[crop].view(np.int32)  # (u, v) as one int32, because NumPy's float16 arithmetic is slow
            batch.flow.view(np.int32)[batch_index] = (
                flip_images(packed_flow) ^ U_SIGN_BIT if is_flipped else packed_flow
            )
        return batch

    def _sample_clip_indices(self, video_indices: np.ndarray, rng: np.random.Generator, augment: bool) -> np.ndarray:
        max_offset = self.size.resized_pixels - self.size.pixels
        augmentation_bounds = (max_offset + 1, max_offset + 1, 2) if augment else (1, 1, 1)  # top, left, is flipped
        upper_bounds = [
            (window_count, window_length - self.size.frames + 1, *augmentation_bounds)
            for window_count, window_length in (self.window_shapes[index] for index in video_indices)
        ]
        clip_indices = np.column_stack([video_indices, rng.integers(np.array(upper_bounds, np.int64).reshape(-1, 5))])
        if not (augment and self.size.jitter):
            clip_indices[:, 3:5] = max_offset // 2
        clip_indices[:, 5] *= self.mirror
        return clip_indices


def with_clips(videos: Sequence[Recording], size: Size) -> list[Recording]:
    """Filter out the recordings that are unreadable or shorter than a clip, and cache the windows of the rest.

    Args:
        videos: The recordings to check.
        size: The clip size.

    Returns:
        The recordings that yield a clip. Unlike in `Clips`, an empty result is not an error.
    """
    results = preprocess_recordings(partial(_load_window_shape, size=size), videos, size, -1, progress=False)
    return [
        recording
        for recording, result in zip(videos, results, strict=True)
        if not isinstance(result, ReadFailure) and result[0] > 0
    ]


def windows(video: Recording, size: Size, mirror: bool = False) -> Iterator[Batch]:
    """Iterate over a whole video as centre-cropped clips with 50 % overlap, as in C3D and FTGAN's Table 2.

    The last clip ends at the end of the video. A video shorter than one clip is padded.

    Args:
        video: The recording.
        size: The clip size.
        mirror: Whether to follow each batch with its horizontal flip.

    Yields:
        Batches of at most 32 clips.
    """
    cached_windows = np.asarray(video.load_padded_windows(size))
    window_count, window_length = cached_windows["frames"].shape[:2]
    last_start = window_length - size.frames
    starts = [*range(0, last_start, size.frames // 2), last_start]
    offset = (size.resized_pixels - size.pixels) // 2
    centre = slice(offset, offset + size.pixels)
    crops = [
        np.s_[window_index, start : start + size.frames, centre, centre]
        for window_index in range(window_count)
        for start in starts
    ]
    for batch_start in range(0, len(crops), MAX_WINDOWS_PER_BATCH):
        batch_crops = crops[batch_start : batch_start + MAX_WINDOWS_PER_BATCH]
        frames = np.stack([cached_windows["frames"][crop] for crop in batch_crops])
        flow = np.stack([cached_windows["flow"][crop] for crop in batch_crops], dtype=np.float32)
        yield Batch(frames, flow)
        if mirror:
            yield Batch(flip_images(frames), flip(flow))


def cache_windows(videos: Sequence[Recording], size: Size, progress: bool = False) -> dict[str, str]:
    """Fill the cache that `windows` reads, with one worker per core.

    Args:
        videos: The recordings to preprocess.
        size: The clip size.
        progress: Whether to show a progress bar.

    Returns:
        The error message of each unreadable recording, by name.
    """
    results = preprocess_recordings(partial(_cache_padded_windows, size=size), videos, size, -1, progress)
    return collect_failures(videos, results)


def _cast_flow_to_float32(batch: Batch) -> Batch:
    return batch._replace(flow=batch.flow.astype(np.float32))


def _load_window_shape(recording: Recording, size: Size) -> tuple[int, int]:
    """Cache the windows of `recording` at `size`, and return their count and length."""
    return recording.load_cached_windows(size)["frames"].shape[:2]


def _cache_padded_windows(recording: Recording, size: Size) -> None:
    recording.load_padded_windows(size)


@lru_cache(maxsize=128)  # each memory map holds a file descriptor, and the default limit on macOS is 256
def _open_windows(path: Path) -> tuple[np.ndarray, np.ndarray]:
    cached_windows = np.asarray(np.load(path, mmap_mode="r"))
    return cached_windows["frames"], cached_windows["flow"]
