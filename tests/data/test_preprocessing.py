import shutil

import joblib
import numpy as np
import pytest

from motionbook import data, gan, settings
from motionbook.data.preprocessing import ReadFailure, map_recordings

SIZE = settings.preset("ci").size


def test_cost_predicts_cache_size(video_directory, tmp_path):
    videos = data.load(video_directory, home=tmp_path)
    estimate = data.cost(videos, SIZE)
    assert estimate.video_count == 4
    assert estimate.seconds > 0
    assert not (tmp_path / "cache").exists()
    assert estimate.bytes == pytest.approx(data.Clips(videos, SIZE).byte_count, rel=0.02)
    assert data.cost(videos, SIZE) == (0, 0, 0)


def test_preprocessing_raises_before_writing_if_disk_space_is_insufficient(video_directory, tmp_path, monkeypatch):
    disk_usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk_usage)
    with pytest.raises(OSError, match="fewer classes"):
        data.Clips(data.load(video_directory, home=tmp_path), SIZE)
    assert not (tmp_path / "cache").exists()


def test_preprocessing_in_parallel_matches_serial_with_duplicate_videos(video_directory, tmp_path):
    def sample_batch(job_count):
        videos = data.load(video_directory, home=tmp_path / str(job_count)) * 2
        return data.Clips(videos, settings.Size(16, 32, 4), jobs=job_count).batch(8)

    for serial_array, parallel_array in zip(sample_batch(1), sample_batch(2), strict=True):
        np.testing.assert_array_equal(serial_array, parallel_array)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_preprocessing_is_independent_of_joblib_backend(video_directory, tmp_path, backend):
    serial_clips = data.Clips(data.load(video_directory, home=tmp_path / "serial"), SIZE, jobs=1)
    with joblib.parallel_config(backend):
        parallel_clips = data.Clips(data.load(video_directory, home=tmp_path / "parallel"), SIZE, jobs=2)
    np.testing.assert_equal(parallel_clips.one_each(), serial_clips.one_each())


def test_map_recordings_distinguishes_string_results_from_failures(video_directory):
    videos = [data.Recording.from_file(video_directory / name) for name in ("left/a.mp4", "missing.mp4")]
    result, failure = map_recordings(lambda recording: f"{len(recording.times)} frames", videos, 1, False, 2)
    assert result == "20 frames"
    assert isinstance(failure, ReadFailure)
    assert "missing.mp4" in failure.reason


def test_readable_logs_count_and_names_of_unreadable_videos(video_directory):
    (video_directory / "left/broken.mp4").write_text("<html>")
    messages = []
    assert len(data.readable(data.load(video_directory), messages.append)) == 4
    assert "1 of 5" in messages[0]
    assert "broken.mp4" in messages[0]


def test_train_warns_about_unreadable_videos_without_callback(video_directory, tmp_path):
    (video_directory / "broken.mp4").touch()
    with pytest.warns(UserWarning, match=r"broken\.mp4"):
        run = gan.train(data.load(video_directory), tmp_path / "run", preset="ci", stages="flow", steps=1)
    assert list(run.left_out) == ["broken.mp4"]
