"""The index of a video file: which stream to decode, and the frame and timestamp that each of its packets provides."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from motionbook.video.frames import UnreadableError
from motionbook.video.timing import STANDARD_FPS, remove_rounding_errors

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

MAX_CLOCK_JUMP = 10  # seconds; in a transport stream, a longer jump starts a new segment, as in the ffmpeg command
INTERLACED_PROBE_FRAMES = 4  # decoded to measure the frame period, which is twice the spacing of field packets


class StreamIndex(NamedTuple):
    """The result of demuxing a file. Packets are numbered in file order, without the empty ones."""

    stream_index: int
    times: np.ndarray  # seconds from 0, shape (T,)
    first_packet: int  # the number of the first key frame's packet
    skipped_count: int  # frames before the first that can be decoded, which are not in `times`
    frame_indices: dict[int, int] | None  # by packet number; None if the file does not store the presentation order
    pixel_aspect: Fraction  # width / height
    transfer: int  # the transfer characteristic, by its code in ITU-T H.273


class _PacketHeader(NamedTuple):
    number: int
    pts: int | None
    dts: int | None
    duration: int | None
    is_keyframe: bool
    is_discarded: bool  # by an MP4's edit list


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Open `path` with PyAV, and convert FFmpeg errors in the block to `UnreadableError`."""
    import av

    if path.stat().st_size == 0:
        raise UnreadableError(path, "it is not a video (the file is empty, 0 bytes)")
    absolute_path = str(path.absolute())  # FFmpeg would parse the "12" of a relative "12:30.mp4" as a protocol
    # By default, PyAV before version 19 raises an error on metadata that is not UTF-8.
    options: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    with translate_ffmpeg_errors(path), av.open(absolute_path, "r", **options) as container:
        yield container


@contextmanager
def translate_ffmpeg_errors(path: Path) -> Iterator[None]:
    """Convert FFmpeg errors in the block to an `UnreadableError` that names `path`."""
    import av

    try:
        yield
    except av.FFmpegError as error:
        raise UnreadableError(path, f"it is not a video, or is truncated ({error.strerror})") from error


def build_stream_index(path: Path) -> StreamIndex:
    """Index the main video stream of `path`, decoding only its first frames. Raise `UnreadableError` if truncated."""
    with open_container(path) as container:
        stream = container.streams.video[_select_stream(path, container)]
        if stream.codec_context is None:
            raise UnreadableError(path, "FFmpeg has no decoder for its video codec")
        all_packets, first_frames = _scan_packets(container, stream)
        first_packet = next((packet.number for packet in all_packets if packet.is_keyframe), 0)
        fps = _get_declared_fps(container, stream)
        packets = [packet for packet in all_packets if not packet.is_discarded]
        if not packets:
            raise UnreadableError(path, "it is truncated (it contains no frames)")
        if first_frames and first_frames[0].interlaced_frame:
            packets = _drop_second_fields(packets, _measure_frame_period(first_frames, stream, fps))
        is_avi = container.format.name == "avi"

        ordered_packets, times = _order_packets(packets, container, stream, fps)
        _check_complete(path, container, stream, times, len(all_packets))
        if is_avi and 0 < stream.frames < len(times) - 1:
            times = times[: stream.frames]  # an AVI that overwrote a longer file retains that file's trailing packets
        # In an AVI, or a file remuxed from a bare stream, the timestamps of B-frames are in decoding order.
        if ordered_packets is None or is_avi or (stream.codec_context.has_b_frames and ordered_packets == packets):
            skipped_count = min(sum(packet.number < first_packet for packet in packets), len(times) - 1)
            frame_indices = None
        else:
            first_pts = first_frames[0].pts if first_frames else None
            skipped_count = next((index for index, packet in enumerate(ordered_packets) if packet.pts == first_pts), 0)
            frame_indices = {packet.number: index for index, packet in enumerate(ordered_packets[skipped_count:])}
        times = remove_rounding_errors(times[skipped_count:] - times[skipped_count], float(stream.time_base or 0))
        aspect_ratio = stream.sample_aspect_ratio or 1
        pixel_aspect = Fraction(aspect_ratio.numerator, aspect_ratio.denominator)
        transfer = stream.codec_context.color_trc
        return StreamIndex(stream.index, times, first_packet, skipped_count, frame_indices, pixel_aspect, transfer)


def _select_stream(path: Path, container: InputContainer) -> int:
    """Return the position in `container.streams.video` of the default, or else the largest, stream that moves."""
    streams = container.streams.video
    if not streams:
        raise UnreadableError(path, "it is not a video (it has no video stream)")
    if len(streams) == 1:
        return 0
    with open_container(path) as second_container:
        packet_counts = Counter(packet.stream_index for packet in second_container.demux() if packet.size)
    max_packet_count = max(packet_counts[stream.index] for stream in streams)

    def rank_stream(position: int) -> tuple[bool, bool, int]:
        stream = streams[position]
        codec = stream.codec_context
        is_moving = packet_counts[stream.index] > max(1, max_packet_count / 10)  # not a cover or chapter thumbnails
        is_default = bool(stream.disposition & stream.disposition.default)
        return is_moving, is_default, codec.width * codec.height if codec else 0

    return max(range(len(streams)), key=rank_stream)


def _scan_packets(container: InputContainer, stream: VideoStream) -> tuple[list[_PacketHeader], list[VideoFrame]]:
    """Return the headers of all packets of `stream`, and the first frames that decode from its first key frame on."""
    import av

    headers: list[_PacketHeader] = []
    frames: list[VideoFrame] = []
    has_keyframe = False
    for packet in container.demux(stream):
        if packet.size:
            headers.append(
                _PacketHeader(
                    len(headers), packet.pts, packet.dts, packet.duration, packet.is_keyframe, packet.is_discard
                )
            )
        has_keyframe |= packet.is_keyframe
        if has_keyframe and (not frames or (frames[0].interlaced_frame and len(frames) < INTERLACED_PROBE_FRAMES)):
            with suppress(av.FFmpegError):  # reported by decoding
                frames += stream.decode(packet)
    return headers, frames


def _get_declared_fps(container: InputContainer, stream: VideoStream) -> float:
    """Return the frame rate in the header. For a bare stream, FFmpeg's average rate is a constant default."""
    from av.format import Flags

    is_bare = container.format.flags & Flags.no_timestamps.value
    codec_rate = stream.codec_context.framerate if is_bare else None
    return float(codec_rate or stream.average_rate or stream.guessed_rate or STANDARD_FPS)


def _measure_frame_period(frames: list[VideoFrame], stream: VideoStream, fps: float) -> float:
    """Return the spacing of the decoded `frames` in units of the time base, or that of `fps` without timestamps."""
    intervals = np.diff(sorted(frame.pts for frame in frames if frame.pts is not None))
    if len(intervals) and len(intervals) == len(frames) - 1:
        return float(intervals.min())
    return 1 / (fps * float(stream.time_base or 1))


def _drop_second_fields(packets: list[_PacketHeader], frame_period: float) -> list[_PacketHeader]:
    """Return one of `packets` per frame. A field-coded frame has two, which are half of `frame_period` apart."""
    frame_packets = packets[:1]
    for previous, packet in pairwise(packets):
        spacing = previous.duration if packet.pts is None or previous.pts is None else abs(packet.pts - previous.pts)
        if previous is not frame_packets[-1] or spacing is None or spacing > 0.75 * frame_period:
            frame_packets.append(packet)
    return frame_packets


def _order_packets(
    packets: list[_PacketHeader], container: InputContainer, stream: VideoStream, fps: float
) -> tuple[list[_PacketHeader] | None, np.ndarray]:
    """Return `packets` in presentation order, or None if it is unknown, and the frame times in seconds from 0."""
    from av.format import Flags

    constant_rate_times = np.arange(len(packets)) / fps
    is_bare = container.format.flags & Flags.no_timestamps.value
    if is_bare or stream.time_base is None or any(packet.pts is None for packet in packets):
        return None, constant_rate_times
    time_base = float(stream.time_base)
    segment_ids = np.zeros(len(packets), int)
    can_be_joined = bool(container.format.flags & Flags.ts_discont.value)  # each segment may have its own clock
    if can_be_joined:
        dts_steps = np.diff(np.array([packet.dts for packet in packets], float))  # None becomes NaN
        segment_ids[1:] = np.cumsum(dts_steps <= 0)
    pts_values = np.array([packet.pts for packet in packets])
    order = np.lexsort((pts_values, segment_ids))
    times = pts_values[order] * time_base
    intervals = np.diff(times)
    is_join = (np.diff(segment_ids) > 0) | (can_be_joined & (intervals > MAX_CLOCK_JUMP))
    if is_join.all() or not intervals[~is_join].all():
        return None, constant_rate_times
    if is_join.any():
        intervals[is_join] = np.median(intervals[~is_join])
        times = np.cumsum([0, *intervals])
    return [packets[index] for index in order], times - times[0]


def _check_complete(
    path: Path, container: InputContainer, stream: VideoStream, times: np.ndarray, packet_count: int
) -> None:
    """Raise `UnreadableError` if the `packet_count` packets at `times` span fewer frames than `stream` declares."""
    fps = _get_declared_fps(container, stream)
    is_avi = container.format.name == "avi"
    # An AVI with a fine time base counts ticks as frames, so the span is taken from the frame period, not from `fps`.
    period = np.median(np.diff(times)) if len(times) > 1 else 0
    spanned_frame_count = max(packet_count, times[-1] * fps + 1, len(times) * period * fps if is_avi else 0)
    # A header's frame count is often off by one. It also includes an AVI's dropped frames, and the frames that an MP4's
    # edit list excludes.
    expected_frame_count: float = stream.frames
    if "mp4" in container.format.name:
        duration_seconds = (container.duration or np.inf) / 1e6
        expected_frame_count = min(stream.frames, duration_seconds * fps) or stream.frames
    if spanned_frame_count < expected_frame_count - 2:
        raise UnreadableError(path, f"it is truncated (it contains {packet_count} of {stream.frames} frames)")
