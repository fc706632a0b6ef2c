"""Duplicate detection, and the equivalence of blockwise and whole-video processing."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionbook import baselines, video
from motionbook.data import frame_pairs


def compute_frame_differences(frames, times):
    """Return the temporal differences of two channels of `frames`, as a stub flow estimator."""
    return np.diff(frames[..., :2].astype(np.float32), axis=0)


@given(st.lists(st.integers(1, 5), min_size=2, max_size=25), st.integers(8, 20))
def test_iterate_frame_pairs_is_independent_of_block_size(repeat_counts, block_size):
    grey_levels = np.repeat(np.arange(len(repeat_counts), dtype=np.uint8) * 9, repeat_counts)
    frames = grey_levels.reshape(-1, 1, 1, 1).repeat(3, axis=-1)
    times = np.arange(len(frames)) / 30
    is_duplicate = frame_pairs.find_duplicate_frames(frames)
    expected_flow = frame_pairs.rescale_flow_to_fps(compute_frame_differences(frames, times), times, is_duplicate, 25)
    stream = video.FrameStream(iter(frames), times)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frame_pairs, "BLOCK_SIZE", block_size)
        pairs = list(frame_pairs.iterate_frame_pairs(stream, compute_frame_differences, 25))
    assert np.array_equal([pair.flow for pair in pairs], expected_flow)
    assert np.array_equal([pair.frame for pair in pairs], frames[:-1])
    assert np.array_equal(pairs[-1].next_frame, frames[-1])


def test_iterate_frame_pairs_decodes_only_one_block_ahead():
    decoded_indices = []

    def generate_frames():
        for t in range(5000):
            decoded_indices.append(t)
            yield np.full((1, 1, 3), t % 256, np.uint8)

    stream = video.FrameStream(generate_frames(), np.arange(5000) / 25)
    next(frame_pairs.iterate_frame_pairs(stream, compute_frame_differences, 25))
    assert len(decoded_indices) == frame_pairs.BLOCK_SIZE + frame_pairs.BLOCK_MARGIN + 1


def test_find_duplicate_frames_ignores_pauses(make_translating_video):
    frames = make_translating_video()
    assert not frame_pairs.find_duplicate_frames(frames[[0, 1, 2, 2, 2, 2, 2, 2, 3, 4]]).any()
    assert not frame_pairs.find_duplicate_frames(frames[[0, 0, 0]]).any()


def test_detect_interest_points_is_independent_of_chunk_size(make_patch_recording, monkeypatch):
    patch_frames, _ = make_patch_recording().read_grey_frames(25, 120)
    grey_frames = np.tile(patch_frames, (3, 1, 1)) + np.arange(57, dtype=np.uint8)[:, None, None] // 9
    expected_points = baselines.detect_interest_points(grey_frames)
    monkeypatch.setattr(baselines.cuboids, "CHUNK_FRAMES", 10)
    assert len(expected_points) > 10
    assert np.array_equal(baselines.detect_interest_points(grey_frames), expected_points)
