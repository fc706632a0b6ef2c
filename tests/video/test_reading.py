from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
from PIL import Image
from synthetic_video_files import assert_frames_close, encode_video

from motionbook import flow, video


@pytest.fixture
def frames(make_translating_video):
    """A video of shape (6, 48, 64, 3)."""
    return make_translating_video()


@pytest.mark.parametrize("filename", ["a.mp4", "a.gif", "A.MP4", "José 走る (1).mp4", "12:30.mp4"])
def test_write_round_trips_frames_and_timestamps(tmp_path, monkeypatch, frames, filename):
    monkeypatch.chdir(tmp_path)
    video.write(filename, frames, fps=12.5)
    decoded_frames, times = video.read_with_timestamps(filename)
    assert_frames_close(decoded_frames, frames)
    np.testing.assert_allclose(np.diff(times), 0.08)
    assert [path.name for path in tmp_path.iterdir()] == [filename]


def test_write_pads_odd_mp4_dimensions_to_even(tmp_path, make_translating_video):
    video.write(tmp_path / "a.mp4", make_translating_video(height=33, width=35))
    assert video.read(tmp_path / "a.mp4").shape == (6, 34, 36, 3)


@pytest.mark.parametrize(
    "invalid_frames", [np.zeros((2, 8, 8, 3)), np.zeros((8, 8, 3), np.uint8), np.zeros((0, 8, 8, 3), np.uint8)]
)
def test_write_rejects_invalid_frames_and_preserves_existing_file(tmp_path, invalid_frames):
    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(ValueError, match="frames must"):
        video.write(tmp_path / "a.mp4", invalid_frames)
    assert (tmp_path / "a.mp4").read_text() == "old"


@pytest.mark.parametrize(
    ("filename", "codec", "pix_fmt"),
    [
        ("a.mp4", "libx264", "yuv444p10le"),
        ("a.webm", "libvpx-vp9", "yuv444p"),
        ("a.avi", "mjpeg", "yuvj444p"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.avi", "libx264", "yuv444p"),
        ("a.mkv", "ffv1", "yuv444p"),
        ("a.ts", "libx264", "yuv444p"),
    ],
)
def test_read_decodes_each_container_and_codec(tmp_path, make_translating_video, filename, codec, pix_fmt):
    frames = make_translating_video(height=47, width=63)
    assert_frames_close(video.read(encode_video(tmp_path / filename, frames, codec, pix_fmt)), frames)


@pytest.mark.parametrize("is_flipped", [False, True])
@pytest.mark.parametrize("quarter_turns", [0, 1, 2, 3])
def test_read_applies_display_rotation_and_flip(tmp_path, frames, quarter_turns, is_flipped):
    def set_display_matrix(stream):
        stream.set_display_rotation(90 * quarter_turns, hflip=is_flipped)

    stored_frames = np.rot90(frames[:, :, :: -1 if is_flipped else 1], -quarter_turns, axes=(1, 2))
    path = encode_video(tmp_path / "a.mov", stored_frames, configure_stream=set_display_matrix)
    assert_frames_close(video.read(path), frames)


@pytest.mark.parametrize(
    ("colour_space", "colour_range", "yuv"), [(1, 1, (81, 121, 198)), (1, 2, (75, 120, 207)), (6, 1, (94, 113, 197))]
)
def test_read_uses_tagged_colour_space_and_range(tmp_path, colour_space, colour_range, yuv):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate=25, width=32, height=32, pix_fmt="yuv444p")
        frame = av.VideoFrame.from_ndarray(np.tile(np.uint8(yuv)[:, None, None], (1, 32, 32)), format="yuv444p")
        for target in (stream.codec_context, frame):
            target.colorspace = colour_space
            target.color_range = colour_range
        container.mux([*stream.encode(frame), *stream.encode()])
    assert video.read(tmp_path / "a.mp4")[0, 0, 0].tolist() == pytest.approx((200, 40, 60), abs=3)


def test_read_keeps_initial_resolution_after_midstream_change(tmp_path, make_translating_video):
    frames = make_translating_video(12)
    full_size_path = encode_video(tmp_path / "a.ts", frames[:6])
    half_size_path = encode_video(tmp_path / "b.ts", frames[6:, ::2, ::2], pts_values=range(6, 12))
    (tmp_path / "concatenated.ts").write_bytes(full_size_path.read_bytes() + half_size_path.read_bytes())
    assert_frames_close(video.read(tmp_path / "concatenated.ts"), frames)


def test_read_decodes_animated_png(tmp_path, frames):
    first_image, *remaining_images = map(Image.fromarray, frames)
    first_image.save(tmp_path / "a.apng", save_all=True, append_images=remaining_images, duration=40)
    assert_frames_close(video.read(tmp_path / "a.apng"), frames, tolerance=1)


def test_read_applies_sample_aspect_ratio(tmp_path, make_translating_video):
    def set_aspect_ratio(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = encode_video(tmp_path / "a.mp4", make_translating_video(width=32), configure_stream=set_aspect_ratio)
    assert video.read(path).shape == (6, 48, 64, 3)


def test_read_accepts_non_utf8_metadata(tmp_path, frames):
    def set_title(stream):
        stream.container.metadata.update(title="cafe!")

    path = encode_video(tmp_path / "a.avi", frames, "ffv1", configure_stream=set_title)
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert_frames_close(video.read(path), frames)


def test_read_subsamples_variable_frame_rate_to_constant(tmp_path, make_translating_video):
    pts_values = [*range(10), *range(10, 24, 2)]
    path = encode_video(tmp_path / "a.mp4", make_translating_video(24)[pts_values], pts_values=pts_values)
    np.testing.assert_allclose(np.median(flow.estimate(video.read(path))[..., 0], axis=(1, 2)), 2, atol=0.15)


def test_read_applies_start_stop_and_short_side(tmp_path, frames):
    path = encode_video(tmp_path / "a.mp4", frames)
    np.testing.assert_array_equal(video.read(path, start=2, stop=5), video.read(path)[2:5])
    assert video.read(path, short_side=24).shape == (6, 24, 32, 3)
    assert video.read(path, short_side=500).shape == (6, 48, 64, 3)
    with pytest.raises(ValueError, match="none of its 6 frames"):
        video.read(path, start=6)


def test_read_raises_when_frames_exceed_available_memory(tmp_path, frames, monkeypatch):
    memory_statistics = psutil.virtual_memory()._replace(available=1000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory_statistics)
    with pytest.raises(MemoryError, match="short_side"):
        video.read(encode_video(tmp_path / "a.mp4", frames))


def test_read_sorts_frame_directory_naturally_and_rejects_mixed_sizes(tmp_path, make_translating_video):
    frames = make_translating_video(12)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"frame{index}.PNG")
    (tmp_path / "Thumbs.db").write_text("not an image")
    (tmp_path / "._frame0.png").write_text("not an image")
    np.testing.assert_array_equal(video.read(tmp_path), frames)
    Image.new("RGB", (8, 8)).save(tmp_path / "frame9.PNG")
    with pytest.raises(ValueError, match=r"frame9\.PNG has size 8×8, expected 64×48"):
        video.read(tmp_path)


def test_read_scales_16_bit_images_to_8_bits(tmp_path):
    Image.fromarray(np.full((8, 8), 0x8000, np.uint16)).save(tmp_path / "0.png")
    assert (video.read(tmp_path) == 128).all()


def test_read_downscales_frame_directory_without_biasing_flow(tmp_path, make_translating_video):
    for index, frame in enumerate(make_translating_video(2, 120, 120, u=2)):
        Image.fromarray(frame).save(tmp_path / f"{index}.png")
    flow_field = flow.estimate(video.read(tmp_path, short_side=76))[0, 8:-8, 8:-8]
    assert np.abs(flow_field - [2 * 76 / 120, 0]).mean() < 0.012


@pytest.mark.parametrize(("content", "expected_reason"), [(b"", "empty"), (b"<html>404</html>", "not a video")])
def test_read_reports_path_and_reason_for_invalid_file(tmp_path, content, expected_reason):
    (tmp_path / "invalid.avi").write_bytes(content)
    with pytest.raises(video.UnreadableError, match=rf"invalid\.avi.*{expected_reason}"):
        video.read(tmp_path / "invalid.avi")


@pytest.mark.parametrize(
    ("filename", "codec", "options"),
    [("a.mp4", "libx264", None), ("a.mp4", "libx264", {"movflags": "faststart"}), ("a.avi", "ffv1", None)],
)
def test_read_rejects_truncated_file(tmp_path, make_translating_video, filename, codec, options):
    path = encode_video(tmp_path / filename, make_translating_video(60, u=0.7, v=0.4), codec, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(video.UnreadableError, match="is truncated"):
        video.read(path)


def test_read_ignores_packets_beyond_avi_frame_count(find_real_dataset):
    assert len(video.read(find_real_dataset("weizmann") / "run" / "lena_run1.avi")) == 28
