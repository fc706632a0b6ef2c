"""The methods of Table 2. Each predicts the test labels of one split.

Section names, row names and cache keys are stored in `rows/` and `table2.json`. They are keys: do not reword them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from motionbook import baselines, data, gan, primitives
from motionbook.experiments.action_recognition import fit_similarity_methods
from motionbook.experiments.probing.features import (
    Readout,
    average_over_windows,
    describe,
    discriminators,
    extract_stream_features,
    flatten_last_layer,
    max_pool_layers,
)
from motionbook.experiments.probing.linear_probe import LabelledSplit, LogisticProbe, Probe, make_group_folds
from motionbook.experiments.probing.table2_context import STREAMS, Predictions, SplitContext
from motionbook.experiments.probing.training import (
    ClipClassifier,
    make_discriminator_classifier,
    make_stream_classifier,
    train_contrastive,
)

TABLE_SECTION = "table"  # columns are streams
FEW_SHOT_SECTION = "labels"  # columns are labelled examples per class
SNAPSHOT_SECTION = "steps"  # columns are GAN training steps

UNTRAINED_ROW = "untrained"
FTGAN_ROW = "FTGAN"
CONTRASTIVE_ROW = "contrast alone"
FTGAN_CONTRASTIVE_ROW = "FTGAN + contrast"
LEAKY_ROW = "untrained, groups ignored (wrong)"
TWO_STREAM_ROW = "two-stream, supervised"

READOUTS: dict[str, Readout] = {"": flatten_last_layer, ", pooled": max_pool_layers}  # by the suffix of the row name
UNTRAINED_CONTROLS = {  # for each row of trained discriminators, the row with the same readout and initial weights
    row + suffix: UNTRAINED_ROW + suffix
    for row in (FTGAN_ROW, CONTRASTIVE_ROW, FTGAN_CONTRASTIVE_ROW)
    for suffix in READOUTS
}

CROSS_FIT_FOLD_COUNT = 3


def compute_ftgan_rows(context: SplitContext) -> Iterator[Predictions]:
    """Yield the predictions of probes on FTGAN's discriminators before, after and during adversarial training."""
    gan_steps = context.get_trained_run().steps
    probe_row = partial(_probe_discriminators, context, contrastive=False)
    yield context.load_or_compute((UNTRAINED_ROW,), partial(probe_row, UNTRAINED_ROW, trained=False))
    yield context.load_or_compute((FTGAN_ROW, gan_steps), partial(probe_row, FTGAN_ROW, trained=True))
    yield context.load_or_compute(("flow zeroed", gan_steps), partial(_probe_with_zero_flow, context))
    for stage in STREAMS:
        for step in context.find_snapshots(stage):
            yield context.load_or_compute(("mark", stage, step), partial(_probe_snapshot, context, stage, step))


def compute_contrastive_rows(context: SplitContext) -> Iterator[Predictions]:
    """Yield the predictions of probes on the untrained and the trained discriminators, after contrastive training."""
    for row, trained in ((CONTRASTIVE_ROW, False), (FTGAN_CONTRASTIVE_ROW, True)):
        gan_steps = context.get_trained_run().steps if trained else None
        key = (row, context.preset.contrastive_steps, gan_steps)
        yield context.load_or_compute(key, partial(_probe_discriminators, context, row, trained, contrastive=True))


def compute_control_rows(context: SplitContext) -> Iterator[Predictions]:
    """Yield the predictions of the controls that the paper lacks: hand-crafted features, and a split with leakage."""
    yield context.load_or_compute(("simple",), partial(_probe_handcrafted_features, context))
    yield context.load_or_compute(("leaky",), partial(_probe_with_group_leakage, context))
    yield context.load_or_compute(("primitives",), partial(_classify_with_primitives, context))


def compute_baseline_rows(context: SplitContext) -> Iterator[Predictions]:
    """Yield the predictions of the paper's baselines. An RGB network is listed in the "texture" column."""
    supervised_steps = context.preset.supervised_steps
    yield context.load_or_compute(("two-stream", supervised_steps), partial(_classify_with_two_streams, context))
    for model_name in ("vgan", "tgan"):
        gan_steps = context.get_trained_run(model_name).steps
        yield context.load_or_compute((model_name, gan_steps), partial(_probe_baseline_gan, context, model_name))
    key = ("vgan supervised", context.get_trained_run("vgan").steps, supervised_steps)
    yield context.load_or_compute(key, partial(_classify_with_supervised_vgan, context))


def _probe_discriminators(context: SplitContext, row: str, trained: bool, contrastive: bool) -> Predictions:
    """Probe FTGAN's discriminators with each readout, after contrastive training if `contrastive`."""
    run = context.get_trained_run()
    split = context.split
    stream_discriminators = discriminators(run, trained)
    if contrastive:
        step_count = context.preset.contrastive_steps
        for stream, discriminator in stream_discriminators.items():
            path = context.get_checkpoint_path(f"{stream} contrast", step_count, run.steps if trained else None)
            clips = context.make_clips(context.train_videos)
            stream_discriminators[stream] = train_contrastive(
                discriminator, run, clips, step_count, path, context.show_progress
            )

    predictions: Predictions = {}
    for suffix, readout in READOUTS.items():
        is_pooled = readout is max_pool_layers
        mirror = is_pooled and context.is_flip_invariant
        stream_features = extract_stream_features(stream_discriminators, run, split.videos, readout, mirror)
        for column, labels in split.fit_predict_streams(stream_features).items():
            predictions[TABLE_SECTION, row + suffix, column] = labels
        if is_pooled:
            for shot_count, labels in split.fit_predict_few_shot(stream_features["flow"]).items():
                predictions[FEW_SHOT_SECTION, row, str(shot_count)] = labels
    return predictions


def _probe_with_zero_flow(context: SplitContext) -> Predictions:
    run = context.get_trained_run()
    features = describe(discriminators(run)["texture"], run, context.split.videos, zero_flow=True)
    return {(TABLE_SECTION, "FTGAN, flow zeroed", "texture"): context.split.fit_predict(features)}


def _probe_snapshot(context: SplitContext, stage: str, step: int) -> Predictions:
    run = gan.load(context.find_snapshots(stage)[step], context.device)
    predictions: Predictions = {}
    for suffix, readout in READOUTS.items():
        mirror = readout is max_pool_layers and context.is_flip_invariant
        features = describe(discriminators(run)[stage], run, context.split.videos, readout, mirror)
        predictions[SNAPSHOT_SECTION, stage + suffix, str(step)] = context.split.fit_predict(features)
    return predictions


def _probe_handcrafted_features(context: SplitContext) -> Predictions:
    split = context.split
    mean_frames = average_over_windows(_compute_mean_frame, context.get_trained_run(), split.videos)
    histograms = baselines.flow_histograms(split.videos)
    if context.is_flip_invariant:
        histograms = histograms + baselines.flow_histograms(split.videos, mirrored=True)
    return {
        (TABLE_SECTION, "mean frame", "texture"): split.fit_predict(mean_frames),
        (TABLE_SECTION, "flow histogram", "flow"): split.fit_predict(_apply_hellinger_map(histograms)),
    }


def _compute_mean_frame(video: Tensor, flow: Tensor) -> Tensor:
    """Return the temporal mean of each clip of `video`, pooled to 8×8 and flattened. `flow` is unused."""
    return adaptive_avg_pool2d(video.mean(dim=2), 8).flatten(1)


def _apply_hellinger_map(histograms: np.ndarray) -> np.ndarray:
    """L1-normalise each row of `histograms` and take its square root, the usual input to a linear classifier."""
    return np.sqrt(histograms / histograms.sum(axis=1, keepdims=True).clip(min=1e-12))


def _classify_with_primitives(context: SplitContext) -> Predictions:
    """Classify histograms of motion primitives with the linear probe, and their strings with kernel ridge."""
    split = context.split
    model = primitives.model_for(context.subject, progress=context.show_progress)
    try:
        histograms = model.fit(split.training).transform(split.videos)
    except primitives.NoMotionError:
        return {}
    labels = split.fit_predict(_apply_hellinger_map(histograms))
    predictions = {(TABLE_SECTION, "motion primitives, histogram", "flow"): labels}
    if len(split.videos) <= primitives.MAX_VIDEOS:
        (method,) = fit_similarity_methods({"tuned": model}, split.training, split.videos, ["string"], controls=False)
        train_indices, test_indices = _get_split_indices(split)
        labels = method.predict_kernel_ridge(train_indices, split.train_labels, test_indices)
        predictions[TABLE_SECTION, "motion primitives, strings", "flow"] = labels
    return predictions


def _probe_with_group_leakage(context: SplitContext) -> Predictions:
    """Predict the test labels by three-fold cross-validation over all videos, deliberately ignoring their groups."""
    run = context.get_trained_run()
    videos = [replace(video, group=str(index)) for index, video in enumerate(context.split.videos)]
    test_offset = len(context.split.training)
    stream_features = extract_stream_features(discriminators(run, trained=False), run, videos)
    video_folds = np.random.default_rng(0).permutation(len(videos)) % 3
    test_folds = video_folds[test_offset:]

    stream_labels = {stream: np.empty(len(test_folds), object) for stream in stream_features}
    for fold_index in np.unique(test_folds):
        train_indices = np.flatnonzero(video_folds != fold_index)
        query_indices = test_offset + np.flatnonzero(test_folds == fold_index)
        if len({videos[index].label for index in train_indices}) < 2:
            return {}
        fold = LabelledSplit([videos[index] for index in train_indices], [videos[index] for index in query_indices])
        fold_indices = np.concatenate([train_indices, query_indices])
        for stream, features in stream_features.items():
            stream_labels[stream][query_indices - test_offset] = fold.fit_predict(features[fold_indices])
    return {(TABLE_SECTION, LEAKY_ROW, stream): labels.astype(str) for stream, labels in stream_labels.items()}


def _probe_baseline_gan(context: SplitContext, model_name: str) -> Predictions:
    """Probe the discriminator of `model_name`, trained and untrained, with the classifier that its paper uses."""
    run = context.get_trained_run(model_name)
    row = "VGAN + logistic regression" if model_name == "vgan" else "TGAN + SVM"
    predictions: Predictions = {}
    for prefix, trained in (("", True), ("untrained ", False)):
        features = describe(discriminators(run, trained)["video"], run, context.split.videos)
        probe = LogisticProbe() if model_name == "vgan" else Probe()
        predictions[TABLE_SECTION, prefix + row, "texture"] = context.split.fit_predict(features, probe)
    return predictions


def _classify_with_supervised_vgan(context: SplitContext) -> Predictions:
    run = context.get_trained_run("vgan")
    split = context.split
    predictions: Predictions = {}
    for row, trained in (("VGAN, supervised from random weights", False), ("VGAN, fine-tuned", True)):
        classifier = make_discriminator_classifier(discriminators(run, trained)["video"], len(split.classes))
        gan_steps = run.steps if trained else None
        probabilities = _train_and_predict(
            context, classifier, "vgan supervised", gan_steps, split.training, split.test
        )
        predictions[TABLE_SECTION, row, "texture"] = split.classes[probabilities.argmax(axis=1)]
    return predictions


def _classify_with_two_streams(context: SplitContext) -> Predictions:
    """Train both supervised streams, and fuse their class probabilities with an SVM.

    The SVM is fitted on out-of-fold probabilities, because a network is overconfident on its own training videos.
    """
    split = context.split
    videos = split.videos
    class_count = len(split.classes)
    train_indices, test_indices = _get_split_indices(split)
    cross_fit_folds = make_group_folds(split.train_labels, split.train_groups, CROSS_FIT_FOLD_COUNT)
    folds = [(train_indices, test_indices), *cross_fit_folds]

    predictions: Predictions = {}
    stream_probabilities = {stream: np.zeros((len(videos), class_count), np.float32) for stream in STREAMS}
    for stream, probabilities in stream_probabilities.items():
        for fold_index, (fit_indices, query_indices) in enumerate(folds):
            classifier = make_stream_classifier(stream, context.get_trained_run(), class_count)
            train_videos = [videos[index] for index in fit_indices]
            query_videos = [videos[index] for index in query_indices]
            probabilities[query_indices] = _train_and_predict(
                context, classifier, f"{stream} stream", fold_index, train_videos, query_videos
            )
        predictions[TABLE_SECTION, TWO_STREAM_ROW, stream] = split.classes[probabilities[test_indices].argmax(axis=1)]
    predictions[TABLE_SECTION, TWO_STREAM_ROW, "fused"] = split.fit_predict(stream_probabilities)
    return predictions


def _train_and_predict(
    context: SplitContext,
    classifier: ClipClassifier,
    network_name: str,
    checkpoint_key: object,
    train_videos: Sequence[data.Recording],
    query_videos: Sequence[data.Recording],
) -> np.ndarray:
    """Train `classifier` on `train_videos`, and return its class probabilities for `query_videos`."""
    run = context.get_trained_run()
    step_count = context.preset.supervised_steps
    checkpoint_path = context.get_checkpoint_path(network_name, step_count, checkpoint_key)
    clips = context.make_clips(train_videos)
    classifier.fit(run, clips, context.split.classes, step_count, checkpoint_path, context.show_progress)
    return classifier.predict_proba(run, query_videos, context.is_flip_invariant)


def _get_split_indices(split: LabelledSplit) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the training videos and of the test videos in `split.videos`."""
    return np.arange(len(split.training)), np.arange(len(split.training), len(split.videos))
