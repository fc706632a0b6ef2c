from dataclasses import replace

import numpy as np
import pytest

from motionbook import data, video
from motionbook.data import frame_pairs
from motionbook.settings import Size

SIZE = Size(16, 32, 4)


def find_shots(frames):
    return frame_pairs.find_shots(video.FrameStream(iter(frames), np.arange(len(frames)) / 25))


@pytest.mark.parametrize("framing", ["motion", "squash"])
def test_windows_lie_within_one_shot(make_translating_video, framing):
    shot_lengths = [18, 6, 26]
    shots = [make_translating_video(length, 32, 32, seed=seed) // 2 for seed, length in enumerate(shot_lengths)]
    for channel, shot in enumerate(shots):
        shot[..., channel] += 128
    recording = replace(data.Recording.from_array(np.concatenate(shots)), framing=framing, method="dis")
    shot_indices = recording.load_cached_windows(SIZE)["frames"].mean(axis=(2, 3)).argmax(axis=-1)
    assert shot_indices.tolist() == [[0] * 17, [2] * 17, [2] * 17]


def test_video_of_short_shots_has_only_padded_window(make_translating_video):
    frames = np.concatenate([make_translating_video(10, 32, 32, seed=seed) for seed in range(2)])
    recording = replace(data.Recording.from_array(frames), method="dis")
    assert len(recording.load_cached_windows(SIZE)) == 0
    assert recording.load_padded_windows(SIZE)["frames"].shape[:2] == (1, 16)
    assert np.flatnonzero(~recording.flow().any(axis=(1, 2, 3))).tolist() == [9]


def test_find_shots_ignores_flash_sudden_pan_and_duplicates(make_translating_video):
    frames = make_translating_video(24)[[0, 0, 0, 0, 0, 0, 5, 5, 5, 5, 5, 5, 6, 7, 8, 9, 10, 11, 12, 13]] // 2
    frames[15] += 100
    assert find_shots(frames) == [range(19)]


@pytest.mark.parametrize(("lost_count", "expected_shots"), [(3, [range(9)]), (4, [range(2), range(7, 10)])])
def test_find_shots_splits_at_long_run_of_lost_frames(make_translating_video, lost_count, expected_shots):
    frames = list(make_translating_video(7 + lost_count))
    frames[3 : 3 + lost_count] = [frames[2]] * lost_count
    assert find_shots(frames) == expected_shots
