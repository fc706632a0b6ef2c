"""The training objectives. The function of each stage returns one loss for each network that the stage trains."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample, softplus

from motionbook.gan.baselines import TGAN, VGAN
from motionbook.gan.compression import expand_flow
from motionbook.gan.encoders import encode_half_batch
from motionbook.gan.frame_discriminator import sample_frames
from motionbook.gan.networks import FTGAN, DiscriminatorBase, GeneratorBase, TwoStageModel
from motionbook.gan.recipes import AdversarialConfig, Recipe


class StepInputs(NamedTuple):
    """The real clips and the latent vectors of one training step."""

    video: Tensor  # (N, 3, T, H, W), in [-1, 1]
    flow: Tensor  # the normalised flow of `video`: (N, 2, T, H, W), in [-1, 1]
    z_flow: Tensor  # (N, 100)
    z_texture: Tensor  # (N, 100); also the only latent vector of VGAN and TGAN


class LabelledStepInputs(NamedTuple):
    """The real flow and the classes of one step of a class-conditional stage."""

    flow: Tensor  # normalised: (N, 2, T, H, W), in [-1, 1]
    class_indices: Tensor  # (N,), counted from 1; 0 for an unlabelled video


AnyStepInputs = StepInputs | LabelledStepInputs
Losses = dict[str, Tensor]  # scalars, keyed by network name


def discriminator_loss(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """Compute -log D(real) - log(1 - D(fake)), averaged over clips (eq. 1 and 5).

    Args:
        real_logits: The discriminator's outputs for real clips, shape (N,).
        fake_logits: Its outputs for generated clips, shape (N,).
    """
    real_term = softplus(-real_logits.float()).mean()
    fake_term = softplus(fake_logits.float()).mean()
    return real_term + fake_term


def generator_loss(
    fake_logits: Tensor,
    mask: Tensor | None = None,
    mask_penalty: float = 0.0,
) -> Tensor:
    """Compute the non-saturating loss -log D(fake) (eq. 5), plus a mask penalty.

    Args:
        fake_logits: The discriminator's outputs for generated clips, shape (N,).
        mask: The generator's mask in [0, 1], shape (N, 1, T, H, W).
        mask_penalty: The weight of the L1 penalty on `mask`.
    """
    adversarial_term = softplus(-fake_logits.float()).mean()
    if mask is None:
        return adversarial_term
    return adversarial_term + mask_penalty * mask.float().mean()


def compute_r1_penalty(real_logits: Tensor, real_clips: tuple[Tensor, ...]) -> Tensor:
    """Compute the R1 gradient penalty (Mescheder et al. 2018), without its weight.

    Args:
        real_logits: The discriminator's outputs, shape (N,).
        real_clips: Its inputs, each (N, C, T, H, W), with requires_grad=True.

    Returns:
        Half the mean squared gradient norm, scaled by T×H×W / (16×32×32).
    """
    gradients = torch.autograd.grad(real_logits.sum(), real_clips, create_graph=True)
    squared_norms = [gradient.float().square().sum() for gradient in gradients]
    # The squared norm is inversely proportional to the clip's pixel count.
    size_ratio = real_clips[0][0, 0].numel() / (16 * 32 * 32)
    return size_ratio * torch.stack(squared_norms).sum() / len(real_logits) / 2


def compute_warping_error(video: Tensor, flow: Tensor) -> Tensor:
    """Compute the L1 error between each frame and the next, warped back by `flow`.

    Args:
        video: Shape (N, 3, T, H, W), with H equal to W.
        flow: Shape (N, 2, T, H, W), in pixels per frame.

    Returns:
        The mean over all pixels, with the error of static pixels set to zero.
    """
    frames = video.float().transpose(1, 2)  # (N, T, 3, H, W)
    vectors = flow[:, :, :-1].movedim(1, -1).flatten(0, 1)  # (N × (T-1), H, W, 2)
    width = video.shape[-1]
    indices = torch.arange(width, device=video.device)
    positions = torch.stack(torch.meshgrid(indices, indices, indexing="xy"), dim=-1)
    grid = (2 * (positions + vectors) + 1) / width - 1  # in [-1, 1]
    next_frames = frames[:, 1:].flatten(0, 1)  # (N × (T-1), 3, H, W)
    warped = grid_sample(next_frames, grid, padding_mode="border", align_corners=False)
    errors = (warped - frames[:, :-1].flatten(0, 1)).abs().mean(dim=1)
    is_moving = vectors.norm(dim=-1) > 0.1  # static pixels may become occluded
    return (errors * is_moving).mean()


def shift_and_flip(clip: Tensor, shifts: Tensor, is_flipped: Tensor) -> Tensor:
    """Translate each clip by whole pixels, and then flip it horizontally. The result is differentiable in `clip`.

    Args:
        clip: Shape (N, C, T, H, W). With C = 2 it is optical flow, and flipping also negates u.
        shifts: Integer (right, down) offsets in pixels, shape (N, 2).
        is_flipped: Booleans, shape (N,).
    """
    clip_count, channel_count, _, height, width = clip.shape
    columns = torch.arange(width, device=clip.device)
    columns = torch.where(is_flipped[:, None], width - 1 - columns, columns)
    columns = (columns - shifts[:, :1]).clamp(0, width - 1)
    rows = (torch.arange(height, device=clip.device) - shifts[:, 1:]).clamp(0, height - 1)
    transformed = clip.gather(4, columns.view(clip_count, 1, 1, 1, width).expand_as(clip))
    transformed = transformed.gather(3, rows.view(clip_count, 1, 1, height, 1).expand_as(clip))
    if channel_count == 2:
        u, v = transformed.split(1, dim=1)
        transformed = torch.cat([torch.where(is_flipped.view(clip_count, 1, 1, 1, 1), -u, u), v], dim=1)
    return torch.empty_like(clip).copy_(transformed)  # restores the memory format of `clip`


def augment_clips(*clips: Tensor) -> tuple[Tensor, ...]:
    """Apply differentiable augmentation (Zhao et al. 2020): a random flip, and a shift of up to 1/8 of the width.

    All of `clips` receive the same transform, so a video stays consistent with its flow.
    """
    clip_count = len(clips[0])
    max_shift = clips[0].shape[-1] // 8
    shifts = torch.randint(-max_shift, max_shift + 1, (clip_count, 2), device=clips[0].device)
    is_flipped = torch.rand(clip_count, device=clips[0].device) < 0.5
    return tuple(shift_and_flip(clip, shifts, is_flipped) for clip in clips)


def augment_discriminator_inputs(clips: tuple[Tensor, ...], config: AdversarialConfig) -> tuple[Tensor, ...]:
    """Apply the augmentation and the instance noise that `config` enables to real or generated `clips`."""
    if config.augment:
        clips = augment_clips(*clips)
    if config.instance_noise_std:
        clips = tuple(clip + config.instance_noise_std * torch.randn_like(clip) for clip in clips)
    return clips


def compute_discriminator_terms(
    discriminator: nn.Module, real_clips: tuple[Tensor, ...], fake_clips: tuple[Tensor, ...], config: AdversarialConfig
) -> tuple[Tensor, Tensor]:
    """Return the logits that the generator maximises, and the loss of one `discriminator` with its gradient penalty."""
    use_r1 = config.r1_weight > 0
    real_clips = tuple(clip.detach().requires_grad_(use_r1) for clip in real_clips)
    real_logits = discriminator(*real_clips)
    fake_logits = discriminator(*fake_clips)
    if config.relativistic:
        fake_logits = fake_logits - real_logits
        loss_d = softplus(fake_logits.float()).mean()
    else:
        loss_d = discriminator_loss(real_logits, fake_logits)
    if use_r1:
        loss_d = loss_d + config.r1_weight * compute_r1_penalty(real_logits, real_clips)
        if config.relativistic:
            fake_clips = tuple(clip.detach().float().requires_grad_() for clip in fake_clips)
            loss_d = loss_d + config.r1_weight * compute_r1_penalty(discriminator(*fake_clips), fake_clips)
    return fake_logits, loss_d


def compute_adversarial_losses(
    discriminator: DiscriminatorBase,
    real_clips: tuple[Tensor, ...],
    fake_clips: tuple[Tensor, ...],
    config: AdversarialConfig,
    mask: Tensor | None = None,
    mask_weight: float = 0.0,
) -> tuple[Tensor, Tensor]:
    """Compute the generator's and the discriminator's adversarial loss, with the frame discriminator's terms.

    Args:
        discriminator: Called as `discriminator(*clips)`.
        real_clips: (video, its flow) for TextureGAN, otherwise (clips,).
        fake_clips: The generated counterparts of `real_clips`.
        config: The augmentation, and the weights of the optional terms.
        mask: The generator's mask, shape (N, 1, T, H, W), if it has one.
        mask_weight: The weight of the L1 penalty on `mask`.
    """
    real_clips = augment_discriminator_inputs(real_clips, config)
    fake_clips = augment_discriminator_inputs(fake_clips, config)
    fake_logits, loss_d = compute_discriminator_terms(discriminator, real_clips, fake_clips, config)
    loss_g = generator_loss(fake_logits, mask, mask_weight)
    if config.frame_discriminator_weight:
        assert discriminator.frame_discriminator is not None
        real_frames = (sample_frames(real_clips[0]),)
        fake_frames = (sample_frames(fake_clips[0]),)
        frame_logits, frame_loss_d = compute_discriminator_terms(
            discriminator.frame_discriminator, real_frames, fake_frames, config
        )
        loss_g = loss_g + config.frame_discriminator_weight * generator_loss(frame_logits)
        loss_d = loss_d + frame_loss_d
    return loss_g, loss_d


def compute_gan_losses(
    generator: GeneratorBase,
    discriminator: DiscriminatorBase,
    z: Tensor,
    real_clips: tuple[Tensor, ...],
    conditions: tuple[Tensor, ...],
    config: AdversarialConfig,
    mask_penalty: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Compute both losses of a GAN. The paper's recipe takes no `if` branch.

    Args:
        generator: Called as `generator(z, *conditions)`.
        discriminator: Called as `discriminator(clips, *conditions)`.
        z: Standard normal latent vectors, shape (N, 100).
        real_clips: (video, its flow) for TextureGAN, otherwise (clips,).
        conditions: (flow,) for TextureGAN, otherwise ().
        config: The weights of the optional terms.
        mask_penalty: The weight of the L1 penalty on the mask, before scaling.

    Returns:
        The generator's loss, the discriminator's loss, and the generated clips.
    """
    if config.reconstruction_weight:
        assert generator.encoder is not None
        z, kl_divergence = encode_half_batch(generator.encoder, real_clips[0], z)
    fake = generator(z, *conditions)

    fake_clips = (fake.clip, *conditions)
    mask_weight = config.mask_penalty_scale * mask_penalty
    # Chapter 4's two losses, with the R1 penalty in `loss_d`.
    loss_g, loss_d = compute_adversarial_losses(
        discriminator,
        real_clips,
        fake_clips,
        config,
        fake.mask,
        mask_weight,
    )
    if config.reconstruction_weight:
        encoded_count = len(z) // 2
        residual = fake.clip[:encoded_count] - real_clips[0][:encoded_count]
        loss_g = loss_g + config.reconstruction_weight * residual.abs().mean()
        loss_g = loss_g + config.kl_weight * kl_divergence
    if config.temporal_difference_weight:
        temporal_error = residual.diff(dim=2).abs().mean()
        loss_g = loss_g + config.temporal_difference_weight * temporal_error
    return loss_g, loss_d, fake.clip


def _compute_flow_losses_and_samples(model: FTGAN, inputs: StepInputs, recipe: Recipe) -> tuple[Losses, Tensor]:
    """Return FlowGAN's losses on `inputs`, and the flow that it generated."""
    loss_g, loss_d, fake_flow = compute_gan_losses(
        model.flow_generator,
        model.flow_discriminator,
        inputs.z_flow,
        real_clips=(inputs.flow,),
        conditions=(),
        config=recipe.flow,
        mask_penalty=recipe.mask_penalty,
    )
    return {"flow_generator": loss_g, "flow_discriminator": loss_d}, fake_flow


def compute_flow_losses(model: FTGAN, inputs: StepInputs, recipe: Recipe, flow_scale: float = 1.0) -> Losses:
    """Compute FlowGAN's losses on `inputs` (eq. 1). They do not depend on `flow_scale`."""
    losses, _ = _compute_flow_losses_and_samples(model, inputs, recipe)
    return losses


def compute_texture_losses(
    model: TwoStageModel, inputs: StepInputs, recipe: Recipe, flow_scale: float = 1.0, flow: Tensor | None = None
) -> Losses:
    """Compute TextureGAN's losses (eq. 5), with its generator conditioned on `flow`, by default `inputs.flow`.

    The warping loss multiplies the normalised flow by `flow_scale` to obtain pixels per frame.
    """
    if flow is None:
        flow = inputs.flow
    loss_g, loss_d, fake_video = compute_gan_losses(
        model.texture_generator,
        model.texture_discriminator,
        inputs.z_texture,
        real_clips=(inputs.video, inputs.flow),
        conditions=(flow,),
        config=recipe.texture,
        mask_penalty=recipe.mask_penalty,
    )
    if recipe.warp_loss_weight:
        linear_flow = expand_flow(flow.detach()) if recipe.compress_flow else flow.detach().float()
        warping_error = compute_warping_error(fake_video, flow_scale * linear_flow)
        loss_g = loss_g + recipe.warp_loss_weight * warping_error
    return {"texture_generator": loss_g, "texture_discriminator": loss_d}


def compute_joint_losses(
    model: FTGAN,
    inputs: StepInputs,
    recipe: Recipe,
    flow_scale: float = 1.0,
) -> Losses:
    """Compute all four losses, with TextureGAN conditioned on generated flow.

    Args:
        model: The four networks.
        inputs: Real clips and latent vectors.
        recipe: The loss weights. `joint_weight` is λ of eq. 6.
        flow_scale: Pixels per frame at a normalised flow of 1, for the warping loss.

    Returns:
        A scalar loss for each network, keyed by the network's name.
    """
    losses, flow = _compute_flow_losses_and_samples(model, inputs, recipe)
    if recipe.texture.reconstruction_weight:  # reconstructed clips need their real flow
        encoded_count = len(flow) // 2
        flow = torch.cat([inputs.flow[:encoded_count], flow[encoded_count:]])
    # `flow` is not detached, so the texture loss backpropagates into FlowGAN.
    losses |= compute_texture_losses(model, inputs, recipe, flow_scale, flow)
    texture_term = recipe.joint_weight * losses["texture_generator"]
    losses["flow_generator"] = losses["flow_generator"] + texture_term  # eq. 6
    return losses


def compute_vgan_losses(model: VGAN, inputs: StepInputs, recipe: Recipe, flow_scale: float = 1.0) -> Losses:
    """Compute VGAN's losses on `inputs.video`. They do not depend on `flow_scale`."""
    loss_g, loss_d, _ = compute_gan_losses(
        model.generator,
        model.discriminator,
        inputs.z_texture,
        real_clips=(inputs.video,),
        conditions=(),
        config=recipe.vgan,
        mask_penalty=recipe.mask_penalty,
    )
    return {"generator": loss_g, "discriminator": loss_d}


def compute_tgan_losses(model: TGAN, inputs: StepInputs, recipe: Recipe, flow_scale: float = 1.0) -> Losses:
    """Compute TGAN's Wasserstein losses on `inputs.video`. They depend on neither `recipe` nor `flow_scale`."""
    real_score = model.discriminator(inputs.video).float().mean()
    fake_score = model.discriminator(model.generator(inputs.z_texture).clip).float().mean()
    return {"generator": -fake_score, "discriminator": fake_score - real_score}
