import json
import pickle
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch

from motionbook import data, gan, settings, show
from motionbook.gan import losses

# Enables every option that draws random numbers during a step.
STOCHASTIC_CONFIG = gan.AdversarialConfig(batch_norm=False, r1_weight=1, instance_noise_std=0.1, augment=True)
RECIPE = replace(gan.RECIPES["tuned"], name="quick", batch_size=4, halve_every=12, flow=STOCHASTIC_CONFIG)
TRAIN_OPTIONS = {"preset": "ci", "recipe": RECIPE, "steps": 25, "device": "cpu"}
TRAIN_SCRIPT = """
import pickle, sys
from motionbook import gan

videos, run_directory, options = pickle.load(sys.stdin.buffer)
gan.train(videos, run_directory, save_every=0, **options)
"""


def read_files(directory, pattern="*"):
    return {path.name: path.read_bytes() for path in directory.glob(pattern) if path.is_file()}


def read_checkpoints(directory):
    return read_files(directory, "[!.]*.safetensors")


@pytest.fixture(scope="module")
def reference_run(puppet_recordings, tmp_path_factory):
    """A run that was trained without interruption."""
    return gan.train(puppet_recordings, tmp_path_factory.mktemp("reference"), **TRAIN_OPTIONS)


@pytest.fixture
def copied_run_directory(reference_run, tmp_path):
    return shutil.copytree(reference_run.directory, tmp_path / "run")


@pytest.mark.parametrize(("stage", "step"), [("flow", 0), ("flow", 20), ("flow", 25), ("texture", 10), ("joint", 20)])
def test_train_resumes_bit_for_bit_after_interrupt(puppet_recordings, reference_run, tmp_path, stage, step):
    def raise_interrupt(report):
        if (report.stage, report.step) == (stage, step):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gan.train(puppet_recordings, tmp_path, callback=raise_interrupt, **TRAIN_OPTIONS)
    gan.train(puppet_recordings, tmp_path, device="cpu")
    assert read_checkpoints(tmp_path) == read_checkpoints(reference_run.directory)


@pytest.mark.parametrize(("model", "recipe"), [("vgan", "tuned"), ("vgan", "paper"), ("tgan", None)])
def test_train_resumes_baselines_bit_for_bit(puppet_recordings, tmp_path, model, recipe):
    initial_rng_state = torch.get_rng_state()
    for name, steps in (("uninterrupted", 12), ("resumed", 7), ("resumed", 12)):
        gan.train(
            puppet_recordings, tmp_path / name, model=model, recipe=recipe, preset="ci", steps=steps, device="cpu"
        )
    assert read_files(tmp_path / "uninterrupted") == read_files(tmp_path / "resumed")
    assert torch.equal(initial_rng_state, torch.get_rng_state())
    assert gan.load(tmp_path / "uninterrupted").steps == {model: 12}


@pytest.mark.parametrize("trigger_pattern", ["flow.safetensors", ".partial-*.safetensors"])
def test_train_resumes_bit_for_bit_after_kill(puppet_recordings, reference_run, tmp_path, trigger_pattern):
    run_directory = tmp_path / "run"
    (tmp_path / "arguments").write_bytes(pickle.dumps((puppet_recordings, run_directory, TRAIN_OPTIONS)))
    with (tmp_path / "arguments").open("rb") as arguments_file:
        process = subprocess.Popen([sys.executable, "-c", TRAIN_SCRIPT], stdin=arguments_file)
    while process.poll() is None and not list(tmp_path.glob(f"run/{trigger_pattern}")):
        time.sleep(0.0005)
    process.kill()
    assert process.wait() != 0
    assert (run_directory / "run.json").exists()
    gan.train(puppet_recordings, run_directory, device="cpu")
    assert read_files(run_directory) == read_files(reference_run.directory)


def test_train_with_increased_steps_matches_uninterrupted_run(puppet_recordings, reference_run, tmp_path):
    gan.train(puppet_recordings, tmp_path, **TRAIN_OPTIONS | {"steps": 7})
    partial_run = gan.train(puppet_recordings, tmp_path, steps=25, stages="flow", device="cpu")
    assert partial_run.steps == gan.load(tmp_path, latest=True).steps == {"flow": 25, "texture": 7, "joint": 0}
    gan.train(puppet_recordings, tmp_path, steps=25, device="cpu")
    assert read_files(tmp_path) == read_files(reference_run.directory)


def test_train_result_is_independent_of_stage_order(puppet_recordings, reference_run, tmp_path):
    texture_run = gan.train(puppet_recordings, tmp_path, stages="texture", **TRAIN_OPTIONS)
    with pytest.raises(ValueError, match="flow stage has not been trained"):
        texture_run.sample()
    gan.train(puppet_recordings, tmp_path, stages="joint", **TRAIN_OPTIONS)
    assert read_checkpoints(tmp_path) == read_checkpoints(reference_run.directory)


def test_train_result_is_unaffected_by_monitor_previews(puppet_recordings, reference_run, tmp_path, capsys):
    gan.train(puppet_recordings, tmp_path, callback=show.Monitor(), **TRAIN_OPTIONS)
    assert read_checkpoints(tmp_path) == read_checkpoints(reference_run.directory)
    assert (tmp_path / "losses.png").exists()
    assert (tmp_path / "previews/joint-000025.gif").exists()
    assert "left" in capsys.readouterr().err


def test_train_does_not_modify_completed_run(puppet_recordings, copied_run_directory):
    modification_times = {path: path.stat().st_mtime_ns for path in copied_run_directory.glob("[!.]*")}
    assert gan.train(puppet_recordings, copied_run_directory).steps == {"flow": 25, "texture": 25, "joint": 25}
    assert modification_times == {path: path.stat().st_mtime_ns for path in copied_run_directory.glob("[!.]*")}


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"model": "another"}, "model"),
        ({"model": "vgan"}, "model is ftgan"),
        ({"preset": "laptop"}, "size"),
        ({"recipe": "paper"}, "recipe"),
        ({"recipe": replace(RECIPE, learning_rate=3e-3)}, "recipe"),
        ({"seed": 1}, "seed"),
        ({"split": 1}, "split"),
        ({"steps": 5}, "more than the 5"),
        ({"steps": 0}, "positive integer"),
    ],
)
def test_train_rejects_conflicting_settings(
    puppet_recordings, reference_run, copied_run_directory, options, expected_message
):
    with pytest.raises(ValueError, match=expected_message):
        gan.train(puppet_recordings, copied_run_directory, **options)
    assert read_files(copied_run_directory) == read_files(reference_run.directory)


@pytest.mark.parametrize(
    ("modify_videos", "expected_message"),
    [
        (lambda videos: videos[:-1], "some are missing"),
        (lambda videos: [*videos[:-1], data.load("puppets")[0]], "puppet00_bend is new"),
        (lambda videos: [replace(video, framing="motion") for video in videos], "framing"),
        (lambda videos: [replace(video, method="dis") for video in videos], "flow_method"),
    ],
)
def test_train_rejects_different_videos(
    puppet_recordings, reference_run, copied_run_directory, modify_videos, expected_message
):
    with pytest.raises(ValueError, match=expected_message):
        gan.train(modify_videos(puppet_recordings), copied_run_directory)
    assert read_files(copied_run_directory) == read_files(reference_run.directory)


def test_train_rejects_checkpoints_without_config(puppet_recordings, copied_run_directory):
    (copied_run_directory / "run.json").unlink()
    with pytest.raises(ValueError, match=r"no run\.json"):
        gan.train(puppet_recordings, copied_run_directory, **TRAIN_OPTIONS)


def test_train_rejects_locked_directory(puppet_recordings, tmp_path):
    def start_second_trainer(report):
        gan.train(puppet_recordings, tmp_path)

    with pytest.raises(BlockingIOError, match="another process"):
        gan.train(puppet_recordings, tmp_path, callback=start_second_trainer, **TRAIN_OPTIONS)


@pytest.mark.parametrize("target", ["loss", "buffer"])
def test_train_stops_on_nan_and_keeps_last_checkpoint(puppet_recordings, reference_run, tmp_path, monkeypatch, target):
    def inject_non_finite_value(report):
        if report.step == 10 and target == "loss":
            monkeypatch.setattr(losses, "generator_loss", lambda fake_logits, *_: fake_logits.mean() * torch.nan)
        elif report.step == 10:  # no training loss depends on the running variance
            report.run.networks.flow_generator.up1[1].running_var.fill_(torch.inf)

    with pytest.raises(FloatingPointError, match=r"flow stage.*NaN.*at step 10"):
        gan.train(puppet_recordings, tmp_path, callback=inject_non_finite_value, save_every=0, **TRAIN_OPTIONS)
    monkeypatch.undo()
    assert gan.load(tmp_path).steps["flow"] == 10
    gan.train(puppet_recordings, tmp_path, device="cpu")
    assert read_checkpoints(tmp_path) == read_checkpoints(reference_run.directory)


def test_train_resumes_with_different_precision(puppet_recordings, tmp_path):
    for steps, precision in enumerate(["fp16", "bf16", "fp32", "fp16"], start=1):
        options = TRAIN_OPTIONS | {"steps": steps, "device": None}
        run = gan.train(puppet_recordings, tmp_path, precision=precision, stages="flow", **options)
    assert np.isfinite(run.losses["flow"]["flow_generator"]).sum() == 4


def test_train_from_parent_run_survives_its_deletion(puppet_recordings, reference_run, copied_run_directory, tmp_path):
    videos = puppet_recordings[:2]
    child_run = gan.train(
        videos, tmp_path / "child", start=copied_run_directory, preset="laptop", stages="texture", steps=1
    )
    assert (child_run.config.size, child_run.config.recipe) == (reference_run.config.size, reference_run.config.recipe)
    shutil.rmtree(copied_run_directory)
    child_run = gan.train(videos, tmp_path / "child", stages="texture", steps=2)
    normalised_flows = [run.sample_flow(2) / run.config.flow_scale for run in (child_run, reference_run)]
    np.testing.assert_allclose(*normalised_flows, atol=1e-3)
    with pytest.raises(ValueError, match="origin"):
        gan.train(puppet_recordings, reference_run.directory, start=child_run.directory)
    with pytest.raises(ValueError, match="different layers"):
        gan.train(puppet_recordings, tmp_path / "rejected", start=child_run.directory, recipe="paper")
    with pytest.raises(ValueError, match="as vgan: its model is ftgan"):
        gan.train(puppet_recordings, tmp_path / "rejected", start=child_run.directory, model="vgan")
    assert not (tmp_path / "rejected").exists()


def test_load_does_not_execute_pickle(copied_run_directory, tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "executed").touch, ()

    shutil.rmtree(copied_run_directory / ".backup")
    torch.save(Payload(), copied_run_directory / "flow.safetensors")
    with pytest.raises(ValueError, match="not a checkpoint"):
        gan.load(copied_run_directory)
    assert not (tmp_path / "executed").exists()


def test_load_restores_padding_and_flow_scale(puppet_recordings, tmp_path):
    recipe = replace(gan.RECIPES["tuned"], name="varied", warp_loss_weight=30, replicate_padding=True)
    run = gan.train(puppet_recordings, tmp_path, preset="ci", recipe=recipe, steps=2, device="cpu")
    loaded_run = gan.load(tmp_path, "cpu")
    assert loaded_run.config.recipe == recipe
    assert loaded_run.config.flow_scale == run.config.flow_scale != 1
    np.testing.assert_array_equal(loaded_run.sample_flow(2), run.sample_flow(2))
    loaded_run.networks = gan.FTGAN(run.config.size, 0, gan.RECIPES["tuned"]).eval()  # with zero padding
    gan.devices.place(loaded_run.networks, run.device)
    loaded_run.networks.load_state_dict(run.networks.state_dict())
    assert not np.array_equal(loaded_run.sample_flow(2), run.sample_flow(2))


def test_load_rejects_newer_format(copied_run_directory):
    config_path = copied_run_directory / "run.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | {"format": 99}))
    with pytest.raises(NotImplementedError, match="Upgrade"):
        gan.load(copied_run_directory)


def test_sample_depends_only_on_seed_after_loading(reference_run, monkeypatch):
    monkeypatch.setenv("MOTIONBOOK_PRESET", "full")
    samples = reference_run.sample(10, seed=3)
    loaded_run = gan.load(reference_run.directory, "cpu")
    assert (samples.video.shape, samples.video.dtype) == ((10, 16, 16, 16, 3), np.uint8)
    np.testing.assert_array_equal(loaded_run.sample(10, 3).video, samples.video)
    np.testing.assert_allclose(loaded_run.sample(1, 3).flow, samples.flow[:1], atol=1e-5)
    assert not np.array_equal(loaded_run.sample(10, 4).flow, samples.flow)
    assert loaded_run.config.size == settings.preset("ci").size


def test_sample_and_paint_use_flow_in_pixels(reference_run):
    rescaled_config = replace(reference_run.config, flow_scale=2 * reference_run.config.flow_scale)
    samples = reference_run.sample(2)
    rescaled_samples = replace(reference_run, config=rescaled_config).sample(2)
    np.testing.assert_allclose(rescaled_samples.flow, 2 * samples.flow)
    np.testing.assert_array_equal(rescaled_samples.video, samples.video)
    with pytest.raises(ValueError, match=r"flow must have shape \(N, 16, 16, 16, 2\)"):
        reference_run.paint(samples.flow[:, :8])
