"""Writers of small video files in the forms that cameras and editors produce."""

import re
from fractions import Fraction

import av
import numpy as np


def encode_video(
    path, frames, codec="libx264", pix_fmt="yuv444p", pts_values=None, configure_stream=None, options=None, rate=25
):
    """Encode `frames` to `path` with PyAV, and return `path`. `pts_values` are timestamps in units of 1/`rate` s."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = pix_fmt
        if configure_stream:
            configure_stream(stream)
        for index, image in enumerate(frames):
            input_format = "rgba" if image.shape[-1] == 4 else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), input_format)
            frame.pts = index if pts_values is None else pts_values[index]
            frame.time_base = Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def assert_frames_close(actual, expected, tolerance=12):
    """Assert that `actual` is uint8, has the shape of `expected`, and has a mean absolute error below `tolerance`."""
    assert (actual.shape, actual.dtype) == (expected.shape, np.uint8)
    assert np.abs(actual.astype(int) - expected).mean() < tolerance


def set_codec_options(**options):
    """Return a `configure_stream` function for `encode_video` that passes `options` to the encoder."""
    return lambda stream: setattr(stream.codec_context, "options", options)


def remux_video(input_path, output_path, edit_packet=lambda number, packet: packet):
    """Copy the packets of `input_path` through `edit_packet`, which may return None, and return `output_path`."""
    with av.open(str(input_path)) as input_container, av.open(str(output_path), "w") as output_container:
        stream = output_container.add_stream_from_template(input_container.streams.video[0])
        packets = [packet for packet in input_container.demux(video=0) if packet.size]
        for number, packet in enumerate(packets):
            if edited_packet := edit_packet(number, packet):
                edited_packet.stream = stream
                output_container.mux(edited_packet)
    return output_path


def write_field_coded_h264(path, grey_levels):
    """Write a bare 25 fps H.264 stream of 16×32 frames, each as two field pictures, which x264 cannot encode."""

    def encode_golomb(value):
        return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)

    def make_nal_unit(header, bits):
        bits += "1" + "0" * (-(len(bits) + 1) % 8)
        payload = int(bits, 2).to_bytes(len(bits) // 8)
        return b"\0\0\0\1" + bytes([header]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)

    timing_info = f"0000 1 {1:032b} {50:032b} 1 0000"
    sequence_parameters = f"{77:08b} {0:08b} {30:08b} 1 {encode_golomb(4)} 011 011 0 1 1 0 0 1 0 1 {timing_info}"
    content = make_nal_unit(0x67, sequence_parameters.replace(" ", "")) + make_nal_unit(0x68, "1100111000111000")
    for index, grey_level in enumerate(grey_levels):
        for is_bottom_field in (0, 1):
            is_idr = index == is_bottom_field == 0
            slice_header = f"1{encode_golomb(7)}1{index:08b}1{is_bottom_field}{'100' if is_idr else '0'}1"
            bits = slice_header + encode_golomb(25)  # one I_PCM macroblock
            bits += "0" * (-len(bits) % 8) + f"{grey_level:08b}" * 256 + f"{128:08b}" * 128
            content += make_nal_unit(0x65 if is_idr else 0x61, bits)
    path.write_bytes(content)
    return path
