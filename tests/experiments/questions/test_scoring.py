from dataclasses import replace

import numpy as np
import pytest

from motionbook import data, experiments, gan
from motionbook.experiments import questions
from motionbook.experiments.questions import scoring
from motionbook.experiments.questions.ablations import get_scene_and_motion_type, is_withheld

SIZE = gan.Size(16, 32, 4, fps=12.5, jitter=False)


@pytest.mark.parametrize("contrast_fraction", [0, 0.5, 1])
def test_measure_ball_contrast_returns_generated_percentage(contrast_fraction):
    flow = np.zeros((2, 3, 4, 4, 2), np.float32)
    ball_video = np.zeros((2, 3, 4, 4, 3), np.uint8)
    background_video = ball_video.copy()
    background_video[:, :, 1] = 200
    with_ball = scoring.BallClips(ball_video, flow, generated=ball_video + 9)
    without_ball = scoring.BallClips(background_video, flow, generated=contrast_fraction * background_video + 9)
    assert scoring.measure_ball_contrast(with_ball, without_ball) == pytest.approx(100 * contrast_fraction)


def test_experiment_rejects_unknown_arm(lab):
    with pytest.raises(ValueError, match="Unknown arm 'FTGAM'"):
        questions.experiment(lab, ["FTGAM"], [0])


def test_compute_mmd_by_frame_peaks_at_degraded_frame():
    evaluator = experiments.Evaluator([], data.load("puppets")[:20], SIZE, 40)
    video = evaluator.real.video.copy()
    video[:, -1] = experiments.degrade_clips(video)["noisy"][:, -1]
    curves = scoring.compute_mmd_by_frame(evaluator, video, evaluator.real.flow)
    results = {"degraded": [curves]}
    assert np.argmax(curves["appearance by frame"]) == 14
    assert questions.compute_boundary_excess(results, "degraded", "appearance by frame").item() > 100
    assert abs(questions.compute_boundary_excess(results, "degraded", "flow by frame").item()) < 10


def test_scene_action_classifier_detects_withheld_pairs_in_real_clips():
    videos = data.load("puppets")[:50]
    train_videos = [video for video in videos if not is_withheld(video)]
    size = replace(SIZE, pixels=16)
    classifier = scoring.SceneActionClassifier(videos, train_videos, get_scene_and_motion_type, size, 50)
    clips = data.Clips(videos, size).one_each().video
    withheld_scores = classifier.score_withheld_pairs(classifier.predict(clips, experiments.measure_flow(clips)))
    assert np.mean((withheld_scores == 100) == list(map(is_withheld, videos))) > 0.9
    assert np.isnan(withheld_scores).mean() == pytest.approx(0.6, abs=0.05)
