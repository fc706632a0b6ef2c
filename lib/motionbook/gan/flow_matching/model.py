"""The model that feeds TextureGAN with flow from latent flow matching, and the losses of its two own stages."""

import torch
from torch import Tensor

from motionbook.gan.flow_matching.autoencoder import (
    FlowAutoencoder,
    compute_orthogonality_loss,
    compute_reconstruction_loss,
)
from motionbook.gan.flow_matching.rectified_flow import VelocityNetwork, compute_flow_matching_loss, sample_latents
from motionbook.gan.losses import LabelledStepInputs, Losses, StepInputs, compute_adversarial_losses
from motionbook.gan.networks import FlowDiscriminator, TwoStageModel
from motionbook.gan.recipes import FLOW_MATCHING_RECIPE, Recipe
from motionbook.gan.seeding import fork_rng
from motionbook.settings import Size

NOISE_SAMPLES_PER_CLIP = 32  # encoding a clip costs far more than evaluating the velocity network


class LatentFlowMatching(TwoStageModel):
    """A flow autoencoder with its discriminator, a velocity network, and TextureGAN, all untrained.

    Args:
        size: The clip shape and the network width.
        seed: The seed of the initial weights. The global RNG state is left unchanged.
        recipe: Its `flow_matching` field sets the latent size, and `flow` the autoencoder's discriminator.
    """

    def __init__(self, size: Size, seed: int = 0, recipe: Recipe = FLOW_MATCHING_RECIPE) -> None:
        super().__init__()
        self.latent_dim = recipe.flow_matching.latent_dim
        with fork_rng(seed):
            self.flow_discriminator = FlowDiscriminator.from_config(size, recipe.flow)
            self.add_texture_networks(size, recipe)
            self.initialise_gan_weights()
            self.flow_autoencoder = FlowAutoencoder(size, self.latent_dim)
            self.velocity_network = VelocityNetwork(self.latent_dim, width=16 * size.channels)

    def generate_flow(self, z: Tensor, class_index: int, guidance_scale: float) -> Tensor:
        """Map the first `latent_dim` columns of `z`, (N, 100), to normalised flow, (N, 2, T, H, W)."""
        latents = sample_latents(self.velocity_network, z[:, : self.latent_dim], class_index, guidance_scale)
        return self.flow_autoencoder.decode(latents).clamp(-1, 1)


def compute_autoencoder_losses(
    model: LatentFlowMatching, inputs: StepInputs, recipe: Recipe, flow_scale: float = 1.0
) -> Losses:
    """Compute the autoencoder's reconstruction and adversarial loss on `inputs.flow`, and its discriminator's loss."""
    config = recipe.flow_matching
    latents = model.flow_autoencoder.encode(inputs.flow)
    # The noise makes the decoder smooth around each latent vector, where the rectified flow's samples land.
    reconstruction = model.flow_autoencoder.decode(latents + config.latent_noise_std * torch.randn_like(latents))
    loss_g, loss_d = compute_adversarial_losses(
        model.flow_discriminator, (inputs.flow,), (reconstruction,), recipe.flow
    )
    loss = compute_reconstruction_loss(reconstruction, inputs.flow)
    loss = loss + config.orthogonality_weight * compute_orthogonality_loss(latents)
    loss = loss + config.adversarial_weight * loss_g
    return {"flow_autoencoder": loss, "flow_discriminator": loss_d}


def compute_velocity_losses(
    model: LatentFlowMatching, inputs: LabelledStepInputs, recipe: Recipe, flow_scale: float = 1.0
) -> Losses:
    """Compute the flow matching loss on the latent vectors of `inputs.flow`. The autoencoder is frozen."""
    with torch.no_grad():
        latents = model.flow_autoencoder.encode(inputs.flow).repeat(NOISE_SAMPLES_PER_CLIP, 1)
    class_indices = inputs.class_indices.repeat(NOISE_SAMPLES_PER_CLIP)
    loss = compute_flow_matching_loss(
        model.velocity_network, latents, class_indices, recipe.flow_matching.label_dropout
    )
    return {"velocity_network": loss}
