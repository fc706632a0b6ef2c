"""The frame discriminator's terms, the relativistic loss, and runs that enable every option."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import softplus

from motionbook import data, gan
from motionbook.gan.losses import compute_adversarial_losses, compute_discriminator_terms, discriminator_loss

SIZE = gan.Size(16, 16, 4)
ALL_OPTIONS = {
    "frame_discriminator_weight": 0.5,
    "relativistic": True,
    "mapping_layer_count": 1,
    "use_modulation": True,
}


def test_frame_discriminator_weight_scales_only_the_generator_term():
    config = gan.AdversarialConfig(batch_norm=False, frame_discriminator_weight=0.25)
    discriminator = gan.FlowDiscriminator.from_config(SIZE, config)
    # The clips are static, so the choice of frames does not matter.
    real, fake = torch.randn(2, 3, 2, 1, 16, 16).repeat(1, 1, 1, 16, 1, 1)
    loss_g, loss_d = compute_adversarial_losses(discriminator, (real,), (fake,), config)
    frame_discriminator = discriminator.frame_discriminator
    expected_g = softplus(-discriminator(fake)).mean() + 0.25 * softplus(-frame_discriminator(fake)).mean()
    expected_d = sum(
        discriminator_loss(network(real), network(fake)) for network in (discriminator, frame_discriminator)
    )
    torch.testing.assert_close((loss_g, loss_d), (expected_g, expected_d))


def test_relativistic_loss_compares_pairs_and_penalises_both_gradients():
    def compute_logits(clip):
        return clip.square().flatten(1).sum(dim=1) / 2  # its gradient is `clip`

    real = torch.zeros(1, 1, 16, 32, 32)
    fake = torch.zeros(1, 1, 16, 32, 32)
    real[0, 0, 0, 0, 0] = 2
    fake[0, 0, 0, 0, 0] = 1
    config = gan.AdversarialConfig(batch_norm=False, r1_weight=3, relativistic=True)
    fake_logits, loss_d = compute_discriminator_terms(compute_logits, (real,), (fake,), config)
    assert fake_logits.item() == -1.5
    assert loss_d.item() == pytest.approx(np.logaddexp(0, -1.5) + 3 * (4 + 1) / 2)


@pytest.mark.parametrize("model", ["ftgan", "vgan"])
def test_train_with_all_options_updates_every_added_layer_and_resumes(puppet_recordings, tmp_path, model):
    tuned = gan.RECIPES["tuned"]
    configs = {name: replace(getattr(tuned, name), **ALL_OPTIONS) for name in ("flow", "texture", "vgan")}
    recipe = replace(tuned, name="all", batch_size=4, compress_flow=True, warp_loss_weight=1, **configs)
    run = gan.train(puppet_recordings, tmp_path / "whole", model=model, preset="ci", recipe=recipe, steps=2)
    gan.train(puppet_recordings, tmp_path / "resumed", model=model, preset="ci", recipe=recipe, steps=1)
    resumed_run = gan.train(puppet_recordings, tmp_path / "resumed", steps=2)
    torch.testing.assert_close(resumed_run.networks.state_dict(), run.networks.state_dict(), rtol=0, atol=0)
    initial_state = gan.MODELS[model].build(SIZE, 0, recipe).state_dict()
    for layer_name in ("mapping", "modulation", "frame_discriminator"):
        keys = [key for key in initial_state if f".{layer_name}." in key and key.endswith("weight")]
        assert keys
        assert not any(torch.equal(initial_state[key], run.networks.state_dict()[key].cpu()) for key in keys)


def test_run_and_loader_agree_on_compressed_flow(puppet_recordings, tmp_path, monkeypatch):
    step_inputs = []
    compute_gradients = gan.step.TrainingStep.compute_gradients

    def record_inputs(training_step, inputs, recipe):
        step_inputs.append(inputs)
        return compute_gradients(training_step, inputs, recipe)

    monkeypatch.setattr(gan.step.TrainingStep, "compute_gradients", record_inputs)
    recipe = replace(gan.RECIPES["tuned"], name="compressed", compress_flow=True)
    run = gan.train(puppet_recordings, tmp_path, preset="ci", recipe=recipe, steps=1, stages="flow", device="cpu")
    flow = data.Clips(puppet_recordings, SIZE).batch(recipe.batch_size, np.random.default_rng([0, 0, 0])).flow
    torch.testing.assert_close(run.normalise_flow(flow), step_inputs[0].flow)
    scale = run.config.flow_scale
    np.testing.assert_allclose(run.denormalise_flow(step_inputs[0].flow), flow.clip(-scale, scale), atol=1e-5)
