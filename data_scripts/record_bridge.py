"""Score the pretrained FlowGAN with motion primitives, and the pretrained TextureGAN on flow rendered from them."""

import time

import numpy as np
from record_writer import save_record

from motionbook import data, experiments, gan, primitives
from motionbook.experiments import questions
from motionbook.experiments.metrics.features import compute_action_features
from motionbook.experiments.questions.motion_scripts import extract_flow_instances, render_soft_string
from motionbook.primitives.strings import make_set_string
from motionbook.primitives.vocabulary import compute_hard_activations, compute_soft_activations

SEEDS = [0, 1, 2]
VOCABULARY_VIDEO_COUNT = 120
TEST_CLIP_COUNT = 120


def score_action_preservation(
    run: gan.Run, model: primitives.MotionPrimitives, evaluator: experiments.Evaluator, seed: int = 0
) -> dict[str, np.ndarray]:
    """Encode the real clips of `evaluator` as strings of `model`, render those as flow, and generate video with `run`.

    Return, for each encoding and clip, 100 if the evaluator's classifier predicts the original action and 0 if not.
    """
    if evaluator.classifier is None:
        raise ValueError("`evaluator` has no action classifier. Construct it with labelled training videos.")
    real = evaluator.real
    size = run.config.size
    soft_string_flow = []
    set_string_flow = []
    for instances in extract_flow_instances(model, real.flow, size.fps):
        soft_string_flow.append(render_soft_string(model, compute_soft_activations(instances, model.primitives_), size))
        script = make_set_string(compute_hard_activations(instances, model.primitives_)) or [set()]
        set_string_flow.append(questions.draw_script(model, script, size))
    flow_by_encoding = {
        "the true flow": real.flow,
        "a soft string": np.stack(soft_string_flow),
        "a string of sets": np.stack(set_string_flow),
        "another clip's string": np.roll(np.stack(set_string_flow), 1, axis=0),
    }
    scores = {}
    for encoding, flow_clips in flow_by_encoding.items():
        features = compute_action_features(experiments.measure_flow(run.paint(flow_clips, seed).video))
        scores[encoding] = 100 * (evaluator.classifier.predict(features) == real.labels)
    return scores


def average_over_seeds(seed_scores: list[dict[str, np.ndarray]]) -> dict[str, experiments.Estimate]:
    """Average each row's per-clip scores over `seed_scores`, and compute a bootstrap interval over the clips."""
    return {
        row: experiments.compute_bootstrap_interval(np.mean([scores[row] for scores in seed_scores], axis=0))
        for row in seed_scores[0]
    }


def main() -> None:
    start_time = time.monotonic()
    run = gan.load()
    size = run.config.size
    train_videos, test_videos = data.split(data.load("puppet_crowd"))
    evaluator = experiments.Evaluator(train_videos[: 2 * VOCABULARY_VIDEO_COUNT], test_videos, size, TEST_CLIP_COUNT)
    train_clips = data.Clips(train_videos[:VOCABULARY_VIDEO_COUNT], size)
    similarities = []
    accuracies = []
    for seed in SEEDS:
        model = questions.learn_vocabulary(train_clips.videos, size, seed)
        similarities.append(questions.score_nearest_string(run, model, train_clips, evaluator.real.flow, seed))
        accuracies.append(score_action_preservation(run, model, evaluator, seed))
    save_record(
        "bridge",
        command="python data_scripts/record_bridge.py",
        settings={"weights": "shipped", "videos for the vocabulary": VOCABULARY_VIDEO_COUNT, "count": TEST_CLIP_COUNT},
        data="puppet_crowd, split 1",
        seeds=SEEDS,
        seconds=time.monotonic() - start_time,
        results={"familiarity": average_over_seeds(similarities), "scripts": average_over_seeds(accuracies)},
    )


if __name__ == "__main__":
    main()
