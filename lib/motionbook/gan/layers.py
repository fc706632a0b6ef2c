"""Blocks of standard `torch.nn` layers that all networks share. A clip is a tensor of shape (N, C, T, H, W)."""

import math
from collections.abc import Callable

from torch import Tensor, nn

LATENT_DIM = 100
BATCH_NORM_EPS = 2e-5
LEAKY_RELU_SLOPE = 0.2


def make_down_block(in_channels: int, out_channels: int, batch_norm: bool = True) -> nn.Sequential:
    """Build a strided convolution, an optional batch norm and a leaky ReLU that halve T, H and W."""
    return nn.Sequential(
        nn.Conv3d(in_channels, out_channels, kernel_size=4, stride=2, padding=1),
        nn.BatchNorm3d(out_channels, BATCH_NORM_EPS) if batch_norm else nn.Identity(),
        nn.LeakyReLU(LEAKY_RELU_SLOPE, inplace=True),
    )


def make_conv_block(in_channels: int, out_channels: int) -> nn.Sequential:
    """Build a convolution, a batch norm and a leaky ReLU that preserve T, H and W."""
    return nn.Sequential(
        nn.Conv3d(in_channels, out_channels, kernel_size=3, padding=1),
        nn.BatchNorm3d(out_channels, BATCH_NORM_EPS),
        nn.LeakyReLU(LEAKY_RELU_SLOPE, inplace=True),
    )


def make_up_block(in_channels: int, out_channels: int) -> nn.Sequential:
    """Build a transposed convolution, a batch norm and a ReLU that double T, H and W."""
    return nn.Sequential(
        nn.ConvTranspose3d(in_channels, out_channels, kernel_size=4, stride=2, padding=1),
        nn.BatchNorm3d(out_channels, BATCH_NORM_EPS),
        nn.ReLU(inplace=True),
    )


def make_output_layer(in_channels: int, out_channels: int) -> nn.ConvTranspose3d:
    """Build a transposed convolution that doubles T, H and W, without batch norm or activation."""
    return nn.ConvTranspose3d(in_channels, out_channels, kernel_size=4, stride=2, padding=1)


def make_down_block_2d(in_channels: int, out_channels: int, batch_norm: bool = True) -> nn.Sequential:
    """Build a strided convolution, an optional batch norm and a leaky ReLU that halve H and W of an image."""
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size=4, stride=2, padding=1),
        nn.BatchNorm2d(out_channels, BATCH_NORM_EPS) if batch_norm else nn.Identity(),
        nn.LeakyReLU(LEAKY_RELU_SLOPE, inplace=True),
    )


def make_up_block_2d(in_channels: int, out_channels: int) -> nn.Sequential:
    """Build a transposed convolution, a batch norm and a ReLU that double H and W of an image."""
    return nn.Sequential(
        nn.ConvTranspose2d(in_channels, out_channels, kernel_size=4, stride=2, padding=1),
        nn.BatchNorm2d(out_channels, BATCH_NORM_EPS),
        nn.ReLU(inplace=True),
    )


def make_latent_projection(output_shape: tuple[int, ...], activation: nn.Module) -> nn.Sequential:
    """Build a linear projection from a latent vector to features of `output_shape`, with batch norm per unit."""
    unit_count = math.prod(output_shape)
    return nn.Sequential(
        nn.Linear(LATENT_DIM, unit_count),
        nn.BatchNorm1d(unit_count, BATCH_NORM_EPS),
        activation,
        nn.Unflatten(1, output_shape),
    )


def initialise_weights(network: nn.Module, init_fn: Callable[[Tensor], object]) -> None:
    """Apply `init_fn` to the weight of every linear and convolutional layer of `network`, and zero its bias."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.modules.conv._ConvNd):
            init_fn(layer.weight)
            assert layer.bias is not None
            nn.init.zeros_(layer.bias)
