"""Downloads from a local HTTP server."""

import functools
import hashlib
import http.server
import io
import shutil
import tarfile
import threading
import zipfile
from dataclasses import replace

import pytest
from synthetic_datasets import DATASET_WRITERS, write_text_file

from motionbook import data
from motionbook.data.datasets import REAL_DATASETS


def patch_archives(monkeypatch, dataset_name, **changes):
    """Apply the field values in `changes` to every archive of `dataset_name`."""
    spec = REAL_DATASETS[dataset_name]
    archives = tuple(archive._replace(**changes) for archive in spec.archives)
    monkeypatch.setitem(REAL_DATASETS, dataset_name, replace(spec, archives=archives))


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.fixture
def server_directory(tmp_path, monkeypatch):
    """The root of a local HTTP server that replaces every dataset's host. It contains stub Weizmann archives."""
    for action in data.puppets.ACTIONS:
        with zipfile.ZipFile(tmp_path / f"{action}.zip", "w") as zip_file:
            for file_name in (f"daria_{action}.avi", f"lena_{action}{'1' * (action == 'run')}.avi"):
                zip_file.writestr(file_name, file_name)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}/"
        for dataset_name, spec in list(REAL_DATASETS.items()):
            local_archives = tuple(
                archive._replace(url=base_url + archive.url.rpartition("/")[2], byte_count=None)
                for archive in spec.archives
            )
            monkeypatch.setitem(REAL_DATASETS, dataset_name, replace(spec, archives=local_archives))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path
        server.shutdown()


@pytest.mark.parametrize(
    ("corrupt_archive", "expected_message"),
    [
        (lambda path: path.unlink(), "404"),
        (lambda path: path.write_text("\n<!DOCTYPE html>"), "HTML page"),
        (lambda path: path.write_bytes(path.read_bytes()[:60]), "not a zip"),
    ],
)
def test_download_failure_leaves_no_partial_files_and_resumes(server_directory, corrupt_archive, expected_message):
    home = server_directory / "home"
    valid_bytes = (server_directory / "jack.zip").read_bytes()
    corrupt_archive(server_directory / "jack.zip")
    with pytest.raises(OSError, match=rf"jack\.zip.*{expected_message}.*manually.*weizmann"):
        data.download("weizmann", home=home)
    assert list_file_names(home / "data/weizmann") == ["bend"]
    (server_directory / "jack.zip").write_bytes(valid_bytes)
    (server_directory / "bend.zip").unlink()
    write_text_file(home / "data/weizmann/.partial-killed/jack.zip")
    data.download("weizmann", home=home)
    videos = data.load("weizmann", home=home)
    expected_pairs = {(action, person) for action in data.puppets.ACTIONS for person in ("daria", "lena")}
    assert {(recording.label, recording.group) for recording in videos} == expected_pairs
    assert "partial copy" in repr(videos)
    assert list_file_names(home / "data/weizmann") == sorted(data.puppets.ACTIONS)
    assert data.load(data.download("weizmann", home=home), home=home) == videos


def test_download_selects_archives_by_class_and_logs_size_first(server_directory):
    log_entries = []

    def record_log_entry(message):
        log_entries.append((message, list_file_names(server_directory / "data")))

    dataset_directory = data.download("weizmann:run,bend", home=server_directory, log=record_log_entry)
    first_message, file_names_at_first_message = log_entries[0]
    assert list_file_names(dataset_directory) == ["bend", "run"]
    assert "2 file(s), 0.0 MB" in first_message
    assert "weizmann" not in file_names_at_first_message
    with pytest.raises(ValueError, match="no class 'fly'"):
        data.download("weizmann:fly", home=server_directory)


def test_download_raises_before_writing_if_disk_space_is_insufficient(server_directory, monkeypatch):
    patch_archives(monkeypatch, "ucf101", byte_count=10**16)
    with pytest.raises(OSError, match=r"requires .* GB.*free"):
        data.download("ucf101", home=server_directory)
    assert not (server_directory / "data/ucf101").exists()


def test_download_verifies_checksum(server_directory, monkeypatch):
    archive_path = server_directory / "UCF101_videos.zip"
    with zipfile.ZipFile(archive_path, "w") as zip_file:
        zip_file.writestr("UCF101/v_PushUps_g01_c01.avi", "frames")
    with pytest.raises(OSError, match="checksum"):
        data.download("ucf101", home=server_directory)
    patch_archives(monkeypatch, "ucf101", sha256=hashlib.sha256(archive_path.read_bytes()).hexdigest())
    data.download("ucf101", home=server_directory)
    assert data.load("ucf101", home=server_directory)[0].label == "PushUps"


@pytest.mark.parametrize(
    ("dataset_name", "archive_stem", "archive_format", "expected_count"),
    [
        ("penn_action", "Penn_Action", "gztar", 4),
        ("keck", "Keck_Dataset", "zip", 10),
        ("ucf_sports", "ucf_sports_actions", "zip", 6),
    ],
)
def test_download_extracts_loadable_dataset_from_each_archive_format(
    server_directory, dataset_name, archive_stem, archive_format, expected_count
):
    source_directory = DATASET_WRITERS[dataset_name](server_directory / "source") / "data" / dataset_name
    for annotation_path in source_directory.glob("*.txt"):
        annotation_path.rename(server_directory / annotation_path.name)
    shutil.make_archive(server_directory / archive_stem, archive_format, source_directory)
    data.download(dataset_name, home=server_directory)
    videos = data.load(dataset_name, home=server_directory)
    assert len(videos) == expected_count
    assert bool(videos[0].segments) == (dataset_name == "keck")


def test_download_prevents_path_traversal(server_directory):
    with tarfile.open(server_directory / "Penn_Action.tar.gz", "w:gz") as tar_file:
        tar_file.addfile(tarfile.TarInfo("../../../escaped"), io.BytesIO())
    with pytest.raises(OSError, match="outside"):
        data.download("penn_action", home=server_directory)
    with zipfile.ZipFile(server_directory / "bend.zip", "w") as zip_file:
        zip_file.writestr("../../../escaped", "")
    data.download("weizmann:bend", home=server_directory)
    assert list(server_directory.rglob("escaped")) == [server_directory / "data/weizmann/bend/escaped"]
