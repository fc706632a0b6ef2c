"""The types that represent a video, and operations on arrays of frames."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from motionbook import memory
from motionbook.files import PathLike


class DecodedVideo(NamedTuple):
    """The frames of a video, in memory, with their timestamps.

    Attributes:
        frames: uint8 RGB, shape (T, H, W, 3).
        times: Presentation timestamps in seconds, shape (T,).
    """

    frames: np.ndarray
    times: np.ndarray


class FrameStream(NamedTuple):
    """The frames of a video, decoded lazily, with their timestamps.

    Attributes:
        frames: A single-use iterator of uint8 RGB frames of shape (H, W, 3). A corrupt file may yield fewer than T.
            A frame that cannot be decoded is replaced by the previous one, as the same array object.
        times: Presentation timestamps in seconds, shape (T,).
    """

    frames: Iterator[np.ndarray]
    times: np.ndarray


class UnreadableError(ValueError):
    """A file or directory cannot be decoded as a video.

    Args:
        path: The file or directory.
        reason: The cause, as a clause without a full stop.
    """

    def __init__(self, path: PathLike, reason: str) -> None:
        super().__init__(path, reason)

    def __str__(self) -> str:
        return "Cannot read {}: {}.".format(*self.args)


class FrameLossWarning(UserWarning):
    """Some frames of a video file cannot be decoded. The others are used."""


def stack_frames(stream: FrameStream, name: PathLike) -> DecodedVideo:
    """Decode `stream` into one array. If it would not fit, raise a `MemoryError` naming `name` at the first frame."""
    for frame_count, frame in enumerate(stream.frames, start=1):
        if frame_count == 1:
            frames = allocate_array((len(stream.times), *frame.shape), np.uint8, f"read {name}")
        frames[frame_count - 1] = frame
    return DecodedVideo(frames[:frame_count], stream.times[:frame_count])


def allocate_array(shape: tuple[int, ...], dtype: type, task: str) -> np.ndarray:
    """Allocate an uninitialised array of `shape`, (T, H, W, ...), or raise a `MemoryError` that names `task`."""
    required_bytes = np.prod(shape, dtype=float) * np.dtype(dtype).itemsize
    available_bytes = memory.get_available_memory()
    if required_bytes > available_bytes:
        raise MemoryError(
            f"Cannot {task}: {shape[0]} frames of {shape[2]}×{shape[1]} need {required_bytes / 1e9:.1f} GB, but only "
            f"{available_bytes / 1e9:.1f} GB of memory is available. "
            "Read a part with start= and stop=, or a smaller size with short_side=."
        )
    return np.empty(shape, dtype)


def compute_scaled_size(height: int, width: int, short_side: int | None) -> tuple[int, int]:
    """Return (height, width), downscaled if necessary so that the shorter side is at most `short_side`."""
    scale = 1.0 if short_side is None else min(1.0, short_side / min(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def validate_frames(frames: np.ndarray) -> np.ndarray:
    """Return `frames` as uint8 (T, H, W, 3), expanding greyscale (T, H, W). Raise `ValueError` for other input."""
    frames = np.asarray(frames)
    if frames.ndim == 3 and frames.shape[-1] != 3:  # (H, W, 3) is a single RGB image, not a video of width 3
        frames = np.repeat(frames[..., None], 3, axis=-1)
    if frames.ndim != 4 or frames.shape[-1] != 3:
        raise ValueError(f"frames must have shape (T, H, W, 3), got {frames.shape}.")
    if frames.size == 0:
        raise ValueError(f"frames must not be empty, got shape {frames.shape}.")
    if frames.dtype != np.uint8:
        raise ValueError(f"frames must have dtype uint8, got {frames.dtype}. Scale them to [0, 255] and convert them.")
    return frames
