"""Replicate padding along the time axis: the first and last frames are repeated instead of padding with zeros."""

import torch
from torch import Tensor, nn

Convolution3d = nn.Conv3d | nn.ConvTranspose3d


def use_replicate_padding(network: nn.Module) -> None:
    """Register hooks that make every padded 3D convolution of `network` use replicate padding in time."""
    for layer in network.modules():
        if isinstance(layer, Convolution3d) and layer.padding[0]:
            layer.register_forward_pre_hook(_pad_input)
            layer.register_forward_hook(_crop_output)


def _pad_input(layer: Convolution3d, inputs: tuple[Tensor, ...]) -> Tensor:
    """Extend the input of `layer` with copies of its first and last frames."""
    clip = inputs[0].movedim(1, -1)  # (N, T, H, W, C), so that the result is channels-last
    pad_count = 1 if layer.transposed else layer.stride[0]
    return torch.cat([clip[:, :1]] * pad_count + [clip] + [clip[:, -1:]] * pad_count, dim=1).movedim(-1, 1)


def _crop_output(layer: Convolution3d, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    """Remove the extra frames of `output`, which depend on the zero padding of `layer`."""
    crop_count = layer.stride[0] if layer.transposed else 1
    return output[:, :, crop_count:-crop_count].clone()
