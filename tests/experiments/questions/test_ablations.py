import numpy as np
import torch

from motionbook import settings
from motionbook.experiments import questions
from motionbook.experiments.questions.ablations import WITHHELD_PAIRS, get_scene_and_motion_type, make_ball_variant


def test_lab_training_set_excludes_withheld_pairs_and_test_groups(home_directory):
    lab = questions.Lab(home_directory, settings.preset("ci"))
    all_pairs = set(map(get_scene_and_motion_type, lab.unfiltered_train_videos))
    train_pairs = set(map(get_scene_and_motion_type, lab.train_videos))
    assert all_pairs - train_pairs == WITHHELD_PAIRS
    assert not {video.group for video in lab.train_videos} & {video.group for video in lab.test_videos}


def test_make_ball_variant_changes_only_ball_pixels(puppet_recordings):
    original_video = puppet_recordings[0]
    ball_video = make_ball_variant(original_video, has_ball=True)
    rendering = ball_video.truth()
    is_ball = rendering.part_labels == rendering.part_labels.max()
    is_changed = (original_video.truth().frames != rendering.frames).any(axis=-1)
    assert is_changed[is_ball].mean() > 0.95
    assert is_changed.sum() < 1.4 * is_ball.sum()
    assert np.abs(rendering.flow[is_ball[:-1]]).mean() > 1
    assert make_ball_variant(ball_video, has_ball=False).compute_fingerprint() == original_video.compute_fingerprint()


def test_train_arm_differs_from_control_only_in_modified_stage(lab):
    control_run = lab.train_arm("FTGAN", 1)
    warp_run = lab.train_arm("warping price", 1)
    zero_lr_run = lab.train_arm("joint, at rates of 0", 1)
    np.testing.assert_array_equal(control_run.sample_flow(2), warp_run.sample_flow(2))
    control_losses = control_run.losses["texture"]
    warp_losses = warp_run.losses["texture"]
    assert warp_losses["texture_generator"][0] > control_losses["texture_generator"][0]
    assert warp_losses["texture_discriminator"][0] == control_losses["texture_discriminator"][0]
    assert zero_lr_run.steps["joint"] == 2
    assert control_run.steps["joint"] == 0
    assert all(map(torch.equal, control_run.networks.parameters(), zero_lr_run.networks.parameters()))
