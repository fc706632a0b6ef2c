"""A rectified flow (Liu et al. 2023; Lipman et al. 2023) with classifier-free guidance (Ho and Salimans 2022)."""

import math

import torch
from torch import Tensor, nn

UNCONDITIONAL = 0  # the class index that stands for no class
MAX_CLASS_COUNT = 1023
CLASS_EMBEDDING_DIM = 32
TIME_FREQUENCY_COUNT = 8


class VelocityNetwork(nn.Module):
    """A residual MLP that predicts the velocity of a point on its path from noise (t = 0) to data (t = 1).

    Args:
        latent_dim: The length of a point.
        width: The number of units of each hidden layer.
        block_count: The number of residual blocks.
    """

    def __init__(self, latent_dim: int, width: int, block_count: int = 3) -> None:
        super().__init__()
        # The table has a fixed size, so a run can be fine-tuned on other classes.
        self.class_embedding = nn.Embedding(1 + MAX_CLASS_COUNT, CLASS_EMBEDDING_DIM)
        self.input_layer = nn.Linear(latent_dim + TIME_FREQUENCY_COUNT + CLASS_EMBEDDING_DIM, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
            for _ in range(block_count)
        )
        self.output_layer = nn.Linear(width, latent_dim)

    def forward(self, x: Tensor, t: Tensor, class_indices: Tensor) -> Tensor:
        """Return velocities, (N, D), at points `x`, (N, D), times `t`, (N, 1), and `class_indices`, (N,)."""
        frequencies = math.pi * torch.arange(1, TIME_FREQUENCY_COUNT + 1, device=x.device)
        inputs = [x, torch.cos(t * frequencies), self.class_embedding(class_indices)]
        hidden = self.input_layer(torch.cat(inputs, dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.output_layer(hidden).float()


def compute_flow_matching_loss(
    network: VelocityNetwork, latents: Tensor, class_indices: Tensor, label_dropout: float
) -> Tensor:
    """Compute the squared error of the velocity at a random point between noise and each of `latents`.

    Args:
        network: The model of the velocity.
        latents: Data points, shape (N, D).
        class_indices: Their classes, shape (N,), counted from 1.
        label_dropout: The probability of hiding a class, which also trains the unconditional velocity.
    """
    noise = torch.randn_like(latents)
    t = torch.rand(len(latents), 1, device=latents.device)
    x = (1 - t) * noise + t * latents
    is_dropped = torch.rand(len(latents), device=latents.device) < label_dropout
    velocity = network(x, t, class_indices.masked_fill(is_dropped, UNCONDITIONAL))
    return (velocity - (latents - noise)).square().mean()


def sample_latents(
    network: VelocityNetwork, noise: Tensor, class_index: int, guidance_scale: float, step_count: int = 50
) -> Tensor:
    """Integrate the velocity from t = 0 to t = 1 with Euler's method.

    Args:
        network: The model of the velocity.
        noise: Standard normal starting points, shape (N, D).
        class_index: The class to generate, counted from 1, or `UNCONDITIONAL`.
        guidance_scale: 0 ignores the class, 1 follows the conditional velocity, and larger values extrapolate it.
        step_count: The number of Euler steps.

    Returns:
        Samples of the data distribution, shape (N, D).
    """
    class_indices = torch.full((len(noise),), class_index, device=noise.device)
    unconditional_indices = torch.full_like(class_indices, UNCONDITIONAL)
    x = noise
    for step in range(step_count):
        t = torch.full((len(x), 1), step / step_count, device=x.device)
        velocity = network(x, t, unconditional_indices)
        if class_index != UNCONDITIONAL:
            velocity = velocity + guidance_scale * (network(x, t, class_indices) - velocity)
        x = x + velocity / step_count
    return x
