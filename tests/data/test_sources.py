import os
import time
from pathlib import Path

from motionbook.data import sources


def test_hash_files_detects_edit_with_same_size_and_mtime(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MIN_FILE_AGE_NS", 0)
    path = tmp_path / "a.mp4"
    path.write_text("one")
    original_hash = sources.hash_files([path])
    original_status = path.stat()
    time.sleep(0.02)
    path.write_text("two")
    os.utime(path, ns=(original_status.st_atime_ns, original_status.st_mtime_ns))
    assert sources.hash_files([path]) != original_hash


def test_hash_files_does_not_reread_unchanged_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MIN_FILE_AGE_NS", 0)
    path = tmp_path / "a.mp4"
    path.write_text("one")
    expected_hash = sources.hash_files([path])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", None)
        actual_hash = sources.hash_files([path])
    assert actual_hash == expected_hash
