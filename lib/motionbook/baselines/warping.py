"""A video generation baseline without learning: one real frame, warped by a sequence of flow fields."""

import numpy as np

from motionbook import flow


def warp_first_frame(frame: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Synthesise a video by warping its first frame along the accumulated flow.

    The flow fields are composed into backward offsets to the first frame, so each output frame is resampled only once
    and blur does not accumulate. Where several pixels map to one, the fastest is assumed to occlude the others.

    Args:
        frame: The first frame, uint8 RGB, shape (H, W, 3).
        field: Forward flow in pixels, shape (T, H, W, 2). The last flow field is not used.

    Returns:
        A uint8 video that starts with `frame`, shape (T, H, W, 3).
    """
    field = flow.transforms.validate_flow(field)
    height, width = frame.shape[:2]
    offsets = [np.zeros_like(field[0])]  # per frame, from each pixel to its position in the first frame
    for forward_flow in field[:-1]:
        indices_by_speed = np.argsort(np.linalg.norm(forward_flow, axis=-1), axis=None, kind="stable")
        y, x = np.unravel_index(indices_by_speed, (height, width))
        targets = np.round(np.stack([x, y], axis=1) + forward_flow[y, x]).astype(int).clip(0, (width - 1, height - 1))
        backward_flow = -forward_flow  # the default for disoccluded pixels, which then probably sample the background
        backward_flow[targets[:, 1], targets[:, 0]] = -forward_flow[y, x]
        offsets.append(backward_flow + flow.warp(offsets[-1], backward_flow))
    return np.stack([flow.warp(frame, offset) for offset in offsets])
