"""Data-parallel training under `torchrun`. Without `torchrun`, the world size is 1 and every collective is a no-op."""

import atexit
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import torch
from torch import Tensor, distributed

from motionbook.gan.recipes import Recipe

# The other ranks wait while one fills the flow cache. If a rank fails, torchrun terminates them all.
PROCESS_GROUP_TIMEOUT = timedelta(days=2)


class DistributedContext(NamedTuple):
    """This process's position in the process group. Only the main process writes files and calls the callback."""

    rank: int = 0
    world_size: int = 1
    local_rank: int = 0  # among the processes of this machine

    @property
    def is_main_process(self) -> bool:
        """Whether this process has rank 0."""
        return self.rank == 0

    def init_process_group(self, device: torch.device) -> torch.device:
        """Initialise the process group for the type of `device`, and return the device of this rank."""
        if self.world_size == 1:
            return device
        if device.type == "mps" or device.index is not None:
            raise ValueError(f"Cannot use the device {device} with world_size={self.world_size}. Choose cuda or cpu.")
        if device.type == "cuda":
            device = torch.device("cuda", self.local_rank)
            torch.cuda.set_device(device)
        if not distributed.is_initialized():
            backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
            distributed.init_process_group(backend, timeout=PROCESS_GROUP_TIMEOUT)
            atexit.register(distributed.destroy_process_group)
        return device

    def get_local_batch_size(self, recipe: Recipe) -> int:
        """Return the number of clips per rank, after checking that `recipe` is valid with that batch size."""
        if recipe.batch_size % self.world_size:
            raise ValueError(f"batch_size={recipe.batch_size} must be divisible by world_size={self.world_size}.")
        try:
            return replace(recipe, batch_size=recipe.batch_size // self.world_size).batch_size
        except ValueError as error:
            raise ValueError(
                f"batch_size={recipe.batch_size} is too small for world_size={self.world_size}. Per process, {error}"
            ) from None

    def all_reduce_mean(self, tensors: Sequence[Tensor]) -> None:
        """Replace each of `tensors` in place with its mean over all ranks, in one all-reduce."""
        if self.world_size == 1:
            return
        flat_buffer = torch.cat([tensor.flatten() for tensor in tensors]).div_(self.world_size)
        distributed.all_reduce(flat_buffer)
        for tensor, mean in zip(tensors, flat_buffer.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(mean.view_as(tensor))

    def all_ranks_equal(self, value: object) -> bool:
        """Return whether every rank passed an equal `value`. This blocks until all ranks have called it."""
        gathered_values = [value] * self.world_size
        if self.world_size > 1:
            distributed.all_gather_object(gathered_values, value)
        return all(gathered_value == value for gathered_value in gathered_values)

    def barrier(self) -> None:
        """Block until all ranks have called this method."""
        self.all_ranks_equal(None)

    @contextmanager
    def local_main_first(self) -> Iterator[None]:
        """Run the block on local rank 0 of each machine before the other ranks, which can then read its cache."""
        if self.local_rank != 0:
            self.barrier()
        yield
        if self.local_rank == 0:
            self.barrier()


SINGLE_PROCESS = DistributedContext()


def get_distributed_context() -> DistributedContext:
    """Return the context in `torchrun`'s environment variables, or `SINGLE_PROCESS` if they are not set."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return SINGLE_PROCESS
    return DistributedContext(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]), int(os.environ["LOCAL_RANK"]))
