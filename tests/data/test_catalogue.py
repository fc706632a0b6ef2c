import platformdirs
import pytest
from synthetic_datasets import write_stub_files, write_text_file

from motionbook import data


def test_load_missing_dataset_raises_with_remedy(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"data\.download"):
        data.load("weizmann", home=tmp_path)
    with pytest.raises(FileNotFoundError, match="neither a directory"):
        data.load("wiezmann")
    with pytest.raises(ValueError, match="no video"):
        data.load(tmp_path)


def test_load_filters_by_classes_after_colon():
    assert {recording.label for recording in data.load("puppets: bend,jack")} == {"bend", "jack"}
    with pytest.raises(ValueError, match=r"no class .bned.* bend, "):
        data.load("puppets:bned")


def test_load_composite_dataset_merges_labels_and_splits_by_group(tmp_path):
    for name in ("01_boxing_d1", "01_walking_d2", "02_running_d1", "11_handwaving_d3"):
        write_text_file(tmp_path / f"data/kth/videos/person{name}_uncomp.avi", name)
    write_text_file(tmp_path / "data/kth/00sequences.txt", "person01_boxing_d1\t\tframes\t96-185, 1-95")
    videos = data.load("puppets+kth", home=tmp_path)
    assert {recording.label for recording in videos} == {*data.puppets.ACTIONS, "boxing"}
    assert {(recording.framing, recording.method) for recording in videos} == {("motion", "variational")}
    assert data.count_splits(videos) == 5
    assert len(data.load("puppets+puppet_crowd")) == len(data.load("puppet_crowd"))


@pytest.mark.parametrize("dataset_name", ["ucf11", "surreal", "chalearn", "cohn_kanade"])
def test_manual_dataset_error_names_url_and_target_directory(tmp_path, dataset_name):
    for function, expected_error in ((data.load, FileNotFoundError), (data.download, ValueError)):
        with pytest.raises(expected_error, match=rf"http.*extract it to .*{dataset_name}"):
            function(dataset_name, home=tmp_path)


UCF101_NAMES = [f"PushUps/v_PushUps_g{group:02}_c{clip:02}.avi" for group in (1, 8) for clip in range(1, 6)]


@pytest.mark.parametrize("stray_name", ["samples.mp4", "PushUps/samples.mp4"])
def test_load_dataset_copy_skips_and_reports_stray_video(tmp_path, stray_name):
    expected_videos = data.load(write_stub_files(tmp_path, *UCF101_NAMES))
    videos = data.load(write_stub_files(tmp_path, stray_name))
    assert videos == expected_videos
    assert f"not part of ucf101: {stray_name}" in repr(videos)


def test_load_mixed_directory_keeps_groups_of_catalogue_videos(tmp_path):
    videos = data.load(write_stub_files(tmp_path, *UCF101_NAMES[:2], "wave/a.mp4"))
    assert [recording.group for recording in videos] == ["PushUps_g01", "PushUps_g01", "wave/a.mp4"]


def test_load_finds_dataset_in_cache_directory_but_defaults_to_data_directory(tmp_path, monkeypatch):
    monkeypatch.delenv("MOTIONBOOK_HOME")
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *args, **kwargs: tmp_path / "durable")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *args, **kwargs: tmp_path / "volatile")
    with pytest.raises(FileNotFoundError, match=r"extract it to .*durable"):
        data.load("ucf11")
    write_stub_files(tmp_path / "volatile/data/ucf101", *UCF101_NAMES)
    assert len(data.load("ucf101")) == len(UCF101_NAMES)
