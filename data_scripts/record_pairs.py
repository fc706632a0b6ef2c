"""Measure how often the pretrained models generate a (scene, action) pair that their training set lacks."""

import time

import numpy as np
from record_writer import save_record

from motionbook import data, experiments, gan, show, video
from motionbook.experiments.metrics.evaluator import sample_balanced_clips
from motionbook.experiments.questions.ablations import SceneActionPair, get_performance
from motionbook.experiments.questions.scoring import SceneActionClassifier, generate_object_pairs, measure_ball_contrast

CLIP_COUNT = 480
PREVIEW_CLIP_COUNT = 6


def get_scene_and_action(recording: data.Recording) -> SceneActionPair:
    performance = get_performance(recording)
    return performance.scene, performance.action


def write_preview(clips: np.ndarray, pairs: list[SceneActionPair], withheld_scores: np.ndarray, fps: float) -> None:
    """Write a video of the first `clips` with non-zero `withheld_scores`, titled with their predicted `pairs`."""
    preview_indices = np.flatnonzero(withheld_scores)[:PREVIEW_CLIP_COUNT]
    titles = [f"{action}, {scene}" for scene, action in (pairs[index] for index in preview_indices)]
    grid = show.make_video_grid(list(clips[preview_indices]), PREVIEW_CLIP_COUNT, titles)
    video.write(experiments.RESULTS_DIRECTORY / "shipped_pairs.mp4", grid, fps)


def main() -> None:
    start_time = time.monotonic()
    ftgan_run = gan.load(model="ftgan")
    vgan_run = gan.load(model="vgan")
    size = ftgan_run.config.size
    videos = data.load("puppet_crowd")
    train_videos, test_videos = data.split(videos)
    classifier_videos = videos[: len(videos) // 2]
    control_videos = videos[len(videos) // 2 :]  # of other people than the classifier's
    classifier = SceneActionClassifier(
        classifier_videos, train_videos, get_scene_and_action, size, len(classifier_videos)
    )

    control_train_videos = [recording for recording in control_videos if recording in train_videos]
    train_clips = sample_balanced_clips(data.Clips(control_train_videos, size), CLIP_COUNT)
    reconstructions = ftgan_run.paint(train_clips.flow, z=ftgan_run.look_of(train_clips.video[:, 0]))
    clips_by_row = {
        "real, every pair": sample_balanced_clips(data.Clips(control_videos, size), CLIP_COUNT).video,
        "training clips": train_clips.video,
        "training clips, blurred": experiments.degrade_clips(train_clips.video)["blurred"],
        "TextureGAN, redrawing training clips": reconstructions.video,
        "FTGAN": ftgan_run.sample(CLIP_COUNT).video,
        "VGAN": vgan_run.sample(CLIP_COUNT).video,
    }
    predictions = {
        row: classifier.predict(clips, experiments.measure_flow(clips)) for row, clips in clips_by_row.items()
    }
    withheld_scores = {row: classifier.score_withheld_pairs(pairs) for row, pairs in predictions.items()}
    write_preview(clips_by_row["FTGAN"], predictions["FTGAN"], withheld_scores["FTGAN"], size.fps)

    ball_contrast = measure_ball_contrast(*generate_object_pairs(ftgan_run, test_videos))
    save_record(
        "shipped_pairs",
        command="python data_scripts/record_pairs.py",
        settings={"weights": "shipped", "count": CLIP_COUNT},
        data="puppet_crowd, split 1",
        seeds=[0],
        seconds=time.monotonic() - start_time,
        results={
            "unseen": sorted(classifier.withheld_pairs),
            "withheld pairs (%)": {
                row: experiments.compute_bootstrap_interval(scores) for row, scores in withheld_scores.items()
            },
            "ball drawn (%)": experiments.compute_bootstrap_interval(ball_contrast),
        },
    )


if __name__ == "__main__":
    main()
