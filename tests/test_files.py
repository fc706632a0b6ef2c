import json

import pytest

from motionbook import files


def test_write_atomically_preserves_existing_file_on_interrupt(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.write_atomically(tmp_path / "a") as temporary_path:
        temporary_path.write_text("partial")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_write_json_creates_parent_directories_and_appends_newline(tmp_path):
    path = tmp_path / "results" / "a.json"
    files.write_json(path, {"label": "走る"})
    assert json.loads(path.read_bytes()) == {"label": "走る"}
    assert path.read_text(encoding="utf-8").endswith("}\n")


@pytest.mark.parametrize("version", [1, 2])
def test_check_format_version_accepts_current_and_earlier_versions(version):
    files.check_format_version("run.json", version, supported_version=2)


def test_check_format_version_rejects_later_version_without_value_error():
    with pytest.raises(files.UnsupportedFormatError, match=r"run\.json.*format 3.*is 2\. Upgrade") as exception_info:
        files.check_format_version("run.json", 3, supported_version=2)
    assert not isinstance(exception_info.value, ValueError)


def test_remove_partial_files_keeps_foreign_file_with_same_prefix(tmp_path):
    (tmp_path / ".partial-notes.txt").touch()
    (tmp_path / f".partial-{'0f' * 16}.npy").touch()
    files.remove_partial_files(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".partial-notes.txt"]
