"""Weights on disk, as safetensors files, so that loading one cannot execute code.

A *checkpoint* holds one stage's networks, optimiser state and loss history. An *exported model* holds all networks and
the run's configuration, but no optimiser state. The pretrained weights and a run's initial weights are exported models.
Both store a checksum. Each stage also keeps its previous checkpoint, which is used if the latest is corrupt or missing.
"""

import json
import warnings
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from motionbook import settings
from motionbook.files import check_format_version, write_atomically
from motionbook.gan import checksums
from motionbook.gan.config import FORMAT_VERSION, Config, parse_config
from motionbook.gan.networks import ModelBase
from motionbook.gan.quantisation import dequantise_weights, quantise_weights
from motionbook.gan.registry import STAGES
from motionbook.gan.step import TrainingStep

PRETRAINED_DIRECTORY = Path(__file__).parents[1] / "assets" / "weights"
PRETRAINED_MODELS = ("ftgan", "vgan", "tgan")
INITIAL_WEIGHTS_FILE_NAME = "start.safetensors"  # present if a run started from another run's weights
BACKUP_DIRECTORY_NAME = ".backup"

_METADATA_KEY = "motionbook"
_ONLINE_WEIGHTS_PREFIX = "live."
_HISTORY_PREFIX = "losses."
_TEXTURE_SOURCE_KEY = "texture_source"
_TEXTURE_PREFIXES = ("texture_", f"{_HISTORY_PREFIX}texture")
_READ_ERRORS = (safetensors.SafetensorError, ValueError, KeyError, TypeError)


@dataclass(frozen=True)
class Checkpoint:
    """The metadata and the loss history of a stage's checkpoint. The weights are read on demand."""

    path: Path
    stage: str
    losses: Tensor  # (steps, networks)
    prerequisite_steps: dict[str, int]  # the step count of each prerequisite stage when this one started
    scaler_state: dict[str, float]

    def load_weights(self, model: ModelBase) -> None:
        """Copy the stored weights into this stage's networks of `model`."""
        with safetensors.safe_open(self.path, "pt") as file:
            for key, tensor in _select_state(model, STAGES[self.stage].network_names).items():
                tensor.copy_(file.get_tensor(key))

    def load_training_state(self, training_step: TrainingStep) -> None:
        """Restore the online weights, the optimiser state and the loss scale of `training_step`."""
        parameters = dict(training_step.model.named_parameters())
        prefix = _get_optimiser_prefix(training_step)
        with safetensors.safe_open(self.path, "pt") as file:
            for key, tensor in _select_online_state(training_step).items():
                tensor.copy_(file.get_tensor(key))
            for key in file.keys():  # noqa: SIM118 (the file is not iterable)
                if not key.startswith(prefix):
                    continue
                parameter_name, _, state_name = key.removeprefix(prefix).rpartition(".")
                parameter = parameters[parameter_name]
                value = file.get_tensor(key)
                if state_name != "step":  # fused Adam requires its moments in the parameter's memory format
                    value = torch.empty_like(parameter).copy_(value)
                elif training_step.optimiser.defaults.get("fused"):  # and its step count on the parameter's device
                    value = value.to(parameter.device)
                training_step.optimiser.state[parameter][state_name] = value.clone()
        if self.scaler_state:
            training_step.scaler.load_state_dict(self.scaler_state)


class ExportedModel(NamedTuple):
    """The contents of a file that `export_model` wrote."""

    config: Config
    state_dict: dict[str, Tensor]
    history: dict[str, Tensor]  # each stage's losses: (steps, networks)


def get_checkpoint_path(directory: Path, stage: str) -> Path:
    """Return the path of the checkpoint of `stage` in the run directory `directory`."""
    return directory / f"{stage}.safetensors"


def get_previous_checkpoint_path(directory: Path, stage: str) -> Path:
    """Return the path of the checkpoint of `stage` that preceded the latest one in the run directory `directory`."""
    return directory / BACKUP_DIRECTORY_NAME / f"{stage}.previous"


def get_pretrained_path(model_name: str) -> Path:
    """Return the path of the pretrained weights of `model_name` in the package."""
    return PRETRAINED_DIRECTORY / f"{model_name}.safetensors"


def find_checkpoints(directory: Path) -> dict[str, Checkpoint]:
    """Return the checkpoints in `directory` in stage order, except stale ones, whose prerequisites trained further."""
    checkpoints = _read_checkpoints(directory)

    def is_stale(checkpoint: Checkpoint) -> bool:
        return any(
            stage in checkpoints and len(checkpoints[stage].losses) != step_count
            for stage, step_count in checkpoint.prerequisite_steps.items()
        )

    return {stage: checkpoint for stage, checkpoint in checkpoints.items() if not is_stale(checkpoint)}


def count_completed_steps(directory: Path) -> dict[str, int]:
    """Return the step count of each stage that has a valid checkpoint in `directory`."""
    return {stage: len(checkpoint.losses) for stage, checkpoint in find_checkpoints(directory).items()}


def restore_previous_checkpoints(directory: Path) -> None:
    """Replace each corrupt or missing checkpoint in `directory` by its previous one, which a save would discard."""
    for stage, checkpoint in _read_checkpoints(directory).items():
        if checkpoint.path != get_checkpoint_path(directory, stage):
            checkpoint.path.replace(get_checkpoint_path(directory, stage))


def save_checkpoint(
    directory: Path, model: ModelBase, training_step: TrainingStep, losses: Tensor, prerequisite_steps: dict[str, int]
) -> None:
    """Atomically replace the checkpoint of `training_step.stage` in `directory`, and keep it as the previous one.

    Raises:
        FloatingPointError: A tensor is not finite. The previous checkpoint is kept.
    """
    tensors = {
        "losses": losses,
        **_select_state(model, training_step.spec.network_names),
        **_select_online_state(training_step),
    }
    prefix = _get_optimiser_prefix(training_step)
    for parameter_name, parameter in training_step.model.named_parameters():
        for state_name, value in training_step.optimiser.state.get(parameter, {}).items():
            tensors[f"{prefix}{parameter_name}.{state_name}"] = value
    tensors = _copy_to_cpu(tensors)
    for key, tensor in tensors.items():
        if not tensor.isfinite().all():
            raise FloatingPointError(f"{key} became NaN or infinite by step {len(losses)}")
    metadata = {"format": FORMAT_VERSION, "after": prerequisite_steps, "scaler": training_step.scaler.state_dict()}
    previous_path = get_previous_checkpoint_path(directory, training_step.stage)
    previous_path.parent.mkdir(exist_ok=True)
    if settings.is_on_drive(directory) and previous_path.exists():
        previous_path.write_bytes(b"")  # Drive moves a replaced file to its bin, where its size counts as used
    _write_safetensors(get_checkpoint_path(directory, training_step.stage), tensors, metadata, previous_path)


def export_model(
    path: Path,
    config: Config,
    model: ModelBase,
    history: dict[str, Tensor],
    quantise: bool = False,
    texture_source: str = "",
) -> None:
    """Write `config`, the state of `model` and each stage's loss `history` to `path`.

    With `quantise`, weight matrices are stored in int8, and losses in fp16. `texture_source` names an exported model in
    the same directory, whose TextureGAN replaces that of `model` and is not stored again.
    """
    tensors = dict(model.state_dict())
    if texture_source:
        tensors = {key: tensor for key, tensor in tensors.items() if not key.startswith(_TEXTURE_PREFIXES)}
    if quantise:
        tensors = quantise_weights(tensors)
    tensors |= {f"{_HISTORY_PREFIX}{stage}": losses.half() if quantise else losses for stage, losses in history.items()}
    metadata = config.to_dict() | ({_TEXTURE_SOURCE_KEY: texture_source} if texture_source else {})
    _write_safetensors(path, _copy_to_cpu(tensors), metadata)


def read_exported_model(path: Path) -> ExportedModel:
    """Read the file that `export_model` wrote to `path`."""
    metadata, tensors = _read_exported_tensors(path)
    texture_source = metadata.pop(_TEXTURE_SOURCE_KEY, "")
    if texture_source:
        _, source_tensors = _read_exported_tensors(path.with_name(texture_source))
        tensors |= {key: tensor for key, tensor in source_tensors.items() if key.startswith(_TEXTURE_PREFIXES)}
    history_keys = [key for key in tensors if key.startswith(_HISTORY_PREFIX)]
    history = {key.removeprefix(_HISTORY_PREFIX): tensors.pop(key).float() for key in history_keys}
    return ExportedModel(parse_config(json.dumps(metadata), path), tensors, history)


def _read_exported_tensors(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return the metadata and the dequantised tensors of the exported model at `path`."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = json.loads(file.metadata()[_METADATA_KEY])
            if "model" not in metadata:
                raise FileNotFoundError(
                    f"Cannot load {path}: it is the checkpoint of one stage of a run. Pass the run directory."
                )
            checksums.verify_file(path)
            keys = [key for key in file.keys() if key != checksums.CHECKSUM_KEY]  # noqa: SIM118
            return metadata, dequantise_weights({key: file.get_tensor(key) for key in keys})
    except _READ_ERRORS as error:
        raise ValueError(f"Cannot read {path}: it is corrupt, or is not a model ({error}).") from error


def _read_checkpoints(directory: Path) -> dict[str, Checkpoint]:
    """Return the latest valid checkpoint of each stage that has been saved in `directory`, including stale ones."""
    return {
        stage: _read_latest_valid_checkpoint(directory, stage)
        for stage in STAGES
        if get_checkpoint_path(directory, stage).exists() or get_previous_checkpoint_path(directory, stage).exists()
    }


def _read_latest_valid_checkpoint(directory: Path, stage: str) -> Checkpoint:
    """Read the checkpoint of `stage`. If it is corrupt or missing, warn and read the previous one."""
    path = get_checkpoint_path(directory, stage)
    previous_path = get_previous_checkpoint_path(directory, stage)
    try:
        return _read_checkpoint(path, stage)
    except (ValueError, FileNotFoundError) as error:
        reason = f"{path} is missing." if isinstance(error, FileNotFoundError) else str(error)
    try:
        checkpoint = _read_checkpoint(previous_path, stage)
    except (ValueError, FileNotFoundError) as error:
        corrupt_paths = " and ".join(str(candidate) for candidate in (path, previous_path) if candidate.exists())
        raise ValueError(
            f"{reason} There is no valid previous checkpoint. To train the stage again, delete {corrupt_paths}."
        ) from error
    warnings.warn(
        f"{reason} Using the previous checkpoint, of step {len(checkpoint.losses)}. "
        "Resume the training to repeat the lost steps.",
        stacklevel=1,  # one location, so that the warning is shown once
    )
    return checkpoint


def _read_checkpoint(path: Path, stage: str) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = json.loads(file.metadata()[_METADATA_KEY])
            check_format_version(path, metadata["format"], FORMAT_VERSION)
            checksums.verify_file(path)
            return Checkpoint(path, stage, file.get_tensor("losses").clone(), metadata["after"], metadata["scaler"])
    except _READ_ERRORS as error:
        raise ValueError(f"Cannot read {path}: it is corrupt, or is not a checkpoint ({error}).") from error


def _write_safetensors(
    path: Path, tensors: dict[str, Tensor], metadata: dict[str, object], backup_path: Path | None = None
) -> None:
    header = {_METADATA_KEY: json.dumps(metadata)}
    with write_atomically(path, backup_path) as temporary_path:
        temporary_path.write_bytes(safetensors.torch.save(checksums.add_checksum(tensors, header), header))


def _copy_to_cpu(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}


def _select_state(model: ModelBase, network_names: Container[str]) -> dict[str, Tensor]:
    """Return the entries of the state dict of `model` that belong to `network_names`."""
    return {key: tensor for key, tensor in model.state_dict().items() if key.split(".")[0] in network_names}


def _select_online_state(training_step: TrainingStep) -> dict[str, Tensor]:
    """Return the online weights of the networks that `training_step` averages, under their checkpoint keys."""
    network_names = training_step.ema.network_names if training_step.ema else []
    online_state = _select_state(training_step.model, network_names)
    return {f"{_ONLINE_WEIGHTS_PREFIX}{key}": tensor for key, tensor in online_state.items()}


def _get_optimiser_prefix(training_step: TrainingStep) -> str:
    """Return the prefix of the optimiser's checkpoint keys, such as "adam."."""
    return f"{type(training_step.optimiser).__name__.lower()}."
