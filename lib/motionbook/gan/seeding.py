"""Seeding of PyTorch's random number generators (RNGs) that leaves the caller's RNG state unchanged."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch

CPU = torch.device("cpu")


@contextmanager
def fork_rng(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed the default RNG of `device` with `seed` inside the block, and restore its state on exit."""
    if device.type == "cuda":
        device_index = torch.cuda.current_device() if device.index is None else device.index
        with torch.random.fork_rng([device_index], device_type="cuda"):
            torch.cuda.default_generators[device_index].manual_seed(seed)
            yield
    elif device.type == "mps":
        with torch.random.fork_rng([device], device_type="mps"):
            torch.mps.manual_seed(seed)
            yield
    else:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield


def seed_step(rng: np.random.Generator, device: torch.device) -> AbstractContextManager[None]:
    """Return a context that seeds the RNG of `device` with one draw from `rng`.

    If `rng` is derived from the step index, a resumed run draws the same random numbers as an uninterrupted one.
    """
    return fork_rng(int(rng.integers(2**62)), device)
