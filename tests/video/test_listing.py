import numpy as np
import pytest
from PIL import Image

from motionbook import video


def write_images(directory, names, grey_level=0):
    for name in names:
        Image.new("L", (8, 8), grey_level).save(directory / name)


@pytest.mark.parametrize(
    "extra_names",
    [
        ["flow_x_1.jpg", "flow_x_2.jpg", "flow_y_1.jpg", "flow_y_2.jpg"],
        ["x_1.png", "x_2.png", "y_1.png", "y_2.png"],
        ["cover.png"],
        ["preview.gif"],
        ["animation.gif"],
    ],
)
def test_frame_directory_ignores_files_that_are_not_frames(tmp_path, extra_names):
    write_images(tmp_path, ["flower_1.png", "flower_2.png", "flower_3.png"], grey_level=200)
    write_images(tmp_path, extra_names)
    assert video.find_videos(tmp_path) == [tmp_path]
    np.testing.assert_array_equal(video.read(tmp_path), np.full((3, 8, 8, 3), 200))


def test_read_rejects_directory_with_two_image_sequences(tmp_path):
    write_images(tmp_path, ["left_1.png", "left_2.png", "right_1.png", "right_2.png"])
    with pytest.raises(video.UnreadableError, match=r"more than one image sequence \(left_1\.png.*right_1\.png"):
        video.read(tmp_path)


def test_find_videos_ignores_thumbnails_of_videos(tmp_path):
    write_images(tmp_path, ["1.gif", "2.gif", "1.jpg", "2.jpg"])
    assert video.find_videos(tmp_path) == [tmp_path / "1.gif", tmp_path / "2.gif"]


@pytest.mark.parametrize("name", ["a.mp4", "wave"])
def test_find_videos_lists_dangling_link_and_read_names_its_target(tmp_path, name):
    (tmp_path / name).symlink_to("unmounted/target")
    assert video.find_videos(tmp_path) == [tmp_path / name]
    with pytest.raises(video.UnreadableError, match=f"{name}: it is a dangling link to unmounted/target"):
        video.read(tmp_path / name)


def test_read_names_dangling_link_among_frames(tmp_path):
    write_images(tmp_path, ["1.png", "3.png"])
    (tmp_path / "2.png").symlink_to("missing.png")
    with pytest.raises(video.UnreadableError, match=r"2\.png: it is a dangling link"):
        video.read(tmp_path)


def test_find_videos_rejects_deeply_nested_directories(tmp_path):
    tmp_path.joinpath(*"d" * 65).mkdir(parents=True)
    assert video.find_videos(tmp_path / "d") == []
    with pytest.raises(ValueError, match="nested more than 64 deep"):
        video.find_videos(tmp_path)
