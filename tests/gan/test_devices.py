import numpy as np
import pytest
import torch
from reference_training import list_optimised_layers
from torch import nn

from motionbook import gan
from motionbook.gan import devices, layers, seeding

CPU = torch.device("cpu")


@pytest.mark.parametrize(("major_version", "expected"), [(7, "fp16"), (8, "bf16")])
def test_choose_precision_selects_bf16_only_on_gpus_that_support_it(monkeypatch, major_version, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (major_version, 5))
    assert devices.choose_precision(torch.device("cuda")) == expected


@pytest.mark.parametrize(("has_bf16", "expected"), [(False, "fp32"), (True, "bf16")])
def test_choose_precision_selects_bf16_on_supporting_cpus_but_not_mps(monkeypatch, has_bf16, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bf16)
    assert devices.choose_precision(CPU) == expected
    assert devices.choose_precision(torch.device("mps")) == "fp32"


def test_place_optimises_only_library_networks():
    user_network = layers.make_down_block(2, 4)
    discriminator = gan.TextureDiscriminator(gan.Size(16, 16, 4))
    devices.place(nn.ModuleList([user_network, discriminator]), CPU)
    assert list_optimised_layers(discriminator)
    assert not list_optimised_layers(user_network)
    assert user_network[0].weight.is_contiguous(memory_format=torch.channels_last_3d)


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="requires CUDA"))],
)
def test_seed_step_is_deterministic_and_restores_rng_state(device):
    def sample_with_seed(seed):
        with seeding.seed_step(np.random.default_rng(seed), torch.device(device)):
            return torch.rand(4, device=device)

    get_rng_state = torch.cuda.get_rng_state if device == "cuda" else torch.get_rng_state
    initial_rng_state = get_rng_state()
    assert torch.equal(sample_with_seed(0), sample_with_seed(0))
    assert not torch.equal(sample_with_seed(0), sample_with_seed(1))
    assert torch.equal(initial_rng_state, get_rng_state())
