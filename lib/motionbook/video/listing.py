"""Which files of a directory are videos, and which are the frames of one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import combinations
from pathlib import Path

from natsort import natsorted, ns
from PIL import Image

from motionbook.video.frames import UnreadableError

VIDEO_SUFFIXES = {".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
VIDEO_SUFFIXES |= {".3g2", ".apng", ".asf", ".dv", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
VIDEO_SUFFIXES |= {".divx", ".f4v", ".m2t", ".mod", ".qt", ".tod"}
VIDEO_SUFFIXES |= {".264", ".265", ".h264", ".h265", ".hevc", ".ivf", ".m1v", ".m2v", ".mjpeg", ".mjpg", ".obu"}
IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MULTI_FRAME_SUFFIXES = {".png", ".tif", ".tiff", ".webp"}
ANIMATION_SUFFIXES = MULTI_FRAME_SUFFIXES | {".apng", ".gif"}
FLOW_IMAGE_PATTERN = re.compile(r"(?i)(?<![a-z])flow[_-]?[xyuv]?(?![a-z])|^[xyuv][_-]\d")  # flow_x_00001, y_00001
MAX_DIRECTORY_DEPTH = 64


def find_videos(directory: Path, is_excluded: Callable[[Path], bool] = lambda subdirectory: False) -> list[Path]:
    """Recursively list the video files and frame directories in `directory`, which may itself be one.

    Hidden files, and the subdirectories for which `is_excluded` is true, are skipped. Dangling links are listed, so
    that reading them reports the missing targets.
    """

    def search_directory(current_directory: Path, ancestors: list[Path]) -> list[Path]:
        resolved_directory = current_directory.resolve()
        if resolved_directory in ancestors:  # a symbolic link cycle
            return []
        if len(ancestors) > MAX_DIRECTORY_DEPTH:
            raise ValueError(
                f"Cannot load {directory}: {current_directory.relative_to(directory).parts[0]} has directories nested "
                f"more than {MAX_DIRECTORY_DEPTH} deep, which is the limit. Move the videos to a shallower directory."
            )
        children = [child for child in current_directory.iterdir() if not child.name.startswith((".", "__MACOSX"))]
        nested_videos = [
            path
            for child in natsorted(child for child in children if child.is_dir() and not is_excluded(child))
            for path in search_directory(child, [*ancestors, resolved_directory])
        ]
        dangling_links = [
            child
            for child in children
            if child.suffix.lower() not in VIDEO_SUFFIXES | IMAGE_SUFFIXES and _is_dangling_link(child)
        ]
        images, animations = _list_images(current_directory)
        video_files = _sort_naturally([*list_files(current_directory, VIDEO_SUFFIXES), *animations])
        if not nested_videos and _is_frame_directory(images, video_files):
            video_files = [current_directory]
        return [*video_files, *_sort_naturally(dangling_links), *nested_videos]

    return search_directory(directory, [])


def list_files(directory: Path, suffixes: set[str]) -> list[Path]:
    """List the non-hidden files and dangling links in `directory` with one of `suffixes`, in natural order."""
    return _sort_naturally(
        path
        for path in directory.iterdir()
        if path.suffix.lower() in suffixes
        and not path.name.startswith(".")
        and (path.is_file() or _is_dangling_link(path))
    )


def list_frame_images(directory: Path) -> list[Path]:
    """List the frames in `directory` in natural order, without flow images, animations and unnumbered extra images.

    Raise `UnreadableError` if there is no frame, or more than one image sequence.
    """
    images, animations = _list_images(directory)
    if not images:
        reason = f"{animations[0].name} is animated, and is a video itself" if animations else "it contains no images"
        raise UnreadableError(directory, f"it is not a directory of frames ({reason})")
    images = [path for path in images if not FLOW_IMAGE_PATTERN.search(path.stem)] or images
    sequences = {pattern: paths for pattern, paths in _group_by_name_pattern(images).items() if len(paths) > 1}
    for first_paths, second_paths in combinations(sequences.values(), 2):
        if not set(map(_parse_numbers, first_paths)).isdisjoint(map(_parse_numbers, second_paths)):
            raise UnreadableError(
                directory,
                f"it contains more than one image sequence ({first_paths[0].name}, … and {second_paths[0].name}, …). "
                "Move each sequence to its own directory",
            )
    # "frame.png" belongs to the sequence "frame (2).png", "frame (3).png", but "cover.png" does not.
    frame_paths = [
        path for path in images if _parse_numbers(path) or any(pattern.startswith(path.stem) for pattern in sequences)
    ]
    return frame_paths if sequences and 2 * len(frame_paths) > len(images) else images


def is_multi_frame_image(path: Path) -> bool:
    """Return whether `path` is an animated WebP or PNG, or a multi-page TIFF."""
    if path.suffix.lower() not in MULTI_FRAME_SUFFIXES:
        return False
    try:
        with Image.open(path) as image:
            return has_multiple_frames(image)
    except (OSError, EOFError, SyntaxError, TypeError):  # reading it raises the informative error later
        return False


def has_multiple_frames(image: Image.Image) -> bool:
    """Return whether `image` has a second frame of the same size. A smaller one, or a JPEG's, is a thumbnail."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    first_size = image.size
    image.seek(1)
    second_size = image.size
    image.seek(0)
    return second_size == first_size


def check_link(path: Path) -> None:
    """Raise `UnreadableError` if `path` is a dangling symbolic link."""
    if _is_dangling_link(path):
        raise UnreadableError(path, f"it is a dangling link to {path.readlink()}")


def _is_dangling_link(path: Path) -> bool:
    return path.is_symlink() and not path.exists()


def _is_frame_directory(images: list[Path], video_files: list[Path]) -> bool:
    """Return whether a directory's `images` are frames and its `video_files` previews, and not the reverse."""
    if not video_files:
        return len(images) > 1
    other_videos = [path for path in video_files if not path.stem.lower().startswith("preview")]
    if len(other_videos) > 1 or any(path.suffix.lower() not in ANIMATION_SUFFIXES for path in other_videos):
        return False
    return any(len(paths) > len(video_files) for paths in _group_by_name_pattern(images).values())


def _list_images(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the still images and the multi-frame images in `directory`, opening only the first of each sequence."""
    paths = list_files(directory, IMAGE_SUFFIXES)
    animations = {
        path
        for sequence in _group_by_name_pattern(paths).values()
        if is_multi_frame_image(sequence[0])
        for path in filter(is_multi_frame_image, sequence)
    }
    return [path for path in paths if path not in animations], [path for path in paths if path in animations]


def _group_by_name_pattern(paths: list[Path]) -> dict[str, list[Path]]:
    """Group `paths` by their names with each number replaced, as in "img_#.jpg"."""
    groups = defaultdict(list)
    for path in paths:
        groups[re.sub(r"\d+", "#", path.stem) + path.suffix.lower()].append(path)
    return groups


def _parse_numbers(path: Path) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", path.stem)))


def _sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort `paths` by name, with frame2 before frame10."""
    return natsorted(paths, key=lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)
