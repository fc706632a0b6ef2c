import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from motionbook.gan.compression import compress_flow, expand_flow


@given(st.floats(-1, 1))
def test_expand_flow_inverts_compress_flow(value):
    compressed_flow = compress_flow(torch.tensor(value))
    assert abs(compressed_flow) <= 1
    assert expand_flow(compressed_flow).item() == pytest.approx(value, abs=1e-6)


def test_compress_flow_amplifies_slow_motion():
    assert compress_flow(torch.tensor([0.0, 0.03, -0.99])).tolist() == pytest.approx([0, 0.15, -0.99])
