"""Record the scores of the pretrained weights on the puppets that were held out from their training."""

import time

import numpy as np
from generator_scores import compute_mean_colours
from record_writer import save_record

from motionbook import data, experiments, gan, show, video
from motionbook.experiments.metrics.clip_metrics import MOTION_THRESHOLD
from motionbook.experiments.metrics.evaluator import Scores
from motionbook.experiments.metrics.features import compute_action_features

DISPLAYED_COUNT = 8  # samples shown beside their nearest training clips


def measure_input_effects(run: gan.Run, evaluator: experiments.Evaluator, seed: int = 0) -> dict[str, Scores]:
    """Measure how the videos of `run` change with only the latent vector, and with only the held-out flow.

    The difference between two real clips is the control. "background change" is the median difference over the pixels
    that never move, and "figure change" is the difference in the mean colour of the moving pixels. Both are in
    intensity levels (0 to 255).
    """
    real = evaluator.real
    other_flow = np.roll(real.flow, 1, axis=0)
    generated_videos = run.paint(real.flow, seed).video
    # Each is (first videos, second videos, the flow of the second). The first videos follow real.flow.
    comparisons = {
        "another z, same flow": (generated_videos, run.paint(real.flow, seed + 1).video, real.flow),
        "same z, another flow": (generated_videos, run.paint(other_flow, seed).video, other_flow),
        "two real clips": (real.video, np.roll(real.video, 1, axis=0), other_flow),
    }
    first_motion_masks = np.linalg.norm(real.flow, axis=-1) > MOTION_THRESHOLD
    rows = {}
    for name, (first_videos, second_videos, second_flow) in comparisons.items():
        second_motion_masks = np.linalg.norm(second_flow, axis=-1) > MOTION_THRESHOLD
        is_foreground = (first_motion_masks | second_motion_masks).any(axis=1)  # (N, H, W)
        pixel_differences = np.abs(first_videos.mean(axis=1) - second_videos.mean(axis=1)).mean(axis=-1)
        background_differences = np.ma.array(pixel_differences, mask=is_foreground)
        first_colours = compute_mean_colours(first_videos, real.flow)
        second_colours = compute_mean_colours(second_videos, second_flow)
        effects = {
            "background change": np.ma.median(background_differences, axis=(1, 2)).filled(np.nan),
            "figure change": np.abs(first_colours - second_colours).mean(axis=1),
        }
        if evaluator.classifier:
            first_predictions, second_predictions = (
                evaluator.classifier.predict(compute_action_features(experiments.measure_flow(videos)))
                for videos in (first_videos, second_videos)
            )
            effects["same action (%)"] = 100 * (first_predictions == second_predictions)
        rows[name] = {
            effect: experiments.compute_bootstrap_interval(values, real.sources) for effect, values in effects.items()
        }
    return rows


def main() -> None:
    """Write the record, and the video of FTGAN's samples beside their nearest training clips."""
    start_time = time.monotonic()
    runs = {model_name: gan.load(model=model_name) for model_name in gan.checkpoints.PRETRAINED_MODELS}
    ftgan = runs["ftgan"]
    evaluator = experiments.make_evaluator(ftgan, data.load("puppet_crowd"))
    scores = experiments.score_real_clips(evaluator)
    scores |= experiments.score_degraded_clips(evaluator)
    scores |= experiments.score_warping_baseline(evaluator)
    for run in runs.values():
        scores |= experiments.score_model(run, evaluator)

    assert evaluator.training_clips is not None
    samples = ftgan.sample(DISPLAYED_COUNT).video
    nearest_clips = experiments.find_nearest_clips(samples, evaluator.training_clips)
    grid = show.make_row_grid({"generated": samples, "the nearest training clip": nearest_clips})
    video.write(experiments.RESULTS_DIRECTORY / "shipped_nearest.mp4", grid, ftgan.config.size.fps)
    results = {"scores": scores, "handles": measure_input_effects(ftgan, evaluator)}
    save_record(
        "shipped_scores",
        command="python data_scripts/record_shipped.py",
        settings={"count": evaluator.count, "steps": {model_name: run.steps for model_name, run in runs.items()}},
        data=f"puppet_crowd, split 1: {len(evaluator.test_clips.videos)} held-out videos",
        seeds=[0],
        seconds=time.monotonic() - start_time,
        results=results,
    )


if __name__ == "__main__":
    main()
