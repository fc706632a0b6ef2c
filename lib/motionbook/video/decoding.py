"""Decoding of video files with FFmpeg, which continues past damaged packets and reports the lost frames."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from motionbook.video.conversion import FrameConverter, deinterlace_frames
from motionbook.video.demuxing import build_stream_index, open_container, translate_ffmpeg_errors
from motionbook.video.frames import FrameLossWarning, UnreadableError
from motionbook.video.samples import infer_full_scale, scale_to_8_bits

if TYPE_CHECKING:
    from av import VideoCodecContext, VideoFrame, VideoStream

ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's native decoders ignore WebM's alpha plane


class VideoFileReader:
    """The frames of the main video stream of the file `path`.

    Attributes:
        times: The timestamp of each frame in seconds, shape (T,).
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index = build_stream_index(path)
        self.times = self.index.times
        self._has_decoder_error = False

    def decode_frames(self, frame_indices: np.ndarray, short_side: int | None) -> Iterator[np.ndarray]:
        """Yield the frames at the ascending `frame_indices` as uint8 RGB, downscaled to at most `short_side`.

        A lost frame is replaced by the previous one, so that frame indices and timestamps remain valid.
        """
        with translate_ffmpeg_errors(self.path):
            yield from self._select_frames(frame_indices, short_side)

    def _select_frames(self, frame_indices: np.ndarray, short_side: int | None) -> Iterator[np.ndarray]:
        converter = None
        pixels = None
        yielded_count = 0
        intact_count = 0
        last_index = -1
        for last_index, frame in deinterlace_frames(self._decode_with_recovery()):
            converter = converter or FrameConverter(frame, self.index.pixel_aspect, self.index.transfer, short_side)
            intact_count += not frame.is_corrupt
            while yielded_count < len(frame_indices) and frame_indices[yielded_count] <= last_index:
                if pixels is None or frame_indices[yielded_count] == last_index:
                    pixels = converter.convert_frame(self._rescale_16_bit_grey(frame))
                yield pixels
                yielded_count += 1
            if yielded_count == len(frame_indices):
                break
        else:
            if pixels is None:
                raise UnreadableError(self.path, "none of its frames can be decoded")
            # Without an error, an AVI may still end with placeholder packets that contain no picture.
            if self._has_decoder_error or self.index.frame_indices is not None:
                last_index = len(self.times) - 1
        self._report_loss(last_index + 1, intact_count)

    def _report_loss(self, frame_count: int, intact_count: int) -> None:
        """Warn if frames were skipped at the start, or fewer than the next `frame_count` decoded without errors."""
        skipped_count = self.index.skipped_count
        losses = []
        if skipped_count:
            losses.append(f"the first {skipped_count} frame(s) lack a key frame, and are skipped")
        if intact_count < frame_count:
            losses.append(f"{frame_count - intact_count} of {frame_count} frames are damaged or lost")
        if losses:
            warnings.warn(f"{self.path}: {'; '.join(losses)}.", FrameLossWarning, stacklevel=1)

    def _decode_with_recovery(self) -> Iterator[tuple[int, VideoFrame]]:
        """Yield the index and the picture of each frame that decodes, in ascending order."""
        import av

        last_index = -1
        # After an error, a frame-threaded decoder also discards intact frames, so decoding restarts without it.
        for is_recovering in (False, True):
            with open_container(self.path) as container:
                stream = container.streams[self.index.stream_index]
                assert isinstance(stream, av.VideoStream)
                for index, frame in self._decode_packets(stream, is_recovering):
                    if last_index < index < len(self.times):
                        last_index = index
                        yield index, frame
            if not self._has_decoder_error:
                return

    def _decode_packets(self, stream: VideoStream, is_recovering: bool) -> Iterator[tuple[int, VideoFrame]]:
        """Yield (frame index, frame) from `stream`, up to the first decoder error unless `is_recovering`."""
        import av

        assert isinstance(stream.container, av.container.InputContainer)
        decoder = _create_decoder(stream)
        decoder.thread_type = "SLICE" if is_recovering else "AUTO"
        frame_indices = self.index.frame_indices
        packets = (packet for packet in stream.container.demux(stream) if packet.size)
        next_index = 0
        for number, packet in enumerate(chain(packets, [None])):  # None flushes the decoder
            if number < self.index.first_packet:
                continue
            if packet is not None and frame_indices is not None:
                packet.pts = frame_indices.get(number, -1)  # the decoder copies it to the frame, after reordering
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                self._has_decoder_error = True
                if not is_recovering:
                    return
                next_index += 1
                continue
            for frame in frames:
                yield next_index if frame_indices is None or frame.pts is None else frame.pts, frame
                next_index += 1

    def _rescale_16_bit_grey(self, frame: VideoFrame) -> VideoFrame:
        """Return `frame`, in 8 bits if it is 16-bit greyscale in a video whose samples have fewer significant bits."""
        if not frame.format.name.startswith("gray16") or self._full_scale == 2**16:
            return frame
        return frame.from_ndarray(scale_to_8_bits(frame.to_ndarray(), self._full_scale), "gray")

    @cached_property
    def _full_scale(self) -> int:
        return infer_full_scale((frame.to_ndarray() for _, frame in self._decode_with_recovery()), self.path)


def _create_decoder(stream: VideoStream) -> VideoCodecContext:
    """Return the decoder of `stream`, or one that also decodes its alpha plane."""
    import av

    has_alpha_plane = any(key.lower() == "alpha_mode" and value == "1" for key, value in stream.metadata.items())
    if has_alpha_plane and stream.codec_context.name in ALPHA_DECODERS:
        return cast("VideoCodecContext", av.CodecContext.create(ALPHA_DECODERS[stream.codec_context.name], "r"))
    return stream.codec_context
