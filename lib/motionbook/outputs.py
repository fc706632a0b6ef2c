"""Output files at paths that a user chose, which replace only what motionbook itself wrote.

A hidden manifest in each output directory lists the name and the SHA-256 checksum of every file written there, as JSON
Lines. It is only appended to, and before the file is replaced, so a crash or a concurrent writer leaves it valid.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from motionbook.files import PathLike, write_atomically

MANIFEST_FILE_NAME = ".motionbook-outputs"
FORMAT_VERSION = 1


def check_output_paths(*paths: PathLike) -> None:
    """Raise `FileExistsError` if any of `paths` exists, unless `write_output` wrote it and it is unmodified.

    Call this before a slow computation, so that the command fails early.
    """
    for path in map(Path, paths):
        if path.is_dir():
            raise IsADirectoryError(f"Cannot write {path}: it is a directory.")
        if path.is_symlink() or (path.exists() and not _is_recorded(path)):
            raise FileExistsError(
                f"Cannot write {path}: it exists, and is not an unmodified output of motionbook. Nothing was replaced. "
                "Choose another output path, or move or delete the file."
            )


@contextmanager
def write_output(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, as `files.write_atomically` does, if `path` passes `check_output_paths`."""
    path = Path(path)
    check_output_paths(path)
    with write_atomically(path) as temporary_path:
        yield temporary_path
        check_output_paths(path)  # it may have been created in the meantime
        _append_record(path, temporary_path)


def write_output_text(path: PathLike, text: str, encoding: str = "utf-8") -> None:
    """Write `text` to `path` with `write_output`, without translating newlines."""
    with write_output(path) as temporary_path:
        temporary_path.write_bytes(text.encode(encoding, errors="replace"))


def register_legacy_output(path: Path) -> None:
    """Record `path`, which the caller has identified as the output of a release before 0.8, so it can be replaced.

    Those releases wrote no manifest, so this does nothing if the directory has one.
    """
    if path.is_file() and not path.with_name(MANIFEST_FILE_NAME).exists():
        _append_record(path, path)


def _is_recorded(path: Path) -> bool:
    """Return whether the manifest beside `path` lists its name with its current contents."""
    manifest_path = path.with_name(MANIFEST_FILE_NAME)
    if not (path.is_file() and manifest_path.is_file()):
        return False
    return _make_record(path.name, path) in manifest_path.read_bytes()


def _append_record(path: Path, contents_path: Path) -> None:
    """Add the name of `path`, with the checksum of the file `contents_path`, to the manifest beside `path`."""
    with path.with_name(MANIFEST_FILE_NAME).open("ab") as file:
        file.write(_make_record(path.name, contents_path))


def _make_record(name: str, contents_path: Path) -> bytes:
    with contents_path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return json.dumps({"format": FORMAT_VERSION, "name": name, "sha256": checksum}).encode() + b"\n"
