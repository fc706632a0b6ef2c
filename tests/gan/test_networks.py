import pytest
import torch

from motionbook import gan

SIZE = gan.Size(16, 32, 4)


@pytest.mark.parametrize(
    ("network_type", "expected_count"),
    [
        (gan.FlowGenerator, 12_711_235),
        (gan.FlowDiscriminator, 11_037_377),
        (gan.TextureGenerator, 31_968_935),
        (gan.TextureDiscriminator, 11_039_425),
        (gan.baselines.VGANGenerator, 16_245_383),
    ],
)
def test_network_parameter_count_at_paper_size(network_type, expected_count):
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in network_type(gan.Size()).parameters()) == expected_count


def test_flow_generator_multiplies_motion_by_mask():
    generator = gan.FTGAN(SIZE).flow_generator
    torch.nn.init.zeros_(generator.heads.weight)
    generator.heads.bias.data = torch.tensor([0.5, -2.0, 1.0])
    output = generator(torch.randn(2, 100))
    expected = torch.tensor([0.5, -2.0]).tanh() * torch.tensor(1.0).sigmoid()  # eq. 3
    torch.testing.assert_close(output.clip, expected.view(1, 2, 1, 1, 1).expand(2, 2, 16, 32, 32))


def test_texture_generator_composites_over_flow_independent_background():
    generator = gan.FTGAN(SIZE).texture_generator
    z = torch.randn(2, 100)
    first_output = generator(z, torch.randn(2, 2, 16, 32, 32))
    second_output = generator(z, torch.randn(2, 2, 16, 32, 32))
    for t in (0, 15):
        mask = first_output.mask[:, :, t]
        expected = mask * first_output.foreground[:, :, t] + (1 - mask) * first_output.background  # eq. 4
        torch.testing.assert_close(first_output.clip[:, :, t], expected)
    assert torch.equal(first_output.background, second_output.background)
    assert not torch.equal(first_output.mask, second_output.mask)
    assert not torch.equal(first_output.foreground, second_output.foreground)


def test_texture_generator_latent_affects_every_output_layer():
    generator = gan.FTGAN(SIZE).texture_generator
    flow = torch.randn(2, 2, 16, 32, 32)
    first_output = generator(torch.randn(2, 100), flow)
    second_output = generator(torch.randn(2, 100), flow)
    for first_layer, second_layer in zip(first_output, second_output, strict=True):
        assert (first_layer - second_layer).abs().mean() > 1e-4


def test_ftgan_initialisation_follows_paper_and_preserves_rng_state():
    initial_rng_state = torch.get_rng_state()
    convolution, norm, _ = gan.FTGAN(SIZE, seed=1).flow_discriminator.down4
    same_seed_weight = gan.FTGAN(SIZE, seed=1).flow_discriminator.down4[0].weight
    other_seed_weight = gan.FTGAN(SIZE, seed=2).flow_discriminator.down4[0].weight
    assert torch.equal(initial_rng_state, torch.get_rng_state())
    assert torch.equal(convolution.weight, same_seed_weight)
    assert not torch.equal(convolution.weight, other_seed_weight)
    assert convolution.weight.std().item() == pytest.approx(0.02, rel=0.03)
    assert norm.eps == 2e-5
    assert not convolution.bias.any()


@pytest.mark.parametrize(
    ("model_type", "stream"), [(gan.FTGAN, "flow"), (gan.FTGAN, "texture"), (gan.VGAN, "video"), (gan.TGAN, "video")]
)
def test_forward_features_returns_four_layers_that_yield_logits(model_type, stream):
    discriminator = model_type(SIZE).get_discriminators()[stream].eval()
    clips = discriminator.select_inputs(video=torch.randn(2, 3, 16, 32, 32), flow=torch.randn(2, 2, 16, 32, 32))
    hidden_layers = discriminator.forward_features(*clips)
    assert [layer.shape[1:] for layer in hidden_layers] == [(4, 8, 16, 16), (8, 4, 8, 8), (16, 2, 4, 4), (32, 1, 2, 2)]
    assert torch.equal(discriminator.compute_logits(hidden_layers[-1]), discriminator(*clips))
