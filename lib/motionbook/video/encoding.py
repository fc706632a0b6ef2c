"""Encoding of frames as MP4 or GIF."""

from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from motionbook.files import PathLike, write_atomically
from motionbook.video.frames import validate_frames
from motionbook.video.timing import STANDARD_FPS


def write(path: PathLike, frames: np.ndarray, fps: float = STANDARD_FPS) -> None:
    """Encode frames as an H.264 MP4 or a looping GIF, and write the file atomically.

    Args:
        path: The output file, with the suffix `.mp4` or `.gif`. For MP4, an odd height or width is padded by
            replicating the last row or column.
        frames: uint8, RGB of shape (T, H, W, 3) or greyscale of shape (T, H, W).
        fps: The frame rate, in frames per second.
    """
    frames = validate_frames(frames)
    suffix = Path(path).suffix.lower()
    if suffix not in (".mp4", ".gif"):
        raise ValueError(f"Cannot write {path}: the suffix is {suffix!r}, expected .mp4 or .gif.")
    if not fps > 0:
        raise ValueError(f"Cannot write {path}: fps={fps} must be positive.")
    encode_frames = _encode_mp4 if suffix == ".mp4" else _encode_gif
    with write_atomically(path) as temporary_path:
        encode_frames(temporary_path, frames, fps)


def _encode_mp4(path: Path, frames: np.ndarray, fps: float) -> None:
    """Encode `frames` to `path` as H.264, padded to the even dimensions that yuv420p requires."""
    import av

    height, width = frames.shape[1:3]
    with av.open(str(path.absolute()), "w", options={"movflags": "faststart"}) as container:
        frame_rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate=frame_rate, options={"crf": "18", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height = height + height % 2
        codec.width = width + width % 2
        codec.pix_fmt = "yuv420p"
        codec.colorspace = 6  # BT.601, which the RGB conversion uses; without a tag, players infer it from the size
        for frame in frames:
            padded_frame = np.pad(frame, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(padded_frame, format="rgb24")))
        container.mux(stream.encode())


def _encode_gif(path: Path, frames: np.ndarray, fps: float) -> None:
    """Encode `frames` to `path` as a looping GIF."""
    first_image, *remaining_images = (Image.fromarray(frame) for frame in frames)
    # GIF frame delays are multiples of 10 ms, and browsers lengthen delays below 20 ms.
    delay_milliseconds = 10 * max(2, round(100 / fps))
    first_image.save(path, save_all=True, append_images=remaining_images, duration=delay_milliseconds, loop=0)
