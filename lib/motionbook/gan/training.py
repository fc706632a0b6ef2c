"""Starting or resuming a run, and the training loop that all stages share."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np
import torch

from motionbook import data, files, outputs, settings
from motionbook.data.training_records import select_training_videos
from motionbook.gan import backups, checkpoints, devices
from motionbook.gan.arguments import resolve_config, resolve_stages, resolve_step_counts
from motionbook.gan.config import CONFIG_FILE_NAME, Config, read_config, write_config
from motionbook.gan.distributed import DistributedContext, get_distributed_context
from motionbook.gan.loader import BatchLoader
from motionbook.gan.recipes import Recipe
from motionbook.gan.registry import STAGES, check_model_name
from motionbook.gan.run import Run, load
from motionbook.gan.seeding import seed_step
from motionbook.gan.step import TrainingStep

REPORT_INTERVAL = 10  # steps. Reading a loss synchronises with the GPU, so losses are read once per report
MIN_SAVE_INTERVAL_RATIO = 30  # of the interval between checkpoints to the time that writing one takes
MIN_DRIVE_SAVE_INTERVAL = 60  # seconds
MAX_DRIVE_BYTES_PER_HOUR = 0.5e9  # Google Drive may retain replaced files, which count against its free 15 GB


class Report(NamedTuple):
    """The argument of a training callback, sent when a stage starts or resumes, every ten steps, and when it ends.

    Args:
        stage: The name of the stage.
        step: The number of completed steps.
        total_steps: The target number of steps.
        run: The run being trained, with the weights and losses of this step.
        clips: The training clips.
    """

    stage: str
    step: int
    total_steps: int
    run: Run
    clips: data.Clips


Callback = Callable[[Report], None]


def train(
    videos: Sequence[data.Recording],
    out: files.PathLike,
    *,
    model: str | None = None,
    preset: str | settings.Preset | None = None,
    recipe: str | Recipe | None = None,
    steps: int | Mapping[str, int] | None = None,
    stages: str | Sequence[str] | None = None,
    split: int | None = None,
    seed: int | None = None,
    start: files.PathLike | None = None,
    device: str | torch.device | None = None,
    precision: str | None = None,
    callback: Callback | None = None,
    save_every: float = 10.0,
) -> Run:
    """Train a model in the directory `out`, or resume the run that it contains.

    On resuming, omitted settings come from the stored run, and only `device`, `precision` and `steps` may differ from
    it. The defaults below are those of a new run. Under `torchrun`, each batch is divided among the processes, and
    `out` must be on a file system that they share.

    If `steps` extends a finished run, `load` returns its finished model until the new one is finished. Until then,
    passing the finished step counts again cancels the extension, and `revert` also discards it.

    Args:
        videos: The dataset, before the train/test split.
        out: The run directory.
        model: "ftgan" (the default), "flow-matching", "vgan" or "tgan".
        preset: The size and the default step counts, or the name of a preset. The default is "laptop".
        recipe: The hyperparameters, or a key of `RECIPES`. The default is "tuned", or "paper" for TGAN.
        steps: The target step count of each of `stages`, or a mapping from stage to target step count.
        stages: The stages to train, by default all. The joint stage trains the flow and texture stages first, and
            restarts if either is trained further.
        split: The number of the train/test split. The default, 0, trains on all of `videos`.
        seed: The seed of the initial weights and of every step. The default is 0.
        start: A run directory, or "shipped", to take the initial weights from. It sets the size and the default model
            and recipe, so `preset` then sets only the step counts.
        device: "cpu", "cuda", "cuda:N" or "mps". The default is the first available of CUDA, MPS and the CPU.
        precision: "fp32", "bf16" or "fp16". The default is the fastest that `device` supports natively.
        callback: Called with a `Report` every ten steps, in the main process only.
        save_every: The interval between checkpoints, in seconds; 0 saves at every report. It is extended so that
            saving takes at most 3 % of the time, and on Google Drive to at least 60 and at most 0.5 GB an hour.

    Returns:
        The trained run.
    """
    check_model_name(model)
    directory = Path(out)
    context = get_distributed_context()
    device = context.init_process_group(devices.choose_device(device))
    precision = devices.choose_precision(device, precision)

    stored_config = read_config(directory)
    stored_model = stored_config.model if stored_config else None
    parent_run = None if start is None else load(start, "cpu", model=model or stored_model)
    if start == "shipped" and stored_config and parent_run and stored_config.inherited == parent_run.config.videos:
        parent_run = None  # the run has its own copy of the pretrained weights, which may be an earlier release's
    if split is None:
        split = stored_config.split if stored_config else 0
    legacy_records = stored_config.videos if stored_config and stored_config.has_legacy_split else ()
    training_videos = select_training_videos(videos, split, legacy_records)
    config = resolve_config(stored_config, parent_run, training_videos, model, preset, recipe, seed, split)
    stages = resolve_stages(stages, config.model)
    config = replace(config, steps=config.steps | resolve_step_counts(steps, stages, config.model))
    # Validate the batch size and the directory before the slow preprocessing.
    context.get_local_batch_size(config.recipe)
    _check_run_directory(directory, config, stages)
    is_backup_requested = backups.is_backup_requested(directory, config, stages)

    with context.local_main_first():
        clips = data.Clips(training_videos, config.size, progress=callback is not None)
    if clips.unreadable and callback is None:  # a callback receives `clips`, and `show.Monitor` prints this text
        warnings.warn(str(clips), stacklevel=2)
    config = replace(config, flow_scale=stored_config.flow_scale if stored_config else clips.flow_scale())
    if callback is None or not context.is_main_process:
        callback = _ignore_report

    context.barrier()  # all ranks have read the directory before it changes
    with _lock_run_directory(directory) if context.is_main_process else nullcontext():
        if context.is_main_process:
            _prepare_run_directory(directory, config, stages, stored_config, parent_run)
        context.barrier()  # the main process has written the configuration
        for stage in stages:
            if not context.all_ranks_equal((read_config(directory), checkpoints.count_completed_steps(directory))):
                raise FileNotFoundError(
                    f"Cannot train in {directory}: its contents differ between ranks. Use a shared file system."
                )
            run = load(directory, device, joint=stage == "joint", latest=not is_backup_requested)
            if run.steps[stage] < config.steps[stage]:
                train_stage(run, stage, clips, precision, callback, save_every, context)
            context.barrier()
        if context.is_main_process:
            backups.delete_superseded_backup(directory, config)
        context.barrier()  # any rank may load the run next
    run.left_out = dict.fromkeys(clips.too_short, "It is too short for a clip.") | clips.unreadable
    return run


def revert(run_directory: files.PathLike) -> Run:
    """Discard the unfinished further training of a run, and restore its last finished model and step counts.

    Args:
        run_directory: A run that `train` has begun to extend.

    Returns:
        The restored run, on the CPU.
    """
    directory = Path(run_directory)
    if not backups.read_backup_steps(directory):
        raise FileNotFoundError(f"Cannot revert {directory}: it is not a finished run that is being trained further.")
    with _lock_run_directory(directory):
        backups.restore_backup(directory)
    return load(directory, "cpu")


def train_stage(
    run: Run,
    stage: str,
    clips: data.Clips,
    precision: str,
    callback: Callback,
    save_every: float,
    context: DistributedContext,
) -> None:
    """Train `stage` of `run` on `clips`, from its checkpoint to its target step count. See `train` for the rest."""
    config = run.config
    spec = STAGES[stage]
    training_step = TrainingStep(run.networks.train(), stage, config.recipe, precision, config.flow_scale, context)
    checkpoint = checkpoints.find_checkpoints(run.directory).get(stage)
    if checkpoint:
        checkpoint.load_training_state(training_step)
    loader = BatchLoader(
        clips, config.flow_scale, run.device, compress_flow=config.recipe.compress_flow, class_names=config.class_names
    )
    load_batch = loader.load_labelled_batch if spec.is_class_conditional else loader.load_batch
    local_batch_size = context.get_local_batch_size(config.recipe)
    prerequisite_steps = {name: run.steps[name] for name in spec.prerequisites}
    total_steps = config.steps[stage]
    saved_steps = run.steps[stage]
    next_save_time = 0.0
    pending_losses = []

    callback(Report(stage, saved_steps, total_steps, run, clips))
    try:
        for step in range(saved_steps, total_steps):
            rng = _make_step_rng(config.seed, stage, step, context)
            inputs = load_batch(local_batch_size, rng)
            with seed_step(rng, run.device):
                losses = training_step(inputs, step)
            pending_losses.append(torch.stack([losses[name] for name in spec.network_names]))
            completed_steps = step + 1
            is_last_step = completed_steps == total_steps
            if completed_steps % REPORT_INTERVAL and not is_last_step:
                continue

            previous_history = run.history.get(stage, torch.empty(0, len(spec.network_names)))
            history = torch.cat([previous_history, torch.stack(pending_losses).cpu()])
            run.history[stage] = history
            pending_losses.clear()
            if not history.isfinite().all():
                raise FloatingPointError(f"a loss became NaN or infinite by step {completed_steps}")
            save_time = time.monotonic()
            if context.is_main_process and (save_time >= next_save_time or is_last_step):
                checkpoints.save_checkpoint(run.directory, run.networks, training_step, history, prerequisite_steps)
                saved_steps = completed_steps
                checkpoint_path = checkpoints.get_checkpoint_path(run.directory, stage)
                next_save_time = save_time + _get_save_interval(checkpoint_path, save_every, save_time)
            callback(Report(stage, completed_steps, total_steps, run, clips))
    except FloatingPointError as error:
        raise FloatingPointError(
            f"Stopped the {stage} stage: {error}. {run.directory} keeps its last finite checkpoint, at step "
            f"{saved_steps}. Resume in fp32, or start another run with a lower learning rate."
        ) from error
    finally:
        run.networks.eval().zero_grad()


def _get_save_interval(checkpoint_path: Path, save_every: float, save_time: float) -> float:
    """Return the seconds until the next save, after one of `checkpoint_path` that began at monotonic `save_time`."""
    interval = max(save_every, MIN_SAVE_INTERVAL_RATIO * (time.monotonic() - save_time)) if save_every else 0
    if not settings.is_on_drive(checkpoint_path):
        return interval
    return max(interval, MIN_DRIVE_SAVE_INTERVAL, 3600 * checkpoint_path.stat().st_size / MAX_DRIVE_BYTES_PER_HOUR)


def _make_step_rng(seed: int, stage: str, step: int, context: DistributedContext) -> np.random.Generator:
    """Return an RNG that depends only on `seed`, `stage`, `step` and the rank, so that resuming is deterministic."""
    entropy = [seed, list(STAGES).index(stage), step]
    if not context.is_main_process:
        entropy.append(context.rank)
    return np.random.default_rng(entropy)


def _ignore_report(report: Report) -> None:
    """Discard `report`. This is the default callback."""


def _prepare_run_directory(
    directory: Path, config: Config, stages: list[str], stored_config: Config | None, parent_run: Run | None
) -> None:
    """Write `config` and the weights of `parent_run` to the locked `directory`, unless it already has them."""
    _check_run_directory(directory, config, stages)  # another process may have written since the first check
    files.remove_partial_files(directory)
    checkpoints.restore_previous_checkpoints(directory)
    initial_weights_path = directory / checkpoints.INITIAL_WEIGHTS_FILE_NAME
    if parent_run and not (stored_config and initial_weights_path.exists()):  # a copy, so the parent can be deleted
        with outputs.write_output(initial_weights_path) as temporary_path:
            checkpoints.export_model(temporary_path, parent_run.config, parent_run.networks, history={})
    if stored_config:
        backups.create_backup(directory, stored_config, config)
    if config != stored_config:
        write_config(directory, config)


def _check_run_directory(directory: Path, config: Config, stages: list[str]) -> None:
    """Raise an error if training with `config` would overwrite files in `directory` or resume a different run."""
    if directory.exists() and not directory.is_dir():
        raise NotADirectoryError(f"Cannot train in {directory}: it is a file, not a directory.")
    stored_config = read_config(directory)
    remedy = "Choose another directory."
    if stored_config is None:
        output_paths = [checkpoints.get_checkpoint_path(directory, stage) for stage in STAGES]
        output_paths += [directory / name for name in ("losses.png", "previews", checkpoints.BACKUP_DIRECTORY_NAME)]
        conflicts = [f"it contains {path.name}, but no {CONFIG_FILE_NAME}" for path in output_paths if path.exists()]
    else:
        conflicts = stored_config.list_conflicts(config)
        if not conflicts and not backups.is_backup_requested(directory, config, stages):
            conflicts = _list_step_conflicts(directory, config)
            if backups.read_backup_steps(directory):
                remedy = f'To return to its last finished model, run: motionbook revert "{directory}"'
    if conflicts:
        raise ValueError(f"Cannot train in {directory}: {'; '.join(conflicts)}. Nothing was changed. {remedy}")


def _list_step_conflicts(directory: Path, config: Config) -> list[str]:
    """Describe each stage in `directory` that has completed more steps than `config` requests."""
    completed_steps = checkpoints.count_completed_steps(directory)
    for stage, step_count in backups.read_backup_steps(directory).items():  # a restarted stage counts as finished
        completed_steps[stage] = max(step_count, completed_steps.get(stage, 0))
    return [
        f"its {stage} stage has completed {step_count} steps, more than the {config.steps[stage]} requested"
        for stage, step_count in completed_steps.items()
        if step_count > config.steps[stage]
    ]


@contextmanager
def _lock_run_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and hold its file lock, or raise BlockingIOError if another process holds it."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(directory / ".lock").acquire(timeout=0)
    except filelock.Timeout as error:
        raise BlockingIOError(f"Cannot train in {directory}: another process is training there.") from error
    with lock:
        yield
