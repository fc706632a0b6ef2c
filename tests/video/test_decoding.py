import av
import numpy as np
import pytest
from synthetic_video_files import assert_frames_close, encode_video, remux_video, set_codec_options

from motionbook import video

KEYFRAME_EVERY_4 = set_codec_options(g="4", keyint_min="4", bf="0")


@pytest.mark.parametrize(
    ("suffix", "codec", "pix_fmt", "bad_index"),
    [
        (".mp4", "libx264", "yuv420p", 3),
        (".mp4", "libx264", "yuv420p", 11),
        (".webm", "libvpx-vp9", "yuv420p", 7),
        (".avi", "mjpeg", "yuvj420p", 7),
    ],
)
def test_read_replaces_and_reports_bad_packet(tmp_path, make_translating_video, suffix, codec, pix_fmt, bad_index):
    path = encode_video(tmp_path / f"a{suffix}", make_translating_video(13), codec, pix_fmt, None, KEYFRAME_EVERY_4)
    expected_frames = video.read(path)
    expected_frames[bad_index] = expected_frames[bad_index - 1]
    with av.open(str(path)) as container:
        payload = [bytes(packet) for packet in container.demux()][bad_index]
    path.write_bytes(path.read_bytes().replace(payload, b"\x55" * len(payload)))
    with pytest.warns(video.FrameLossWarning, match=rf"a\{suffix}: 1 of 13 frames"):
        np.testing.assert_array_equal(video.read(path), expected_frames)


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".webm", "libvpx-vp9"), (".mkv", "libx264"), (".ts", "mpeg2video"), (".avi", "mpeg4")]
)
def test_read_skips_and_reports_frames_before_first_keyframe(tmp_path, make_translating_video, suffix, codec):
    path = encode_video(tmp_path / f"a{suffix}", make_translating_video(12), codec, "yuv420p", None, KEYFRAME_EVERY_4)
    late_path = remux_video(path, tmp_path / f"b{suffix}", lambda number, packet: packet if number else None)
    with pytest.warns(video.FrameLossWarning, match="the first 3 frame"):
        frames, times = video.read_with_timestamps(late_path)
    np.testing.assert_array_equal(frames, video.read(path)[4:])
    np.testing.assert_allclose(times, np.arange(8) / 25, atol=1e-9)


def test_read_scales_12_bit_samples_in_16_bit_video(tmp_path, make_translating_video):
    grey_frames = make_translating_video()[..., 0]
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=25, width=64, height=48, pix_fmt="gray16le")
        for image in grey_frames.astype(np.uint16) * 16:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray16le")))
    assert_frames_close(video.read(tmp_path / "a.mkv")[..., 0], grey_frames, tolerance=1)
