"""Reduction of samples with more than 8 bits, or with an alpha channel, to 8-bit RGB."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from motionbook.video.frames import UnreadableError

BIT_DEPTHS = (8, 10, 12, 14, 16)  # cameras store any of these in 16-bit samples, and rarely declare which
MAX_UNIT_SAMPLE = 1.5  # floating-point frames in which white is 1 may overshoot it
MIN_8_BIT_PEAK = 32  # a floating-point peak between the two is neither scale


def infer_full_scale(frames: Iterable[np.ndarray], path: Path) -> int:
    """Return the value that corresponds to 256 in all `frames` of `path`: 1, or 2 ** the least sufficient bit depth."""
    minimum = 0.0
    maximum = 0.0
    is_float = False
    for frame in frames:
        is_float = frame.dtype.kind == "f"
        minimum = np.minimum(minimum, frame.min())  # unlike `min`, this propagates NaN
        maximum = np.maximum(maximum, frame.max())
        if frame.dtype == np.uint16 and maximum >= 2 ** BIT_DEPTHS[-2]:
            break
    full_scales = [2**bit_depth for bit_depth in BIT_DEPTHS if maximum < 2**bit_depth]
    if is_float and maximum < MIN_8_BIT_PEAK:
        full_scales = [1] if maximum <= MAX_UNIT_SAMPLE else []
    if not full_scales or minimum < -0.1 * full_scales[0]:
        raise UnreadableError(
            path,
            f"its samples range from {minimum:g} to {maximum:g}, expected floats from 0 to 1, or unsigned values of 8 "
            "to 16 bits. Convert the frames to 8 bits",
        )
    return full_scales[0]


def scale_to_8_bits(samples: np.ndarray, full_scale: int) -> np.ndarray:
    """Return `samples` as uint8, where `full_scale` corresponds to 256."""
    return (samples * np.float32(256 / full_scale)).clip(0, 255).astype(np.uint8)


def composite_over_white(image: Image.Image) -> Image.Image:
    """Return `image` as RGB. The colours stored under transparent pixels are arbitrary, and must not show."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
