"""Precomputed flow from an external program, such as EpicFlow or Brox's, used instead of an estimator.

The method "flo:DIRECTORY" reads `DIRECTORY/<recording name without its suffix>/*.flo` in natural order, and expects
one file per frame pair.
"""

from pathlib import Path, PurePosixPath

import numpy as np

from motionbook import flow, video
from motionbook.data.black_bars import Bars
from motionbook.data.sources import FileSource, Source, hash_files

METHOD_PREFIX = "flo:"


def resolve_method(method: str) -> str:
    """Return `method` with its directory, if it has one, resolved to an absolute path."""
    if not method.startswith(METHOD_PREFIX):
        return method
    directory = Path(method.removeprefix(METHOD_PREFIX)).expanduser()
    if not directory.is_dir():
        raise FileNotFoundError(f"Cannot import flow from {directory}: no such directory.")
    return f"{METHOD_PREFIX}{directory.resolve()}"


def compute_fingerprint(method: str, recording_name: str) -> str:
    """Hash the contents of the `.flo` files that `method` provides for `recording_name`."""
    return METHOD_PREFIX + hash_files(_list_flo_files(_get_flow_directory(method, recording_name)))


class PrecomputedFlow:
    """The `.flo` files of one recording, whose frames are read without `bars`."""

    def __init__(self, method: str, recording_name: str, source: Source, bars: Bars) -> None:
        self.bars = bars
        self.directory = _get_flow_directory(method, recording_name)
        self.paths = _list_flo_files(self.directory)
        if isinstance(source, FileSource):
            self.times = video.read_timestamps(source.path)
        else:
            self.times = source.read_frames(short_side=1).times
        frame_count = len(self.times)
        if len(self.paths) != frame_count - 1:
            raise video.UnreadableError(
                self.directory,
                f"it has {len(self.paths)} .flo files, expected {frame_count - 1} for the {frame_count} frames of "
                f"{recording_name}",
            )

    def read_flow(self, frames: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the flow between consecutive `frames`, at their resolution, composed across frames not in `times`."""
        frame_indices = np.searchsorted(self.times, times)
        height, width = frames.shape[1:3]
        flow_fields = np.zeros((len(frames) - 1, height, width, 2), np.float32)
        for composed_flow, start, stop in zip(flow_fields, frame_indices[:-1], frame_indices[1:], strict=True):
            for path in self.paths[start:stop]:
                composed_flow += flow.warp(self._read_flow_field(path, height, width), composed_flow)
        return flow_fields

    def _read_flow_field(self, path: Path, height: int, width: int) -> np.ndarray:
        try:
            flow_field = flow.read_flo(path)
        except ValueError as error:
            raise video.UnreadableError(self.directory, str(error).removesuffix(".")) from error
        height += 2 * self.bars.top
        width += 2 * self.bars.left
        flow_height, flow_width = flow_field.shape[:2]
        if (flow_height - flow_width) * (height - width) < 0:
            raise video.UnreadableError(
                path, f"its orientation ({flow_width}×{flow_height}) differs from the displayed video's"
            )
        return self.bars.crop_image(flow.resize(np.nan_to_num(flow_field), height, width))  # NaN marks unknown flow


def _get_flow_directory(method: str, recording_name: str) -> Path:
    relative_path = PurePosixPath(recording_name)
    if relative_path.suffix.lower() in video.VIDEO_SUFFIXES | video.IMAGE_SUFFIXES:
        relative_path = relative_path.with_suffix("")
    return Path(method.removeprefix(METHOD_PREFIX), relative_path)


def _list_flo_files(directory: Path) -> list[Path]:
    return video.list_files(directory, {".flo"}) if directory.is_dir() else []
