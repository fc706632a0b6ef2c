"""The backup of a finished model, which is kept while its run is trained further.

A run is *finished* if every stage that it has started has reached its target step count. Raising a target makes the
checkpoints of dependent stages stale, so the run is first copied to `.backup/finished`. The backup exists exactly while
its `run.json` does, which is therefore written last and deleted first.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from motionbook.files import write_atomically
from motionbook.gan import checkpoints
from motionbook.gan.config import CONFIG_FILE_NAME, Config, read_config
from motionbook.gan.registry import STAGES


def get_backup_directory(directory: Path) -> Path:
    """Return the path of the backup of the run in `directory`, which is itself a run directory if it exists."""
    return directory / checkpoints.BACKUP_DIRECTORY_NAME / "finished"


def read_backup_steps(directory: Path) -> dict[str, int]:
    """Return the step count of each stage in the backup of the run in `directory`. It is empty without a backup."""
    backup_directory = get_backup_directory(directory)
    config = read_config(backup_directory)
    if config is None:
        return {}
    return {
        stage: step_count
        for stage, step_count in config.steps.items()
        if checkpoints.get_checkpoint_path(backup_directory, stage).exists()
    }


def is_backup_requested(directory: Path, config: Config, stages: Iterable[str]) -> bool:
    """Return whether the backup in `directory` is the result of training `stages` to the step counts of `config`."""
    backup_steps = read_backup_steps(directory)
    return backup_steps.keys() >= set(stages) and backup_steps.items() <= config.steps.items()


def create_backup(directory: Path, stored_config: Config, config: Config) -> None:
    """Back up the run in `directory` if it is finished under `stored_config`, `config` extends it, and it has none."""
    completed_steps = checkpoints.count_completed_steps(directory)
    is_finished = completed_steps.items() <= stored_config.steps.items()
    is_extended = not completed_steps.items() <= config.steps.items()
    if not (is_finished and is_extended) or read_backup_steps(directory):
        return
    _delete_backup(directory)  # an interrupted call may have left part of one
    paths = [checkpoints.get_checkpoint_path(directory, stage) for stage in completed_steps]
    if stored_config.origin:
        paths.append(directory / checkpoints.INITIAL_WEIGHTS_FILE_NAME)
    for path in [*paths, directory / CONFIG_FILE_NAME]:
        _copy_file(path, get_backup_directory(directory))


def delete_superseded_backup(directory: Path, config: Config) -> None:
    """Delete the backup in `directory` if each of its stages has since reached its target in `config`."""
    backup_steps = read_backup_steps(directory)
    if not backup_steps:
        return
    completed_steps = checkpoints.count_completed_steps(directory)
    if all(completed_steps.get(stage) == config.steps[stage] for stage in backup_steps):
        _delete_backup(directory)


def restore_backup(directory: Path) -> None:
    """Replace the checkpoints and the configuration in `directory` by its backup. Call it again if interrupted."""
    backup_directory = get_backup_directory(directory)
    backup_checkpoints = checkpoints.find_checkpoints(backup_directory)  # verified before anything is discarded
    for stage in STAGES:
        checkpoints.get_previous_checkpoint_path(directory, stage).unlink(missing_ok=True)
        if stage in backup_checkpoints:
            _copy_file(backup_checkpoints[stage].path, directory)
        else:
            checkpoints.get_checkpoint_path(directory, stage).unlink(missing_ok=True)
    _copy_file(backup_directory / CONFIG_FILE_NAME, directory)
    _delete_backup(directory)


def _copy_file(path: Path, output_directory: Path) -> None:
    with write_atomically(output_directory / path.name) as temporary_path:
        shutil.copyfile(path, temporary_path)


def _delete_backup(directory: Path) -> None:
    backup_directory = get_backup_directory(directory)
    if backup_directory.exists():
        (backup_directory / CONFIG_FILE_NAME).unlink(missing_ok=True)
        shutil.rmtree(backup_directory)
