"""Feature extraction: one vector per video, from a discriminator's hidden layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor

from motionbook import data, gan
from motionbook.data.clips import MAX_WINDOWS_PER_BATCH
from motionbook.gan import tensors
from motionbook.gan.networks import DiscriminatorBase

Readout = Callable[[list[Tensor]], Tensor]  # hidden layers -> (N, features)


def compute_hidden_layers(
    discriminator: DiscriminatorBase,
    video: Tensor,
    flow: Tensor,
) -> list[Tensor]:
    """Compute the activations of the four hidden layers of `discriminator`.

    Args:
        discriminator: Any discriminator. It reads `video`, `flow` or both.
        video: Clips in [-1, 1], shape (N, 3, T, H, W).
        flow: Their normalised flow, shape (N, 2, T, H, W).

    Returns:
        Four tensors of shape (N, C, T, H, W). Each halves T, H and W.
    """
    inputs = discriminator.select_inputs(video, flow)
    return discriminator.forward_features(*inputs)


def flatten_last_layer(layers: list[Tensor]) -> Tensor:
    """Flatten the last hidden layer, which is the paper's readout.

    Args:
        layers: Hidden activations, each of shape (N, C, T, H, W).

    Returns:
        One feature per filter and position, shape (N, C * T * H * W).
    """
    return layers[-1].flatten(1)


def max_pool_layers(layers: list[Tensor]) -> Tensor:
    """Apply global max pooling to each of `layers`, and concatenate the results.

    Args:
        layers: Hidden activations, each of shape (N, C, T, H, W).

    Returns:
        The maximum response of each filter, shape (N, sum of C).
    """
    return torch.cat([layer.amax(dim=(2, 3, 4)) for layer in layers], dim=1)


def discriminators(run: gan.Run, trained: bool = True) -> dict[str, DiscriminatorBase]:
    """Return the discriminators of `run`, by stream name.

    Args:
        run: A run of any model.
        trained: If false, return new networks with the run's initial weights.

    Returns:
        The streams "flow" and "texture" for FTGAN, or "video" for VGAN and TGAN.
    """
    if trained:
        return run.networks.get_discriminators()
    config = run.config
    untrained_model = gan.MODELS[config.model].build(config.size, config.seed, config.recipe)
    gan.devices.place(untrained_model, run.device)
    return untrained_model.get_discriminators()


def describe(
    discriminator: DiscriminatorBase,
    run: gan.Run,
    videos: Sequence[data.Recording],
    readout: Readout = flatten_last_layer,
    mirror: bool = False,
    zero_flow: bool = False,
) -> np.ndarray:
    """Extract one feature vector per video, averaged over its sliding windows.

    Batch norm uses its running statistics, so no video's features depend on another video.

    Args:
        discriminator: The feature extractor. Its weights and its training mode are preserved.
        run: Supplies the clip size, framing, flow scale and device.
        videos: At least one readable video.
        readout: Maps the four hidden layers to features of shape (N, features).
        mirror: Whether to average over horizontally flipped windows too.
        zero_flow: Whether to replace the flow input by zeros, as an ablation.

    Returns:
        A float32 array of shape (videos, features).
    """
    return extract_stream_features({"stream": discriminator}, run, videos, readout, mirror, zero_flow)["stream"]


def extract_stream_features(
    stream_discriminators: Mapping[str, DiscriminatorBase],
    run: gan.Run,
    videos: Sequence[data.Recording],
    readout: Readout = flatten_last_layer,
    mirror: bool = False,
    zero_flow: bool = False,
) -> dict[str, np.ndarray]:
    """Extract features as `describe` does, with several discriminators in one pass over `videos`.

    Args:
        stream_discriminators: The feature extractors by stream name, as `discriminators` returns them.
        run: Supplies the clip size, framing, flow scale and device.
        videos: At least one readable video.
        readout: Maps the four hidden layers to features of shape (N, features).
        mirror: Whether to average over horizontally flipped windows too.
        zero_flow: Whether to replace the flow input by zeros, as an ablation.

    Returns:
        For each stream, a float32 array of shape (videos, features).
    """
    feature_counts: dict[str, int] = {}

    def compute_window_features(video: Tensor, flow: Tensor) -> Tensor:
        if zero_flow:
            flow = flow * 0
        stream_features = []
        for stream, discriminator in stream_discriminators.items():
            stream_features.append(readout(compute_hidden_layers(discriminator, video, flow)))
            feature_counts[stream] = stream_features[-1].shape[1]
        return torch.cat(stream_features, dim=1)

    with ExitStack() as stack:
        for discriminator in stream_discriminators.values():
            stack.callback(discriminator.train, discriminator.training)  # restores the mode on exit
            discriminator.eval()
        features = average_over_windows(compute_window_features, run, videos, mirror)
    stream_offsets = np.cumsum(list(feature_counts.values()))[:-1]
    return dict(zip(feature_counts, np.split(features, stream_offsets, axis=1), strict=True))


@torch.no_grad()
def average_over_windows(
    feature_fn: Callable[[Tensor, Tensor], Tensor], run: gan.Run, videos: Sequence[data.Recording], mirror: bool = False
) -> np.ndarray:
    """Average `feature_fn(video, flow)` over each video's windows, and over their horizontal flips if `mirror`."""
    if len(videos) == 0:
        raise ValueError("Cannot extract features: `videos` is empty, expected at least one video.")
    feature_sums = torch.empty(0)
    window_counts = np.zeros((len(videos), 1), np.float32)
    for video_indices, batch in _iterate_window_batches(run.config.prepare_videos(videos), run.config.size, mirror):
        video = tensors.from_video(batch.video, run.device)
        flow = run.normalise_flow(batch.flow)
        features = feature_fn(video, flow).cpu()
        if len(feature_sums) == 0:  # the first batch determines the feature count
            feature_sums = features.new_zeros(len(videos), features.shape[1])
        feature_sums.index_add_(0, torch.tensor(video_indices), features)
        np.add.at(window_counts, video_indices, 1)
    return feature_sums.div_(torch.from_numpy(window_counts)).numpy()


def _iterate_window_batches(
    videos: Sequence[data.Recording], size: gan.Size, mirror: bool
) -> Iterator[tuple[list[int], data.Batch]]:
    """Yield the video index of each window with a batch of windows. Short `videos` share a batch."""
    video_indices: list[int] = []
    pending_batches: list[data.Batch] = []
    for video_index, video in enumerate(videos):
        for batch in data.windows(video, size, mirror):
            if len(video_indices) + len(batch.flow) > MAX_WINDOWS_PER_BATCH:
                yield video_indices, _concatenate_batches(pending_batches)
                video_indices = []
                pending_batches = []
            video_indices += [video_index] * len(batch.flow)
            pending_batches.append(batch)
    yield video_indices, _concatenate_batches(pending_batches)


def _concatenate_batches(batches: Sequence[data.Batch]) -> data.Batch:
    video = np.concatenate([batch.video for batch in batches])
    flow = np.concatenate([batch.flow for batch in batches])
    return data.Batch(video, flow)
