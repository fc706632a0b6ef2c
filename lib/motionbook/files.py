"""Atomic file writes, disk space checks and file format version checks."""

import errno
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]

_PARTIAL_FILE_PREFIX = ".partial-"
_PARTIAL_FILE_PATTERN = f"{_PARTIAL_FILE_PREFIX}{'[0-9a-f]' * 32}*"
_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class UnsupportedFormatError(NotImplementedError):
    """A file was written by a later release, in a format version that this release cannot read.

    This is not a `ValueError`, so that handlers for corrupt files, which may advise deleting them, do not catch it.
    """


def check_format_version(path: PathLike, version: int, supported_version: int) -> None:
    """Raise `UnsupportedFormatError` if `version`, read from `path`, is greater than `supported_version`."""
    if version > supported_version:
        raise UnsupportedFormatError(
            f"Cannot read {path}: it has format {version}, but the latest supported format is {supported_version}. "
            "Upgrade motionbook to open it."
        )


@contextmanager
def write_atomically(path: PathLike, backup_path: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path with the suffix of `path`, and rename it to `path` if the block raises no exception.

    An existing file at `path` is replaced, or moved to `backup_path` if that is given. For a path that a user chose,
    use `outputs.write_output`.
    """
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a directory.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{_PARTIAL_FILE_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())  # otherwise a power failure can persist the rename but not the contents
        if backup_path and path.exists():
            path.replace(backup_path)
        temporary_path.replace(path)
    except OSError as error:
        if error.errno is None or error.errno not in _DISK_FULL_ERRNOS:
            raise
        disk_error = OSError(f"Cannot write {path}: {os.strerror(error.errno)}. Free some disk space, and try again.")
        disk_error.errno = error.errno
        raise disk_error from error
    finally:
        temporary_path.unlink(missing_ok=True)


def write_json(path: PathLike, value: object, *, indent: int | None = None) -> None:
    """Write `value` to `path` atomically, as UTF-8 JSON with a trailing newline."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(value, indent=indent) + "\n", encoding="utf-8")


def remove_partial_files(directory: Path, min_age_seconds: float | None = None) -> None:
    """Delete the temporary files that killed `write_atomically` calls left under `directory`.

    Pass `min_age_seconds` if other processes may be writing there, so that their temporary files are kept.
    """
    for temporary_path in directory.rglob(_PARTIAL_FILE_PATTERN):
        with suppress(FileNotFoundError):  # a concurrent writer has just renamed it
            if min_age_seconds is None or time.time() - temporary_path.stat().st_mtime > min_age_seconds:
                temporary_path.unlink()


def check_disk_space(
    directory: Path, required_bytes: int, task: str, remedy: str = "Free some disk space, or set MOTIONBOOK_HOME."
) -> None:
    """Raise `OSError` if the file system of `directory`, which need not exist, has under `required_bytes` free.

    The message names `task`, a verb phrase, and ends with `remedy`.
    """
    existing_ancestor = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    free_bytes = shutil.disk_usage(existing_ancestor).free
    if required_bytes > free_bytes:
        raise OSError(
            f"Cannot {task}: it requires {format_bytes(required_bytes)}, "
            f"but {directory} has {format_bytes(free_bytes)} free. {remedy}"
        )


def format_bytes(byte_count: float) -> str:
    """Format `byte_count` in decimal gigabytes, or in megabytes if it is under 1 GB."""
    return f"{byte_count / 1e9:.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:.1f} MB"
