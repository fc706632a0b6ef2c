"""Decoding and encoding of video files and frame directories. A video is a uint8 RGB array of shape (T, H, W, 3).

PyAV is imported lazily throughout, so that training on synthetic data does not require it.
"""

from motionbook.video.encoding import write
from motionbook.video.frames import DecodedVideo, FrameLossWarning, FrameStream, UnreadableError
from motionbook.video.frames import allocate_array as allocate_array
from motionbook.video.frames import compute_scaled_size as compute_scaled_size
from motionbook.video.frames import stack_frames as stack_frames
from motionbook.video.frames import validate_frames as validate_frames
from motionbook.video.listing import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from motionbook.video.listing import VIDEO_SUFFIXES as VIDEO_SUFFIXES
from motionbook.video.listing import find_videos as find_videos
from motionbook.video.listing import list_files as list_files
from motionbook.video.reading import open_reader as open_reader
from motionbook.video.reading import read, read_with_timestamps, unreel
from motionbook.video.reading import read_timestamps as read_timestamps
from motionbook.video.timing import STANDARD_FPS as STANDARD_FPS
from motionbook.video.timing import subsample_indices as subsample_indices

__all__ = [
    "DecodedVideo",
    "FrameLossWarning",
    "FrameStream",
    "UnreadableError",
    "read",
    "read_with_timestamps",
    "unreel",
    "write",
]
