"""Middlebury `.flo` files: the magic bytes PIEH, width and height as int32, then (u, v) as float32, little-endian."""

import struct
from pathlib import Path

import numpy as np

from motionbook.files import PathLike, write_atomically
from motionbook.flow.transforms import validate_flow

MAGIC_BYTES = b"PIEH"
HEADER = struct.Struct("<4sii")
BYTES_PER_VECTOR = 8
UNKNOWN_FLOW_THRESHOLD = 1e9  # a component of greater magnitude marks unknown flow


def read_flo(path: PathLike) -> np.ndarray:
    """Read one flow field from a Middlebury `.flo` file.

    Args:
        path: The input file.

    Returns:
        float32 flow in pixels, shape (H, W, 2), with NaN where it is unknown.
    """
    content = Path(path).read_bytes()
    if len(content) < HEADER.size or not content.startswith(MAGIC_BYTES):
        raise ValueError(f"Cannot read {path}: it is not a .flo file (it lacks the PIEH header).")
    _, width, height = HEADER.unpack_from(content)
    if min(width, height) < 1:
        raise ValueError(f"Cannot read {path}: its header has size {width}×{height}, expected at least 1×1.")
    expected_length = HEADER.size + BYTES_PER_VECTOR * width * height
    if len(content) != expected_length:
        raise ValueError(
            f"Cannot read {path}: it has the wrong length for {width}×{height} flow "
            f"({len(content)} bytes, expected {expected_length})."
        )
    flow = np.frombuffer(content, "<f4", offset=HEADER.size).reshape(height, width, 2).astype(np.float32)
    flow[(np.abs(flow) > UNKNOWN_FLOW_THRESHOLD).any(axis=-1)] = np.nan
    return flow


def write_flo(path: PathLike, field: np.ndarray) -> None:
    """Write one flow field to a Middlebury `.flo` file, atomically.

    Args:
        path: The output file.
        field: Flow in pixels, shape (H, W, 2). NaN is stored as unknown flow.
    """
    field = validate_flow(field)
    if field.ndim != 3:
        raise ValueError(f"Cannot write {path}: field has shape {field.shape}, expected one flow field (H, W, 2).")
    height, width = field.shape[:2]
    values = np.where(np.isnan(field), 10 * UNKNOWN_FLOW_THRESHOLD, field).astype("<f4")
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(HEADER.pack(MAGIC_BYTES, width, height) + values.tobytes())
