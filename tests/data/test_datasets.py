"""The real datasets' loaders, on synthetic directory trees, and on the real files where they are available."""

import shutil

import numpy as np
import pytest
from scipy.io import savemat
from synthetic_datasets import DATASET_WRITERS, write_keck, write_stub_files

from motionbook import data
from motionbook.data.datasets import surreal


def load_synthetic_dataset(home, dataset_name):
    """Write and load `dataset_name` in `home`, and assert that loading by name and by directory agree."""
    DATASET_WRITERS[dataset_name](home)
    videos = data.load(dataset_name, home=home)
    assert videos == data.load(home / "data" / dataset_name, home=home)
    assert "partial copy" in repr(videos)
    return videos


@pytest.fixture
def kth_directory(tmp_path):
    names = ("01_boxing_d1", "01_walking_d2", "02_running_d1", "11_handwaving_d3")
    directory = write_stub_files(tmp_path / "data/kth", *(f"videos/person{name}_uncomp.avi" for name in names))
    lines = ["Test: person22, 02", "person01_boxing_d1\t\tframes\t96-185, 1-95", "person01_walking_d2\t*missing*"]
    (directory / "00sequences.txt").write_bytes("\r\n".join(lines).encode())
    return directory


@pytest.fixture
def chalearn_directory(tmp_path):
    directory = write_stub_files(tmp_path / "devel01", "M_1.avi", "K_1.avi", "M_2.avi", "M_10.avi")
    (directory / "devel01_train.csv").write_text("devel01_1, 2\ndevel01_2, 1\n")
    (directory / "devel01_test.csv").write_text("devel01_10, 1 2 1\n")
    return directory


def test_kth_loads_official_split_and_frame_ranges(kth_directory, tmp_path):
    videos = data.load("kth", home=tmp_path)
    assert videos == data.load(kth_directory, home=tmp_path)
    names = [recording.name for recording in videos[:3]]
    assert names == ["person01_boxing_d1_1-95", "person01_boxing_d1_96-185", "person01_walking_d2"]
    train_videos, test_videos = data.split(videos)
    assert [recording.group for recording in train_videos] == ["person01"] * 3 + ["person11"]
    assert [recording.group for recording in test_videos] == ["person02"]
    with pytest.raises(ValueError, match="splits 1 to 1"):
        data.split(videos, 2)


def test_ucf101_derives_labels_and_splits_from_file_names(tmp_path):
    file_names = [f"v_HandStandPushups_g{group:02}_c01.avi" for group in (7, 8, 21, 22)]
    videos = data.load(write_stub_files(tmp_path, *file_names))
    assert {recording.label for recording in videos} == {"HandstandPushups"}
    test_sets = [data.split(videos, split_number)[1] for split_number in range(4)]
    assert [[recording.group[-2:] for recording in test_set] for test_set in test_sets] == [[], ["07"], ["08"], ["21"]]


@pytest.mark.parametrize("row", ["devel01_10, 1 2 1", '\ufeff"devel01_10";"1 2 1"\r\n;\r\n', " Devel01_10 ,1,2,1"])
def test_chalearn_loads_training_labels_and_test_sequences(chalearn_directory, row):
    (chalearn_directory / "devel01_test.csv").write_bytes(row.encode())
    train_videos, (test_recording,) = data.split(data.load(chalearn_directory))
    assert [recording.label for recording in train_videos] == ["devel01:2", "devel01:1"]
    assert test_recording.label is None
    assert test_recording.sequence == ("devel01:1", "devel01:2", "devel01:1")
    assert test_recording.segments == ()


def test_chalearn_rejects_invalid_annotations(chalearn_directory, tmp_path):
    cells = np.empty((10, 1), object)
    cells[:, 0] = [np.array([[4, 35]], np.uint8)] * 10
    (tmp_path / "tempo_segment").mkdir()
    savemat(tmp_path / "tempo_segment/devel01.mat", {"saved_annotation": cells})
    with pytest.raises(ValueError, match="3 labels, but 1 segments"):
        data.load(chalearn_directory)
    (chalearn_directory / "devel01_test.csv").unlink()
    segments = [recording.segments for recording in data.load(chalearn_directory)]
    assert segments == [((3, 35, "devel01:2"),), ((3, 35, "devel01:1"),), ()]
    (chalearn_directory / "devel01_train.csv").write_text("devel01_1, two\n")
    with pytest.raises(ValueError, match="expected a UTF-8 line like"):
        data.load(chalearn_directory)
    (chalearn_directory / "devel01_train.csv").write_text("")
    with pytest.raises(ValueError, match="lists no video"):
        data.load(chalearn_directory)


def test_ucf11_holds_out_one_group_per_action(tmp_path):
    videos = load_synthetic_dataset(tmp_path, "ucf11")
    assert {recording.label for recording in videos} == {"basketball", "walking"}
    assert data.count_splits(videos) == 3
    assert [recording.name for recording in data.split(videos, 2)[1]] == ["v_shooting_02_01", "v_walk_dog_02_01"]


def test_ucf_sports_merges_views_and_loads_each_video_once(tmp_path):
    videos = load_synthetic_dataset(tmp_path, "ucf_sports")
    assert [recording.label for recording in videos] == ["Golf-Swing"] * 3 + ["Lifting"] * 2 + ["Swing-SideAngle"]
    assert [recording.source.path.name for recording in videos[:3]] == ["a.avi", "002", "a.avi"]
    assert [len(data.split(videos, index + 1)[1]) for index in range(data.count_splits(videos))] == [1] * 6


def test_ucf_sports_does_not_match_user_directory(tmp_path):
    file_names = ["Lifting/001.mp4", "Lifting/002.mp4"]
    assert [recording.name for recording in data.load(write_stub_files(tmp_path, *file_names))] == file_names


def test_penn_action_loads_official_split_and_requires_label_files(tmp_path):
    videos = load_synthetic_dataset(tmp_path, "penn_action")
    names = [[recording.name for recording in partition] for partition in data.split(videos)]
    assert names == [["0001", "0002"], ["0003", "0004"]]
    assert [recording.label for recording in videos[:2]] == ["bowl", "strum_guitar"]
    (tmp_path / "data/penn_action/Penn_Action/labels/0002.mat").unlink()
    with pytest.raises(ValueError, match=r"0002\.mat"):
        data.load("penn_action", home=tmp_path)


def test_surreal_swaps_official_train_and_test_sets(tmp_path, monkeypatch):
    monkeypatch.setattr(surreal, "TEST_VIDEO_COUNT", 2)
    train_videos, test_videos = data.split(load_synthetic_dataset(tmp_path, "surreal"))
    videos = train_videos + test_videos
    official_partitions = [recording.source.path.parts[-4] for recording in videos]
    assert official_partitions in (["test", "test", "train", "train"], ["val", "test", "train", "train"])
    assert [recording.group for recording in videos] == ["subject03", "subject104", "subject01", "subject02"]


def test_keck_loads_frame_ranges_per_partition(tmp_path):
    train_videos, test_videos = data.split(load_synthetic_dataset(tmp_path, "keck"))
    assert len(train_videos) == 8
    assert len(test_videos) == 2
    assert train_videos[0].label == test_videos[0].label == "gesture1"
    assert [len(recording.frames()) for recording in train_videos[:2]] == [9, 9]
    assert test_videos[0].name == "test/person1_gesture1_3-17"
    assert test_videos[0].segments == ((0, 15, "gesture1"),)


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "expected_message"),
    [("Testing set:", "", "Testing set"), ("1-9", "1 to 9", "a line that ends like")],
)
def test_keck_rejects_invalid_annotation_file(tmp_path, valid_text, invalid_text, expected_message):
    annotation_path = write_keck(tmp_path) / "data/keck/sequences.txt"
    annotation_path.write_text(annotation_path.read_text().replace(valid_text, invalid_text))
    with pytest.raises(ValueError, match=expected_message):
        data.load("keck", home=tmp_path)


def test_cohn_kanade_keeps_unlabelled_sequences_and_rejects_invalid_labels(tmp_path):
    videos = load_synthetic_dataset(tmp_path, "cohn_kanade")
    assert [recording.label for recording in videos[:3]] == ["disgust", "surprise", None]
    assert [recording.group for recording in videos[:3]] == ["S005"] * 3
    next(tmp_path.rglob("*_emotion.txt")).write_text("3.5")
    with pytest.raises(ValueError, match="from 0 to 7"):
        data.load("cohn_kanade", home=tmp_path)


def test_weizmann_loads_real_files(find_real_dataset, tmp_path):
    real_directory = find_real_dataset("weizmann")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/weizmann").symlink_to(real_directory.resolve())
    videos_by_name = {recording.name: recording for recording in data.load("weizmann", home=tmp_path)}
    assert len(videos_by_name) == len(list(real_directory.rglob("*.avi")))
    assert videos_by_name["lena_run1"].label == "run"
    assert videos_by_name["lena_run1"].group == "lena"
    assert videos_by_name["lena_wave1"].label == "wave1"
    assert videos_by_name["daria_run"].frames().shape == (42, 144, 180, 3)


def test_penn_action_parses_real_label_files(find_real_dataset, tmp_path):
    shutil.copytree(find_real_dataset("penn_action") / "labels", tmp_path / "labels")
    frame_paths = [f"frames/{path.stem}/{t}.jpg" for path in (tmp_path / "labels").iterdir() for t in (1, 2)]
    videos = data.load(write_stub_files(tmp_path, *frame_paths))
    annotations = {recording.name: (recording.label, *recording.partitions) for recording in videos}
    assert len(annotations) == 22
    assert annotations["1154"] == ("pullup", "test")
    assert annotations["1865"] == ("squat", "training")


def test_ucf101_splits_match_official_lists(find_real_dataset):
    real_directory = find_real_dataset("ucf101")
    videos = data.load(real_directory)
    for split_number in (1, 2, 3):
        for partition, list_prefix in zip(data.split(videos, split_number), ("train", "test"), strict=True):
            official_names = next(real_directory.rglob(f"{list_prefix}list0{split_number}.txt")).read_text().split()
            assert partition
            assert {f"{recording.label}/{recording.name}.avi" for recording in partition} <= set(official_names)


def test_kth_and_chalearn_real_segments_end_at_last_frame(find_real_dataset):
    kth_recording = data.load(find_real_dataset("kth"))[3]
    chalearn_videos = data.load(find_real_dataset("chalearn"))
    assert kth_recording.name == "person01_boxing_d1_246-360"
    assert len(kth_recording.frames()) == 115
    partitions = data.split(chalearn_videos)
    assert [sum(len(recording.segments) for recording in partition) for partition in partitions] == [10, 90]
    assert chalearn_videos[3].segments[-1].stop == len(chalearn_videos[3].times)
