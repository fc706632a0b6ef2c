"""Storage of weights in int8, at a quarter of their size. Networks always compute in floating point."""

import torch
from torch import Tensor

SCALE_PREFIX = "scales."
MIN_QUANTISED_SIZE = 16_384  # elements. Smaller tensors, such as the output layers, save little and stay exact


def quantise_weights(state_dict: dict[str, Tensor]) -> dict[str, Tensor]:
    """Round each large weight of `state_dict` to int8, with a scale for each slice along its first axis."""
    tensors = dict(state_dict)
    for key, weight in state_dict.items():
        if weight.ndim > 1 and weight.numel() >= MIN_QUANTISED_SIZE:
            scale = weight.abs().amax(dim=tuple(range(1, weight.ndim)), keepdim=True).clamp(min=1e-12) / 127
            tensors[key] = (weight / scale).round().to(torch.int8)
            tensors[f"{SCALE_PREFIX}{key}"] = scale
    return tensors


def dequantise_weights(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Invert `quantise_weights` on `tensors`, up to its rounding."""
    return {
        key: tensor * tensors[f"{SCALE_PREFIX}{key}"] if tensor.dtype == torch.int8 else tensor
        for key, tensor in tensors.items()
        if not key.startswith(SCALE_PREFIX)
    }
