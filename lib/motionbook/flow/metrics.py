"""Error metrics of estimated flow against ground truth."""

import numpy as np

from motionbook.flow.transforms import validate_flow


def endpoint_error(estimate: np.ndarray, truth: np.ndarray, mask: np.ndarray | None = None) -> float:
    """Compute the mean endpoint error (EPE): the Euclidean distance between estimated and ground-truth vectors.

    Args:
        estimate: Estimated flow in pixels, shape (..., H, W, 2).
        truth: Ground-truth flow of the same shape. Pixels with non-finite values are excluded.
        mask: Boolean, shape (..., H, W). If given, pixels where it is false are excluded.

    Returns:
        The mean over the included pixels, in pixels.
    """
    estimate = validate_flow(estimate)
    truth = validate_flow(truth)
    if estimate.shape != truth.shape:
        raise ValueError(f"estimate has shape {estimate.shape}, expected the shape of truth, {truth.shape}.")
    is_valid = np.isfinite(truth).all(axis=-1)
    if mask is not None:
        is_valid &= np.asarray(mask, dtype=bool)
    if not is_valid.any():
        raise ValueError("Cannot compute the endpoint error: truth is finite at no pixel that mask selects.")
    return float(np.linalg.norm(estimate - truth, axis=-1)[is_valid].mean())
