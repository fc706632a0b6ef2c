from fractions import Fraction

import av
import numpy as np
import pytest
from synthetic_video_files import assert_frames_close, encode_video, remux_video, write_field_coded_h264

from motionbook import video

pytestmark = pytest.mark.filterwarnings("error::motionbook.video.FrameLossWarning")


@pytest.mark.parametrize("filename", ["a.h264", "a.mts", "a.mp4", "a.mkv"])
def test_read_counts_two_field_packets_as_one_frame(tmp_path, filename):
    def set_field_timestamp(number, packet):
        packet.time_base = Fraction(1, 50)
        packet.pts = packet.dts = number
        packet.duration = 1
        return packet

    grey_levels = np.arange(40, 160, 10)
    path = write_field_coded_h264(tmp_path / "a.h264", grey_levels.tolist())
    if filename != path.name:
        path = remux_video(path, tmp_path / filename, set_field_timestamp)
    frames, times = video.read_with_timestamps(path)
    np.testing.assert_allclose(frames.mean(axis=(1, 2, 3)), (grey_levels - 16) * 255 / 219, atol=2)
    np.testing.assert_allclose(video.read_timestamps(path), np.arange(12) / 25)
    np.testing.assert_allclose(times, np.arange(12) / 25)


@pytest.mark.parametrize("second_start", [0, 3, 90_000])
@pytest.mark.parametrize(("suffix", "codec"), [(".ts", "libx264"), (".ts", "mpeg2video"), (".mpg", "mpeg2video")])
def test_read_joins_segments_with_independent_clocks(tmp_path, make_translating_video, suffix, codec, second_start):
    frames = make_translating_video(16, u=2)
    first_path = encode_video(tmp_path / f"a{suffix}", frames[:8], codec, "yuv420p")
    second_pts_values = range(second_start, second_start + 8)
    second_path = encode_video(tmp_path / f"b{suffix}", frames[8:], codec, "yuv420p", second_pts_values)
    first_path.write_bytes(first_path.read_bytes() + second_path.read_bytes())
    decoded_frames, times = video.read_with_timestamps(first_path)
    assert_frames_close(decoded_frames, frames)
    np.testing.assert_allclose(times, np.arange(16) / 25, atol=1e-9)


@pytest.mark.parametrize(("filename", "codec"), [("a.h264", "libx264"), ("a.hevc", "libx265"), ("a.m2v", "mpeg2video")])
def test_read_uses_declared_rate_of_bare_stream(tmp_path, make_translating_video, filename, codec):
    path = encode_video(tmp_path / filename, make_translating_video(), codec, "yuv420p", rate=50)
    assert video.find_videos(tmp_path) == [path]
    np.testing.assert_allclose(video.read_with_timestamps(path).times, np.arange(6) / 50)


def test_read_keeps_all_frames_of_240_fps_on_coarse_clock(tmp_path, make_translating_video):
    options = {"video_track_timescale": "600"}
    path = encode_video(tmp_path / "a.mov", make_translating_video(24), options=options, rate=240)
    np.testing.assert_allclose(np.diff(video.read_with_timestamps(path).times), np.full(23, 1 / 240), rtol=0.01)


@pytest.mark.parametrize(
    ("filename", "first_frame_count", "default_index"), [("a.mkv", 1, 1), ("a.mp4", 1, 0), ("a.mkv", 6, 1)]
)
def test_read_selects_main_stream(tmp_path, make_translating_video, filename, first_frame_count, default_index):
    frames = make_translating_video()
    with av.open(str(tmp_path / filename), "w") as container:
        streams = [container.add_stream("libx264", rate=25, width=64, height=48) for _ in range(2)]
        streams[default_index].disposition = av.stream.Disposition.default.value
        for stream, images in zip(streams, [255 - frames[:first_frame_count], frames], strict=True):
            for image in images:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
            container.mux(stream.encode())
    assert_frames_close(video.read(tmp_path / filename), frames)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_read_keeps_b_frames_with_timestamps_in_decoding_order(tmp_path, make_translating_video, suffix):
    def set_decoding_order_timestamp(number, packet):
        packet.time_base = Fraction(1, 25)
        packet.pts = packet.dts = number
        packet.duration = 1
        return packet

    bare_path = encode_video(tmp_path / "a.h264", make_translating_video(12))
    path = remux_video(bare_path, tmp_path / f"a{suffix}", set_decoding_order_timestamp)
    np.testing.assert_array_equal(video.read(path), video.read(bare_path))
