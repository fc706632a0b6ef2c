"""Loading of training batches, from GPU memory if the cached windows fit there."""

from collections.abc import Sequence

import numpy as np
import torch

from motionbook.data import Clips
from motionbook.gan import tensors
from motionbook.gan.losses import LabelledStepInputs, StepInputs

MAX_GPU_MEMORY_FRACTION = 0.25  # of the free memory; the networks need the rest


class BatchLoader:
    """A sampler of step inputs, whose results do not depend on `preload`.

    Args:
        clips: The training clips.
        flow_scale: Pixels per frame at a normalised flow of 1.
        device: The device of the returned tensors.
        preload: Whether to keep all cached windows on `device`. By default, only on CUDA and if they fit.
        compress_flow: Whether to compress the range of the normalised flow.
        class_names: The labels that `load_labelled_batch` numbers from 1.
    """

    def __init__(
        self,
        clips: Clips,
        flow_scale: float,
        device: torch.device,
        preload: bool | None = None,
        compress_flow: bool = False,
        class_names: Sequence[str] = (),
    ) -> None:
        self.clips = clips
        self.flow_scale = flow_scale
        self.device = device
        self.compress_flow = compress_flow
        index_by_label: dict[str | None, int] = {name: index for index, name in enumerate(class_names, start=1)}
        self._class_indices = np.array([index_by_label.get(video.label, 0) for video in clips.videos])
        if preload is None:
            free_bytes = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0
            preload = clips.byte_count < MAX_GPU_MEMORY_FRACTION * free_bytes
        self.is_preloaded = preload
        if preload:
            self._preload_windows()

    def load_batch(self, batch_size: int, rng: np.random.Generator) -> StepInputs:
        """Sample `batch_size` clips, and then their latent vectors, from `rng`."""
        video, flow = self._load_clips(self.clips.sample_indices(batch_size, rng))
        return StepInputs(tensors.from_video(video, self.device), flow, *tensors.latents(batch_size, rng, self.device))

    def load_labelled_batch(self, batch_size: int, rng: np.random.Generator) -> LabelledStepInputs:
        """Sample the flow of `batch_size` clips from `rng`, with the class index of each."""
        clip_indices = self.clips.sample_indices(batch_size, rng)
        _, flow = self._load_clips(clip_indices)
        return LabelledStepInputs(flow, tensors.to_device(self._class_indices[clip_indices[:, 0]], self.device))

    def _load_clips(self, clip_indices: np.ndarray) -> tuple[np.ndarray | torch.Tensor, torch.Tensor]:
        """Return the uint8 frames, (N, T, H, W, 3), and the normalised flow, (N, 2, T, H, W), at `clip_indices`."""
        load = self._gather_clips if self.is_preloaded else self.clips.extract_clips
        video, flow = load(clip_indices)
        return video, tensors.from_flow(flow, self.flow_scale, self.device, self.compress_flow)

    def _preload_windows(self) -> None:
        """Copy the frames and the flow of all cached windows to the device, concatenated along the time axis."""
        window_counts, self._window_lengths = np.array(self.clips.window_shapes).T
        self._video_offsets = np.cumsum([0, *(window_counts * self._window_lengths)])
        frame_size = self.clips.size.resized_pixels
        shape = (int(self._video_offsets[-1]), frame_size, frame_size)
        self._frames = torch.empty((*shape, 3), dtype=torch.uint8, device=self.device)
        self._flow = torch.empty((*shape, 2), dtype=torch.float16, device=self.device)
        for video_index in range(len(window_counts)):
            start, stop = self._video_offsets[video_index : video_index + 2]
            frames, flow = self.clips.get_cached_windows(video_index)
            self._frames[start:stop] = torch.tensor(frames).flatten(0, 1)
            self._flow[start:stop] = torch.tensor(flow).flatten(0, 1)

    def _gather_clips(self, clip_indices: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the preloaded frames and flow, each (N, T, H, W, C), at `clip_indices` from `Clips.sample_indices`."""
        video_index, window_index, start_frame, top, left, is_flipped = clip_indices.T[..., None]  # each (N, 1)
        size = self.clips.size
        pixel_offsets = np.arange(size.pixels)
        window_start = self._video_offsets[video_index] + window_index * self._window_lengths[video_index]
        frame_indices = window_start + start_frame + np.arange(size.frames)
        row_indices = top + pixel_offsets
        column_indices = left + np.where(is_flipped, pixel_offsets[::-1], pixel_offsets)
        # Concatenated, so that there is one transfer to the device.
        packed_indices = np.hstack([frame_indices, row_indices, column_indices, 1 - 2 * is_flipped])
        section_sizes = [size.frames, size.pixels, size.pixels, 1]
        t, y, x, u_sign = tensors.to_device(packed_indices, self.device).split(section_sizes, dim=1)
        crop_index = (t[:, :, None, None], y[:, None, :, None], x[:, None, None, :])
        flow = self._flow[crop_index]
        flow[..., 0] *= u_sign[..., None, None]
        return self._frames[crop_index], flow
