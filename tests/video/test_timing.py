import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionbook import video
from motionbook.video.timing import remove_rounding_errors


def test_subsample_indices_keeps_all_frames_despite_one_delayed_frame():
    assert len(video.subsample_indices(np.array([0, 1, 2, 3, 30, 31, 32]) / 25, None)) == 7


@given(st.integers(1, 300), st.sampled_from([10.02, 25, 29.97, 60, 120]))
def test_subsample_indices_keeps_all_frames_with_rounded_timestamps(frame_count, fps):
    times = np.round(np.arange(frame_count) / fps, 3)
    assert video.subsample_indices(times, None).tolist() == list(range(frame_count))


@pytest.mark.parametrize(("burst_length", "pause"), [(2, 50), (4, 50), (4, 5), (30, 10**9)])
def test_subsample_indices_keeps_all_frames_between_pauses(burst_length, pause):
    times = (np.arange(60) + np.arange(60) // burst_length * pause) / 25
    assert video.subsample_indices(times, None).tolist() == list(range(60))


def test_subsample_indices_computes_stride_without_pauses():
    times = (np.arange(60) + np.arange(60) // 20 * 500) / 50
    assert video.subsample_indices(times, 25).tolist() == list(range(0, 60, 2))


@pytest.mark.parametrize(("fps", "clock_rate"), [(240, 600), (480, 600), (240, 1000), (120, 1000), (30, 100)])
def test_remove_rounding_errors_restores_constant_rate(fps, clock_rate):
    times = np.round(np.arange(120) / fps * clock_rate) / clock_rate
    np.testing.assert_allclose(np.diff(remove_rounding_errors(times, 1 / clock_rate)), 1 / fps, rtol=0.01)


@pytest.mark.parametrize("fps", [25, 240])
def test_remove_rounding_errors_preserves_dropped_frame(fps):
    times = np.delete(np.arange(60), 30) / fps
    assert np.array_equal(remove_rounding_errors(times, 1 / fps), times)
