from dataclasses import replace

import cv2
import numpy as np
import pytest

from motionbook import data, primitives
from motionbook.data.puppets import Performance

TUNED_RECIPE = primitives.RECIPES["tuned"]
PAPER_RECIPE = primitives.RECIPES["paper"]


def extract_points(video, recipe=TUNED_RECIPE, centre=False):
    return primitives.find_points(primitives.measure(video, recipe, centre), recipe).values.astype(float)


def test_stabilisation_estimates_and_removes_camera_pan(make_translating_video):
    video = data.Recording.from_array(make_translating_video(10, 96, 128, u=1.5, v=-1))
    transforms = primitives.camera_motion(primitives.read_grey_frames(video)[0])
    np.testing.assert_allclose(transforms[:, :2, 2], np.tile([1.5, -1], (9, 1)), atol=0.15)
    assert len(extract_points(video)) < 0.05 * len(extract_points(video, replace(TUNED_RECIPE, stabilise=False)))


def test_camera_motion_ignores_actor_on_textureless_background(make_translating_video):
    frames = np.full((8, 96, 128, 3), 200, np.uint8)
    for t, frame in enumerate(frames):
        frame[8:88, 40 + 2 * t : 70 + 2 * t] = make_translating_video(1, 80, 30)[0]
    assert (primitives.camera_motion(frames[..., 0]) == np.eye(3)).all()


def test_box_tracks_walking_actor():
    video = data.Recording("walk", Performance("walk", 0))
    expected_x = np.array([np.nonzero(mask)[1].mean() for mask in video.truth().masks[:-1]]) * 120 / 128
    actual_x = primitives.measure(video, TUNED_RECIPE).box.centres[:, 0]
    assert np.abs(actual_x - expected_x).max() < 8 < np.ptp(expected_x) / 4


def test_disabling_keep_box_velocity_removes_mean_translation():
    video = data.Recording("walk", Performance("walk", 0))
    absolute_u = extract_points(video, replace(TUNED_RECIPE, keep_box_velocity=True), centre=True)[:, 2].mean()
    relative_u = extract_points(video, replace(TUNED_RECIPE, keep_box_velocity=False), centre=True)[:, 2].mean()
    assert abs(relative_u) < 0.4 * abs(absolute_u)


@pytest.mark.parametrize("recipe", [TUNED_RECIPE, PAPER_RECIPE], ids=["tuned", "paper"])
def test_velocity_is_invariant_to_frame_rate_and_duplicate_frames(make_patch_recording, recipe):
    frames = make_patch_recording(u=2).frames()
    variants = [
        (frames, 25),
        (frames[::2], 12.5),
        (frames[::2].repeat(2, axis=0)[:-1], 25),
        (frames.repeat(2, axis=0), 50),
    ]
    for variant_frames, fps in variants:
        u, v = np.median(extract_points(data.Recording.from_array(variant_frames, fps), recipe)[:, 2:], axis=0)
        assert (u, v) == pytest.approx((2 * 25 / 64, 0), abs=0.1)  # box widths per second


def test_points_are_invariant_to_video_resolution(make_patch_recording):
    video = make_patch_recording()
    upscaled_video = data.Recording.from_array(np.stack([cv2.resize(frame, (256, 256)) for frame in video.frames()]))
    np.testing.assert_allclose(
        extract_points(upscaled_video).mean(axis=0), extract_points(video).mean(axis=0), atol=0.06
    )
