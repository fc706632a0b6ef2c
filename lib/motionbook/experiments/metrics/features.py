"""Clip features for the metrics. They are fixed formulas, so they are independent of the model under evaluation."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import SVC
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool3d

from motionbook import flow
from motionbook.flow.transforms import resize_images, validate_flow

Features = dict[str, np.ndarray]  # feature group name -> (N, D)
BATCH_SIZE = 16  # clips converted to a tensor at once
POOLED_GRID_SIZE = 4  # cells a side, for the MMD features
ACTION_GRID_SIZE = 8  # cells a side, for the action features


def motion_features(flow_clips: np.ndarray) -> Features:
    """Compute the features of the motion MMD, each averaged over a 4×4 grid.

    Args:
        flow_clips: Flow in pixels per frame, shape (N, T, H, W, 2).

    Returns:
        Three feature groups, each of shape (N, D): the flow's "direction",
        its temporal differences ("change") and spatial differences ("edges").
    """

    def compute_batch(batch: Tensor) -> dict[str, Tensor]:  # (B, 2, T, H, W)
        # One channel each for right, down, left and up: opposites do not cancel.
        directions = torch.cat([batch, -batch], dim=1).relu()
        return {
            "direction": _pool_to_grid(directions, time_bins=2).sqrt(),
            "change": _pool_to_grid(batch.diff(dim=2).abs()).sqrt(),
            "edges": _pool_to_grid(_compute_edges(batch)).sqrt(),
        }

    return _compute_in_batches(compute_batch, validate_flow(flow_clips))


def compute_appearance_features(videos: np.ndarray) -> Features:
    """Compute the features of the appearance MMD, each averaged over a 4×4 grid.

    Args:
        videos: RGB clips, uint8, shape (N, T, H, W, 3).

    Returns:
        Three feature groups, each of shape (N, D): the mean "colour", the spatial differences ("edges") and the
        temporal differences ("change").
    """

    def compute_batch(batch: Tensor) -> dict[str, Tensor]:  # (B, 3, T, H, W)
        return {
            "colour": _pool_to_grid(batch),
            "edges": _pool_to_grid(_compute_edges(batch)).sqrt(),
            "change": _pool_to_grid(batch.diff(dim=2).abs().mean(1, keepdim=True)).sqrt(),
        }

    return _compute_in_batches(compute_batch, videos)


def compute_action_features(flow_clips: np.ndarray) -> np.ndarray:
    """Return features (N, D) of `flow_clips` (N, T, H, W, 2) that are invariant to the actor's position and phase."""
    return np.stack([_compute_action_descriptor(flow_clip) for flow_clip in flow_clips])


def fit_action_classifier(flow_clips: np.ndarray, labels: np.ndarray) -> Pipeline:
    """Fit an SVM that predicts `labels` from the action features of `flow_clips` and of their horizontal flips."""
    features = np.vstack([compute_action_features(flow_clips), compute_action_features(flow.flip(flow_clips))])
    return make_pipeline(Normalizer(), SVC(C=10)).fit(features, np.tile(labels, 2))


def _compute_action_descriptor(flow_clip: np.ndarray) -> np.ndarray:
    """Concatenate actor-centred motion maps of `flow_clip` (T, H, W, 2) with the spectrum of the actor's velocity."""
    energy = np.square(flow_clip).sum(axis=-1) + 1e-9  # (T, H, W)
    centred_flow = _crop_to_actor(flow_clip, energy)
    motion_maps = [
        np.maximum(centred_flow, 0).mean(0),
        np.maximum(-centred_flow, 0).mean(0),
        np.abs(np.diff(centred_flow, axis=0)).mean(0),
    ]
    spatial_features = np.sqrt(resize_images(np.stack(motion_maps), ACTION_GRID_SIZE, ACTION_GRID_SIZE))

    actor_velocity = (flow_clip * energy[..., None]).sum(axis=(1, 2)) / energy.sum(axis=(1, 2))[:, None]  # (T, 2)
    velocity_spectrum = np.sqrt(np.abs(np.fft.rfft(actor_velocity, axis=0)) / len(flow_clip))
    return np.concatenate([spatial_features.ravel(), velocity_spectrum.ravel()])


def _crop_to_actor(flow_clip: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """Crop the square `flow_clip` to half its width, following the centroid of `energy` at a constant velocity."""
    frame_size = flow_clip.shape[2]
    column_energy = energy.sum(axis=1)  # (T, W)
    row_energy = energy.sum(axis=(0, 2))  # (H,)
    frame_energy = column_energy.sum(axis=1)  # (T,)
    centroid_x = column_energy @ np.arange(frame_size) / frame_energy  # (T,)
    centroid_y = row_energy @ np.arange(frame_size) / row_energy.sum()

    frame_indices = np.arange(len(flow_clip))
    fitted_x = np.polyval(np.polyfit(frame_indices, centroid_x, 1, w=frame_energy**0.25), frame_indices)
    centred_fields = []
    for flow_field, x in zip(flow_clip, fitted_x, strict=True):
        translation = np.array([[1, 0, frame_size / 2 - x], [0, 1, frame_size / 2 - centroid_y]])
        centred_fields.append(cv2.warpAffine(flow_field, translation, (frame_size, frame_size)))
    return np.stack(centred_fields)[:, :, frame_size // 4 : -frame_size // 4]


def _compute_edges(batch: Tensor) -> Tensor:
    """Return the absolute horizontal and vertical differences of `batch` (B, C, T, H, W), averaged over C."""
    horizontal = batch.diff(dim=4)[..., :-1, :].abs().mean(1)
    vertical = batch.diff(dim=3)[..., :-1].abs().mean(1)
    return torch.stack([horizontal, vertical], dim=1)


def _pool_to_grid(batch: Tensor, time_bins: int = 1) -> Tensor:
    """Average-pool `batch` (B, C, T, H, W) to `time_bins` × 4 × 4 cells, and flatten it to (B, D)."""
    return adaptive_avg_pool3d(batch, (time_bins, POOLED_GRID_SIZE, POOLED_GRID_SIZE)).flatten(1)


def _compute_in_batches(compute_batch: Callable[[Tensor], dict[str, Tensor]], clips: np.ndarray) -> Features:
    """Apply `compute_batch` to channels-first batches of `clips` (N, T, H, W, C), and concatenate each group."""
    batch_features = [
        compute_batch(torch.tensor(clips[start : start + BATCH_SIZE]).movedim(-1, 1).float().contiguous())
        for start in range(0, len(clips), BATCH_SIZE)
    ]
    return {group: torch.cat([features[group] for features in batch_features]).numpy() for group in batch_features[0]}
