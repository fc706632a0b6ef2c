from dataclasses import replace

import pytest
from synthetic_datasets import write_stub_files, write_text_file

from motionbook import data
from motionbook.data.training_records import partition_by_training_groups, select_training_videos
from motionbook.gan.config import VideoRecord


def make_records(videos):
    return [VideoRecord(recording.name, recording.group, recording.compute_fingerprint()) for recording in videos]


def make_file_records(directory, names):
    """Record the files `names` as version 0.7.0 did: whole, each in its own group."""
    return [VideoRecord(name, name, data.Recording.from_file(directory / name).compute_fingerprint()) for name in names]


def test_partition_does_not_match_other_videos_by_file_name(tmp_path):
    records = make_records(data.load(write_stub_files(tmp_path / "first", "x/0.mp4", "y/0.mp4")))
    other_directory = write_stub_files(tmp_path / "other", "x/0.mp4", "y/0.mp4")
    (other_directory / "x/0.mp4").write_text("a new video")
    seen_videos, unseen_videos = partition_by_training_groups(records, data.load(other_directory))
    assert [recording.name for recording in seen_videos] == ["y/0.mp4"]
    assert [recording.name for recording in unseen_videos] == ["x/0.mp4"]


def test_partition_matches_videos_of_parent_run_with_other_preprocessing(tmp_path):
    videos = data.load(write_stub_files(tmp_path, "x/0.mp4", "y/0.mp4"))
    records = make_records([replace(videos[0], framing="squash", method="dis")])
    assert partition_by_training_groups(records, videos) == (videos[:1], videos[1:])


@pytest.mark.parametrize(
    ("file_names", "trained_count"),
    [
        (["test/a/1.mp4", "train/a/1.mp4", "train/b/1.mp4"], 2),
        (["samples.mp4", "v_PushUps_g01_c01.avi", "v_PushUps_g08_c01.avi"], 2),
        (["person01_boxing_d1.avi", "person02_boxing_d1.avi"], 1),
    ],
)
def test_select_training_videos_keeps_videos_of_legacy_run(tmp_path, file_names, trained_count):
    write_stub_files(tmp_path, *file_names)
    write_text_file(tmp_path / "00sequences.txt", "person01_boxing_d1 frames 1-95, 96-185")
    records = make_file_records(tmp_path, file_names[:trained_count])
    with pytest.warns(UserWarning, match="that it started with"):
        assert make_records(select_training_videos(data.load(tmp_path), 1, records)) == records


def test_select_training_videos_ignores_records_of_modified_videos(tmp_path):
    records = make_file_records(write_stub_files(tmp_path, "a.mp4", "b.mp4"), ["b.mp4"])
    (tmp_path / "b.mp4").write_text("edited")
    videos = data.load(tmp_path)
    assert select_training_videos(videos, 1, records) == videos[1:]
