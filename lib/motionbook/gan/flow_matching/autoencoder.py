"""An autoencoder between clips of optical flow and latent vectors. Shape comments are for clips of 16×64×64."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from motionbook.gan.layers import (
    LATENT_DIM,
    LEAKY_RELU_SLOPE,
    initialise_weights,
    make_down_block,
    make_latent_projection,
    make_output_layer,
    make_up_block,
)
from motionbook.settings import Size


class FlowAutoencoder(nn.Module):
    """A convolutional encoder, and a decoder with the layers of FlowGAN's generator and a linear output.

    Args:
        size: The clip shape and the network width.
        latent_dim: The length of a latent vector.
    """

    def __init__(self, size: Size, latent_dim: int) -> None:
        super().__init__()
        c = size.channels
        # The encoder has no batch norm, so a clip's latent vector does not depend on its batch.
        self.encoder = nn.Sequential(
            make_down_block(2, c // 2, batch_norm=False),  # (16, 8, 32, 32)
            make_down_block(c // 2, c, batch_norm=False),  # (32, 4, 16, 16)
            make_down_block(c, 2 * c, batch_norm=False),  # (64, 2, 8, 8)
            make_down_block(2 * c, 4 * c, batch_norm=False),  # (128, 1, 4, 4)
            nn.Flatten(),
            nn.Linear(4 * c * math.prod(size.bottleneck_shape), 8 * c),
            nn.LeakyReLU(LEAKY_RELU_SLOPE),
            nn.Linear(8 * c, latent_dim),
        )
        self.decoder = nn.Sequential(
            nn.Linear(latent_dim, LATENT_DIM),
            make_latent_projection((8 * c, *size.bottleneck_shape), nn.ReLU()),  # (256, 1, 4, 4)
            make_up_block(8 * c, 4 * c),  # (128, 2, 8, 8)
            make_up_block(4 * c, 2 * c),  # (64, 4, 16, 16)
            make_up_block(2 * c, c),  # (32, 8, 32, 32)
            make_output_layer(c, 2),  # (2, 16, 64, 64): u, v
        )
        initialise_weights(self, lambda weight: nn.init.kaiming_normal_(weight, a=LEAKY_RELU_SLOPE))
        initialise_weights(self.decoder[-1], lambda weight: nn.init.normal_(weight, std=0.002))  # most flow is zero

    def encode(self, flow: Tensor) -> Tensor:
        """Map normalised `flow`, (N, 2, T, H, W), to latent vectors, (N, latent_dim), with a mean square of 1."""
        latents = self.encoder(flow).float()
        return normalize(latents, dim=1) * math.sqrt(latents.shape[1])

    def decode(self, latents: Tensor) -> Tensor:
        """Map `latents`, (N, latent_dim), to normalised flow, (N, 2, T, H, W)."""
        return self.decoder(latents)


def compute_reconstruction_loss(reconstruction: Tensor, flow: Tensor) -> Tensor:
    """Compute the squared error plus 0.1 × the L1 error of `reconstruction`, each relative to predicting zero `flow`.

    The L1 term drives the static background, which is most of a clip, to zero.
    """
    residual = reconstruction.float() - flow
    squared_error = residual.square().mean() / (flow.square().mean() + 1e-6)
    absolute_error = residual.abs().mean() / (flow.abs().mean() + 1e-4)
    return squared_error + 0.1 * absolute_error


def compute_orthogonality_loss(latents: Tensor) -> Tensor:
    """Compute the mean squared cosine between different `latents`, (N, D), which have a mean square of 1.

    Without this loss, the encoder uses only a few directions of the latent space for thousands of steps.
    """
    cosines = latents @ latents.T / latents.shape[1]
    return (cosines.float() - torch.eye(len(latents), device=latents.device)).square().mean()
