"""A content-addressed disk cache of NumPy arrays."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from types import SimpleNamespace

import cv2
import numpy as np

from motionbook.files import write_atomically

CACHE_VERSION = 3  # increment when decoding or a flow estimator changes its output

# NumPy parses a header as a Python literal, and passes on the errors of the tokeniser and of the dtype constructor.
_READ_ERRORS = (FileNotFoundError, ValueError, SyntaxError, TokenError, TypeError, OverflowError)


def get_cache_path(directory: Path, *key: object) -> Path:
    """Return the path in `directory` of the cache entry for `key`, which is hashed by its `repr`."""
    digest = hashlib.sha256(repr((CACHE_VERSION, cv2.__version__, *key)).encode()).hexdigest()[:32]
    return directory / f"{digest}.npy"


def pack_arrays(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Pack `arrays` into a structured array of length 1, with one field per array."""
    return np.array([tuple(arrays.values())], [(name, array.dtype, array.shape) for name, array in arrays.items()])


def load_or_compute(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Memory-map the entry at `path` read-only. If it is missing or corrupt, first write the result of `compute`."""
    with suppress(*_READ_ERRORS):
        return _map_entry(path)
    array = compute()
    # Concurrent writers produce identical bytes, so no lock is needed.
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        # Given a real file, NumPy writes in C, and reports a full disk without its errno.
        np.save(SimpleNamespace(write=file.write), array)
    return _map_entry(path)


def _map_entry(path: Path) -> np.ndarray:
    """Memory-map the `.npy` file `path`. Raise ValueError if its header disagrees with its length."""
    array = np.lib.format.open_memmap(path, mode="r")
    expected_size = array.offset + array.nbytes
    actual_size = path.stat().st_size
    if actual_size != expected_size:
        raise ValueError(f"Cannot read {path}: it has {actual_size} bytes, expected {expected_size}.")
    return array
