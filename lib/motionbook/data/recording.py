"""One video with its name, label and group. Decoding and flow estimation are lazy."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from motionbook import flow, settings, video
from motionbook.data import cache, framing, precomputed_flow
from motionbook.data.black_bars import Bars, open_stream_without_bars
from motionbook.data.frame_pairs import (
    FramePair,
    SceneCutError,
    find_shots,
    iterate_frame_pairs,
    reject_cuts,
    rescale_flow_to_fps,
)
from motionbook.data.puppets import RenderedVideo, SyntheticSource
from motionbook.data.sources import ArraySource, FileSource, Source, open_frame_stream
from motionbook.files import PathLike
from motionbook.flow.estimators import check_method


class Segment(NamedTuple):
    """A labelled frame range of a recording: `frames()[start:stop]`."""

    start: int
    stop: int
    label: str


@dataclass(frozen=True)
class Recording:
    """A lazily decoded, picklable video. Its flow is cached on disk, keyed by its contents and settings.

    Args:
        name: An identifier that is unique within the dataset.
        source: The provider of the frames: a file, an array or a puppet.
        label: The class, or None if the video is unlabelled.
        group: The person or scene. A split by group never puts one in both partitions. Defaults to `name`.
        framing: The conversion to a square: "motion", or the paper's "squash".
        method: The flow method: one of `flow.METHODS`, "exact" for a puppet, or "flo:DIRECTORY" for `.flo` files.
        home: The home directory, which determines the cache directory.
        partitions: "training" or "test", for each official split of the dataset.
        sequence: The labels of the gestures in the video, in order.
        segments: The labelled frame ranges.
    """

    name: str
    source: Source = dataclasses.field(repr=False)
    label: str | None = None
    group: str = ""
    framing: str = "motion"
    method: str = "variational"
    home: Path = dataclasses.field(default_factory=settings.get_home_directory, repr=False)
    partitions: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    sequence: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    segments: tuple[Segment, ...] = dataclasses.field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "group", self.group or self.name)
        if self.framing not in framing.FRAMINGS:
            raise ValueError(f"Unknown framing {self.framing!r}. Choose from {', '.join(framing.FRAMINGS)}.")
        if self.method == "exact":
            self._require_synthetic_source()
        elif not self._has_precomputed_flow:
            check_method(self.method)

    @classmethod
    def from_file(cls, path: PathLike, label: str | None = None, group: str = "") -> "Recording":
        """Create a recording from a video file or a directory of frame images.

        Args:
            path: The file or directory. It is not read until the frames are needed.
            label: The class, if any.
            group: The person or scene. Defaults to `path`.
        """
        return cls(Path(path).name, FileSource(Path(path).absolute()), label, group or str(path))

    @classmethod
    def from_array(
        cls, frames: np.ndarray, fps: float = video.STANDARD_FPS, label: str | None = None, group: str = ""
    ) -> "Recording":
        """Create a recording from in-memory frames, named after a hash of their contents.

        Args:
            frames: RGB frames, uint8 (T, H, W, 3).
            fps: The frame rate, in frames per second.
            label: The class, if any.
            group: The person or scene. Defaults to the name.
        """
        if not fps > 0:
            raise ValueError(f"fps must be positive, got {fps}.")
        source = ArraySource(video.validate_frames(frames), fps)
        return cls(f"array-{source.compute_fingerprint()[:8]}", source, label, group)

    def frames(self, short_side: int | None = None, stop: int | None = None) -> np.ndarray:
        """Decode the frames.

        Args:
            short_side: The maximum length of the shorter side, in pixels. Larger frames are downscaled.
            stop: The maximum number of frames to decode.

        Returns:
            RGB frames, uint8 (T, H, W, 3).
        """
        return video.stack_frames(open_frame_stream(self.source, short_side=short_side, stop=stop), self.name).frames

    def read_grey_frames(self, fps: float, short_side: int) -> tuple[np.ndarray, np.ndarray]:
        """Decode the frames as greyscale.

        Args:
            fps: The approximate frame rate to subsample to.
            short_side: The maximum length of the shorter side, in pixels.

        Returns:
            The frames, uint8 (T, H, W), and their timestamps in seconds, shape (T,).
        """
        frames, times = open_frame_stream(self.source, fps, short_side)
        grey_frames = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames)
        return video.stack_frames(video.FrameStream(grey_frames, times), self.name)

    @property
    def times(self) -> np.ndarray:
        """The timestamp of each frame in seconds, shape (T,)."""
        return self.source.read_frames(short_side=16).times

    def flow(self, method: str | None = None) -> np.ndarray:
        """Return the cached optical flow, computing it on first use. Motion is interpolated across duplicated frames.

        Args:
            method: A flow method that overrides the recording's `method`.

        Returns:
            A read-only memory map, float32 (T-1, H, W, 2), in pixels per 1/25 s at any frame rate. It is zero at a cut.
        """
        recording = dataclasses.replace(self, method=method or self.method)
        return cache.load_or_compute(self._get_cache_path("flow", recording._flow_key), recording._compute_flow)

    def truth(self) -> RenderedVideo:
        """Render a puppet with its ground truth. Raise ValueError for any other source.

        Returns:
            The `frames`, `times`, exact `flow`, foreground `masks` and `part_labels`.
        """
        return self._require_synthetic_source().render()

    def compute_fingerprint(self) -> str:
        """Return a 16-digit hexadecimal hash of the frames, framing and flow method, which determine the clips."""
        description = f"{self.source.compute_fingerprint()} {self.framing} {self._flow_key}"
        return hashlib.sha256(description.encode()).hexdigest()[:16]

    def get_window_cache_path(self, size: settings.Size) -> Path:
        """Return the path of the cache entry of `load_cached_windows(size)`."""
        framing_version = framing.FRAMING_VERSIONS[self.framing]
        # "shots" is hashed into the names of existing cache files.
        return self._get_cache_path(
            "shots", self._flow_key, framing_version, size.frames, size.resized_pixels, float(size.fps)
        )

    def load_cached_windows(self, size: settings.Size) -> np.ndarray:
        """Return the framed and resized windows from which clips are extracted, computing them on first use.

        Args:
            size: The clip size.

        Returns:
            A structured array with one element per window, and the fields "frames", uint8 (L, S, S, 3), and "flow",
            float16 (L, S, S, 2), where S is `size.resized_pixels`. No window spans a scene cut. It is empty
            if every shot is shorter than a clip.
        """
        return cache.load_or_compute(
            self.get_window_cache_path(size), lambda: self._compute_windows(size, min_length=size.frames)
        )

    def load_padded_windows(self, size: settings.Size) -> np.ndarray:
        """Return `load_cached_windows(size)`, but pad a video shorter than a clip with its last frame and zero flow."""

        def compute_padded_windows() -> np.ndarray:
            short_windows = self._compute_windows(size, min_length=1)
            if len(short_windows) == 0:  # a single frame: duplicate it to form one pair
                source = ArraySource(self.frames(framing.get_flow_resolution(size))[[0, 0]], size.fps)
                short_windows = Recording(self.name, source, framing=self.framing)._compute_windows(size, min_length=1)
            return framing.pad_or_truncate_windows(short_windows, size.frames)

        windows = self.load_cached_windows(size)
        if len(windows):
            return windows
        cache_path = self._get_cache_path("padded", self.get_window_cache_path(size).name)
        return cache.load_or_compute(cache_path, compute_padded_windows)

    def load_or_compute(self, key: tuple, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Return named arrays derived from the frames, from the disk cache if possible.

        Args:
            key: Every input of `compute` other than the frames. It is hashed by its `repr`.
            compute: The function that returns the arrays on a cache miss.
        """
        record = cache.load_or_compute(self._get_cache_path(*key), lambda: cache.pack_arrays(compute()))
        return {name: np.array(record[name][0]) for name in record.dtype.names or ()}

    def is_cached(self, key: tuple) -> bool:
        """Return whether the cache has an entry of `load_or_compute` for `key`."""
        return self._get_cache_path(*key).exists()

    @property
    def _has_precomputed_flow(self) -> bool:
        return self.method.startswith(precomputed_flow.METHOD_PREFIX)

    @property
    def _flow_key(self) -> str:
        """The cache key of the flow method: its name, or the hash of the `.flo` files."""
        if self._has_precomputed_flow:
            return precomputed_flow.compute_fingerprint(self.method, self.name)
        return self.method

    def _get_cache_path(self, *key: object) -> Path:
        return cache.get_cache_path(settings.get_cache_directory(self.home), self.source.compute_fingerprint(), *key)

    def _require_synthetic_source(self) -> SyntheticSource:
        if not isinstance(self.source, SyntheticSource):
            raise ValueError(f"{self.name} has no exact flow or masks: only puppets have ground truth.")
        return self.source

    def _compute_windows(self, size: settings.Size, min_length: int) -> np.ndarray:
        """Return the windows for clips of `size`, or none if the video has fewer than `min_length` frame pairs."""
        pair_count, pairs = self._open_frame_pairs(size)
        empty_windows = framing.allocate_windows(0, size.frames, size.resized_pixels)
        if pair_count < min_length:
            return empty_windows
        try:
            if self.framing == "squash":
                windows = framing.resize_to_square(reject_cuts(pairs), pair_count, size.resized_pixels)
            else:
                windows = framing.crop_to_motion(reject_cuts(pairs), pair_count, size.resized_pixels, size.frames)
        except SceneCutError:  # the layout of the windows depends on all cuts, so only such a video is read again
            stream, _ = self._open_stream(size)
            shots = find_shots(stream)
            _, pairs = self._open_frame_pairs(size)
            windows = framing.frame_shots(pairs, shots, size.resized_pixels, size.frames, self.framing)
        return windows if len(windows) and windows["frames"].shape[1] >= min_length else empty_windows

    def _open_stream(self, size: settings.Size | None) -> tuple[video.FrameStream, Bars]:
        """Return the frames for clips of `size`, or all frames at full size, and the bars that were cropped off."""
        if size is None:
            return open_frame_stream(self.source), Bars()
        if self.framing == "squash":
            return open_frame_stream(self.source, size.fps, framing.get_flow_resolution(size)), Bars()
        return open_stream_without_bars(self.source, size.fps, framing.get_flow_resolution(size))

    def _open_frame_pairs(self, size: settings.Size | None = None) -> tuple[int, Iterator[FramePair]]:
        """Return the expected number of frame pairs for clips of `size`, and the pairs, with flow per clip frame.

        Without a size, these are all pairs at full size, with flow in pixels per 1/25 s.
        """
        flow_fps = size.fps if size else video.STANDARD_FPS
        if self.method == "exact":
            source = self._require_synthetic_source()
            rendered_video = source.render(size.fps, framing.get_flow_resolution(size)) if size else source.render()
            frames, times, exact_flow, _ = rendered_video
            exact_flow = rescale_flow_to_fps(exact_flow, times, np.zeros(len(exact_flow), bool), flow_fps)
            return len(exact_flow), map(FramePair, frames, frames[1:], exact_flow)
        stream, bars = self._open_stream(size)
        if self._has_precomputed_flow:
            flow_files = precomputed_flow.PrecomputedFlow(self.method, self.name, self.source, bars)
            pairs = iterate_frame_pairs(stream, flow_files.read_flow, flow_fps)
        else:
            pairs = iterate_frame_pairs(stream, lambda frames, _: flow.estimate(frames, self.method), flow_fps)
        return len(stream.times) - 1, pairs

    def _compute_flow(self) -> np.ndarray:
        pair_count, pairs = self._open_frame_pairs()
        if pair_count == 0:
            raise ValueError(f"Cannot estimate flow: {self.name} is too short. It has 1 frame, expected at least 2.")
        height, width = next(open_frame_stream(self.source).frames).shape[:2]
        flow_fields = video.allocate_array(
            (pair_count, height, width, 2), np.float32, f"allocate the flow of {self.name}"
        )
        decoded_count = 0
        for decoded_count, pair in enumerate(pairs, start=1):
            flow_fields[decoded_count - 1] = pair.flow
        return flow_fields[:decoded_count]
