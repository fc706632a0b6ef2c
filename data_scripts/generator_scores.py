"""Scores of a flow generator and of a texture generator, each alone."""

import numpy as np
from sklearn.pipeline import Pipeline

from motionbook import experiments, gan
from motionbook.experiments.metrics.clip_metrics import MOTION_THRESHOLD
from motionbook.experiments.metrics.evaluator import Scores, sample_balanced_clips
from motionbook.experiments.metrics.features import compute_action_features, fit_action_classifier

PROBED_LATENT_COUNT = 64  # appearance latents that are searched for one that erases the figure
PROBE_FLOW_COUNT = 4  # flow clips for each of them


def fit_flow_classifier(evaluator: experiments.Evaluator) -> Pipeline:
    """Fit an action classifier to the dataset's own flow, for generated flow that no video is made from."""
    assert evaluator.training_clips is not None
    clips = sample_balanced_clips(evaluator.training_clips, 2 * evaluator.count, seed=2)
    return fit_action_classifier(clips.flow, clips.labels)


def score_flow(flow_clips: np.ndarray, evaluator: experiments.Evaluator, classifier: Pipeline) -> Scores:
    """Score `flow_clips`, (N, T, H, W, 2), by the flow MMD, by precision and recall, and by the rarest action's share.

    Precision and recall use the features of the action `classifier`, which are invariant to position and phase.
    """
    features = compute_action_features(flow_clips)
    predictions = classifier.predict(features)
    real_features = compute_action_features(evaluator.real.flow)
    sources = np.arange(len(features)).astype(str)
    metrics = experiments.compute_distribution_metrics(real_features, features, evaluator.real.sources, sources)
    return {
        "flow_mmd": evaluator.compute_flow_mmd(flow_clips),
        "flow_kid": metrics["kid"],
        "flow_precision": metrics["precision"],
        "flow_recall": metrics["recall"],
        "rarest_action": estimate_rarest_share(predictions, classifier),
    }


def compute_mean_colours(videos: np.ndarray, flow_clips: np.ndarray) -> np.ndarray:
    """Return the mean colour, (N, 3), of the pixels of each of `videos` that move in `flow_clips`, or NaN."""
    masks = np.linalg.norm(flow_clips, axis=-1) > MOTION_THRESHOLD
    return np.array(
        [
            clip[mask].mean(axis=0) if mask.any() else np.full(3, np.nan)
            for clip, mask in zip(videos, masks, strict=True)
        ]
    )


def measure_colour_change(run: gan.Run, evaluator: experiments.Evaluator, seed: int = 0) -> experiments.Estimate:
    """Measure the change in the figure's mean colour, in levels of 255, when only the flow changes.

    The other flow shows the same action, so that the same body parts move, and comes from another person.
    """
    real = evaluator.real
    partner_indices = np.arange(len(real.labels))
    for label in set(real.labels):
        class_indices = np.flatnonzero(real.labels == label)
        partner_indices[class_indices] = np.roll(class_indices, 1)
    first_colours, second_colours = (
        compute_mean_colours(run.paint(flow_clips, seed).video, flow_clips)
        for flow_clips in (real.flow, real.flow[partner_indices])
    )
    return experiments.compute_bootstrap_interval(np.abs(first_colours - second_colours).mean(axis=1), real.sources)


def measure_latent_mismatches(run: gan.Run, evaluator: experiments.Evaluator, seed: int = 0) -> np.ndarray:
    """Return the mean flow mismatch of each of 64 appearance latents. It is about 1 if a latent erases the figure."""
    flow_clips = evaluator.real.flow[:PROBE_FLOW_COUNT]
    mismatches = []
    for z in np.random.default_rng(seed).standard_normal((PROBED_LATENT_COUNT, gan.layers.LATENT_DIM)):
        videos = run.paint(flow_clips, z=np.tile(z, (len(flow_clips), 1))).video
        mismatches.append(experiments.flow_mismatch(videos, flow_clips).mean())
    return np.array(mismatches)


def score_flow_generator(run: gan.Run, evaluator: experiments.Evaluator, classifier: Pipeline, seed: int = 0) -> Scores:
    """Score the unconditional flow of `run`, and if it has classes, how often its flow shows a requested action."""
    scores = score_flow(run.sample_flow(evaluator.count, seed), evaluator, classifier)
    if run.config.class_names:
        flow_clips, actions = sample_each_action(run, evaluator.count, seed)
        is_correct = classifier.predict(compute_action_features(flow_clips)) == actions
        scores["requested_action"] = experiments.compute_bootstrap_interval(is_correct)
    return scores


def sample_each_action(run: gan.Run, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Generate about `count` flow clips, equally many of each class of `run`. Return them, and their class names."""
    class_names = run.config.class_names
    clips_per_class = count // len(class_names)
    z = np.random.default_rng(seed).standard_normal((len(class_names), clips_per_class, gan.layers.LATENT_DIM))
    flow_clips = [run.sample_flow(z=class_z, action=name) for name, class_z in zip(class_names, z, strict=True)]
    return np.concatenate(flow_clips), np.repeat(class_names, clips_per_class)


def score_videos(videos: np.ndarray, evaluator: experiments.Evaluator, labels: np.ndarray | None = None) -> Scores:
    """Score `videos` as `Evaluator.score` does, without its slow search for copies. `labels` are expected actions."""
    assert evaluator.classifier is not None
    estimated_flow = experiments.measure_flow(videos)
    predictions = evaluator.classifier.predict(compute_action_features(estimated_flow))
    scores = evaluator.compute_feature_metrics(videos)
    scores["motion_mmd"] = evaluator.compute_motion_mmd(estimated_flow)
    scores["appearance_mmd"] = evaluator.compute_appearance_mmd(videos)
    if labels is None:
        scores["rarest_action"] = estimate_rarest_share(predictions, evaluator.classifier)
    else:
        scores["right_action"] = experiments.compute_bootstrap_interval(predictions == labels)
    return scores


def score_texture_generator(run: gan.Run, evaluator: experiments.Evaluator, seed: int = 0) -> Scores:
    """Score the videos that `run` generates from the held-out flow, and z's control over their appearance."""
    scores = score_videos(run.paint(evaluator.real.flow, seed).video, evaluator, evaluator.real.labels)
    mismatches = measure_latent_mismatches(run, evaluator, seed)
    scores["flow_mismatch"] = experiments.compute_bootstrap_interval(mismatches)
    scores["worst_flow_mismatch"] = experiments.Estimate(float(mismatches.max()), np.nan, np.nan)
    scores["colour_change"] = measure_colour_change(run, evaluator, seed)
    return scores


def estimate_rarest_share(predictions: np.ndarray, classifier: Pipeline) -> experiments.Estimate:
    """Return the fraction of `predictions` in the least frequent of the classes of `classifier`."""
    rarest_action = min(classifier.classes_, key=lambda action: np.sum(predictions == action))
    return experiments.compute_bootstrap_interval(predictions == rarest_action)
