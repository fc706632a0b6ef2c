import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from motionbook import flow

FLOW_SHAPES = st.tuples(st.integers(1, 12), st.integers(1, 12), st.just(2))


@given(arrays(np.float32, FLOW_SHAPES, elements=st.floats(-50, 50, width=32)))
def test_write_flo_round_trips_through_read_flo_and_opencv(tmp_path_factory, flow_field):
    path = tmp_path_factory.mktemp("flo") / "a.flo"
    flow.write_flo(path, flow_field)
    np.testing.assert_array_equal(cv2.readOpticalFlow(str(path)), flow_field)
    np.testing.assert_array_equal(flow.read_flo(path), flow_field)


def test_write_flo_stores_nan_as_unknown_flow_sentinel(tmp_path):
    flow.write_flo(tmp_path / "a.flo", [[[np.nan, np.nan], [1, 2]]])
    assert cv2.readOpticalFlow(str(tmp_path / "a.flo"))[0, 0, 0] > 1e9
    np.testing.assert_array_equal(flow.read_flo(tmp_path / "a.flo"), [[[np.nan, np.nan], [1, 2]]])


@pytest.mark.parametrize(("byte_count", "expected_message"), [(0, r"not a \.flo"), (20, "wrong length")])
def test_read_flo_rejects_truncated_file(tmp_path, byte_count, expected_message):
    path = tmp_path / "a.flo"
    flow.write_flo(path, np.ones((4, 4, 2)))
    path.write_bytes(path.read_bytes()[:byte_count])
    with pytest.raises(ValueError, match=expected_message):
        flow.read_flo(path)
