"""Conversion of decoded FFmpeg frames to 8-bit RGB as displayed: deinterlacing, alpha, tone mapping and orientation."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from itertools import chain, groupby
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageFilter

from motionbook.video.frames import compute_scaled_size
from motionbook.video.samples import composite_over_white

if TYPE_CHECKING:
    from av import VideoFrame
    from av.filter import Graph

HDR_TRANSFERS = {16: "smpte2084", 18: "arib-std-b67"}  # PQ and HLG, by their code in ITU-T H.273
LUT_SIZE = 52  # lattice points per channel, which are 5 levels apart


class FrameConverter:
    """Converts frames with the H.273 code `transfer` to the display size of `first_frame`, or at most `short_side`."""

    def __init__(self, first_frame: VideoFrame, pixel_aspect: Fraction, transfer: int, short_side: int | None) -> None:
        from av.video.reformatter import VideoReformatter

        self.reformatter = VideoReformatter()
        self.axis_order, self.flip_slices = _get_display_orientation(first_frame)
        display_width = round(first_frame.width * pixel_aspect)
        self.height, self.width = compute_scaled_size(first_frame.height, display_width, short_side)
        self.hdr_transfer = HDR_TRANSFERS.get(transfer)

    def convert_frame(self, frame: VideoFrame) -> np.ndarray:
        """Return `frame` as uint8 RGB, shape (H, W, 3)."""
        if _has_alpha(frame.format.name):
            frame = _remove_transparency(frame)
        pixels = self.reformatter.reformat(frame, self.width, self.height, "rgb24", interpolation="AREA").to_ndarray()
        if self.hdr_transfer:
            pixels = np.array(Image.fromarray(pixels).filter(_build_tone_mapping_lut(self.hdr_transfer)))
        return np.ascontiguousarray(pixels.transpose(self.axis_order)[self.flip_slices])


def deinterlace_frames(indexed_frames: Iterable[tuple[int, VideoFrame]]) -> Iterator[tuple[int, VideoFrame]]:
    """Yield `indexed_frames`, with each frame that is flagged as interlaced reconstructed from its first field."""
    for interlaced_format, run in groupby(indexed_frames, lambda item: _get_interlaced_format(item[1])):
        if interlaced_format:
            run = _apply_bwdif(run)
        yield from run


def _get_interlaced_format(frame: VideoFrame) -> tuple[int, int, str] | None:
    """Return the properties of an interlaced `frame` that a filter graph requires to be constant, or None."""
    return (frame.width, frame.height, frame.format.name) if frame.interlaced_frame else None


def _apply_bwdif(indexed_frames: Iterable[tuple[int, VideoFrame]]) -> Iterator[tuple[int, VideoFrame]]:
    """Yield `indexed_frames` through FFmpeg's deinterlacer, whose output lags its input by one frame."""
    pending_indices = deque[int]()
    graph = None
    for index, frame in chain(indexed_frames, [(-1, None)]):  # None flushes the graph
        if frame is not None:
            graph = graph or _build_filter_graph(frame, ("bwdif", "mode=send_frame"))
        assert graph is not None
        graph.vpush(frame)
        pending_indices.append(index)
        if len(pending_indices) > 1:
            yield pending_indices.popleft(), graph.vpull()


def _build_filter_graph(frame: VideoFrame, *filters: tuple[str, str]) -> Graph:
    """Return a chain of `filters`, each a name and its arguments, for input with the format of `frame`."""
    from av.filter import Graph

    graph = Graph()
    source_arguments = (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/25:pixel_aspect=1/1:"
        f"colorspace={int(frame.colorspace)}:range={int(frame.color_range)}"
    )
    nodes = [graph.add(name, arguments) for name, arguments in [("buffer", source_arguments), *filters]]
    graph.link_nodes(*nodes, graph.add("buffersink")).configure()
    return graph


@cache
def _build_tone_mapping_lut(transfer: str) -> ImageFilter.Color3DLUT:
    """Tabulate FFmpeg's mapping from BT.2020 with `transfer` to BT.709, which takes seconds to initialise."""
    from av import VideoFrame

    levels = np.linspace(0, 65535, LUT_SIZE).round().astype(np.uint16)
    blue, green, red = np.meshgrid(levels, levels, levels, indexing="ij")
    lattice = VideoFrame.from_ndarray(np.stack([red, green, blue], axis=-1).reshape(LUT_SIZE, -1, 3), "rgb48le")
    graph = _build_filter_graph(
        lattice,
        ("setparams", f"color_primaries=bt2020:color_trc={transfer}"),
        ("scale", "out_primaries=bt709:out_transfer=bt709:intent=perceptual"),
        ("format", "rgb48le"),
    )
    graph.vpush(lattice)
    return ImageFilter.Color3DLUT(LUT_SIZE, graph.vpull().to_ndarray().ravel() / 65535)


@cache
def _has_alpha(format_name: str) -> bool:
    from av import VideoFormat

    pixel_format = VideoFormat(format_name)
    return pixel_format.has_palette or any(component.is_alpha for component in pixel_format.components)


def _remove_transparency(frame: VideoFrame) -> VideoFrame:
    """Return `frame` composited over white, or `frame` itself if it is opaque."""
    from av import VideoFrame

    pixels = frame.to_ndarray(format="rgba")
    if pixels[..., 3].min() == 255:
        return frame
    return VideoFrame.from_ndarray(np.asarray(composite_over_white(Image.fromarray(pixels))), "rgb24")


def _get_display_orientation(frame: VideoFrame) -> tuple[tuple[int, int, int], tuple[slice, slice]]:
    """Return the axis order and the (row, column) slices that apply the display matrix of `frame` to its array."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    matrix = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3) if side_data else np.eye(3)
    is_transposed = abs(matrix[0, 1]) > abs(matrix[0, 0])
    axis_order = (1, 0, 2) if is_transposed else (0, 1, 2)
    row_scale = matrix[0, 1] if is_transposed else matrix[1, 1]
    column_scale = matrix[1, 0] if is_transposed else matrix[0, 0]
    return axis_order, np.s_[:: -1 if row_scale < 0 else 1, :: -1 if column_scale < 0 else 1]
