"""A common interface to all flow estimators."""

import math

import cv2
import numpy as np

from motionbook import video
from motionbook.flow import classical

CLASSICAL = {
    "lucas-kanade": classical.estimate_lucas_kanade,
    "farneback": classical.estimate_farneback,
    "dis": classical.estimate_dis,
    "variational": classical.estimate_variational,
}
METHODS = (*CLASSICAL, "raft")
MIN_FRAME_SIZE = 32  # pixels; OpenCV's DIS crashes the interpreter on smaller frames


def check_method(method: str) -> None:
    """Raise `ValueError` if `method` is not in `METHODS`."""
    if method not in METHODS:
        raise ValueError(f"Unknown flow method {method!r}. Choose from {', '.join(METHODS)}.")


def estimate(frames: np.ndarray, method: str = "variational", stride: int = 1) -> np.ndarray:
    """Estimate the optical flow from each frame to the next.

    Args:
        frames: uint8, RGB of shape (T, H, W, 3) or greyscale of shape (T, H, W), with T of at least 2.
        method: "variational", "dis", "farneback", "lucas-kanade" or "raft". RAFT downloads its weights on first use.
        stride: The spatial subsampling factor: only the vectors `[:, ::stride, ::stride]` are returned. Lucas-Kanade
            computes only those.

    Returns:
        float32 flow in pixels of the input, with u positive rightwards and v downwards, shape
        (T-1, ceil(H / stride), ceil(W / stride), 2).
    """
    check_method(method)
    frames = video.validate_frames(frames)
    frame_count, height, width = frames.shape[:3]
    if frame_count < 2:
        raise ValueError(f"Cannot estimate flow: the video is too short ({frame_count} frame, expected at least 2).")
    if stride < 1:
        raise ValueError(f"stride={stride} must be at least 1.")
    flow_shape = (frame_count - 1, math.ceil(height / stride), math.ceil(width / stride), 2)
    flow = video.allocate_array(flow_shape, np.float32, "estimate flow")
    for index in range(frame_count - 1):
        flow[index] = estimate_pair(frames[index], frames[index + 1], method, stride)
    return flow


def estimate_pair(first_frame: np.ndarray, second_frame: np.ndarray, method: str, stride: int) -> np.ndarray:
    """Estimate the flow from the RGB `first_frame` to `second_frame` as `estimate` does, without validation."""
    if method == "raft":
        from motionbook.flow.raft import estimate_raft  # imported lazily, because only this method requires torch

        return estimate_raft(first_frame, second_frame)[::stride, ::stride]
    first_grey = _convert_to_padded_grey(first_frame)
    second_grey = _convert_to_padded_grey(second_frame)
    if method == "lucas-kanade":
        flow = classical.estimate_lucas_kanade(first_grey, second_grey, stride=stride)
    else:
        flow = CLASSICAL[method](first_grey, second_grey)[::stride, ::stride]
    height, width = first_frame.shape[:2]
    return flow[: math.ceil(height / stride), : math.ceil(width / stride)]


def _convert_to_padded_grey(frame: np.ndarray) -> np.ndarray:
    """Convert the RGB `frame` to greyscale, and pad its bottom and right edges to `MIN_FRAME_SIZE`."""
    bottom_padding, right_padding = (max(0, MIN_FRAME_SIZE - length) for length in frame.shape[:2])
    grey_frame = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    return cv2.copyMakeBorder(grey_frame, 0, bottom_padding, 0, right_padding, cv2.BORDER_REPLICATE)
