import numpy as np
import pytest

from motionbook import show


def test_make_video_grid_tiles_in_row_major_order_and_repeats_last_frames():
    clips = [np.full((frame_count, 8, 8, 3), frame_count, np.uint8) for frame_count in (1, 2, 3)]
    grid = show.make_video_grid(clips, columns=2, width=136)
    assert grid[2, [30, 30, 100], [30, 100, 30], 0].tolist() == [1, 2, 3]


def test_make_row_grid_rejects_rows_of_unequal_length():
    clip = np.zeros((1, 8, 8, 3), np.uint8)
    with pytest.raises(ValueError, match=r"lengths are \[2, 1\]"):
        show.make_row_grid({"first": [clip, clip], "second": [clip]})
