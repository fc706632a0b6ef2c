import torch

from motionbook.gan.quantisation import dequantise_weights, quantise_weights


def test_quantisation_error_is_within_half_a_level_of_each_slice():
    weight = torch.randn(16, 16, 4, 4, 4) * torch.logspace(-4, 1, 16).view(-1, 1, 1, 1, 1)
    weight[0] = 0
    state_dict = {"weight": weight, "small": torch.randn(3, 3), "count": torch.tensor(7)}
    tensors = quantise_weights(state_dict)
    assert tensors["weight"].dtype == torch.int8
    restored = dequantise_weights(tensors)
    assert restored.keys() == state_dict.keys()
    errors = (restored["weight"] - weight).flatten(1).abs().amax(dim=1)
    assert (errors <= weight.flatten(1).abs().amax(dim=1) / 253).all()
    assert torch.equal(restored["small"], state_dict["small"])
