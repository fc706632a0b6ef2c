"""The entry points for reading, which choose a reader by the type of the path."""

from pathlib import Path

import numpy as np

from motionbook.files import PathLike
from motionbook.video.decoding import VideoFileReader
from motionbook.video.frames import DecodedVideo, FrameStream, UnreadableError, stack_frames
from motionbook.video.images import ImageSequenceReader
from motionbook.video.listing import check_link, is_multi_frame_image
from motionbook.video.timing import subsample_indices


def read(path: PathLike, *, start: int = 0, stop: int | None = None, short_side: int | None = None) -> np.ndarray:
    """Decode a video as a player displays it: upright, with square pixels, deinterlaced and tone-mapped.

    Every frame of a constant-frame-rate video is returned. A variable-frame-rate video is subsampled to its lowest
    sustained frame rate. If some frames cannot be decoded, a `FrameLossWarning` gives their count.

    Args:
        path: A video file, an animated image, or a directory of images, which are read in natural sort order.
        start: The index of the first frame, as in a slice.
        stop: The index after the last frame, as in a slice.
        short_side: The maximum length of the shorter side, in pixels. Larger frames are downscaled during decoding.

    Returns:
        uint8 RGB frames, shape (T, H, W, 3).

    Raises:
        UnreadableError: If `path` is not a video, or is truncated.
        MemoryError: If the frames would exceed the available memory.
    """
    return read_with_timestamps(path, start=start, stop=stop, short_side=short_side).frames


def read_with_timestamps(
    path: PathLike, *, start: int = 0, stop: int | None = None, short_side: int | None = None, fps: float | None = None
) -> DecodedVideo:
    """Decode a video as `read` does, and also return its timestamps.

    Args:
        path: A video file, or a directory of images.
        start: The index of the first frame, after subsampling.
        stop: The index after the last frame, after subsampling.
        short_side: The maximum length of the shorter side, in pixels.
        fps: The target frame rate. Every n-th frame is kept, for the integer n that best approximates it.

    Returns:
        The frames, shape (T, H, W, 3), and their timestamps in seconds, shape (T,).
    """
    return stack_frames(unreel(path, start=start, stop=stop, short_side=short_side, fps=fps), path)


def unreel(
    path: PathLike, *, start: int = 0, stop: int | None = None, short_side: int | None = None, fps: float | None = None
) -> FrameStream:
    """Open a video as a stream of lazily decoded frames, so that memory use is independent of its length.

    Args:
        path: A video file, or a directory of images.
        start: The index of the first frame, after subsampling.
        stop: The index after the last frame, after subsampling.
        short_side: The maximum length of the shorter side, in pixels.
        fps: The target frame rate. Every n-th frame is kept, for the integer n that best approximates it.

    Returns:
        An iterator of frames of shape (H, W, 3), and their timestamps in seconds, shape (T,).
    """
    if short_side is not None and short_side < 1:
        raise ValueError(f"Cannot read {path}: short_side={short_side} must be at least 1.")
    reader = open_reader(Path(path))
    frame_indices = subsample_indices(reader.times, fps)[start:stop]
    if len(frame_indices) == 0:
        raise UnreadableError(path, f"start={start} and stop={stop} select none of its {len(reader.times)} frames")
    return FrameStream(reader.decode_frames(frame_indices, short_side), reader.times[frame_indices])


def read_timestamps(path: Path) -> np.ndarray:
    """Return the timestamp in seconds of each frame of the file or directory `path`, without decoding all of it."""
    return open_reader(path).times


def open_reader(path: Path) -> VideoFileReader | ImageSequenceReader:
    """Return the reader for `path`, which has the `times` of all frames, and `decode_frames` for any subset."""
    check_link(path)
    if not path.exists():
        raise FileNotFoundError(f"Cannot read {path}: no such file or directory.")
    return ImageSequenceReader(path) if path.is_dir() or is_multi_frame_image(path) else VideoFileReader(path)
