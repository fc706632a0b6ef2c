from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from motionbook import data
from motionbook.data import framing
from motionbook.data.frame_pairs import FramePair
from motionbook.settings import Size

SIZE = Size(16, 32, 4)


def make_actor_clip(background_frames, horizontal_speed):
    """Return a clip of a black 20-pixel square on `background_frames` that oscillates at the right of the frame."""
    frames = background_frames.copy()
    for t, frame in enumerate(frames):
        top = 50 + abs(t - 10)
        left = 230 + horizontal_speed * t
        frame[top : top + 20, left : left + 20] = 0
    return data.Clips([data.Recording.from_array(frames)], SIZE).batch(1, augment=False)


@pytest.mark.parametrize("pan_speed", [0, -1])
def test_motion_framing_centres_actor_preserves_aspect_and_stabilises(make_translating_video, pan_speed):
    batch = make_actor_clip(make_translating_video(21, 120, 320, u=pan_speed) // 2 + 100, pan_speed)
    y, x = np.nonzero(batch.video[0, 8].max(axis=-1) < 50)
    assert abs(x.mean() - 16) < 3
    assert abs(np.ptp(x) - np.ptp(y)) <= 1
    assert np.abs(np.median(batch.flow[0], axis=(1, 2))).max() < 0.05
    assert np.abs(np.diff(batch.video[0, :, :4].astype(int), axis=0)).mean() < 2


def test_motion_framing_keeps_actor_motion_on_textureless_background():
    batch = make_actor_clip(np.full((21, 120, 320, 3), 200, np.uint8), horizontal_speed=1)
    actor_x = [np.nonzero(frame[..., 0] < 50)[1].mean() for frame in batch.video[0]]
    assert actor_x[-1] - actor_x[0] > 4


@pytest.mark.parametrize("action", ["wave1", "jack"])
def test_motion_framing_stabilises_handheld_portrait_video(action):
    def compute_background_speed(flow_clips):
        return np.median(np.linalg.norm(flow_clips, axis=-1), axis=(2, 3)).mean()

    recording = data.Recording.from_array(data.puppets.handheld(action, 1, frame_count=25), fps=30)
    squash_flow = data.Clips([replace(recording, framing="squash")], SIZE).one_each().flow
    stabilised_flow = data.Clips([replace(recording, framing="motion")], SIZE).one_each().flow
    assert compute_background_speed(stabilised_flow) < compute_background_speed(squash_flow) / 3
    assert np.abs(stabilised_flow).max() > 0.5


@pytest.mark.parametrize("decoded_count", [10, 20, 30, 59])
def test_framing_of_truncated_stream_returns_only_decoded_frames(make_translating_video, decoded_count):
    frames = make_translating_video(decoded_count + 1, 24, 24)
    pairs = [FramePair(frame, next_frame, np.ones((24, 24, 2), np.float32)) for frame, next_frame in pairwise(frames)]
    expected_windows = framing.resize_to_square(pairs, decoded_count, 19)
    assert framing.resize_to_square(pairs, 60, 19).tobytes() == expected_windows.tobytes()
    windows = framing.crop_to_motion(pairs, 60, 19, 16)
    assert windows["frames"].shape[1] == min(decoded_count, 24)
    assert windows["frames"].any(axis=(2, 3, 4)).all()
    assert np.array_equal(windows["frames"][-1, -1], expected_windows["frames"][0, -1])
