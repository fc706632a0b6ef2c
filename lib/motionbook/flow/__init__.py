"""Optical flow. A flow field is float32 (..., H, W, 2), in pixels, with u positive rightwards and v downwards."""

from motionbook.flow.estimators import CLASSICAL, METHODS, estimate
from motionbook.flow.flo import read_flo, write_flo
from motionbook.flow.metrics import endpoint_error
from motionbook.flow.transforms import flip, resize, warp
from motionbook.flow.visualisation import colour, compute_speed_limit

__all__ = [
    "CLASSICAL",
    "METHODS",
    "colour",
    "compute_speed_limit",
    "endpoint_error",
    "estimate",
    "flip",
    "read_flo",
    "resize",
    "warp",
    "write_flo",
]
