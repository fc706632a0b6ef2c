import pytest
import torch

from motionbook.gan import layers, ops, padding


@pytest.mark.parametrize("is_optimised", [False, True])
@pytest.mark.parametrize("make_block", [layers.make_down_block, layers.make_conv_block, layers.make_up_block])
def test_replicate_padding_removes_temporal_boundary_effects(make_block, is_optimised):
    block = make_block(2, 4).eval()
    if is_optimised:
        ops.optimise_layers(block)
    static_clip = torch.randn(1, 2, 1, 4, 4).repeat(1, 1, 8, 1, 1)
    zero_padded = block(static_clip)
    padding.use_replicate_padding(block)
    replicate_padded = block(static_clip)
    torch.testing.assert_close(replicate_padded[:, :, 1:-1], zero_padded[:, :, 1:-1])
    torch.testing.assert_close(replicate_padded[:, :, 2:], replicate_padded[:, :, :-2])
    assert not torch.allclose(zero_padded[:, :, 2:], zero_padded[:, :, :-2])
