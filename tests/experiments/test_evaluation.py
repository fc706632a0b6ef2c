"""Each metric must detect the degradation that it targets, and must accept real clips."""

import json
from dataclasses import replace

import pytest

from motionbook import data, experiments, gan
from motionbook.experiments.evaluation import HELD_OUT_ROW, TRAINING_ROW
from motionbook.experiments.metrics.evaluator import partition_seen_by_run

SIZE = gan.Size(16, 32, 2, fps=12.5)


@pytest.fixture(scope="module")
def evaluator():
    return experiments.Evaluator(*data.split(data.load("puppets")), SIZE, count=60)


@pytest.fixture(scope="module")
def control_scores(evaluator):
    return experiments.score_real_clips(evaluator) | experiments.score_degraded_clips(evaluator)


@pytest.fixture(scope="module")
def trained_run(puppet_recordings, tmp_path_factory):
    return gan.train(puppet_recordings, tmp_path_factory.mktemp("run"), preset="ci", split=1, steps=1)


@pytest.mark.parametrize(
    ("degradation", "metric"),
    [
        ("frozen", "motion_mmd"),
        ("shuffled", "motion_mmd"),
        ("blurred", "appearance_mmd"),
        ("noisy", "appearance_mmd"),
        ("noisy", "motion_mmd"),
        ("collapsed", "motion_mmd"),
        ("collapsed", "appearance_mmd"),
    ],
)
def test_mmd_of_degraded_clips_exceeds_that_of_training_clips(control_scores, degradation, metric):
    training_score = control_scores[TRAINING_ROW][metric]
    assert control_scores[degradation][metric].low > training_score.high > 0 > training_score.low


@pytest.mark.parametrize("degradation", ["frozen", "shuffled"])
def test_conditional_metrics_detect_video_that_ignores_its_flow(control_scores, degradation):
    degraded_scores = control_scores[degradation]
    held_out_scores = control_scores[HELD_OUT_ROW]
    assert degraded_scores["flow_mismatch"].low > 0.85
    assert held_out_scores["flow_mismatch"].high < 0.45
    assert degraded_scores["right_action"].high < held_out_scores["right_action"].low


def test_class_shares_detect_mode_collapse(control_scores):
    def count_covered_classes(row):
        return sum(share.value >= 0.04 for share in experiments.get_class_shares(control_scores[row]).values())

    assert count_covered_classes("collapsed") <= 2
    assert count_covered_classes(TRAINING_ROW) >= 9


def test_nearest_clip_search_detects_exact_and_degraded_copies(control_scores, evaluator):
    assert control_scores[TRAINING_ROW]["nearest_training_clip"].high == 0
    assert control_scores[HELD_OUT_ROW]["nearest_training_clip"].low > 15
    copies = evaluator.training_clips.batch(12, seed=5).video
    degraded_copies = experiments.degrade_clips(copies)
    for degradation in ("blurred", "noisy"):
        nearest_clips = experiments.find_nearest_clips(degraded_copies[degradation], evaluator.training_clips)
        assert experiments.compute_pixel_distance(nearest_clips, copies).mean() < 2


def get_groups(recordings):
    """Return the set of group names in `recordings`."""
    return {recording.group for recording in recordings}


def test_partition_holds_out_only_groups_unseen_in_training(trained_run):
    _, unseen_videos = partition_seen_by_run(trained_run, data.load("puppets")[:30])
    assert get_groups(unseen_videos) == {"puppet00", "puppet02"}


def test_partition_detects_renamed_copies_of_training_videos(trained_run):
    renamed_videos = [
        replace(video, name=f"copy of {video.name}", group=f"renamed {video.group}")
        for video in data.load("puppets")[:30]
    ]
    seen_videos, _ = partition_seen_by_run(trained_run, renamed_videos)
    assert get_groups(seen_videos) == {"renamed puppet01"}


def test_evaluate_excludes_the_training_groups_of_a_parent_run(trained_run, puppet_recordings, tmp_path):
    fine_tuned_run = gan.train(puppet_recordings[:2], tmp_path, start=trained_run.directory, steps=1)
    _, unseen_videos = partition_seen_by_run(fine_tuned_run, data.load("puppets")[:30])
    assert get_groups(unseen_videos) == {"puppet02"}
    with pytest.raises(ValueError, match="unseen in training, not 0"):
        experiments.evaluate(fine_tuned_run, puppet_recordings)


def test_evaluate_omits_the_probe_if_an_official_split_shares_groups(trained_run, puppet_recordings):
    videos = [
        replace(video, partitions=(partition,)) for video in puppet_recordings[:2] for partition in ("training", "test")
    ]
    result = experiments.evaluate(trained_run, videos, count=8)
    assert result["probe"] is None
    assert "FTGAN" in result["scores"]


@pytest.mark.parametrize("has_labelled_training_videos", [False, True], ids=["unlabelled test only", "labelled"])
def test_evaluate_returns_valid_json(trained_run, puppet_recordings, has_labelled_training_videos):
    videos = puppet_recordings
    if not has_labelled_training_videos:
        videos = [replace(video, label=None) for video in puppet_recordings[:2]]
    result = json.loads(json.dumps(experiments.evaluate(trained_run, videos, count=8), allow_nan=False))
    scores = result["scores"]
    assert result["test_groups"] == ["puppet00"]
    assert scores["FTGAN"]["appearance_mmd"][0] > 300
    assert list(experiments.score_table(scores).index) == list(scores)
    assert ("right_action" in scores["TextureGAN"]) == has_labelled_training_videos
    assert ("nearest_training_clip" in scores["FTGAN"]) == has_labelled_training_videos
    assert (result["probe"] is not None) == has_labelled_training_videos
    assert (result["probe_intervals"] is not None) == has_labelled_training_videos
