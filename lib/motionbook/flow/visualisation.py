"""Flow visualisation with the colour wheel of Baker et al. (2011): hue encodes direction, and saturation speed."""

import numpy as np

from motionbook.flow.transforms import validate_flow

# Red, yellow, green, cyan, blue, magenta and red, spaced by the number of perceptually distinct hues between them.
WHEEL_COLOURS = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0)])
WHEEL_ANGLES = np.cumsum([0, 15, 6, 4, 11, 13, 6]) / 55  # fractions of a full turn


def compute_speed_limit(field: np.ndarray) -> float:
    """Compute the default `limit` of `colour`: the 99.5th percentile of the flow magnitude.

    Args:
        field: Flow in pixels, shape (..., H, W, 2). NaN counts as zero.

    Returns:
        A positive speed in pixels. If the percentile is 0, the maximum; if that is also 0, 1.
    """
    speeds = np.nan_to_num(np.linalg.norm(validate_flow(field), axis=-1))
    return float(np.quantile(speeds, 0.995)) or float(speeds.max()) or 1.0


def colour(field: np.ndarray, limit: float | None = None) -> np.ndarray:
    """Convert flow to RGB images. Zero flow is white, and unknown flow (NaN) is black.

    Args:
        field: Flow in pixels, shape (..., H, W, 2).
        limit: The speed in pixels that maps to full saturation. Use one value for images that are to be compared.
            Defaults to `compute_speed_limit(field)`.

    Returns:
        uint8 RGB, shape (..., H, W, 3).
    """
    field = validate_flow(field)
    if limit is not None and not limit > 0:
        raise ValueError(f"limit={limit} must be a positive speed, in pixels.")
    u, v = np.moveaxis(field, -1, 0)
    angle = np.arctan2(v, u) / (2 * np.pi) % 1
    hue = np.stack([np.interp(angle, WHEEL_ANGLES, channel) for channel in WHEEL_COLOURS.T], axis=-1)
    saturation = np.minimum(np.hypot(u, v) / (limit or compute_speed_limit(field)), 1)[..., None]
    return np.nan_to_num(255 * (1 - saturation * (1 - hue))).round().astype(np.uint8)
