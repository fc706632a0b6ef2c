"""Detection of corrupt safetensors files, whose format checks only the header and the length."""

import functools
import zlib
from collections.abc import Iterable
from pathlib import Path

import safetensors
import torch
from torch import Tensor

CHECKSUM_KEY = "checksum"  # of the tensor that stores it
ZERO_RUN_LENGTH = 128  # elements: one disk sector of float32


def add_checksum(tensors: dict[str, Tensor], metadata: dict[str, str]) -> dict[str, Tensor]:
    """Return the contiguous CPU `tensors` with one more, the checksum of them and of `metadata`."""
    checksum = _compute_checksum(((key, tensors[key]) for key in sorted(tensors)), metadata)
    return tensors | {CHECKSUM_KEY: torch.tensor(checksum)}


def verify_file(path: Path) -> None:
    """Raise ValueError if the tensors in `path` are corrupt. An unchanged file is read once per process."""
    status = path.stat()
    _verify_file_version(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache
def _verify_file_version(path: Path, version: tuple[int, ...]) -> None:
    """Verify `path`. `version` only keys the cache."""
    with safetensors.safe_open(path, "pt") as file:
        keys = set(file.keys())
        tensors = ((key, file.get_tensor(key)) for key in sorted(keys - {CHECKSUM_KEY}))
        if CHECKSUM_KEY not in keys:
            _check_plausible_values(tensors)
        elif _compute_checksum(tensors, file.metadata()) != file.get_tensor(CHECKSUM_KEY).item():
            raise ValueError("its contents do not match its checksum")


def _compute_checksum(tensors: Iterable[tuple[str, Tensor]], metadata: dict[str, str]) -> int:
    """Return the CRC-32 of `metadata`, and of the key, shape and bytes of each of `tensors`."""
    checksum = zlib.crc32(repr(sorted(metadata.items())).encode())
    for key, tensor in tensors:
        checksum = zlib.crc32(f"{key} {tensor.dtype} {tuple(tensor.shape)}".encode(), checksum)
        checksum = zlib.crc32(tensor.flatten().view(torch.uint8).numpy().data, checksum)
    return checksum


def _check_plausible_values(tensors: Iterable[tuple[str, Tensor]]) -> None:
    """Check a file of formats 1 to 3, which has no checksum, for the runs of zeros that a lost write leaves.

    Weight matrices and kernels are initialised randomly, so they have none. Biases and optimiser state may.
    """
    for key, tensor in tensors:
        if key.endswith(".weight") and tensor.ndim > 1:
            values = tensor.flatten()
            blocks = values[: len(values) // ZERO_RUN_LENGTH * ZERO_RUN_LENGTH].view(-1, ZERO_RUN_LENGTH)
            if not blocks.numpy().any(axis=1).all():
                raise ValueError(f"part of {key} is overwritten with zeros")
