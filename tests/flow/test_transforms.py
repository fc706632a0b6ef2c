import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from motionbook import flow

SIDE_LENGTHS = st.integers(1, 12)


@given(arrays(np.float32, st.tuples(SIDE_LENGTHS, SIDE_LENGTHS, st.just(2)), elements=st.floats(-50, 50, width=32)))
def test_flip_reverses_columns_and_negates_u(flow_field):
    np.testing.assert_array_equal(flow.flip(flow_field), flow_field[:, ::-1] * [-1, 1])
    np.testing.assert_array_equal(flow.flip(flow.flip(flow_field[None])), flow_field[None])


@given(SIDE_LENGTHS, SIDE_LENGTHS, SIDE_LENGTHS, SIDE_LENGTHS)
def test_resize_scales_u_by_width_and_v_by_height(input_height, input_width, height, width):
    resized_flow = flow.resize(np.full((3, input_height, input_width, 2), [input_width, input_height]), height, width)
    np.testing.assert_allclose(resized_flow, np.full((3, height, width, 2), [width, height]), rtol=1e-4)


def test_warp_reconstructs_first_frame_from_second(make_translating_video):
    frames = make_translating_video(3, u=2, v=-1)
    warped_frames = flow.warp(frames[1:], np.full((2, 48, 64, 2), [2, -1]))
    np.testing.assert_array_equal(warped_frames[:, 1:, :-2], frames[:-1, 1:, :-2])


def test_warp_rejects_mismatched_shapes(make_translating_video):
    with pytest.raises(ValueError, match="Cannot warp"):
        flow.warp(make_translating_video()[0], np.zeros((8, 8, 2)))
