"""Stored runs and exported models. Each `format_N` directory was written by a release whose format was N."""

import json
import shutil
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pytest
import torch

from motionbook import data, gan
from motionbook.gan import checkpoints
from motionbook.gan.step import TrainingStep

FIXTURE_DIRECTORY = Path(__file__).parent
FORMAT_3_RECIPE = gan.Recipe(
    name="varied",
    batch_size=6,
    learning_rate=3e-3,
    halve_every=14,
    joint_flow_learning_rate=2e-4,
    joint_texture_learning_rate=5e-4,
    joint_halve_every=2,
    beta1=0.1,
    beta2=0.9,
    mask_penalty=0.2,
    joint_weight=0.3,
    use_ema=True,
    r1_every=2,
    flow=gan.AdversarialConfig(False, 1.5, 0.05, True, 4.0, 0.02, 3.0, 2.0),
    texture=gan.AdversarialConfig(False, 0.7, 0.03, True, 20.0, 0.04, 10.0, 5.0),
    vgan=gan.AdversarialConfig(False, 0.9, 0.07, True, 6.0, 0.01, 8.0, 7.0),
    warp_loss_weight=12.0,
    replicate_padding=True,
)


@pytest.mark.parametrize(
    ("directory_name", "expected_steps", "flow_tolerance"),
    [
        ("format_1", {"flow": 2, "texture": 2, "joint": 1}, 1e-7),
        ("format_2", {"flow": 2, "texture": 0, "joint": 0}, 1e-5),
        ("format_3", {"flow": 40, "texture": 40, "joint": 2}, 1e-5),
    ],
)
def test_load_reproduces_samples_of_older_format(directory_name, expected_steps, flow_tolerance):
    run = gan.load(FIXTURE_DIRECTORY / directory_name, "cpu")
    assert run.steps == expected_steps
    with np.load(run.directory / "samples.npz") as expected_samples:
        np.testing.assert_allclose(run.sample(1).flow, expected_samples["flow"], rtol=1e-3, atol=flow_tolerance)
        np.testing.assert_allclose(run.sample(1).video, expected_samples["video"].astype(int), atol=1)


def test_checkpoint_of_format_1_restores_optimiser_state():
    run = gan.load(FIXTURE_DIRECTORY / "format_1", "cpu")
    training_step = TrainingStep(run.networks, "joint", run.config.recipe)
    checkpoints.find_checkpoints(run.directory)["joint"].load_training_state(training_step)
    assert len(training_step.optimiser.state) == len(list(run.networks.parameters()))
    assert (run.config.recipe.batch_size, run.config.recipe.learning_rate) == (32, 0.03)


def test_checkpoint_of_format_2_restores_online_weights():
    run = gan.load(FIXTURE_DIRECTORY / "format_2", "cpu")
    assert len(run.config.inherited) == 1
    training_step = TrainingStep(run.networks, "flow", run.config.recipe)
    checkpoints.find_checkpoints(run.directory)["flow"].load_training_state(training_step)
    assert not torch.equal(training_step.model.flow_generator.heads.weight, run.networks.flow_generator.heads.weight)


def test_read_config_migrates_every_recipe_field_of_format_3():
    recipe = gan.config.read_config(FIXTURE_DIRECTORY / "format_3").recipe
    assert recipe == FORMAT_3_RECIPE
    stored_fields = json.loads((FIXTURE_DIRECTORY / "format_3/run.json").read_text())["recipe"]
    assert len(stored_fields) == 18
    assert gan.config.migrate_recipe_fields(stored_fields).keys() <= {field.name for field in fields(gan.Recipe)}
    assert recipe.texture.instance_noise_std == stored_fields["texture"]["noise"]
    assert recipe.texture.temporal_difference_weight == stored_fields["texture"]["change"]


@pytest.mark.parametrize(("stage", "total_steps"), [("flow", 44), ("texture", 44), ("joint", 6)])
def test_train_resumes_format_3_with_recorded_losses(tmp_path, stage, total_steps):
    # 0.7.0 gave these losses with a standard output layer. A clip's memory layout decides where its noise values fall.
    run_directory = shutil.copytree(FIXTURE_DIRECTORY / "format_3", tmp_path / "run")
    videos = data.load("puppets")[:2]
    run = gan.train(videos, run_directory, stages=stage, steps={stage: total_steps}, device="cpu", precision="fp32")
    with np.load(run_directory / "resumed_losses.npz") as expected_losses:
        np.testing.assert_allclose(run.history[stage][-4:], expected_losses[stage], rtol=1e-3)
    stored_config = json.loads((run_directory / "run.json").read_text())
    assert stored_config["format"] == gan.config.FORMAT_VERSION
    assert stored_config["recipe"] == asdict(FORMAT_3_RECIPE)
    assert gan.load(run_directory, "cpu", latest=True).config == run.config


@pytest.mark.parametrize("text", ["", "[]", '{"format": "3"}', '{"format": 3, "recipe": []}', '{"format": 4}'])
def test_read_config_rejects_corrupt_file(tmp_path, text):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(ValueError, match=r"run\.json: it is corrupt"):
        gan.config.read_config(tmp_path)


def test_export_model_with_quantisation_preserves_samples(puppet_recordings, tmp_path):
    run = gan.train(puppet_recordings, tmp_path / "run", preset="ci", device="cpu")
    checkpoints.export_model(tmp_path / "model.safetensors", run.config, run.networks, run.history, quantise=True)
    exported_run = gan.load(tmp_path / "model.safetensors", "cpu")
    assert exported_run.config == run.config
    assert exported_run.steps == run.steps
    assert next(exported_run.networks.parameters()).dtype == torch.float32
    np.testing.assert_allclose(exported_run.sample(2).video, run.sample(2).video.astype(int), atol=1)
    with pytest.raises(FileNotFoundError, match="one stage of a run"):
        gan.load(tmp_path / "run" / "flow.safetensors")
