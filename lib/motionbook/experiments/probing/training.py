"""Non-adversarial training for Table 2: a resumable loop, augmentation, and contrastive and supervised objectives."""

import copy
import io
import math
import pickle
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import affine_grid, cross_entropy, grid_sample, normalize
from tqdm import trange

from motionbook import data, gan
from motionbook.baselines.two_stream import FLOW_STACK_LENGTH, StreamNetwork
from motionbook.experiments.probing.features import average_over_windows, compute_hidden_layers
from motionbook.files import check_format_version, write_atomically
from motionbook.gan import devices, tensors
from motionbook.gan.networks import DiscriminatorBase
from motionbook.gan.seeding import fork_rng, seed_step

FORMAT_VERSION = 1  # of the checkpoints that `train_network` writes
SAVE_INTERVAL_SECONDS = 30

CONTRASTIVE_PAIR_COUNT = 32  # positive pairs per batch
CONTRASTIVE_LEARNING_RATE = 2e-3
SUPERVISED_BATCH_SIZE = 32
SUPERVISED_LEARNING_RATE = 1e-3

# Each augmentation parameter is uniform between minus and plus its limit.
MAX_LOG_ZOOM = 0.35
MAX_LOG_STRETCH = 0.15
MAX_SHIFT = 0.3  # in half frame widths
MAX_LOG_FLOW_GAIN = 0.5

LossFunction = Callable[[np.random.Generator], Tensor]  # samples a batch with the generator, and returns its loss


def train_network(
    network: nn.Module,
    loss_fn: LossFunction,
    step_count: int,
    learning_rate: float,
    checkpoint_path: Path,
    progress: bool = False,
) -> None:
    """Train `network` in place with Adam, decaying `learning_rate` linearly to zero over `step_count` steps.

    Training resumes from `checkpoint_path` if it exists, so the path must be unique to this network and loss.
    """
    device = next(network.parameters()).device
    optimiser = torch.optim.Adam(network.parameters(), learning_rate)
    start_step = _restore_checkpoint(checkpoint_path, network, optimiser, device) if checkpoint_path.exists() else 0
    network.train()
    next_save_time = time.monotonic() + SAVE_INTERVAL_SECONDS
    network_name = checkpoint_path.stem.rpartition("-")[0]  # without the hash
    for step in trange(start_step, step_count, desc=network_name, delay=1, mininterval=1, disable=not progress):
        rng = np.random.default_rng(step)  # seeded per step, so that resuming does not change the batches
        with seed_step(rng, device):
            loss = loss_fn(rng)
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = learning_rate * (1 - step / step_count)
        optimiser.step()
        if time.monotonic() > next_save_time or step + 1 == step_count:
            if not math.isfinite(loss.item()):
                raise FloatingPointError(
                    f"Stopped training {checkpoint_path.name}: the loss was NaN or infinite at step {step}."
                )
            _save_checkpoint(checkpoint_path, network, optimiser, completed_steps=step + 1)
            next_save_time = time.monotonic() + SAVE_INTERVAL_SECONDS
    network.eval()


def _save_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, completed_steps: int) -> None:
    checkpoint = {
        "format": FORMAT_VERSION,
        "steps": completed_steps,
        "network": network.state_dict(),
        "optimiser": optimiser.state_dict(),
    }
    buffer = io.BytesIO()
    torch.save(checkpoint, buffer)  # given a path, it reports a full disk as a RuntimeError
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(buffer.getbuffer())


def _restore_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, device: torch.device) -> int:
    """Load the checkpoint at `path` into `network` and `optimiser`, and return its number of completed steps."""
    try:
        checkpoint = torch.load(path, device, weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise ValueError(f"Cannot read {path}: the file is corrupt. Delete it to retrain that network.") from error
    check_format_version(path, checkpoint["format"], FORMAT_VERSION)
    network.load_state_dict(checkpoint["network"])
    optimiser.load_state_dict(checkpoint["optimiser"])
    return checkpoint["steps"]


def autocast_bf16(device: torch.device) -> torch.autocast:
    """Return a context that autocasts to bf16 if `device` supports it. Unlike fp16, bf16 needs no loss scaling."""
    return torch.autocast(device.type, torch.bfloat16, enabled=devices.choose_precision(device) == "bf16")


def apply_random_affine(*batches: Tensor) -> tuple[Tensor, ...]:
    """Zoom, stretch and shift each clip at random. Clip i gets the same transform in all `batches`, (N, C, T, H, W).

    A batch with two channels is flow: its vectors are scaled with the image, and multiplied by a random gain.
    """
    batch_size = len(batches[0])
    device = batches[0].device
    uniform_noise = 2 * torch.rand(batch_size, 6, device=device) - 1
    zoom, stretch, shift, flow_gain = uniform_noise.split([1, 2, 2, 1], dim=1)
    sampling_scale = (MAX_LOG_ZOOM * zoom + MAX_LOG_STRETCH * stretch).exp()  # (N, 2): input pixels per output pixel
    affine_matrices = torch.cat([sampling_scale.diag_embed(), MAX_SHIFT * shift[..., None]], dim=2)  # (N, 2, 3)
    grid = affine_grid(affine_matrices, [batch_size, 1, *batches[0].shape[-2:]], align_corners=False)
    augmented_batches = []
    for clips in batches:
        is_flow = clips.shape[1] == 2
        padding_mode = "zeros" if is_flow else "border"
        augmented = grid_sample(clips.flatten(1, 2), grid, padding_mode=padding_mode, align_corners=False)
        augmented = augmented.view(clips.shape)
        if is_flow:
            vector_scale = (MAX_LOG_FLOW_GAIN * flow_gain).exp() / sampling_scale
            augmented = augmented.mul_(vector_scale[..., None, None, None]).clamp_(-1, 1)
        augmented_batches.append(augmented.contiguous(memory_format=devices.get_memory_format(device)))
    return tuple(augmented_batches)


def swap_backgrounds(video: Tensor) -> Tensor:
    """Replace the temporal mean of each clip in `video`, (N, C, T, H, W), by that of a random clip of the batch."""
    backgrounds = video.mean(dim=2, keepdim=True)
    permutation = torch.randperm(len(video), device=video.device)
    return video + (backgrounds[permutation] - backgrounds)


def compute_contrastive_loss(embeddings: Tensor, temperature: float = 0.5) -> Tensor:
    """Compute the NT-Xent loss of SimCLR (Chen et al. 2020).

    Args:
        embeddings: Shape (2N, D). Rows i and i + N are a positive pair.
        temperature: Divides the cosine similarities before the softmax.

    Returns:
        The mean cross-entropy of classifying each row's positive, a scalar.
    """
    clip_count = len(embeddings)
    embeddings = normalize(embeddings)
    logits = embeddings @ embeddings.T / temperature
    is_diagonal = torch.eye(clip_count, dtype=torch.bool, device=logits.device)
    logits = logits.masked_fill(is_diagonal, -torch.inf)
    positives = torch.arange(clip_count, device=logits.device).roll(clip_count // 2)
    return cross_entropy(logits, positives)


def train_contrastive(
    discriminator: DiscriminatorBase,
    run: gan.Run,
    clips: data.Clips,
    step_count: int,
    checkpoint_path: Path,
    progress: bool = False,
) -> DiscriminatorBase:
    """Fine-tune a copy of `discriminator` without labels. Two augmented clips of one video are a positive pair.

    Args:
        discriminator: The initial network, which is not modified.
        run: Supplies the flow scale, the device, and the seed of the projection head.
        clips: The training clips.
        step_count: The number of optimiser steps.
        checkpoint_path: Where progress is saved, and resumed from. It must be unique to these arguments.
        progress: Whether to show a progress bar.

    Returns:
        The fine-tuned copy, in eval mode.
    """
    discriminator = copy.deepcopy(discriminator)
    device = run.device
    video_count = len(clips.videos)
    with fork_rng(run.config.seed):
        in_features = 8 * run.config.size.channels
        projection_head = nn.Sequential(nn.Linear(in_features, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Linear(256, 64))
    projection_head.to(device)

    def compute_batch_loss(rng: np.random.Generator) -> Tensor:
        video_indices = rng.choice(video_count, min(CONTRASTIVE_PAIR_COUNT, video_count), replace=False)
        batch = clips.from_videos(np.tile(video_indices, 2), rng)
        flow = run.normalise_flow(batch.flow)
        if isinstance(discriminator, gan.FlowDiscriminator):
            (flow,) = apply_random_affine(flow)
            video = flow  # a placeholder: this discriminator does not read the video
        else:
            video = swap_backgrounds(tensors.from_video(batch.video, device))  # or they would identify the positive
            video, flow = apply_random_affine(video, flow)
        with autocast_bf16(device):
            last_layer = compute_hidden_layers(discriminator, video, flow)[-1]
        return compute_contrastive_loss(projection_head(last_layer.float().amax(dim=(2, 3, 4))))

    network = nn.ModuleList([discriminator, projection_head])
    train_network(network, compute_batch_loss, step_count, CONTRASTIVE_LEARNING_RATE, checkpoint_path, progress)
    return discriminator


class ClipClassifier(NamedTuple):
    """A network that outputs class logits, and the function that selects its input from (video, flow)."""

    network: nn.Module
    select_input: Callable[[Tensor, Tensor], Tensor]

    def fit(
        self,
        run: gan.Run,
        clips: data.Clips,
        classes: np.ndarray,
        step_count: int,
        checkpoint_path: Path,
        progress: bool = False,
    ) -> Self:
        """Train on augmented `clips`, whose labels are in the sorted array `classes`, for `step_count` steps."""
        class_indices = np.searchsorted(classes, [str(video.label) for video in clips.videos])
        devices.place(self.network, run.device)

        def compute_batch_loss(rng: np.random.Generator) -> Tensor:
            video_indices = rng.integers(len(class_indices), size=SUPERVISED_BATCH_SIZE)
            batch = clips.from_videos(video_indices, rng)
            video = tensors.from_video(batch.video, run.device)
            flow = run.normalise_flow(batch.flow)
            (inputs,) = apply_random_affine(self.select_input(video, flow))
            with autocast_bf16(run.device):
                logits = self.network(inputs)
            return cross_entropy(logits.float(), tensors.to_device(class_indices[video_indices], run.device))

        train_network(self.network, compute_batch_loss, step_count, SUPERVISED_LEARNING_RATE, checkpoint_path, progress)
        return self

    def predict_proba(self, run: gan.Run, videos: Sequence[data.Recording], mirror: bool) -> np.ndarray:
        """Return class probabilities averaged over the windows of each of `videos`, shape (videos, classes)."""

        def compute_probabilities(video: Tensor, flow: Tensor) -> Tensor:
            return self.network(self.select_input(video, flow)).softmax(dim=1)

        return average_over_windows(compute_probabilities, run, videos, mirror)


def make_stream_classifier(stream: str, run: gan.Run, class_count: int) -> ClipClassifier:
    """Make an untrained two-stream branch: `stream` "flow" reads a stack of flow fields, and "texture" one frame."""
    size = run.config.size
    middle_index = size.frames // 2
    with fork_rng(run.config.seed):
        if stream == "flow":
            flow_frames = slice(middle_index - FLOW_STACK_LENGTH // 2, middle_index + FLOW_STACK_LENGTH // 2)
            network = StreamNetwork(2 * FLOW_STACK_LENGTH, size, class_count)
            return ClipClassifier(network, lambda video, flow: flow[:, :, flow_frames])
        network = StreamNetwork(3, size, class_count)
        return ClipClassifier(network, lambda video, flow: video[:, :, middle_index : middle_index + 1])


def make_discriminator_classifier(discriminator: DiscriminatorBase, class_count: int) -> ClipClassifier:
    """Copy VGAN's `discriminator`, and replace its output layer by `class_count` logits (Vondrick et al. 2016)."""
    layers = [copy.deepcopy(discriminator.get_submodule(name)) for name in ("down1", "down2", "down3", "down4")]
    with fork_rng(0):
        head = nn.Linear(discriminator.score.in_features, class_count)
    network = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.5), head)
    return ClipClassifier(network, lambda video, flow: video)
