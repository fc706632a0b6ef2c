import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from motionbook import data, experiments, flow, gan
from motionbook.gan import losses, tensors
from motionbook.gan.encoders import encode_half_batch

SIZE = gan.Size(16, 32, 4, fps=12.5)
PAPER_RECIPE = gan.RECIPES["paper"]
CPU = torch.device("cpu")
FLOW_SCALE = 10.0  # large enough that no flow is clamped


@pytest.fixture(scope="module")
def batch(puppet_recordings):
    return data.Clips(puppet_recordings, SIZE).batch(8)


@pytest.fixture
def inputs(batch):
    return tensors.make_inputs(batch, FLOW_SCALE, 0, CPU)


def test_adversarial_losses_match_log_probability_formulas():
    real_logits = torch.tensor([1.0])
    fake_logits = torch.tensor([-2.0])
    real_probability = 1 / (1 + math.exp(-1))
    fake_probability = 1 / (1 + math.exp(2))
    loss_d = losses.discriminator_loss(real_logits, fake_logits)
    loss_g = losses.generator_loss(fake_logits, torch.tensor([0.2, 0.4]), 0.1)
    assert loss_d.item() == pytest.approx(-math.log(real_probability) - math.log(1 - fake_probability))
    assert loss_g.item() == pytest.approx(0.03 - math.log(fake_probability))


def test_joint_losses_add_weighted_texture_loss_to_flow_generator(inputs):
    model = gan.FTGAN(SIZE)
    flow_losses = losses.compute_flow_losses(model, inputs, PAPER_RECIPE)
    joint_losses = losses.compute_joint_losses(model, inputs, PAPER_RECIPE)
    fake_flow = model.flow_generator(inputs.z_flow).clip
    texture_losses = losses.compute_texture_losses(model, inputs, PAPER_RECIPE, flow=fake_flow)
    expected = flow_losses["flow_generator"] + 0.1 * texture_losses["texture_generator"]  # eq. 6
    torch.testing.assert_close(joint_losses["flow_generator"], expected)
    torch.testing.assert_close(joint_losses["texture_discriminator"], texture_losses["texture_discriminator"])


@pytest.mark.parametrize(
    ("zeroed_blocks", "expects_gradient"),
    [
        (["texture_generator.e1"], True),
        (["texture_discriminator.flow"], True),
        (["texture_generator.e1", "texture_discriminator.flow"], False),
    ],
)
def test_texture_loss_backpropagates_to_flow_generator_by_two_paths(inputs, zeroed_blocks, expects_gradient):
    model = gan.FTGAN(SIZE)
    gan.ops.optimise_layers(model)
    for block_name in zeroed_blocks:
        torch.nn.init.zeros_(model.get_submodule(block_name)[0].weight)
    losses.compute_joint_losses(model, inputs, PAPER_RECIPE)["texture_generator"].backward()
    assert model.flow_generator.heads.weight.grad.any() == expects_gradient


@given(st.integers(0, 1000))
def test_augment_clips_keeps_flow_consistent_with_video(batch, seed):
    torch.manual_seed(seed)
    video, flow_clip = losses.augment_clips(
        tensors.from_video(batch.video, CPU), tensors.from_flow(batch.flow, FLOW_SCALE, CPU)
    )
    augmented_mismatch = experiments.flow_mismatch(tensors.to_video(video), FLOW_SCALE * tensors.to_array(flow_clip))
    np.testing.assert_allclose(augmented_mismatch, experiments.flow_mismatch(batch.video, batch.flow), atol=0.1)


def test_shift_and_flip_negates_u_and_is_differentiable():
    flow_clip = torch.randn(1, 2, 2, 8, 8, requires_grad=True)
    transformed = losses.shift_and_flip(flow_clip, torch.tensor([[2, -1]]), torch.tensor([True]))
    expected = flow_clip[..., 1:, :-2].flip(-1) * torch.tensor([-1, 1]).view(2, 1, 1, 1)
    assert torch.equal(transformed[..., :-1, :-2], expected)
    (gradient,) = torch.autograd.grad(transformed[0, 0, 0, 0, 0], flow_clip)
    assert gradient[0, 0, 0, 1, 5] == -1


def test_r1_penalty_equals_half_squared_gradient_norm():
    clips = torch.randn(3, 1, 16, 32, 32, requires_grad=True)
    gradient = torch.randn(1, 16, 32, 32)
    logits = (clips * gradient).sum((1, 2, 3, 4))
    torch.testing.assert_close(losses.compute_r1_penalty(logits, (clips,)), gradient.square().sum() / 2)


def test_temporal_difference_loss_penalises_flicker_but_not_constant_offset(inputs):
    def compute_temporal_difference_loss(offset):
        def generate_offset_video(z):
            return gan.networks.GeneratorOutput(inputs.video + offset, None, torch.zeros(1))

        def compute_generator_loss(weight):
            config = gan.AdversarialConfig(reconstruction_weight=1, temporal_difference_weight=weight)
            loss_g, _, _ = losses.compute_gan_losses(
                generate_offset_video,
                lambda clips: torch.zeros(len(clips)),
                inputs.z_texture,
                (inputs.video,),
                (),
                config,
                0,
            )
            return loss_g.item()

        generate_offset_video.encoder = lambda clips: (torch.zeros(len(clips), 100),) * 2
        return compute_generator_loss(1) - compute_generator_loss(0)

    alternating_signs = (-1) ** torch.arange(16.0).view(16, 1, 1)
    assert compute_temporal_difference_loss(0.25) == pytest.approx(0, abs=1e-5)
    assert compute_temporal_difference_loss(0.25 * alternating_signs) == pytest.approx(0.5)


def test_encode_half_batch_reparameterises_and_returns_gaussian_kl():
    mean = torch.randn(2, 100)
    std = torch.rand(2, 100) + 0.1
    z = torch.randn(4, 100)
    latents, kl_divergence = encode_half_batch(lambda clips: (mean, std.log()), torch.zeros(4), z)
    torch.testing.assert_close(latents, torch.cat([mean + std * z[:2], z[2:]]))
    posterior = torch.distributions.Normal(mean, std)
    prior = torch.distributions.Normal(0, 1)
    torch.testing.assert_close(kl_divergence, torch.distributions.kl_divergence(posterior, prior).sum() / 2)


def test_warping_error_matches_numpy_and_increases_for_reversed_flow(batch):
    video = tensors.from_video(batch.video, CPU)
    flow_clip = torch.from_numpy(batch.flow).movedim(-1, 1)
    frames = tensors.to_array(video)
    errors = np.abs(flow.warp(frames[:, 1:], batch.flow[:, :-1]) - frames[:, :-1]).mean(-1)
    expected = (errors * (np.linalg.norm(batch.flow[:, :-1], axis=-1) > 0.1)).mean()
    assert losses.compute_warping_error(video, flow_clip).item() == pytest.approx(expected, rel=0.02)
    assert 2 * expected < losses.compute_warping_error(video, -flow_clip)
