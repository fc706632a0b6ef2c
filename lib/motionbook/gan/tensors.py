"""Conversions between NumPy clips, (N, T, H, W, C), and the normalised tensors of the networks, (N, C, T, H, W)."""

import numpy as np
import torch
from torch import Tensor

from motionbook.data import Batch
from motionbook.gan.compression import compress_flow
from motionbook.gan.devices import get_memory_format
from motionbook.gan.layers import LATENT_DIM
from motionbook.gan.losses import StepInputs


def from_video(video: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Convert uint8 `video`, (N, T, H, W, 3), to a float32 tensor in [-1, 1] on `device`, (N, 3, T, H, W)."""
    return _to_clip_tensor(video, device).div_(127.5).sub_(1)


def from_flow(flow: np.ndarray | Tensor, scale: float, device: torch.device, compress: bool = False) -> Tensor:
    """Convert `flow`, (N, T, H, W, 2) in pixels per frame, to a float32 tensor on `device`, (N, 2, T, H, W).

    The values are divided by `scale` and clamped to [-1, 1]. A generator's tanh cannot exceed that range, so larger
    values would identify real clips to the discriminator. With `compress`, `compress_flow` is applied last.
    """
    normalised_flow = _to_clip_tensor(flow, device).div_(scale).clamp_(-1, 1)
    return compress_flow(normalised_flow) if compress else normalised_flow


def to_array(clip: Tensor) -> np.ndarray:
    """Convert `clip`, (N, C, T, H, W), to a float32 array, (N, T, H, W, C), without rescaling it."""
    return clip.detach().movedim(1, -1).float().cpu().contiguous().numpy()


def to_video(clip: Tensor) -> np.ndarray:
    """Convert `clip`, (N, 3, T, H, W) in [-1, 1], to uint8 pixels, (N, T, H, W, 3)."""
    return (to_array(clip) * 127.5 + 127.5).round().clip(0, 255).astype(np.uint8)


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Return `array` as a tensor on `device`. A transfer to CUDA is asynchronous, from pinned memory."""
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def latents(count: int, seed: int | np.random.Generator, device: torch.device) -> tuple[Tensor, Tensor]:
    """Sample the standard normal latent vectors z_flow and z_texture, each (`count`, 100).

    The values depend on `seed` and not on `device`. Increasing `count` only appends rows.
    """
    z = to_device(np.random.default_rng(seed).standard_normal((count, 2, LATENT_DIM), np.float32), device)
    return z[:, 0], z[:, 1]


def make_inputs(
    batch: Batch, flow_scale: float, seed: int | np.random.Generator, device: torch.device, compress: bool = False
) -> StepInputs:
    """Build a step's inputs on `device`: `batch` with its flow normalised by `from_flow`, and latents from `seed`."""
    video = from_video(batch.video, device)
    flow = from_flow(batch.flow, flow_scale, device, compress)
    return StepInputs(video, flow, *latents(len(video), seed, device))


def _to_clip_tensor(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Copy `array`, (N, T, H, W, C), to a float32 tensor, (N, C, T, H, W), in the memory format of `device`."""
    tensor = array if isinstance(array, Tensor) else to_device(array, device)
    return tensor.movedim(-1, 1).to(torch.float32, memory_format=get_memory_format(device), copy=True)
