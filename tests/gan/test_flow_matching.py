from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from motionbook import experiments, gan
from motionbook.cli import app
from motionbook.gan import checkpoints
from motionbook.gan.flow_matching import FlowAutoencoder, VelocityNetwork, compute_flow_matching_loss, sample_latents
from motionbook.gan.flow_matching.autoencoder import compute_orthogonality_loss, compute_reconstruction_loss
from motionbook.gan.flow_matching.rectified_flow import UNCONDITIONAL
from motionbook.gan.seeding import fork_rng

STEPS = {"autoencoder": 3, "velocity": 3, "texture": 2}


class ConstantVelocity(nn.Module):
    """A velocity that equals the class index in every dimension."""

    def forward(self, x, t, class_indices):
        return class_indices[:, None].float().expand_as(x)


def train_flow_matching(videos, directory, **arguments):
    return gan.train(videos, directory, **{"model": "flow-matching", "preset": "ci", "steps": STEPS} | arguments)


@pytest.fixture(scope="module")
def trained_run(puppet_recordings, tmp_path_factory):
    return train_flow_matching(puppet_recordings, tmp_path_factory.mktemp("flow_matching"))


@pytest.mark.parametrize(("class_index", "guidance_scale", "expected"), [(0, 3, 0), (2, 0, 0), (2, 1, 2), (2, 1.5, 3)])
def test_sample_latents_integrates_the_guided_velocity(class_index, guidance_scale, expected):
    noise = torch.randn(3, 2)
    latents = sample_latents(ConstantVelocity(), noise, class_index, guidance_scale)
    torch.testing.assert_close(latents, noise + expected)


def test_rectified_flow_learns_each_class_and_their_mixture():
    class_means = torch.tensor([[0.0, 0.0], [-2.0, 1.0], [2.0, 1.0]])
    with fork_rng(0):
        network = VelocityNetwork(latent_dim=2, width=32, block_count=1)
        optimiser = torch.optim.Adam(network.parameters(), 1e-2)
        scheduler = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, 400)
        for _ in range(400):
            class_indices = torch.randint(1, 3, (256,))
            latents = class_means[class_indices] + 0.1 * torch.randn(256, 2)
            optimiser.zero_grad()
            compute_flow_matching_loss(network, latents, class_indices, label_dropout=0.3).backward()
            optimiser.step()
            scheduler.step()
        noise = torch.randn(400, 2)
    with torch.no_grad():
        for class_index in (1, 2):
            distances = (sample_latents(network, noise, class_index, 1) - class_means[class_index]).norm(dim=1)
            assert distances.median() < 0.25
        unconditional_samples = sample_latents(network, noise, UNCONDITIONAL, 1)
    assert 0.35 < (unconditional_samples[:, 0] > 1).float().mean() < 0.65
    assert 0.35 < (unconditional_samples[:, 0] < -1).float().mean() < 0.65


def test_encoder_latents_have_unit_mean_square_and_ignore_the_batch():
    autoencoder = FlowAutoencoder(gan.Size(16, 16, 4), latent_dim=8)
    flow = torch.randn(3, 2, 16, 16, 16)
    latents = autoencoder.encode(flow)
    torch.testing.assert_close(latents.square().mean(dim=1), torch.ones(3))
    torch.testing.assert_close(autoencoder.encode(flow[:1]), latents[:1], atol=1e-4, rtol=0)


def test_reconstruction_loss_is_relative_to_predicting_zero():
    flow = torch.randn(2, 2, 4, 4, 4)
    assert compute_reconstruction_loss(flow, flow) == 0
    assert compute_reconstruction_loss(0 * flow, flow).item() == pytest.approx(1.1, abs=1e-3)


def test_orthogonality_loss_penalises_collapsed_latents():
    assert compute_orthogonality_loss(2 * torch.eye(4)) == 0
    assert compute_orthogonality_loss(torch.ones(4, 4)) == 12 / 16


def test_train_resumes_flow_matching_to_the_same_samples(trained_run, puppet_recordings, tmp_path):
    train_flow_matching(puppet_recordings, tmp_path, steps={"autoencoder": 2, "velocity": 1}, stages="velocity")
    train_flow_matching(puppet_recordings, tmp_path, steps={"autoencoder": 3, "velocity": 2}, stages="velocity")
    train_flow_matching(puppet_recordings, tmp_path)
    resumed_run = gan.load(tmp_path)
    assert resumed_run.steps == STEPS
    for expected, actual in zip(
        trained_run.sample(2, action="jack"), resumed_run.sample(2, action="jack"), strict=True
    ):
        np.testing.assert_array_equal(actual, expected)


def test_sample_flow_depends_on_the_action_only_with_guidance(trained_run):
    assert trained_run.config.class_names == ("jack", "walk")
    unconditional_flow = trained_run.sample_flow(2)
    np.testing.assert_array_equal(trained_run.sample_flow(2, action="jack", guidance_scale=0), unconditional_flow)
    assert not np.array_equal(trained_run.sample_flow(2, action="jack"), trained_run.sample_flow(2, action="walk"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"action": "fly"}, "Unknown action 'fly'. Choose from jack, walk."),
        ({"guidance_scale": 2}, "requires an action"),
        ({"action": "jack", "guidance_scale": float("nan")}, "guidance_scale must be between"),
    ],
)
def test_sample_rejects_invalid_conditioning(trained_run, arguments, message):
    with pytest.raises(ValueError, match=message):
        trained_run.sample(1, **arguments)


@pytest.mark.parametrize("model", ["ftgan", "vgan"])
def test_sample_rejects_an_action_for_an_unconditional_model(model):
    with pytest.raises(ValueError, match="not class-conditional"):
        gan.load(model=model).sample(1, action="jack")


def test_train_without_labels_gives_an_unconditional_model(puppet_recordings, tmp_path):
    run = train_flow_matching([replace(video, label=None) for video in puppet_recordings], tmp_path, steps=1)
    assert run.config.class_names == ()
    assert run.sample(2).video.shape == (2, 16, 16, 16, 3)


def test_train_refuses_to_resume_with_other_classes(trained_run, puppet_recordings):
    with pytest.raises(ValueError, match="its classes are"):
        train_flow_matching([replace(video, label="hop") for video in puppet_recordings], trained_run.directory)


def test_fine_tuning_keeps_the_indices_of_known_classes(trained_run, puppet_recordings, tmp_path):
    videos = [replace(video, label="hop") for video in puppet_recordings]
    run = train_flow_matching(videos, tmp_path, start=trained_run.directory, steps=1)
    assert run.config.class_names == ("jack", "walk", "hop")


def test_exported_model_takes_texture_networks_from_its_source(trained_run, tmp_path):
    config = trained_run.config
    source_model = gan.FTGAN(config.size, 1, config.recipe)
    source_history = {"texture": torch.zeros(7, 2)}
    checkpoints.export_model(tmp_path / "a.safetensors", replace(config, model="ftgan"), source_model, source_history)
    path = tmp_path / "b.safetensors"
    checkpoints.export_model(path, config, trained_run.networks, trained_run.history, texture_source="a.safetensors")
    run = gan.load(path)
    assert run.steps == STEPS | {"texture": 7}
    torch.testing.assert_close(run.networks.texture_generator.state_dict(), source_model.texture_generator.state_dict())
    np.testing.assert_array_equal(run.sample_flow(2), trained_run.sample_flow(2))


def test_load_names_the_remedy_for_missing_pretrained_weights():
    with pytest.raises(ValueError, match=r"no pretrained weights of flow-matching\. Train it"):
        gan.load(model="flow-matching")


def test_commands_train_flow_matching_and_sample_an_action(video_directory, tmp_path):
    def invoke_cli(*arguments):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments])
        assert result.exit_code == 0, (result.output, result.exception)
        return result.stdout

    directory = tmp_path / "run"
    invoke_cli("train", video_directory, "--out", directory, "--model", "flow-matching", "--preset", "ci", "--split", 0)
    assert {path.name.split("-")[0] for path in (directory / "previews").iterdir()} == set(STEPS)
    invoke_cli("sample", directory, "--action", "left", "--guidance-scale", 2, "--out", tmp_path / "left.npz")
    with np.load(tmp_path / "left.npz") as samples:
        np.testing.assert_array_equal(samples["flow"], gan.load(directory).sample(16, 0, "left", 2).flow)


def test_evaluate_scores_flow_matching_and_its_texture_generator(puppet_recordings, tmp_path):
    run = train_flow_matching(puppet_recordings[:2], tmp_path, steps=1)
    result = experiments.evaluate(run, puppet_recordings, count=4, extractor=lambda videos: videos.mean(axis=(1, 2, 3)))
    assert result["scores"]["Flow matching"]["kid"][0] > result["scores"]["real, training"]["kid"][0]
    assert "right_action" in result["scores"]["TextureGAN"]
