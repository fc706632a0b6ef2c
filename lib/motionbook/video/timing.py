"""Frame timestamps: removal of rounding errors, and subsampling to a frame rate."""

import numpy as np

STANDARD_FPS = 25.0  # assumed for frames without timestamps
MAX_CLOCK_TICK = 0.01  # seconds, as in GIF; a coarser time base is the frame period itself
MIN_ROUNDING_ERROR = 1 / 600 + 1 / 1000  # seconds: QuickTime's clock, rounded again by remuxing to Matroska
MIN_PAUSE_RATIO = 3.5  # of a pause to the frame period during motion
MAX_FRAME_PERIOD = 0.25  # seconds; in a faster video, longer intervals are pauses even if they are consecutive


def remove_rounding_errors(times: np.ndarray, clock_tick: float) -> np.ndarray:
    """Return evenly spaced timestamps if `times` is a constant rate rounded to `clock_tick` seconds, else `times`."""
    intervals = np.diff(times)
    if len(times) < 4 or np.ptp(intervals) < 0.05 * intervals.mean():
        return times
    indices = np.arange(len(times))
    period = np.polyfit(indices, times, 1)[0]
    rounding_error = max(clock_tick if clock_tick <= MAX_CLOCK_TICK else 0, MIN_ROUNDING_ERROR)
    # A dropped frame shifts the later timestamps by a whole period.
    is_constant_rate = np.ptp(times - indices * period) < min(1.2 * rounding_error, 0.85 * period)
    return indices * period if is_constant_rate else times


def subsample_indices(times: np.ndarray, fps: float | None) -> np.ndarray:
    """Return indices of evenly spaced timestamps in `times`, at approximately `fps` frames per second.

    The result never exceeds the lowest sustained frame rate of `times`, which is the target if `fps` is None. Pauses
    do not count towards that rate, and the first frame after each is kept.
    """
    indices = np.arange(len(times))
    if len(times) < 2:
        return indices
    intervals = np.diff(times)
    is_pause = _find_pauses(intervals)
    bursts = np.split(indices, np.flatnonzero(is_pause) + 1)
    intervals = intervals[~is_pause]
    period = np.quantile(intervals, 0.9, method="lower")  # a quantile, so that one delayed frame has no effect
    if period < 1.4 * np.quantile(intervals, 0.1):  # constant frame rate, up to timestamp rounding
        stride = _compute_frame_stride(intervals.mean(), fps)
        return np.concatenate([burst[::stride] for burst in bursts])
    period *= _compute_frame_stride(period, fps)
    fractional_indices = [
        np.interp(np.arange(times[burst[0]], times[burst[-1]] + period / 4, period), times[burst], burst)
        for burst in bursts
    ]
    return np.unique(np.concatenate(fractional_indices).round().astype(int))


def _find_pauses(intervals: np.ndarray) -> np.ndarray:
    """Return a bool mask of the frame `intervals`, in seconds, during which nothing was recorded."""
    padded_intervals = np.pad(intervals, 1)
    is_isolated = intervals > MIN_PAUSE_RATIO * np.maximum(padded_intervals[:-2], padded_intervals[2:])
    is_long = intervals > MIN_PAUSE_RATIO * np.quantile(intervals, 0.1)
    return is_long & (is_isolated | (intervals > MAX_FRAME_PERIOD))


def _compute_frame_stride(period: float, fps: float | None) -> int:
    """Return the stride that best approximates `fps` for frames `period` seconds apart, or 1 if `fps` is None."""
    return 1 if fps is None else max(1, round(1 / (fps * period)))
