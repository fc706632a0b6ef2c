"""Loading a trained model, and sampling from it."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from motionbook.files import PathLike
from motionbook.gan import backups, checkpoints, devices, tensors
from motionbook.gan.baselines import TGAN, VGAN, BaselineModel
from motionbook.gan.compression import expand_flow
from motionbook.gan.config import CONFIG_FILE_NAME, Config, read_config
from motionbook.gan.flow_matching import LatentFlowMatching
from motionbook.gan.flow_matching.rectified_flow import UNCONDITIONAL
from motionbook.gan.layers import LATENT_DIM
from motionbook.gan.networks import FTGAN, ModelBase, TwoStageModel
from motionbook.gan.registry import DEFAULT_MODEL, MODELS, STAGES, check_model_name
from motionbook.memory import check_memory

SAMPLING_BATCH_SIZE = 8  # clips per forward pass; bounds the memory of the activations
VIDEO_BYTES_PER_PIXEL = 3  # uint8 RGB
FLOW_BYTES_PER_PIXEL = 8  # float32 (u, v)
ACTIVATION_BYTES_PER_PIXEL = 16  # per channel of `Size.channels`, in one forward pass; an estimate
MAX_GUIDANCE_SCALE = 20


class Samples(NamedTuple):
    """Generated clips.

    Args:
        video: uint8 pixels, shape (N, T, H, W, 3).
        flow: float32 flow in pixels per frame, shape (N, T, H, W, 2). None for VGAN and TGAN.
    """

    video: np.ndarray
    flow: np.ndarray | None


class VideoLayers(NamedTuple):
    """Generated videos, and the layers that they were composited from.

    Args:
        foreground: uint8 pixels, shape (N, T, H, W, 3).
        mask: The foreground's opacity, float32 in [0, 1], shape (N, T, H, W, 1).
        background: uint8 pixels, constant over time, shape (N, T, H, W, 3).
        video: uint8 pixels, shape (N, T, H, W, 3).
    """

    foreground: np.ndarray
    mask: np.ndarray
    background: np.ndarray
    video: np.ndarray


@dataclass
class Run:
    """A model with its configuration and loss history, as `train` and `load` return it.

    Args:
        directory: The run directory, or the file of an exported model.
        config: The size, recipe, seed and training videos.
        networks: The model, whose children are the generators and discriminators.
        history: The losses of each started stage, shape (steps, networks).
        left_out: The reason, by video name, that a training video yielded no clips. Only `train` sets it.
    """

    directory: Path
    config: Config
    networks: ModelBase = field(repr=False)
    history: dict[str, Tensor] = field(repr=False)
    left_out: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        progress = ", ".join(f"{stage} {step_count:,}" for stage, step_count in self.steps.items())
        model_name = MODELS[self.config.model].title
        return f"{model_name}, {self.config.recipe.name} recipe, in {self.directory.name}. Steps done: {progress}."

    @property
    def device(self) -> torch.device:
        """The device of the networks."""
        return next(self.networks.parameters()).device

    @property
    def steps(self) -> dict[str, int]:
        """The number of completed steps of each stage."""
        return {stage: len(self.history.get(stage, ())) for stage in MODELS[self.config.model].stages}

    @property
    def losses(self) -> dict[str, dict[str, np.ndarray]]:
        """The loss at every step, by stage and network name: `run.losses["flow"]["flow_generator"]`."""
        return {
            stage: dict(zip(STAGES[stage].network_names, stage_losses.numpy().T, strict=True))
            for stage, stage_losses in self.history.items()
        }

    def sample(
        self, count: int = 16, seed: int = 0, action: str | None = None, guidance_scale: float | None = None
    ) -> Samples:
        """Generate videos from random latent vectors.

        Args:
            count: The number of clips. Increasing it only appends clips.
            seed: The seed of the latent vectors.
            action: One of `config.class_names`, for latent flow matching. The default is unconditional sampling.
            guidance_scale: The strength of classifier-free guidance towards `action`. The default is the recipe's.

        Returns:
            The videos, with the generated flow that they are conditioned on, except from VGAN and TGAN.
        """
        self.check_sampling_memory(count, with_flow=not isinstance(self.networks, BaselineModel))
        if not isinstance(self.networks, BaselineModel):
            return self.paint(self.sample_flow(count, seed, action=action, guidance_scale=guidance_scale), seed)
        self._get_class_index(action, guidance_scale)  # raises if either is given
        latents = self._make_latents(self.config.model, count, seed)
        video = np.empty((count, *self._clip_shape, 3), np.uint8)
        with self.use_eval_mode():
            for batch in _make_batch_slices(count):
                video[batch] = tensors.to_video(self.networks.generator(latents[batch]).clip)
        return Samples(video, None)

    def sample_flow(
        self,
        count: int = 16,
        seed: int = 0,
        z: np.ndarray | None = None,
        action: str | None = None,
        guidance_scale: float | None = None,
    ) -> np.ndarray:
        """Generate optical flow with FlowGAN or with latent flow matching.

        Args:
            count: The number of clips.
            seed: The seed of the latent vectors.
            z: Latent vectors, shape (N, 100), which override `count` and `seed`.
            action: As for `sample`.
            guidance_scale: As for `sample`.

        Returns:
            float32 flow in pixels per frame, shape (N, T, H, W, 2).
        """
        model = self._get_two_stage_model()
        class_index = self._get_class_index(action, guidance_scale)
        if guidance_scale is None:
            guidance_scale = self.config.recipe.flow_matching.guidance_scale
        stage = "velocity" if isinstance(model, LatentFlowMatching) else "flow"
        self.check_sampling_memory(count if z is None else len(z), with_video=False)
        latents = self._make_latents(stage, count if z is None else len(z), seed, z)
        flow = np.empty((len(latents), *self._clip_shape, 2), np.float32)
        with self.use_eval_mode():
            for batch in _make_batch_slices(len(latents)):
                if isinstance(model, LatentFlowMatching):
                    normalised_flow = model.generate_flow(latents[batch], class_index, guidance_scale)
                else:
                    assert isinstance(model, FTGAN)
                    normalised_flow = model.flow_generator(latents[batch]).clip
                flow[batch] = self.denormalise_flow(normalised_flow)
        return flow

    def reconstruct_flow(self, flow: np.ndarray) -> np.ndarray:
        """Encode and decode `flow`, (N, T, H, W, 2) in pixels per frame, with latent flow matching's autoencoder."""
        if not isinstance(self.networks, LatentFlowMatching):
            raise ValueError(f"Cannot reconstruct flow: the model is {self.config.model}, expected flow-matching.")
        self._check_trained("autoencoder")
        flow = self._validate_flow(flow)
        autoencoder = self.networks.flow_autoencoder
        reconstruction = np.empty_like(flow)
        with self.use_eval_mode():
            for batch in _make_batch_slices(len(flow)):
                latents = autoencoder.encode(self.normalise_flow(flow[batch]))
                reconstruction[batch] = self.denormalise_flow(autoencoder.decode(latents).clamp(-1, 1))
        return reconstruction

    def paint(self, flow: np.ndarray, seed: int = 0, z: np.ndarray | None = None) -> Samples:
        """Generate a video conditioned on each clip of `flow`, with TextureGAN.

        Args:
            flow: Optical flow in pixels per frame, shape (N, T, H, W, 2).
            seed: The seed of the appearance latent vectors.
            z: Appearance latent vectors, shape (N, 100), which override `seed`.

        Returns:
            The videos, with `flow` as float32.
        """
        flow = self._validate_flow(flow)
        self.check_sampling_memory(len(flow), with_flow=False)
        generator = self._get_two_stage_model().texture_generator
        latents = self._make_latents("texture", len(flow), seed, z)
        video = np.empty((*flow.shape[:-1], 3), np.uint8)
        with self.use_eval_mode():
            for batch in _make_batch_slices(len(flow)):
                normalised_flow = self.normalise_flow(flow[batch])
                video[batch] = tensors.to_video(generator(latents[batch], normalised_flow).clip)
        return Samples(video, flow)

    def layers(self, count: int = 4, seed: int = 0, flow: np.ndarray | None = None) -> VideoLayers:
        """Generate the videos of `sample`, or with `flow` those of `paint`, with their foreground, mask and background.

        Args:
            count: The number of clips, if `flow` is None.
            seed: The seed of the latent vectors.
            flow: Optical flow to condition on, in pixels per frame, shape (N, T, H, W, 2).
        """
        if isinstance(self.networks, TGAN):
            raise ValueError("TGAN has no foreground, mask or background: it generates each frame directly.")
        with self.use_eval_mode():
            if isinstance(self.networks, VGAN) and flow is None:
                output = self.networks.generator(self._make_latents("vgan", count, seed))
            else:
                flow = self.sample_flow(count, seed) if flow is None else self._validate_flow(flow)
                generator = self._get_two_stage_model().texture_generator
                latents = self._make_latents("texture", len(flow), seed)
                output = generator(latents, self.normalise_flow(flow))
        return VideoLayers(
            foreground=tensors.to_video(output.foreground),
            mask=tensors.to_array(output.mask),
            background=tensors.to_video(output.background[:, :, None].expand_as(output.clip)),
            video=tensors.to_video(output.clip),
        )

    def look_of(self, frames: np.ndarray) -> np.ndarray:
        """Encode frames as appearance latent vectors. The recipe must train a texture encoder, as `tuned` does.

        Args:
            frames: uint8 pixels, shape (N, H, W, 3).

        Returns:
            The encoder's posterior means, shape (N, 100), to pass to `paint` as `z`.
        """
        encoder = self._get_two_stage_model().texture_generator.encoder
        self._check_trained("texture")
        if encoder is None:
            raise ValueError(f"Cannot encode frames: the {self.config.recipe.name} recipe trains no encoder.")
        frames = np.asarray(frames)
        _, height, width = self._clip_shape
        if frames.shape[1:] != (height, width, 3):
            raise ValueError(f"frames must have shape (N, {height}, {width}, 3), not {frames.shape}.")
        if frames.dtype != np.uint8:
            raise ValueError(f"frames must have dtype uint8, not {frames.dtype}.")
        with self.use_eval_mode():
            mean, _ = encoder(tensors.from_video(frames[:, None], self.device))
        return mean.cpu().numpy()

    def check_sampling_memory(self, count: int, with_video: bool = True, with_flow: bool = True) -> None:
        """Raise `MemoryError` if the available memory is insufficient to generate `count` clips.

        Args:
            count: The number of clips.
            with_video: Whether their videos are allocated.
            with_flow: Whether their flow is allocated.
        """
        if count <= SAMPLING_BATCH_SIZE:  # such as a preview, which must not stop the training on an estimate
            return
        pixel_count = math.prod(self._clip_shape)
        clip_bytes = pixel_count * (with_video * VIDEO_BYTES_PER_PIXEL + with_flow * FLOW_BYTES_PER_PIXEL)
        batch_pixel_count = SAMPLING_BATCH_SIZE * pixel_count if self.device.type == "cpu" else 0
        activation_bytes = batch_pixel_count * self.config.size.channels * ACTIVATION_BYTES_PER_PIXEL
        remedy = "Generate fewer clips at a time, with a different seed for each part."
        check_memory(int(count) * clip_bytes + activation_bytes, f"generate {count:,} clips", remedy)

    def normalise_flow(self, flow: np.ndarray) -> Tensor:
        """Convert `flow`, (N, T, H, W, 2) in pixels per frame, to the networks' input, (N, 2, T, H, W) in [-1, 1]."""
        return tensors.from_flow(flow, self.config.flow_scale, self.device, self.config.recipe.compress_flow)

    def denormalise_flow(self, normalised_flow: Tensor) -> np.ndarray:
        """Convert a network's `normalised_flow`, (N, 2, T, H, W), to pixels per frame, (N, T, H, W, 2)."""
        if self.config.recipe.compress_flow:
            normalised_flow = expand_flow(normalised_flow)
        return tensors.to_array(normalised_flow) * self.config.flow_scale

    @contextmanager
    def use_eval_mode(self) -> Iterator[ModelBase]:
        """Yield the networks in eval mode with gradients disabled, and restore their previous mode on exit."""
        was_training = self.networks.training
        try:
            with torch.no_grad():
                yield self.networks.eval()
        finally:
            self.networks.train(was_training)

    @property
    def _clip_shape(self) -> tuple[int, int, int]:
        return self.config.size.frames, self.config.size.pixels, self.config.size.pixels

    def _get_two_stage_model(self) -> TwoStageModel:
        """Return the networks, or raise ValueError if the model does not use optical flow."""
        if not isinstance(self.networks, TwoStageModel):
            raise ValueError(
                f"{self.config.model.upper()} neither generates nor takes optical flow. "
                "Only FTGAN and latent flow matching do."
            )
        return self.networks

    def _get_class_index(self, action: str | None, guidance_scale: float | None) -> int:
        """Return the class index of `action`, after checking that this run supports it and `guidance_scale`."""
        if action is None:
            if guidance_scale is not None:
                raise ValueError(f"guidance_scale={guidance_scale} requires an action to guide towards.")
            return UNCONDITIONAL
        if not self.config.class_names:
            raise ValueError(
                f"Cannot sample action={action!r}: this run is not class-conditional. That requires the model "
                "flow-matching, trained on labelled videos."
            )
        if action not in self.config.class_names:
            raise ValueError(f"Unknown action {action!r}. Choose from {', '.join(self.config.class_names)}.")
        if guidance_scale is not None and not 0 <= guidance_scale <= MAX_GUIDANCE_SCALE:
            raise ValueError(f"guidance_scale must be between 0 and {MAX_GUIDANCE_SCALE}, not {guidance_scale}.")
        return 1 + self.config.class_names.index(action)

    def _validate_flow(self, flow: np.ndarray) -> np.ndarray:
        """Return `flow` as float32, after checking that it is finite and has this run's clip shape."""
        flow = np.asarray(flow, np.float32)
        frame_count, height, width = self._clip_shape
        if flow.shape[1:] != (frame_count, height, width, 2):
            raise ValueError(f"flow must have shape (N, {frame_count}, {height}, {width}, 2), not {flow.shape}.")
        if not all(np.isfinite(flow[batch]).all() for batch in _make_batch_slices(len(flow))):
            raise ValueError("flow must be finite, but it contains NaN or infinite values.")
        return flow

    def _make_latents(self, stage: str, count: int, seed: int, z: np.ndarray | None = None) -> Tensor:
        """Return `count` latent vectors for the generator of `stage`: `z` if it is given, else samples from `seed`."""
        self._check_trained(stage)
        if count < 1:
            raise ValueError(f"count must be at least 1, not {count}.")
        if seed < 0:
            raise ValueError(f"seed must be at least 0, not {seed}.")
        if z is None:
            z_flow, z_texture = tensors.latents(count, seed, self.device)
            return z_flow if stage in ("flow", "velocity") else z_texture
        z = np.asarray(z, np.float32)
        if z.shape != (count, LATENT_DIM):
            raise ValueError(f"z must have shape {(count, LATENT_DIM)}, with one row per clip, not {z.shape}.")
        if not np.isfinite(z).all():
            raise ValueError("z must be finite, but it contains NaN or infinite values.")
        return tensors.to_device(z, self.device)

    def _check_trained(self, stage: str) -> None:
        """Raise ValueError if the networks of `stage` still have their random initial weights."""
        if not (self.steps[stage] or self.steps.get("joint") or self.config.origin):
            raise ValueError(
                f"Cannot sample from {self.directory}: its {stage} stage has not been trained. Resume the training."
            )


def load(
    folder: PathLike = "shipped",
    device: str | torch.device | None = None,
    joint: bool = True,
    model: str | None = None,
    latest: bool = False,
) -> Run:
    """Load a run, or the pretrained weights.

    Args:
        folder: A run directory, an exported `.safetensors` model, or "shipped" for the pretrained weights.
        device: "cpu", "cuda", "cuda:N" or "mps". The default is the first available of CUDA, MPS and the CPU.
        joint: If False, load the weights from before the joint stage.
        model: "ftgan", "flow-matching", "vgan" or "tgan". It selects the pretrained weights, by default FTGAN's. For
            any other `folder`, it must match the stored model.
        latest: If True, load the latest checkpoints even while a finished run is being trained further. By default,
            such a run loads as its finished model, until the new one is finished.

    Returns:
        The run, with its networks on `device`, in eval mode and with optimised layers.
    """
    check_model_name(model)
    if folder == "shipped" and (model or DEFAULT_MODEL) not in checkpoints.PRETRAINED_MODELS:
        raise ValueError(
            f"There are no pretrained weights of {model}. Train it: motionbook train puppets --model {model} --out RUN"
        )
    path = checkpoints.get_pretrained_path(model or DEFAULT_MODEL) if folder == "shipped" else Path(folder)
    is_exported_model = path.suffix == ".safetensors" and path.is_file()
    weights_path = path if latest else _select_finished_model(path)
    run = _load_exported_model(path, joint) if is_exported_model else _load_run_directory(weights_path, joint)
    run.directory = path
    if model not in (None, run.config.model):
        raise ValueError(f"Cannot load {path} as {model}: its model is {run.config.model}.")
    devices.place(run.networks, devices.choose_device(device))
    return run


def _select_finished_model(path: Path) -> Path:
    """Return the backup of the run at `path` if it has one, with a warning if a later model is due, or else `path`."""
    backup_steps = backups.read_backup_steps(path)
    if not backup_steps:
        return path
    config = read_config(path)
    if config and not backup_steps.items() <= config.steps.items():
        warnings.warn(f"Using the last finished model of {path}, whose further training is unfinished.", stacklevel=3)
    return backups.get_backup_directory(path)


def _load_exported_model(path: Path, joint: bool) -> Run:
    config, state_dict, history = checkpoints.read_exported_model(path)
    if not joint and "joint" in history:
        raise ValueError(f"Cannot load {path.name} with joint=False: it stores only the final weights.")
    run = _make_untrained_run(path, config)
    run.networks.load_state_dict(state_dict)
    run.history = {stage: history[stage] for stage in run.steps if stage in history}
    return run


def _load_run_directory(directory: Path, joint: bool) -> Run:
    config = read_config(directory)
    if config is None:
        raise FileNotFoundError(f"Cannot load {directory}: it is not a run (it contains no {CONFIG_FILE_NAME}).")
    run = _make_untrained_run(directory, config)
    if config.origin:
        initial_model = checkpoints.read_exported_model(directory / checkpoints.INITIAL_WEIGHTS_FILE_NAME)
        run.networks.load_state_dict(initial_model.state_dict)
    for stage, checkpoint in checkpoints.find_checkpoints(directory).items():
        if joint or stage != "joint":
            checkpoint.load_weights(run.networks)
            run.history[stage] = checkpoint.losses
    return run


def _make_untrained_run(path: Path, config: Config) -> Run:
    model = MODELS[config.model].build(config.size, config.seed, config.recipe)
    return Run(path, config, model.eval(), history={})


def _make_batch_slices(count: int) -> list[slice]:
    return [slice(start, start + SAMPLING_BATCH_SIZE) for start in range(0, count, SAMPLING_BATCH_SIZE)]
