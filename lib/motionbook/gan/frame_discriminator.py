"""A discriminator of single frames, trained beside the discriminator of clips as in MoCoGAN (Tulyakov et al. 2018)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from motionbook.gan.layers import make_down_block_2d
from motionbook.settings import Size

FRAME_STRIDE = 4  # the discriminator receives one frame in this many


class FrameDiscriminator(nn.Module):
    """A 2D discriminator without batch norm, which classifies each frame of a clip separately.

    Args:
        size: The clip shape and the network width.
        in_channels: 3 for video, 2 for flow.
    """

    def __init__(self, size: Size, in_channels: int) -> None:
        super().__init__()
        c = size.channels
        channel_pairs = pairwise([in_channels, c, 2 * c, 4 * c, 8 * c])
        self.blocks = nn.Sequential(*(make_down_block_2d(*pair, batch_norm=False) for pair in channel_pairs))
        self.score = nn.Linear(8 * c * math.prod(size.bottleneck_shape[1:]), 1)

    def forward(self, clip: Tensor) -> Tensor:
        """Return logits, (N × T,), for the frames of `clip`, (N, C, T, H, W). A positive logit means real."""
        frames = clip.transpose(1, 2).flatten(0, 1).contiguous(memory_format=torch.channels_last)
        return self.score(self.blocks(frames).flatten(1)).squeeze(1)


def sample_frames(clip: Tensor) -> Tensor:
    """Select every fourth frame of `clip`, (N, C, T, H, W), from a random offset."""
    offset = torch.randint(FRAME_STRIDE, (1,), device=clip.device)
    frame_indices = offset + torch.arange(0, clip.shape[2], FRAME_STRIDE, device=clip.device)
    return clip.movedim(1, -1).index_select(1, frame_indices).movedim(-1, 1)
