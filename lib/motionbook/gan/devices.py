"""Selection of the compute device, the floating-point precision and the memory format."""

import torch
from torch import nn

from motionbook.gan.networks import DiscriminatorBase, GeneratorBase, ModelBase
from motionbook.gan.ops import optimise_layers

AUTOCAST_DTYPES = {"fp32": None, "bf16": torch.bfloat16, "fp16": torch.float16}  # None disables autocast


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """Return the device `name`, or by default the first available of CUDA, Apple's MPS and the CPU."""
    availability = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    device_types = [device_type for device_type, is_available in availability.items() if is_available]
    valid_names = device_types + [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name is not None and str(name) not in valid_names:
        raise ValueError(f"Cannot use the device {str(name)!r}: this machine has {', '.join(device_types)}.")
    return torch.device(name or device_types[0])


def choose_precision(device: torch.device, name: str | None = None) -> str:
    """Return the precision `name`, or by default the fastest that `device` supports natively: emulated bf16 is slow."""
    if name is not None:
        if name not in AUTOCAST_DTYPES:
            raise ValueError(f"Unknown precision {name!r}. Choose from {', '.join(AUTOCAST_DTYPES)}.")
        if device.type == "mps" and name != "fp32":
            raise ValueError(f"Cannot train in {name} on MPS: its 3D transposed convolution supports only fp32.")
        return name
    if device.type == "cuda":
        major_version, _ = torch.cuda.get_device_capability(device)
        return "bf16" if major_version >= 8 else "fp16"
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"


def get_memory_format(device: torch.device) -> torch.memory_format:
    """Return the memory format of clips on `device`: channels-last, except on MPS, which lacks it for 5D tensors."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last_3d


def place(networks: nn.Module, device: torch.device) -> None:
    """Move `networks` to `device` in place, and convert its 3D convolution weights to that device's memory format.

    Any model, generator or discriminator of this library in `networks` also gets optimised layers. Other modules keep
    their layers: call `ops.optimise_layers` to optimise them too.
    """
    for module in networks.modules():
        if isinstance(module, ModelBase | GeneratorBase | DiscriminatorBase):
            optimise_layers(module)
    networks.to(device)
    for parameter in networks.parameters():
        if parameter.ndim == 5:
            parameter.data = parameter.data.contiguous(memory_format=get_memory_format(device))
