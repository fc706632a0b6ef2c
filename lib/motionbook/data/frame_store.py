"""Random access to a video's greyscale frames, in memory that is independent of its length."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

import cv2
import numpy as np

MAX_MEMORY_BYTES = 2**26  # about 100 s at 213×120 pixels; a larger store moves to a temporary file


class GreyFrameStore:
    """The greyscale frames of one video, in `file`. Slicing it reads a uint8 array of shape (frames, H, W)."""

    def __init__(self, file: IO[bytes], frame_count: int, frame_shape: tuple[int, ...]) -> None:
        self._file = file
        self._frame_count = frame_count
        self.frame_shape = frame_shape

    def __len__(self) -> int:
        return self._frame_count

    def __getitem__(self, frame_slice: slice) -> np.ndarray:
        start, stop, step = frame_slice.indices(len(self))
        height, width = self.frame_shape
        self._file.seek(start * height * width)
        frame_bytes = self._file.read(max(0, stop - start) * height * width)
        return np.frombuffer(frame_bytes, np.uint8).reshape(-1, height, width)[::step]


@contextmanager
def store_grey_frames(rgb_frames: Iterable[np.ndarray]) -> Iterator[GreyFrameStore]:
    """Convert the non-empty `rgb_frames` to greyscale, and yield their store, which is deleted on exit.

    An algorithm with several passes thus decodes the video once. A memory map would count towards the resident memory.
    """
    with SpooledTemporaryFile(MAX_MEMORY_BYTES) as file:
        frame_count = 0
        for frame in rgb_frames:
            file.write(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).tobytes())
            frame_count += 1
        yield GreyFrameStore(file, frame_count, frame.shape[:2])
