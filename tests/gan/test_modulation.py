import copy

import torch

from motionbook import gan
from motionbook.gan.modulation import add_latent_conditioning

SIZE = gan.Size(16, 16, 4)


def make_generator(**options):
    generator = gan.FlowGenerator(SIZE)
    add_latent_conditioning(generator, [generator.up3], SIZE, gan.AdversarialConfig(**options))
    return generator.eval()


def test_default_config_adds_no_parameters():
    assert make_generator().state_dict().keys() == gan.FlowGenerator(SIZE).state_dict().keys()


def test_mapping_network_replaces_the_latent_vector():
    generator = make_generator(mapping_layer_count=2)
    z = torch.randn(2, 100)
    expected = generator.forward(generator.conditioning.mapping(z))  # `forward` bypasses the generator's hooks
    torch.testing.assert_close(generator(z).clip, expected.clip, rtol=0, atol=0)
    assert not torch.equal(generator.forward(z).clip, expected.clip)


def test_modulation_of_a_copy_uses_the_copied_weights():
    generator = make_generator(use_modulation=True)
    z = torch.randn(2, 100)
    original_flow = generator(z).clip
    generator_copy = copy.deepcopy(generator)
    layer = generator_copy.conditioning.modulation[0]
    torch.nn.init.zeros_(layer.weight)
    layer.bias.data = torch.tensor([-1.0] * 4 + [7.0] * 4)  # a scale of 0 and a shift of 7
    features = []
    generator_copy.heads.register_forward_pre_hook(lambda module, inputs: features.append(inputs[0]))
    generator_copy(z)
    assert (features[0] == 7).all()
    assert torch.equal(generator(z).clip, original_flow)
