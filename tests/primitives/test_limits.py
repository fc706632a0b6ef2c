import numpy as np
import pytest

from motionbook import data, primitives, video
from motionbook.primitives.limits import check_duration


def test_check_video_count_accepts_limit_and_rejects_one_more():
    primitives.check_video_count(2500)
    with pytest.raises(ValueError, match=r"2501 videos.*the limit is 2500"):
        primitives.check_video_count(2501)


def test_pairwise_rejects_5000_videos():
    with pytest.raises(ValueError, match="Cannot compare 5000 videos"):
        primitives.pairwise(primitives.VideoDescriptors([np.ones((1, 2))] * 5000, soft=True), "histogram")


def test_recogniser_rejects_5000_examples_before_reading_any(tmp_path):
    examples = [data.Recording.from_file(tmp_path / "missing.mp4", label) for label in ("left", "right")] * 2500
    with pytest.raises(ValueError, match="Cannot compare 5000 videos"):
        primitives.Recogniser().fit(examples)


def test_check_duration_accepts_one_hour_and_rejects_more():
    check_duration("a.mp4", np.array([10, 3610]))
    with pytest.raises(video.UnreadableError, match=r"a\.mp4: its 2 frames span 3601 s.* is 3600 s"):
        check_duration("a.mp4", np.array([10, 3610.04]))


def test_unreadable_reports_only_video_that_spans_three_hours(patch_recordings):
    long_video = data.Recording.from_array(patch_recordings[0].frames(), fps=18 / 10_800)
    error_messages = primitives.MotionPrimitives(n_jobs=1).unreadable([patch_recordings[0], long_video])
    assert list(error_messages) == [long_video.name]
    assert "19 frames span 10800 s" in error_messages[long_video.name]
