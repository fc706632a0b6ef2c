import numpy as np
import pytest

from motionbook import flow


def test_endpoint_error_averages_finite_pixels_inside_mask():
    true_flow = np.array([[[3, 4], [0, 1], [np.nan, np.nan]]])
    assert flow.endpoint_error(np.zeros((1, 3, 2)), true_flow) == 3
    assert flow.endpoint_error(np.zeros((1, 3, 2)), true_flow, mask=[[1, 0, 1]]) == 5
    with pytest.raises(ValueError, match="no pixel"):
        flow.endpoint_error(true_flow, true_flow, mask=[[0, 0, 1]])
