"""Variational encoders from real clips to latent vectors. The `tuned` recipe adds them; the paper has none."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from motionbook.gan.layers import LATENT_DIM, make_down_block, make_down_block_2d
from motionbook.settings import Size


class Encoder(nn.Module):
    """A network that maps a clip to a diagonal Gaussian over the latent vector.

    Args:
        size: The clip shape and the network width.
        in_channels: 3 for video, 2 for flow.
        first_frame_only: Whether to encode only the first frame, with 2D convolutions.
    """

    def __init__(self, size: Size, in_channels: int, first_frame_only: bool = False) -> None:
        super().__init__()
        self.first_frame_only = first_frame_only
        c = size.channels
        if first_frame_only:
            make_block = make_down_block_2d
            channel_counts = [in_channels, c, 2 * c, 4 * c, 4 * c]
            position_count = math.prod(size.bottleneck_shape[1:])
        else:
            make_block = make_down_block
            channel_counts = [in_channels, c // 2, c, 2 * c, 4 * c]
            position_count = math.prod(size.bottleneck_shape)
        blocks = [
            make_block(block_in_channels, block_out_channels, batch_norm=index > 0)
            for index, (block_in_channels, block_out_channels) in enumerate(pairwise(channel_counts))
        ]
        self.layers = nn.Sequential(*blocks, nn.Flatten())
        self.code = nn.Linear(4 * c * position_count, 2 * LATENT_DIM)

    def forward(self, clip: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean and the log standard deviation of z, each (N, 100), for `clip`, (N, C, T, H, W)."""
        features = self.layers(clip[:, :, 0] if self.first_frame_only else clip)
        mean, log_std = self.code(features).float().chunk(2, dim=1)
        # The offset of -1 makes the initial noise small relative to the mean.
        return mean, log_std.clamp(max=2) - 1


def encode_half_batch(
    encoder: Callable[[Tensor], tuple[Tensor, Tensor]], real_clips: Tensor, z: Tensor
) -> tuple[Tensor, Tensor]:
    """Replace the first half of `z` with latent vectors sampled from the encoder.

    Args:
        encoder: Maps clips to the mean and the log standard deviation of z.
        real_clips: Shape (N, C, T, H, W). Only the first N // 2 are encoded.
        z: Standard normal noise, shape (N, 100).

    Returns:
        The latent vectors, shape (N, 100), and the mean KL divergence of the
        encoded ones from the standard normal prior, in nats.
    """
    encoded_count = len(z) // 2
    mean, log_std = encoder(real_clips[:encoded_count])
    log_variance = 2 * log_std
    kl_terms = mean.square() + log_variance.exp() - 1 - log_variance
    kl_divergence = kl_terms.sum(dim=1).mean() / 2
    encoded_z = mean + log_std.exp() * z[:encoded_count]  # reparameterisation
    return torch.cat([encoded_z, z[encoded_count:]]), kl_divergence
