import shutil

import pytest
from PIL import Image
from synthetic_datasets import write_stub_files, write_text_file

from motionbook import data

CSV_ROWS = ["file,group", "left/a.mp4,ann", "left/b.mp4,007", "right/a.mp4,ann", "right/b.mp4,NA"]


def test_load_directory_labels_by_subdirectory_and_skips_non_videos(video_directory, make_translating_video):
    (video_directory / "left/deep/frames").mkdir(parents=True)
    for index, frame in enumerate(make_translating_video(3)):
        Image.fromarray(frame).save(video_directory / f"left/deep/frames/{index}.jpg")
        Image.fromarray(frame).save(video_directory / f"right/thumbnail{index}.jpg")
    shutil.copy(video_directory / "left/a.mp4", video_directory / "LOOSE.MOV")
    (video_directory / "left/._a.mp4").touch()
    (video_directory / "notes.txt").touch()
    (video_directory / "left/loop").symlink_to(video_directory)
    videos = data.load(video_directory)
    assert [recording.label for recording in videos] == [None, "left", "left", "left", "right", "right"]
    assert videos[3].name == "left/deep/frames"
    assert len(videos[3].frames()) == 3
    assert "6 videos, 2 classes, 5 groups" in repr(videos)  # LOOSE.MOV is a copy


@pytest.mark.parametrize(
    "csv_text",
    [
        "\n".join(CSV_ROWS),
        "\ufeff" + "\r\n".join(CSV_ROWS) + "\r\n,\r\n",
        "\n".join(CSV_ROWS).replace(",", ";"),
        "\n".join(CSV_ROWS).replace(",", ", ").replace("/", "\\").replace("file", "File"),
        "\n".join(CSV_ROWS).replace("right/a.mp4,ann", "./right/a.mp4,Ann"),
    ],
)
def test_groups_csv_accepts_common_dialects(video_directory, csv_text):
    (video_directory / "groups.csv").write_bytes(csv_text.encode())
    assert [recording.group for recording in data.load(video_directory)] == ["ann", "007", "ann", "NA"]


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        (CSV_ROWS[:-1], "no group for right/b"),
        (CSV_ROWS[1:], "expected a header"),
        ([*CSV_ROWS, "left/a.mp4,bo"], "two groups"),
        ([], "CSV"),
    ],
)
def test_groups_csv_rejects_invalid_contents(video_directory, rows, expected_message):
    (video_directory / "groups.csv").write_text("\n".join(rows))
    with pytest.raises(ValueError, match=expected_message):
        data.load(video_directory)


@pytest.mark.parametrize("file_name", ["Groups.csv", "groups.csv.csv", "groups.csv.txt", "GROUPS (1).CSV"])
def test_groups_csv_is_found_under_common_file_names(tmp_path, file_name):
    write_stub_files(tmp_path, "a.mp4", "b.mp4")
    write_text_file(tmp_path / file_name, "My videos\n\nfile,group\na.mp4,ann\nb.mp4,Ann")
    assert [recording.group for recording in data.load(tmp_path)] == ["ann", "ann"]


@pytest.mark.parametrize(
    ("file_names", "expected_message"),
    [
        (["a.mp4", "groups.csv", "groups.csv.txt"], "expected one groups file"),
        (["a.mp4", "groups.xlsx"], "export it"),
        (["train/a.mp4", "test/a.mp4", "wave/a.mp4"], "wave/a.mp4 is in none"),
    ],
)
def test_load_directory_rejects_ambiguous_layout(tmp_path, file_names, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        data.load(write_stub_files(tmp_path, *file_names))


def test_load_directory_merges_labels_that_differ_in_case_or_whitespace(tmp_path):
    videos = data.load(write_stub_files(tmp_path, "wave/a.mp4", "Wave/b.mp4", "wave /c.mp4", "jump/d.mp4"))
    assert sorted(recording.label for recording in videos) == ["Wave", "Wave", "Wave", "jump"]


def test_load_directory_reads_labels_and_groups_inside_wrapper_directory(tmp_path):
    write_stub_files(tmp_path, "export/clips/jump/a.mp4", "export/clips/wave/a.mp4")
    write_text_file(tmp_path / "export/clips/groups.csv", "file,group\njump/a.mp4,ann\nwave/a.mp4,bo")
    assert [(video.label, video.group) for video in data.load(tmp_path)] == [("jump", "ann"), ("wave", "bo")]


@pytest.mark.parametrize(
    ("layout", "directory_names"),
    [
        ("{partition}/{label}", ["train", "test"]),
        ("{label}/{partition}", ["Training", "val"]),
        ("archive/{partition}/{partition}/{label}", ["train", "validation", "test"]),
    ],
)
def test_load_directory_reads_partition_directories_as_split(tmp_path, layout, directory_names):
    for partition in directory_names:
        for label in ("jump", "wave"):
            write_stub_files(tmp_path, f"{layout.format(partition=partition, label=label)}/1.mp4")
    train_videos, test_videos = data.split(data.load(tmp_path))
    assert [recording.label for recording in train_videos] == ["jump", "wave"] * (len(directory_names) - 1)
    assert [recording.label for recording in test_videos] == ["jump", "wave"]
    assert all(directory_names[-1] in recording.name for recording in test_videos)


def test_load_directory_keeps_class_named_train(tmp_path):
    videos = data.load(write_stub_files(tmp_path, "car/1.mp4", "train/1.mp4"))
    assert [(recording.label, recording.partitions) for recording in videos] == [("car", ()), ("train", ())]


def test_load_directory_rejects_group_in_both_partition_directories(tmp_path):
    write_stub_files(tmp_path, "train/a.mp4", "test/a.mp4")
    write_text_file(tmp_path / "groups.csv", "file,group\ntrain/a.mp4,ann\ntest/a.mp4,ann")
    with pytest.raises(ValueError, match="ann is on both sides"):
        data.load(tmp_path)


def test_load_directory_skips_output_of_runs(tmp_path):
    write_stub_files(tmp_path, "a.mp4", "run.json", "previews/flow-000001.gif", "run/run.json", "run/samples.mp4")
    assert [recording.name for recording in data.load(tmp_path)] == ["a.mp4"]


def test_load_directory_reports_dangling_link_as_unreadable(tmp_path):
    (tmp_path / "moved.mp4").symlink_to(tmp_path / "missing.mp4")
    messages = []
    assert data.readable(data.load(tmp_path), messages.append) == []
    assert "moved.mp4" in messages[0]


def test_load_directory_keeps_frame_directory_with_preview(tmp_path):
    write_stub_files(tmp_path, "clip/preview.gif", *(f"clip/{index}.png" for index in range(20)))
    assert [recording.name for recording in data.load(tmp_path)] == ["clip"]
