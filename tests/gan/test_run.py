"""Sampling, with the pretrained weights."""

import numpy as np
import pytest
from reference_training import list_optimised_layers

from motionbook import data, experiments, gan
from motionbook.gan import checkpoints


@pytest.fixture(scope="module")
def ftgan():
    return gan.load(device="cpu")


@pytest.fixture(scope="module")
def held_out_batch(ftgan):
    _, test_videos = data.split(data.load("puppets"))
    return data.Clips(test_videos, ftgan.config.size).one_each()


def test_pretrained_weights_are_small_and_exclude_test_videos():
    assert sum(checkpoints.get_pretrained_path(model).stat().st_size for model in checkpoints.PRETRAINED_MODELS) <= 20e6
    crowd_training_videos, crowd_test_videos = data.split(data.load("puppet_crowd"))
    _, puppet_test_videos = data.split(data.load("puppets"))
    assert {video.name for video in puppet_test_videos} < {video.name for video in crowd_test_videos}
    expected_fingerprints = [video.compute_fingerprint() for video in crowd_training_videos]
    for model in checkpoints.PRETRAINED_MODELS:
        assert [video.fingerprint for video in gan.load(model=model).config.videos] == expected_fingerprints


def test_pretrained_records_match_weights_and_vgan_has_equal_budget():
    steps = {model: gan.load(model=model).steps for model in checkpoints.PRETRAINED_MODELS}
    training_results = experiments.load_record("shipped_training")["results"]
    assert training_results["steps"] == experiments.load_record("shipped_scores")["settings"]["steps"] == steps
    assert training_results["seconds"]["vgan"] >= training_results["seconds"]["ftgan"]


def test_load_migrates_pretrained_recipe_and_optimises_layers(ftgan):
    assert ftgan.config.recipe.batch_size == 16
    assert ftgan.config.recipe.texture.reconstruction_weight == 30
    assert all(list_optimised_layers(network) for network in ftgan.networks.children())


def test_paint_follows_held_out_flow_and_encoded_appearance(ftgan, held_out_batch):
    sampled_videos = ftgan.paint(held_out_batch.flow).video
    reconstructed_videos = ftgan.paint(held_out_batch.flow, z=ftgan.look_of(held_out_batch.video[:, 0])).video
    assert experiments.flow_mismatch(sampled_videos, held_out_batch.flow).mean() < 0.55
    sampled_distance = experiments.compute_pixel_distance(sampled_videos, held_out_batch.video).mean()
    reconstructed_distance = experiments.compute_pixel_distance(reconstructed_videos, held_out_batch.video).mean()
    assert reconstructed_distance < 0.7 * sampled_distance


def test_paint_keeps_background_static(ftgan, held_out_batch):
    videos = ftgan.paint(held_out_batch.flow).video.astype(int)
    frame_differences = np.abs(np.diff(videos, axis=1)).mean(axis=(1, 4))
    is_static = ~held_out_batch.flow.any(axis=(1, 4))
    assert np.median(frame_differences[is_static]) < 0.1  # intensity levels per frame; a mask of 0.5 gives about 2


@pytest.mark.parametrize("model", ["ftgan", "vgan"])
def test_layers_composite_to_sampled_video(model):
    run = gan.load(model=model, device="cpu")
    foreground, mask, background, video = run.layers(3, seed=4)
    np.testing.assert_array_equal(video, run.sample(3, seed=4).video)
    np.testing.assert_allclose(mask * foreground + (1 - mask) * background, video, atol=1.01)


@pytest.mark.parametrize(
    ("make_invalid_call", "expected_message"),
    [
        (lambda run: run.sample_flow(z=np.zeros((2, 99))), r"z must have shape \(2, 100\)"),
        (lambda run: run.sample_flow(z=np.full((2, 100), np.nan)), "z must be finite"),
        (lambda run: run.sample(0), "count must be at least 1, not 0"),
        (lambda run: run.look_of(np.zeros((1, 5, 5, 3), np.uint8)), r"frames must have shape \(N, 32, 32, 3\)"),
        (lambda run: run.look_of(np.zeros((1, 32, 32, 3))), "frames must have dtype uint8, not float64"),
        (lambda run: gan.load(model="vgan").sample_flow(), "Only FTGAN"),
        (lambda run: gan.load(joint=False), "only the final weights"),
    ],
)
def test_run_error_names_invalid_argument(ftgan, make_invalid_call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        make_invalid_call(ftgan)


@pytest.mark.parametrize(
    "generate",
    [
        lambda run: run.sample(2000),
        lambda run: run.sample_flow(2000),
        lambda run: run.paint(np.broadcast_to(np.float32(0), (2000, 16, 32, 32, 2))),
        lambda run: gan.load(model="vgan").sample(2000),
    ],
)
def test_sampling_rejects_count_that_exceeds_available_memory(generate, monkeypatch):
    monkeypatch.setattr("motionbook.memory.get_available_memory", lambda: 10**8)
    with pytest.raises(MemoryError, match=r"Cannot generate 2,000 clips: it requires .* 100\.0 MB is available"):
        generate(gan.load())
