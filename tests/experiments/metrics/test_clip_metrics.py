"""The metrics with one value for each clip."""

import numpy as np
import pytest

from motionbook import data, experiments, gan


def test_flow_mismatch_detects_video_that_ignores_its_flow(puppet_recordings):
    videos, flow_clips = data.Clips(puppet_recordings, gan.Size(16, 32, 4, fps=12.5)).one_each()
    assert experiments.flow_mismatch(videos, flow_clips).max() < 0.5
    assert experiments.flow_mismatch(videos, -flow_clips).min() > 2
    frozen_videos = videos[:, :1].repeat(16, axis=1)
    noise_videos = np.random.default_rng(0).integers(256, size=videos.shape)
    for unrelated_videos in (frozen_videos, noise_videos, np.zeros_like(videos)):
        assert experiments.flow_mismatch(unrelated_videos, flow_clips).mean() == pytest.approx(1, abs=0.15)


def test_motion_statistics_of_striped_and_uniform_flow_match_their_definitions():
    flow_clips = np.zeros((2, 1, 4, 4, 2))
    flow_clips[0, :, :, ::2, 0] = 2  # every other column moves right
    flow_clips[1, ..., 1] = 1  # every pixel moves down
    statistics = experiments.compute_motion_statistics(flow_clips)
    np.testing.assert_allclose(list(statistics.values()), [[50, 100], [1, 1], [2, 0]])


def test_handle_strengths_is_zero_for_an_ignored_input():
    def generate_ignoring_seed(flow_clips, seed):
        return flow_clips.astype(np.uint8), flow_clips

    sensitivities = experiments.handle_strengths(generate_ignoring_seed, np.array([10, 250]).reshape(2, 1, 1, 1, 1))
    assert {name: distances.tolist() for name, distances in sensitivities.items()} == {
        "another z tex": [0, 0],
        "another flow": [240, 240],
    }
