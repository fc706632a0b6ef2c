import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_datasets import write_stub_files, write_text_file

from motionbook import data


@given(st.lists(st.integers(0, 15), min_size=2).filter(lambda groups: len(set(groups)) > 1))
def test_split_is_group_disjoint_and_tests_each_video_once(groups):
    videos = [data.Recording.from_array(np.zeros((1, 4, 4, 3), np.uint8), group=str(group)) for group in groups]
    splits = [data.split(videos, split_index + 1) for split_index in range(data.count_splits(videos))]
    for train_videos, test_videos in splits:
        assert train_videos
        assert test_videos
        assert len(train_videos) + len(test_videos) == len(videos)
        assert not {recording.group for recording in train_videos} & {recording.group for recording in test_videos}
    assert sorted(id(recording) for _, test_videos in splits for recording in test_videos) == sorted(map(id, videos))
    assert data.split(videos, 0) == (videos, [])


@pytest.mark.parametrize(("max_count", "expected_class_count"), [(9, 3), (60, 10), (500, 10)])
def test_subset_selects_same_groups_in_each_class(max_count, expected_class_count):
    selected_videos = data.subset(data.load("puppets"), max_count)
    group_count = len({recording.group for recording in selected_videos})
    assert len(selected_videos) == min(max_count, 120) == expected_class_count * group_count


def get_names(videos):
    return [recording.name for recording in videos]


@pytest.mark.parametrize("video_count", range(4, 12))
def test_split_of_ungrouped_videos_holds_out_at_least_two(tmp_path, video_count):
    videos = data.load(write_stub_files(tmp_path, *(f"{index}.mp4" for index in range(video_count))))
    test_sizes = [len(data.split(videos, index + 1)[1]) for index in range(data.count_splits(videos))]
    assert min(test_sizes) >= 2
    assert sum(test_sizes) == video_count


def test_load_merges_groups_of_copies_transitively(tmp_path):
    for name, contents in {"a.mp4": "1", "b.mp4": "1", "c.mp4": "2", "d.mp4": "2", "e.mp4": "3"}.items():
        write_text_file(tmp_path / name, contents)
    write_text_file(tmp_path / "groups.csv", "file,group\na.mp4,ann\nb.mp4,bo\nc.mp4,bo\nd.mp4,cy\ne.mp4,di")
    videos = data.load(tmp_path)
    assert [recording.group for recording in videos] == ["ann"] * 4 + ["di"]
    assert "b.mp4 = a.mp4" in repr(videos)


def test_load_merges_copied_frame_directories_but_not_empty_files(tmp_path):
    for name in ("a/1.png", "a/2.png", "b/1.png", "b/2.png"):
        write_text_file(tmp_path / name, name[2:])
    write_text_file(tmp_path / "c.mp4")
    write_text_file(tmp_path / "d.mp4")
    groups = {recording.name: recording.group for recording in data.load(tmp_path)}
    assert groups == {"a": "a", "b": "a", "c.mp4": "c.mp4", "d.mp4": "d.mp4"}


def test_split_excludes_copy_of_training_file_from_official_test_set(tmp_path):
    write_stub_files(tmp_path, "train/a/1.mp4", "train/b/1.mp4", "test/a/1.mp4")
    write_text_file(tmp_path / "test/b/copy.mp4", "train/b/1.mp4")
    train_videos, test_videos = data.split(data.load(tmp_path))
    assert get_names(train_videos) == ["train/a/1.mp4", "train/b/1.mp4"]
    assert get_names(test_videos) == ["test/a/1.mp4"]


def test_select_examples_keeps_official_test_videos_but_not_test_sequences(tmp_path):
    videos = data.load(write_stub_files(tmp_path, "v_PushUps_g01_c01.avi", "v_PullUps_g08_c01.avi"))
    assert data.select_examples(videos) == videos
    sentences = data.load("puppet_sentences")
    assert data.select_examples(sentences) == data.split(sentences)[0]
