from dataclasses import replace

import numpy as np
import pytest

from motionbook import data, flow
from motionbook.data.black_bars import Bars, open_stream_without_bars
from motionbook.data.sources import ArraySource
from motionbook.settings import Size

SIZE = Size(16, 32, 4)


def add_bars(frames, top, left):
    return np.pad(frames, ((0, 0), (top, top), (left, left), (0, 0)))


@pytest.mark.parametrize(("top", "left"), [(0, 40), (12, 0), (12, 40)])
def test_motion_framing_equals_that_of_picture_between_bars(make_translating_video, top, left):
    picture = make_translating_video(18, 48, 40) // 2 + 100
    picture[0] = 0  # a black first frame
    cropped_picture = Bars(2 * bool(top), 2 * bool(left)).crop_image(picture.transpose(1, 2, 0, 3))
    windows, expected_windows = (
        replace(data.Recording.from_array(frames), method="dis").load_cached_windows(SIZE)
        for frames in (add_bars(picture, top, left), cropped_picture.transpose(2, 0, 1, 3))
    )
    assert len(windows) == 1
    assert windows.tobytes() == expected_windows.tobytes()


def test_open_stream_without_bars_scales_picture_to_short_side():
    source = ArraySource(add_bars(np.full((2, 320, 180, 3), 128, np.uint8), 0, 200), 25)
    stream, _ = open_stream_without_bars(source, None, 152)
    frame = next(stream.frames)
    assert frame.shape[1] == pytest.approx(152, abs=2)
    assert frame.min() == 128


def test_open_stream_without_bars_keeps_black_background():
    frames = np.zeros((12, 64, 96, 3), np.uint8)
    for t, frame in enumerate(frames):
        frame[20:44, 20 + 3 * t : 40 + 3 * t] = 200
    stream, _ = open_stream_without_bars(ArraySource(frames, 25), None, 152)
    np.testing.assert_array_equal(list(stream.frames), frames)


def test_precomputed_flow_is_cropped_with_bars(tmp_path, make_translating_video):
    picture = make_translating_video(17, 40, 40) // 2 + 100
    recording = replace(data.Recording.from_array(add_bars(picture, 0, 30)), method=f"flo:{tmp_path}")
    flow_field = np.full((40, 100, 2), 50, np.float32)
    flow_field[:, 30:70] = 0
    (tmp_path / recording.name).mkdir()
    for index in range(16):
        flow.write_flo(tmp_path / recording.name / f"{index}.flo", flow_field)
    windows = recording.load_cached_windows(SIZE)
    assert len(windows) == 1
    assert not windows["flow"].any()
