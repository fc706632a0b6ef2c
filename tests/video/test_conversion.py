import numpy as np
import pytest
from synthetic_video_files import encode_video, set_codec_options

from motionbook import video


@pytest.mark.parametrize(("filename", "codec"), [("a.mts", "libx264"), ("a.mpg", "mpeg2video"), ("a.mov", "libx264")])
def test_read_deinterlaces_flagged_frames(tmp_path, make_translating_video, filename, codec):
    def compute_combing(frames):
        return np.abs(np.diff(frames.mean(axis=-1), n=2, axis=1)).mean()

    fields = make_translating_video(12, u=3)
    woven_frames = fields[::2].copy()
    woven_frames[:, 1::2] = fields[1::2, 1::2]
    configure_stream = set_codec_options(flags="+ildct+ilme")
    frames = video.read(encode_video(tmp_path / filename, woven_frames, codec, "yuv420p", None, configure_stream))
    assert len(frames) == 6
    assert compute_combing(frames) < compute_combing(woven_frames) / 4


@pytest.mark.parametrize(
    ("filename", "codec", "pix_fmt"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
        ("a.apng", "apng", "rgba"),
    ],
)
def test_read_composites_transparent_pixels_over_white(tmp_path, make_translating_video, filename, codec, pix_fmt):
    frames = make_translating_video(3)
    alpha = np.zeros_like(frames[..., :1])
    alpha[:, :16] = 255
    path = encode_video(tmp_path / filename, np.concatenate([frames, alpha], axis=-1), codec, pix_fmt)
    decoded_frames = video.read(path)
    assert decoded_frames[:, 24:].min() > 250
    assert np.abs(decoded_frames[:, :12].astype(int) - frames[:, :12]).mean() < 12
