import shutil

import pytest

from motionbook import outputs


def test_write_output_replaces_own_output_after_directory_moves(tmp_path):
    outputs.write_output_text(tmp_path / "first/a.csv", "old")
    shutil.move(tmp_path / "first", tmp_path / "second")
    outputs.write_output_text(tmp_path / "second/a.csv", "new")
    assert (tmp_path / "second/a.csv").read_text() == "new"


@pytest.mark.parametrize("name", ["foreign.csv", "edited.csv", "copy.csv"])
def test_write_output_preserves_file_that_it_did_not_write(tmp_path, name):
    outputs.write_output_text(tmp_path / "edited.csv", "output")
    shutil.copy(tmp_path / "edited.csv", tmp_path / "copy.csv")
    (tmp_path / "edited.csv").write_text("output, annotated")
    (tmp_path / "foreign.csv").write_text("labels")
    expected_text = (tmp_path / name).read_text()
    with pytest.raises(FileExistsError, match=name):
        outputs.write_output_text(tmp_path / name, "new")
    assert (tmp_path / name).read_text() == expected_text


def test_write_output_preserves_file_created_during_write(tmp_path):
    with pytest.raises(FileExistsError), outputs.write_output(tmp_path / "a.csv") as temporary_path:
        temporary_path.write_text("output")
        (tmp_path / "a.csv").write_text("labels")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["labels"]


def test_write_output_preserves_dangling_link(tmp_path):
    (tmp_path / "a.mp4").symlink_to(tmp_path / "unmounted/a.mp4")
    with pytest.raises(FileExistsError):
        outputs.write_output_text(tmp_path / "a.mp4", "new")
    assert (tmp_path / "a.mp4").is_symlink()


def test_register_legacy_output_applies_only_without_manifest(tmp_path):
    path = tmp_path / "study.html"
    path.write_text("legacy")
    outputs.register_legacy_output(path)
    outputs.write_output_text(path, "new")
    path.write_text("edited")
    outputs.register_legacy_output(path)
    with pytest.raises(FileExistsError):
        outputs.check_output_paths(path)
