import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from motionbook import data, files, gan
from motionbook.experiments.probing import training

FORMAT_1_CHECKPOINT = Path(__file__).parent / "table2_format_1" / "interrupted_fit.pt"  # by 0.7.0, after 4 steps


def train_linear_model(checkpoint_path, interrupt_step=None):
    """Train a linear model up to step 9, and return its weight and the number of steps that this call executed."""
    with gan.seeding.fork_rng(0):
        network = torch.nn.Linear(3, 1)
    executed_steps = 0

    def compute_loss(rng):
        nonlocal executed_steps
        if executed_steps == interrupt_step:
            raise KeyboardInterrupt
        executed_steps += 1
        return (network(torch.randn(4, 3)) - rng.random()).square().mean()

    training.train_network(network, compute_loss, 9, 0.1, checkpoint_path)
    return network.weight, executed_steps


def test_apply_random_affine_scales_flow_vectors_with_image(monkeypatch):
    monkeypatch.setattr(training, "MAX_LOG_FLOW_GAIN", 0)
    ramp_video = torch.linspace(-1, 1, 32).expand(8, 3, 2, 32, 32)
    torch.manual_seed(0)
    video, flow = training.apply_random_affine(ramp_video, torch.full((8, 2, 2, 32, 32), 0.3))
    relative_gradient = (video[:, 0, 0, 16, 17] - video[:, 0, 0, 16, 16]) / (2 / 31)  # the inverse of the zoom
    assert relative_gradient.std() > 0.05
    assert torch.allclose(flow[:, 0, 0, 16, 16] * relative_gradient, torch.tensor(0.3), atol=1e-4)


def test_swap_backgrounds_preserves_temporal_differences():
    torch.manual_seed(0)
    video = torch.rand(6, 3, 4, 5, 5)
    swapped_video = training.swap_backgrounds(video)
    assert torch.allclose(swapped_video.diff(dim=2), video.diff(dim=2), atol=1e-6)
    assert not torch.allclose(swapped_video, video)


def test_contrastive_loss_is_lower_when_positive_pairs_match():
    embeddings = torch.eye(8)
    expected_loss = np.log(np.exp(2) + 14) - 2
    matched_loss = training.compute_contrastive_loss(torch.cat([embeddings, embeddings]))
    mismatched_loss = training.compute_contrastive_loss(torch.cat([embeddings, embeddings.roll(1, 0)]))
    assert matched_loss.item() == pytest.approx(expected_loss)
    assert mismatched_loss.item() == pytest.approx(expected_loss + 2)


def test_flow_stream_classifier_learns_motion_direction(trained_run, patch_recordings, tmp_path):
    clips = data.Clips(patch_recordings[:6], trained_run.config.size, mirror=False)
    classifier = training.make_stream_classifier("flow", trained_run, class_count=3)
    classifier.fit(trained_run, clips, np.array(["left", "right", "up"]), 60, tmp_path / "network.pt")
    probabilities = classifier.predict_proba(trained_run, patch_recordings[6:], mirror=False)
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2]


def test_train_network_resumes_to_same_weights_as_uninterrupted_run(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "SAVE_INTERVAL_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        train_linear_model(tmp_path / "interrupted.pt", interrupt_step=4)
    resumed_weight, executed_steps = train_linear_model(tmp_path / "interrupted.pt")
    expected_weight, _ = train_linear_model(tmp_path / "uninterrupted.pt")
    assert torch.equal(resumed_weight, expected_weight)
    assert executed_steps == 5


def test_train_network_resumes_format_1_checkpoint(tmp_path):
    shutil.copy(FORMAT_1_CHECKPOINT, tmp_path / "network.pt")
    weight, executed_steps = train_linear_model(tmp_path / "network.pt")
    assert executed_steps == 5
    assert weight[0].tolist() == pytest.approx([-0.1894898, 0.4742518, -0.3193068], abs=1e-5)  # as in 0.7.0


def test_train_network_rejects_truncated_checkpoint(tmp_path):
    (tmp_path / "network.pt").write_bytes(FORMAT_1_CHECKPOINT.read_bytes()[:200])
    with pytest.raises(ValueError, match="corrupt"):
        train_linear_model(tmp_path / "network.pt")


def test_train_network_rejects_newer_checkpoint_format(tmp_path):
    torch.save({"format": training.FORMAT_VERSION + 1}, tmp_path / "network.pt")
    with pytest.raises(files.UnsupportedFormatError, match="Upgrade"):
        train_linear_model(tmp_path / "network.pt")
