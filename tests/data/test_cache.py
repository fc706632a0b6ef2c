import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from motionbook import data, settings
from motionbook.data import cache

SIZE = settings.preset("ci").size


def read_cache_files(home):
    return {path.name: path.read_bytes() for path in (home / "cache").iterdir()}


@pytest.mark.parametrize("byte_count", [0, 50, 500])
def test_cache_recomputes_truncated_entry(tmp_path, make_translating_video, byte_count):
    recording = replace(data.Recording.from_array(make_translating_video()), home=tmp_path)
    expected_flow = np.array(recording.flow())
    (entry_path,) = (tmp_path / "cache").iterdir()
    entry_path.write_bytes(entry_path.read_bytes()[:byte_count])
    np.testing.assert_array_equal(recording.flow(), expected_flow)


def test_cache_has_no_partial_entry_after_disk_full_error(video_directory, tmp_path, monkeypatch):
    def raise_disk_full(file, array):
        file.write(b"\x93NUMPY")
        raise OSError(28, "No space left on device")

    videos = data.load(video_directory, home=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(np, "save", raise_disk_full)
        data.Clips(videos, SIZE)
    assert not any((tmp_path / "cache").iterdir())
    assert len(data.Clips(videos, SIZE).videos) == 4


def test_cache_is_consistent_after_crash_and_concurrent_writers(video_directory, tmp_path):
    concurrent_home = tmp_path / "concurrent"
    serial_home = tmp_path / "serial"
    load_code = (
        "from motionbook import data, settings\n"
        f"videos = data.load({str(video_directory)!r}, home={str(concurrent_home)!r})\n"
    )
    crash_code = "import os, numpy; numpy.save = lambda file, array: (file.write(b'half'), os._exit(9))\n"
    preprocess_code = "data.Clips(videos, settings.preset('ci').size)"
    assert subprocess.run([sys.executable, "-c", load_code + crash_code + preprocess_code]).returncode == 9
    (partial_path,) = (concurrent_home / "cache").iterdir()
    os.utime(partial_path, (0, 0))  # old enough to be deleted
    processes = [subprocess.Popen([sys.executable, "-c", load_code + preprocess_code]) for _ in range(2)]
    data.Clips(data.load(video_directory, home=serial_home), SIZE)
    assert [process.wait() for process in processes] == [0, 0]
    assert read_cache_files(concurrent_home) == read_cache_files(serial_home)


@pytest.mark.parametrize(
    ("original", "replacement"),
    [(b"), }", b"    "), (b"'descr'", b"\0" * 7), (b"<f8", b",f8"), (b"<f8", b"<f4"), (b"(6,)", b"(2,)")],
)
def test_load_or_compute_recomputes_entry_with_corrupt_header(tmp_path, original, replacement):
    path = tmp_path / "entry.npy"
    np.save(path, np.zeros(6))
    path.write_bytes(path.read_bytes().replace(original, replacement))
    np.testing.assert_array_equal(cache.load_or_compute(path, lambda: np.ones(6)), np.ones(6))


def test_load_or_compute_names_path_and_cause_of_failed_write(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))  # fails a write part-way, as a full disk does
    try:
        with pytest.raises(OSError, match=r"Cannot write .*entry\.npy: File too large\. Free some disk space"):
            cache.load_or_compute(tmp_path / "entry.npy", lambda: cache.pack_arrays({"flow": np.ones(10_000)}))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not any(tmp_path.iterdir())
