"""Reading of frame directories, animated images and multi-page TIFFs, with Pillow."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps, ImageSequence

from motionbook.video.frames import UnreadableError, compute_scaled_size
from motionbook.video.listing import check_link, has_multiple_frames, list_frame_images
from motionbook.video.samples import composite_over_white, infer_full_scale, scale_to_8_bits
from motionbook.video.timing import STANDARD_FPS, remove_rounding_errors


class ImageSequenceReader:
    """The frames of `path`, which is a directory of images or one image file with several frames.

    Attributes:
        times: The timestamp of each frame in seconds, shape (T,).
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.frame_paths = list_frame_images(path) if path.is_dir() else []
        self.times = np.arange(len(self.frame_paths)) / STANDARD_FPS if self.frame_paths else _read_frame_times(path)

    def decode_frames(self, frame_indices: np.ndarray, short_side: int | None) -> Iterator[np.ndarray]:
        """Yield the frames at the ascending `frame_indices` as uint8 RGB, downscaled to at most `short_side`."""
        expected_size = None
        for name, pixels in self._load_images(frame_indices.tolist()):
            if isinstance(pixels, np.ndarray):
                pixels = Image.fromarray(scale_to_8_bits(pixels, self._full_scale))
            image = composite_over_white(pixels)
            expected_size = expected_size or image.size
            if image.size != expected_size:
                reason = "{} has size {}×{}, expected {}×{}".format(name, *image.size, *expected_size)
                raise UnreadableError(self.path, reason)
            height, width = compute_scaled_size(image.height, image.width, short_side)
            # Pillow's box filter rounds to whole pixels. The resulting subpixel shifts would bias the estimated flow.
            yield np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))

    @cached_property
    def _full_scale(self) -> int:
        """One scale for all frames with more than 8 bits, because a scale per frame would flicker."""
        images = self._load_images(range(len(self.times)))
        return infer_full_scale((pixels for _, pixels in images if isinstance(pixels, np.ndarray)), self.path)

    def _load_images(self, frame_indices: Iterable[int]) -> Iterator[tuple[str, Image.Image | np.ndarray]]:
        """Yield a name for error messages and the result of `_load_pixels` for each of `frame_indices`."""
        if not self.frame_paths:
            with _open_image(self.path) as image:
                for index in frame_indices:
                    image.seek(index)
                    yield f"frame {index}", _load_pixels(image, self.path)
            return
        for path in (self.frame_paths[index] for index in frame_indices):
            with _open_image(path) as image:
                if has_multiple_frames(image):
                    raise UnreadableError(self.path, f"{path.name} has several frames, expected a still image")
                yield path.name, _load_pixels(image, path)


@contextmanager
def _open_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Open `path` with Pillow, and convert its errors in the block to `UnreadableError`."""
    check_link(path)
    try:
        with Image.open(path) as image:
            yield image
    except Image.UnidentifiedImageError as error:
        reason = "the image is corrupt, or has an unsupported format such as floating-point colour"
        raise UnreadableError(path, reason) from error
    except (OSError, EOFError, SyntaxError, TypeError) as error:  # Pillow raises the last two for a truncated TIFF
        raise UnreadableError(path, f"the image is corrupt or truncated ({error})") from error


def _read_frame_times(path: Path) -> np.ndarray:
    """Return the timestamps in seconds of the multi-frame image `path`. TIFF pages have no durations."""
    durations = []
    with _open_image(path) as image:
        for frame in ImageSequence.Iterator(image):
            if image.format == "WEBP":
                frame.load()  # sets the duration
            durations.append(frame.info.get("duration") or 1000 / STANDARD_FPS)
    return remove_rounding_errors(np.cumsum([0, *durations[:-1]]) / 1000, clock_tick=0.001)


def _load_pixels(image: ImageFile.ImageFile, path: Path) -> Image.Image | np.ndarray:
    """Return the current frame of `image`, opened from `path`, upright: as an array if it has more than 8 bits."""
    if image.mode == "RGB" and any(";16" in str(tile[3]) for tile in image.tile) and image.format in ("PNG", "TIFF"):
        # Pillow would keep only the high byte of 16-bit colour.
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        index = image.tell()
        is_decoded, pages = cv2.imdecodemulti(np.memmap(path, mode="r"), flags, range=(index, index + 1))
        if not is_decoded:
            raise OSError("its 16-bit samples cannot be decoded")
        return cv2.cvtColor(pages[0], cv2.COLOR_BGR2RGB)
    upright_image = ImageOps.exif_transpose(image)
    return np.asarray(upright_image) if image.mode.startswith(("I", "F")) else upright_image
