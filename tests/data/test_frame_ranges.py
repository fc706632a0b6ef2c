import numpy as np
import pytest
from synthetic_datasets import write_patch_video, write_text_file

from motionbook import data, video


@pytest.fixture
def kth_directory(tmp_path):
    write_patch_video(tmp_path / "kth/person01_running_d1_uncomp.avi", 1)
    write_text_file(tmp_path / "kth/00sequences.txt", "person01_running_d1\tframes\t2-7, 13-20")
    return tmp_path / "kth"


def test_frame_range_decodes_only_annotated_frames(kth_directory):
    first, second = videos = data.load(kth_directory)
    frames = video.read(kth_directory / "person01_running_d1_uncomp.avi")
    np.testing.assert_array_equal(first.frames(), frames[1:7])
    np.testing.assert_array_equal(second.frames(), frames[12:])
    np.testing.assert_allclose(second.times, np.arange(8) / 25)
    np.testing.assert_allclose(second.read_grey_frames(12.5, 16)[1], np.arange(4) / 12.5)
    assert [len(recording.flow("dis")) for recording in videos] == [5, 7]
    assert "1 videos (2 sequences)" in repr(videos)


def test_readable_drops_frame_range_beyond_end_of_file(kth_directory):
    write_text_file(kth_directory / "00sequences.txt", "person01_running_d1\tframes\t2-7, 31-40")
    videos = data.readable(data.load(kth_directory), log=str)
    assert [recording.name for recording in videos] == ["person01_running_d1_2-7"]


def test_load_reports_videos_without_frame_ranges(kth_directory):
    (kth_directory / "00sequences.txt").unlink()
    assert "1 video(s) are read whole" in repr(data.load(kth_directory))
