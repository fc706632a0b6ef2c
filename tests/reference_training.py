"""A plain implementation of training, which the optimised step is tested and benchmarked against."""

import copy

import torch
from torch import nn
from torch.nn.functional import softplus

from motionbook import gan
from motionbook.gan.encoders import encode_half_batch
from motionbook.gan.losses import compute_r1_penalty


def list_optimised_layers(model):
    """Return the layers of `model` that are instances of an optimised layer type."""
    return [layer for layer in model.modules() if isinstance(layer, gan.ops.OPTIMISED_LAYER_TYPES)]


def build_reference_model(size, model_name="ftgan", recipe=gan.RECIPES["paper"]):
    """Build `model_name` from standard layers. Move it with `.to(device)`, because `devices.place` optimises it."""
    model = gan.MODELS[model_name].build(size, 0, recipe)
    assert not list_optimised_layers(model)
    return model


def compute_gan_losses(generator, discriminator, z, real_clips, conditions, config, mask_penalty):
    """Return (loss_g, loss_d, generated clips), using `detach` and a separate discriminator pass for each loss."""
    if config.reconstruction_weight:
        z, kl_divergence = encode_half_batch(generator.encoder, real_clips[0], z)
    fake_clip, _, mask, _ = generator(z, *conditions)
    real_inputs = tuple(clip.detach().requires_grad_(config.r1_weight > 0) for clip in real_clips)
    real_logits = discriminator(*real_inputs)
    detached_fake_logits = discriminator(*(clip.detach() for clip in (fake_clip, *conditions)))
    loss_d = softplus(-real_logits).mean() + softplus(detached_fake_logits).mean()
    fake_logits = discriminator(fake_clip, *conditions)
    loss_g = softplus(-fake_logits).mean() + config.mask_penalty_scale * mask_penalty * mask.mean()
    if config.r1_weight:
        loss_d = loss_d + config.r1_weight * compute_r1_penalty(real_logits, real_inputs)
    if config.reconstruction_weight:
        residual = (fake_clip - real_clips[0])[: len(z) // 2]
        loss_g = loss_g + config.reconstruction_weight * residual.abs().mean() + config.kl_weight * kl_divergence
    if config.temporal_difference_weight:
        loss_g = loss_g + config.temporal_difference_weight * residual.diff(dim=2).abs().mean()
    return loss_g, loss_d, fake_clip


def compute_losses(model, stage, inputs, recipe):
    """Return the loss of each network of `stage` on `inputs`, keyed by network name."""
    video, real_flow, z_flow, z_texture = inputs
    if stage == "tgan":
        fake_video = model.generator(z_texture).clip
        return {
            "discriminator": model.discriminator(fake_video.detach()).mean() - model.discriminator(video).mean(),
            "generator": -model.discriminator(fake_video).mean(),
        }
    losses = {}
    if stage == "vgan":
        losses["generator"], losses["discriminator"], _ = compute_gan_losses(
            model.generator, model.discriminator, z_texture, (video,), (), recipe.vgan, recipe.mask_penalty
        )
    conditioning_flow = real_flow
    if stage in ("flow", "joint"):
        losses["flow_generator"], losses["flow_discriminator"], conditioning_flow = compute_gan_losses(
            model.flow_generator, model.flow_discriminator, z_flow, (real_flow,), (), recipe.flow, recipe.mask_penalty
        )
    if stage == "joint" and recipe.texture.reconstruction_weight:
        encoded_count = len(z_texture) // 2
        conditioning_flow = torch.cat([real_flow[:encoded_count], conditioning_flow[encoded_count:]])
    if stage in ("texture", "joint"):
        losses["texture_generator"], losses["texture_discriminator"], _ = compute_gan_losses(
            model.texture_generator,
            model.texture_discriminator,
            z_texture,
            (video, real_flow),
            (conditioning_flow,),
            recipe.texture,
            recipe.mask_penalty,
        )
    if stage == "joint":
        losses["flow_generator"] = losses["flow_generator"] + recipe.joint_weight * losses["texture_generator"]
    return losses


def compute_gradients(model, stage, inputs, recipe):
    """Return the gradients of each network's loss with respect to that network's parameters only."""
    return {
        name: list(torch.autograd.grad(loss, list(model.get_submodule(name).parameters()), retain_graph=True))
        for name, loss in compute_losses(model, stage, inputs, recipe).items()
    }


class ReferenceTrainingStep:
    """An eager fp32 step with standard layers and an unfused optimiser, which is called like a `TrainingStep`."""

    def __init__(self, model, stage, recipe):
        assert not list_optimised_layers(model)
        self.model = model
        self.stage = stage
        self.recipe = recipe
        networks = nn.ModuleList(model.get_submodule(name) for name in gan.STAGES[stage].network_names)
        if stage == "tgan":
            self.optimiser = torch.optim.RMSprop(networks.parameters(), recipe.learning_rate)
        else:
            self.optimiser = torch.optim.Adam(networks.parameters(), recipe.learning_rate, (recipe.beta1, recipe.beta2))
        generators = networks[::2]
        self.online_state = generators.state_dict() if recipe.use_ema else {}
        self.ema_state = copy.deepcopy(self.online_state)

    def __call__(self, inputs, step):
        gradients_by_network = compute_gradients(self.model, self.stage, inputs, self.recipe.apply_lazy_r1(step))
        for name, gradients in gradients_by_network.items():
            for parameter, gradient in zip(self.model.get_submodule(name).parameters(), gradients, strict=True):
                parameter.grad = gradient
        self.optimiser.step()
        if self.stage == "tgan" and (step + 1) % 5 == 0:
            gan.baselines.clip_singular_values(self.model.discriminator)
        for key, ema_tensor in self.ema_state.items():
            if ema_tensor.is_floating_point():
                ema_tensor.lerp_(self.online_state[key], 1 / (1 + 0.1 * step))
