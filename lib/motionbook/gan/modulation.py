"""A mapping network and feature modulation, which give a latent vector more direct control over a generator.

Both are attached with hooks, so the generators' own code is that of their papers.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from motionbook.gan.layers import BATCH_NORM_EPS, LATENT_DIM, LEAKY_RELU_SLOPE
from motionbook.gan.recipes import AdversarialConfig
from motionbook.settings import Size


def make_mapping_network(layer_count: int, width: int) -> nn.Sequential:
    """Build an MLP from z to an intermediate latent vector w, both (N, 100) (Karras et al. 2019).

    It has `layer_count` hidden layers of `width` units. With `layer_count=0` it is the identity.
    """
    network = nn.Sequential()
    if layer_count:
        for in_features, out_features in pairwise([LATENT_DIM, *[width] * layer_count]):
            network.append(nn.Linear(in_features, out_features))
            network.append(nn.BatchNorm1d(out_features, BATCH_NORM_EPS))
            network.append(nn.LeakyReLU(LEAKY_RELU_SLOPE))
        network.append(nn.Linear(width, LATENT_DIM))
        network.append(nn.BatchNorm1d(LATENT_DIM, BATCH_NORM_EPS))
    return network


class LatentConditioning(nn.Module):
    """The layers and hooks that replace a generator's z by w, and scale and shift its features by w (FiLM).

    Args:
        mapping: Maps z to w, both (N, 100).
        channel_counts: The number of channels of each modulated block.
    """

    def __init__(self, mapping: nn.Module, channel_counts: Sequence[int]) -> None:
        super().__init__()
        self.mapping = mapping
        self.modulation = nn.ModuleList(nn.Linear(LATENT_DIM, 2 * channel_count) for channel_count in channel_counts)
        self._w: Tensor | None = None  # set during the generator's forward pass

    def map_latent(self, generator: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Return the generator's `inputs`, (z, *conditions), with w in place of z."""
        z, *conditions = inputs
        w = self.mapping(z)
        self._w = w
        return w, *conditions

    def modulate_features(self, index: int, block: nn.Module, inputs: object, features: Tensor) -> Tensor:
        """Scale and shift each channel of `features`, (N, C, T, H, W), the output of the modulated block `index`."""
        scale, shift = self.modulation[index](self._w)[..., None, None, None].chunk(2, dim=1)
        return torch.addcmul(shift, features, 1 + scale)

    def clear_latent(self, generator: nn.Module, inputs: object, output: object) -> None:
        """Release w and its autograd graph after the generator's forward pass."""
        self._w = None


def add_latent_conditioning(
    generator: nn.Module, up_blocks: Sequence[nn.Module], size: Size, config: AdversarialConfig
) -> None:
    """Add the mapping network, and the modulation of `up_blocks`, to `generator`, as far as `config` selects them."""
    if not (config.mapping_layer_count or config.use_modulation):
        return
    modulated_blocks = up_blocks if config.use_modulation else []
    channel_counts = [len(block.get_parameter("0.bias")) for block in modulated_blocks]
    mapping = make_mapping_network(config.mapping_layer_count, width=8 * size.channels)
    conditioning = LatentConditioning(mapping, channel_counts)
    generator.add_module("conditioning", conditioning)
    generator.register_forward_pre_hook(conditioning.map_latent)
    generator.register_forward_hook(conditioning.clear_latent)
    for index, block in enumerate(modulated_blocks):
        block.register_forward_hook(partial(conditioning.modulate_features, index))
