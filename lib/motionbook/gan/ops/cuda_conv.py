"""CUDA implementations of 3D convolution layers, composed of standard operations that autograd differentiates.

They launch more kernels than the standard layers, so they are meant to run inside a CUDA graph.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TENSOR_CORE_CHANNELS = 8  # a tensor core processes channels in multiples of this


def convolve(fine: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute `conv3d` with kernel size 4, stride 2 and padding 1, for `fine` with few channels and even T, H and W."""
    device_type = fine.device.type
    if torch.is_autocast_enabled(device_type):
        fine = fine.to(torch.get_autocast_dtype(device_type))  # halves the memory traffic of the rearrangement
    return F.conv3d(_unshuffle_pixels(F.pad(fine, [1] * 6)), _unshuffle_pixels(weight), bias)


def convolve_transposed(coarse: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute `conv_transpose3d` of `coarse` with kernel size 4, stride 2 and padding 1, for few output channels."""
    subpixels = F.conv_transpose3d(coarse, _unshuffle_pixels(weight), None if bias is None else bias.repeat(8))
    n, _, t, h, w = subpixels.shape
    padded = subpixels.movedim(1, -1).reshape(n, t, h, w, 2, 2, 2, -1).permute(0, 1, 4, 2, 5, 3, 6, 7)
    return padded.reshape(n, 2 * t, 2 * h, 2 * w, -1)[:, 1:-1, 1:-1, 1:-1].movedim(-1, 1)


def apply_fused_block(convolution: nn.Module, norm: nn.BatchNorm3d, activation: nn.Module, clip: Tensor) -> Tensor:
    """Apply `convolution`, `norm` in training mode and `activation` to `clip`.

    Batch norm cancels the convolution's bias, so the bias is added only to the running mean. The pixels are normalised
    as the rows of a matrix, because PyTorch's fast batch norm kernels do not accept 5D channels-last tensors.
    """
    conv_bias = convolution.bias
    assert isinstance(conv_bias, Tensor)
    assert norm.running_mean is not None and norm.num_batches_tracked is not None and norm.momentum is not None
    parameter_overrides: dict[str, Any] = {"bias": None}
    pixels = torch.func.functional_call(convolution, parameter_overrides, clip).movedim(1, -1)
    running_mean = norm.running_mean - conv_bias.detach()
    norm_bias = norm.bias + 0 * conv_bias  # gives `conv_bias` the zero gradient that the optimiser expects
    pixel_rows = F.batch_norm(
        pixels.flatten(0, 3), running_mean, norm.running_var, norm.weight, norm_bias, True, norm.momentum, norm.eps
    )
    norm.running_mean.copy_(running_mean + conv_bias.detach())
    norm.num_batches_tracked += 1
    return activation(pixel_rows).view_as(pixels).movedim(-1, 1)


def _unshuffle_pixels(tensor: Tensor) -> Tensor:
    """Move each 2×2×2 block of `tensor` into its channels, so that kernel size 4 and stride 2 become 2 and 1."""
    n, c, t, h, w = tensor.shape
    blocks = tensor.reshape(n, c, t // 2, 2, h // 2, 2, w // 2, 2).permute(0, 2, 4, 6, 3, 5, 7, 1)
    return blocks.flatten(4).movedim(-1, 1)
