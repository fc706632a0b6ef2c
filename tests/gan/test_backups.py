"""Recovery from an unintended extension of a finished run, and from a corrupt checkpoint."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from motionbook import gan, settings
from motionbook.cli import app
from motionbook.gan import backups, checkpoints, training

RECIPE = replace(gan.RECIPES["tuned"], name="quick", batch_size=4)
FINISHED_STEPS = {"flow": 2, "texture": 1, "joint": 1}


def read_run_files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("[!.]*")}


def zero_second_half(path):
    contents = path.read_bytes()
    path.write_bytes(contents[: len(contents) // 2].ljust(len(contents), b"\0"))


def flip_last_bit(path):
    contents = path.read_bytes()
    path.write_bytes(contents[:-1] + bytes([contents[-1] ^ 1]))


@pytest.fixture(scope="module")
def finished_run(puppet_recordings, tmp_path_factory):
    """A finished run, whose flow stage was saved at steps 1 and 2."""
    directory = tmp_path_factory.mktemp("finished")
    gan.train(puppet_recordings, directory, preset="ci", recipe=RECIPE, stages="flow", steps=1, device="cpu")
    return gan.train(puppet_recordings, directory, steps=FINISHED_STEPS, device="cpu")


@pytest.fixture
def run_directory(finished_run, tmp_path):
    return shutil.copytree(finished_run.directory, tmp_path / "run")


@pytest.fixture
def extended_directory(puppet_recordings, run_directory):
    """The finished run, with its flow stage extended by two steps, so that its joint checkpoint is stale."""
    gan.train(puppet_recordings, run_directory, stages="flow", steps=4, device="cpu")
    return run_directory


def test_load_returns_finished_model_during_extension(finished_run, extended_directory):
    with pytest.warns(UserWarning, match="last finished model"):
        run = gan.load(extended_directory, "cpu")
    assert (run.steps, run.directory) == (FINISHED_STEPS, extended_directory)
    np.testing.assert_array_equal(run.sample(1).video, finished_run.sample(1).video)
    assert gan.load(extended_directory, latest=True).steps == {"flow": 4, "texture": 1, "joint": 0}


def test_train_with_finished_steps_cancels_extension_and_keeps_its_progress(puppet_recordings, extended_directory):
    assert gan.train(puppet_recordings, extended_directory, steps=FINISHED_STEPS).steps == FINISHED_STEPS
    assert gan.train(puppet_recordings, extended_directory).steps == FINISHED_STEPS
    assert gan.load(extended_directory, latest=True).steps["flow"] == 4


def test_train_deletes_backup_when_extension_finishes(puppet_recordings, extended_directory):
    gan.train(puppet_recordings, extended_directory, device="cpu")
    assert gan.load(extended_directory).steps == FINISHED_STEPS | {"flow": 4}
    assert not backups.get_backup_directory(extended_directory).exists()


def test_revert_restores_files_of_finished_run(puppet_recordings, finished_run, extended_directory):
    with pytest.raises(ValueError, match="motionbook revert"):
        gan.train(puppet_recordings, extended_directory, steps={"flow": 3})
    assert CliRunner().invoke(app, ["revert", str(extended_directory)]).exit_code == 0
    assert read_run_files(extended_directory) == read_run_files(finished_run.directory)
    assert gan.train(puppet_recordings, extended_directory, steps={"flow": 3}).steps == FINISHED_STEPS | {"flow": 3}
    with pytest.raises(FileNotFoundError, match="Cannot revert"):
        gan.revert(extended_directory)


@pytest.mark.parametrize("steps", [2_000_001, float("inf")])
def test_train_rejects_excessive_steps(puppet_recordings, finished_run, run_directory, steps):
    with pytest.raises(ValueError, match="at most 2,000,000"):
        gan.train(puppet_recordings, run_directory, steps=steps)
    assert read_run_files(run_directory) == read_run_files(finished_run.directory)


@pytest.mark.parametrize("corrupt_file", [zero_second_half, flip_last_bit, Path.unlink])
def test_train_resumes_bit_for_bit_from_previous_checkpoint(
    puppet_recordings, finished_run, run_directory, corrupt_file
):
    corrupt_file(run_directory / "flow.safetensors")
    with pytest.warns(UserWarning, match=r"flow\.safetensors.*previous checkpoint, of step 1"):
        assert gan.load(run_directory).steps["flow"] == 1
        gan.train(puppet_recordings, run_directory, device="cpu")
    assert read_run_files(run_directory) == read_run_files(finished_run.directory)
    previous_paths = [
        checkpoints.get_previous_checkpoint_path(directory, "flow")
        for directory in (run_directory, finished_run.directory)
    ]
    assert previous_paths[0].read_bytes() == previous_paths[1].read_bytes()


def test_load_rejects_corrupt_checkpoint_without_previous_one(run_directory):
    zero_second_half(run_directory / "joint.safetensors")
    with pytest.raises(ValueError, match=r"joint\.safetensors: it is corrupt.*checksum.*no valid previous"):
        gan.load(run_directory)


@pytest.mark.parametrize("name", ["format_1/joint", "format_2/start", "format_3/flow"])
def test_load_rejects_zeroed_file_of_format_without_checksum(tmp_path, name):
    path = tmp_path / f"{name}.safetensors"
    shutil.copytree(Path(__file__).parent / path.parent.name, path.parent)
    zero_second_half(path)
    with pytest.raises(ValueError, match="overwritten with zeros"):
        gan.load(path.parent)


def test_load_rejects_corrupt_exported_model(finished_run, tmp_path):
    path = tmp_path / "model.safetensors"
    checkpoints.export_model(path, finished_run.config, finished_run.networks, {}, quantise=True)
    flip_last_bit(path)
    with pytest.raises(ValueError, match="checksum"):
        gan.load(path)


def test_train_preserves_foreign_initial_weights_file(puppet_recordings, finished_run, tmp_path):
    (tmp_path / "start.safetensors").write_text("weights")
    with pytest.raises(FileExistsError, match=r"start\.safetensors"):
        gan.train(puppet_recordings, tmp_path, start=finished_run.directory, steps=1)
    assert read_run_files(tmp_path) == {"start.safetensors": b"weights"}


@pytest.mark.parametrize(("byte_count", "expected_seconds"), [(10**6, 60), (25 * 10**6, 180)])
def test_save_interval_limits_bytes_written_to_drive(tmp_path, monkeypatch, byte_count, expected_seconds):
    monkeypatch.setattr(settings, "DRIVE_MOUNT_POINT", tmp_path)
    with (tmp_path / "flow.safetensors").open("wb") as file:
        file.truncate(byte_count)
    assert training._get_save_interval(tmp_path / "flow.safetensors", save_every=0, save_time=0) == expected_seconds


def test_save_checkpoint_on_drive_empties_file_before_replacing_it(puppet_recordings, run_directory, monkeypatch):
    monkeypatch.setattr(settings, "DRIVE_MOUNT_POINT", run_directory.parent)
    previous_path = checkpoints.get_previous_checkpoint_path(run_directory, "flow")
    deleted_path = run_directory.parent / "deleted"  # like Drive's bin, a hard link outlives the replacement
    deleted_path.hardlink_to(previous_path)
    expected_contents = (run_directory / "flow.safetensors").read_bytes()
    gan.train(puppet_recordings, run_directory, stages="flow", steps=3)
    assert deleted_path.stat().st_size == 0
    assert previous_path.read_bytes() == expected_contents
