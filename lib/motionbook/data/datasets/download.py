"""Atomic download and extraction of dataset archives."""

import hashlib
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import filelock
import pooch
import requests

from motionbook.data.datasets.common import Archive
from motionbook.files import check_disk_space, format_bytes

TIMEOUT_SECONDS = 60  # for connecting, and between reads


def download_archives(archives: Sequence[Archive], directory: Path, log: Callable[[str], object]) -> None:
    """Download and extract the `archives` that are missing from `directory`, each one atomically."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(directory.parent / f".{directory.name}.lock"):  # a concurrent call waits, then skips them
        for temporary_directory in directory.glob(".partial-*"):  # left by a killed process
            shutil.rmtree(temporary_directory)
        missing_archives = [archive for archive in archives if not (directory / archive.target).exists()]
        if not missing_archives:
            return
        byte_counts = [archive.byte_count or _request_content_length(archive.url) for archive in missing_archives]
        total_bytes = sum(byte_counts)
        unknown_size_note = f", and {byte_counts.count(0)} of unknown size" if 0 in byte_counts else ""
        log(
            f"To download: {len(missing_archives)} file(s), {format_bytes(total_bytes)}{unknown_size_note}. "
            f"At 10 MB/s, {total_bytes / 10e6 / 60:.1f} minutes."
        )
        # During extraction, an archive and its contents are both on disk.
        check_disk_space(directory, total_bytes + max(byte_counts), f"download {directory.name}")
        directory.mkdir(exist_ok=True)
        for archive in missing_archives:
            _download_archive(archive, directory / archive.target)


def _request_content_length(url: str) -> int:
    """Return the Content-Length of `url`, or 0 on any failure. The download itself reports a broken link."""
    try:
        response = requests.head(url, allow_redirects=True, timeout=TIMEOUT_SECONDS)
        return int(response.headers.get("Content-Length", 0)) if response.ok else 0
    except (OSError, ValueError):
        return 0


def _download_archive(archive: Archive, target_path: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target_path.parent) as temporary_directory:
        download_path = Path(temporary_directory, archive.url.rpartition("/")[2])
        extraction_directory = Path(temporary_directory, "extracted")
        try:
            pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)(archive.url, str(download_path), None)
            _verify_download(download_path, archive.sha256)
            if not archive.is_text_file:
                _extract_archive(download_path, extraction_directory)
        except (OSError, ValueError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
            remedy = f"save it as {target_path}" if archive.is_text_file else f"extract it to {target_path}"
            raise OSError(f"Cannot download {archive.url} ({error}). Obtain a copy manually, and {remedy}.") from error
        (download_path if archive.is_text_file else extraction_directory).rename(target_path)


def _verify_download(path: Path, expected_sha256: str | None) -> None:
    with path.open("rb") as file:
        if file.read(512).lstrip().lower().startswith((b"<!doctype", b"<html")):
            raise ValueError("the server returned an HTML page instead of the file")
        if expected_sha256:
            file.seek(0)
            actual_sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            if actual_sha256 != expected_sha256:
                raise ValueError(f"its SHA-256 checksum is {actual_sha256}, expected {expected_sha256}")


def _extract_archive(path: Path, output_directory: Path) -> None:
    """Extract the ZIP or tar file at `path`. Neither extractor writes outside `output_directory`."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zip_file:
            check_disk_space(output_directory, sum(member.file_size for member in zip_file.infolist()), "extract it")
            zip_file.extractall(output_directory)
    else:
        with tarfile.open(path) as tar_file:
            tar_file.extractall(output_directory, filter="data")
