import cv2
import numpy as np
import pytest
from PIL import Image

from motionbook import video


@pytest.mark.parametrize(("filename", "period"), [("a.webp", 0.1), ("a.png", 0.1), ("a.tif", 0.04)])
def test_read_decodes_multi_frame_image(tmp_path, make_translating_video, filename, period):
    frames = make_translating_video()
    first_image, *remaining_images = map(Image.fromarray, frames)
    paths = [tmp_path / filename, tmp_path / f"b{filename}"]
    for path in paths:
        first_image.save(path, save_all=True, append_images=remaining_images, duration=100, lossless=True)
    assert video.find_videos(tmp_path) == paths
    decoded_frames, times = video.read_with_timestamps(paths[0], start=1)
    np.testing.assert_array_equal(decoded_frames, frames[1:])
    np.testing.assert_allclose(times, np.arange(1, 6) * period)
    with pytest.raises(video.UnreadableError, match="is animated"):
        video.read(tmp_path)


@pytest.mark.parametrize(
    ("suffix", "dtype", "full_scale", "channel_count"),
    [
        (".png", np.uint16, 2**10, 1),
        (".png", np.uint16, 2**12, 1),
        (".png", np.uint16, 2**12, 3),
        (".png", np.uint16, 2**16, 3),
        (".tif", np.uint16, 2**14, 3),
        (".tif", np.float32, 1, 1),
        (".tif", np.float32, 256, 1),
    ],
)
def test_read_scales_deep_frames_alike(tmp_path, make_translating_video, suffix, dtype, full_scale, channel_count):
    frames = make_translating_video(3)[..., :channel_count]
    frames[0] //= 8  # a dark frame must not be scaled by its own peak
    for index, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{index}{suffix}"), (frame[..., ::-1] * (full_scale / 256)).astype(dtype))
    np.testing.assert_array_equal(video.read(tmp_path)[..., :channel_count], frames)
    np.testing.assert_array_equal(video.read(tmp_path, stop=1)[..., :channel_count], frames[:1])


@pytest.mark.parametrize("value", [-1, 5, 1e6, np.nan])
def test_read_rejects_float_frames_with_unknown_scale(tmp_path, value):
    Image.fromarray(np.full((8, 8), value, np.float32)).save(tmp_path / "0.tif")
    with pytest.raises(video.UnreadableError, match="expected floats from 0 to 1"):
        video.read(tmp_path)


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", ".png"), ("LA", ".png"), ("RGBA", ".tif")])
def test_read_composites_transparent_images_over_white(tmp_path, mode, suffix):
    Image.fromarray(np.uint8([[[0, 0, 0, 0], [0, 0, 0, 128], [0, 0, 0, 255]]])).convert(mode).save(
        tmp_path / f"0{suffix}"
    )
    assert video.read(tmp_path)[0, 0, :, 0].tolist() == [255, 127, 0]
