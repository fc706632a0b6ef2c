"""Linear classifiers on frozen features, and the train/test split that they are evaluated on.

Standardisation, hyperparameter selection and fitting use only the rows passed to `fit`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from motionbook import data, gan
from motionbook.experiments.metrics.evaluator import partition_seen_by_run
from motionbook.experiments.metrics.intervals import Estimate, compute_bootstrap_interval
from motionbook.experiments.probing.features import discriminators, extract_stream_features

# The search grid. A tie goes to the earlier value.
C_VALUES = (1.0, 10.0, 100.0, 0.1)
FUSION_WEIGHTS = (1.0, 0.0, 0.9, 0.1, 0.75, 0.25, 0.5)  # of the first of two streams
FOLD_COUNT = 5
MAX_SAMPLES = 15_000  # the Gram matrix is quadratic in the sample count

SHOT_COUNTS = (1, 2, 4, 8, 16)  # labelled examples per class
FEW_SHOT_TRIALS = 10
FEW_SHOT_C = 10  # fixed, because so few examples cannot be cross-validated

StreamFeatures = np.ndarray | Mapping[str, np.ndarray]  # one stream, or up to two by name; each (samples, features)


def make_group_folds(
    labels: np.ndarray, groups: np.ndarray, fold_count: int = FOLD_COUNT
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Make stratified cross-validation folds that never split a group.

    Groups are sorted by class and assigned round-robin. A fold that would train on a single class is skipped.

    Args:
        labels: The class of each sample, shape (samples,).
        groups: The group of each sample, shape (samples,).
        fold_count: The maximum number of folds.

    Yields:
        The training indices and the validation indices of each fold.
    """
    _, first_sample_indices, group_indices = np.unique(groups, return_index=True, return_inverse=True)
    group_ranks = np.argsort(np.argsort(labels[first_sample_indices], kind="stable"))
    sample_folds = (group_ranks % fold_count)[group_indices]
    for fold_index in np.unique(sample_folds):
        is_validation = sample_folds == fold_index
        if len(set(labels[~is_validation])) > 1:
            yield np.flatnonzero(~is_validation), np.flatnonzero(is_validation)


def cross_validate(
    fit_predict: Callable[[np.ndarray, np.ndarray], np.ndarray], labels: np.ndarray, groups: np.ndarray
) -> float:
    """Return the accuracy of `fit_predict(train_indices, validation_indices)` over all folds, or 0 without folds."""
    is_correct = [
        fit_predict(train_indices, validation_indices) == labels[validation_indices]
        for train_indices, validation_indices in make_group_folds(labels, groups)
    ]
    return float(np.concatenate(is_correct).mean()) if is_correct else 0.0


class Probe:
    """A linear SVM on one feature stream, or on the weighted concatenation of two.

    The SVM is solved on the Gram matrix, so its cost is almost independent of the feature count.

    Args:
        c_values: Candidates for the inverse regularisation strength C. A tie goes to the earlier one.

    Attributes:
        C_: The selected C.
        weight_: The selected fusion weight of the first stream, in [0, 1].
        cv_scores_: The cross-validation accuracy of each (weight, C); NaN if there was only one candidate.
    """

    def __init__(self, c_values: Sequence[float] = C_VALUES) -> None:
        self.c_values = c_values

    def fit(self, features: StreamFeatures, labels: ArrayLike, groups: ArrayLike) -> Self:
        """Standardise `features`, select the hyperparameters by grouped cross-validation, and fit the SVM.

        Args:
            features: An array of shape (samples, features), or a mapping of two such streams.
            labels: The class of each sample, shape (samples,).
            groups: The group of each sample, shape (samples,). No fold splits a group.

        Returns:
            This probe.
        """
        streams = _list_streams(features)
        labels = np.asarray(labels)
        groups = np.asarray(groups)
        _validate_training_set(streams, labels, groups)
        self.scalers_ = [StandardScaler().fit(stream) for stream in streams]
        self.train_streams_ = self._scale_streams(streams)
        gram_matrices = [stream @ stream.T for stream in self.train_streams_]

        weights = FUSION_WEIGHTS if len(streams) == 2 else (1.0,)
        needs_search = len(weights) * len(self.c_values) > 1
        self.cv_scores_: dict[tuple[float, float], float] = {}
        for weight in weights:
            gram_matrix = _fuse_dot_products(gram_matrices, weight)
            for c in self.c_values:
                fit_predict = partial(_fit_predict_svm, gram_matrix, labels, c)
                self.cv_scores_[weight, c] = cross_validate(fit_predict, labels, groups) if needs_search else np.nan
        self.weight_, self.C_ = max(self.cv_scores_, key=self.cv_scores_.__getitem__)
        self.svm_ = _make_svm(self.C_).fit(_fuse_dot_products(gram_matrices, self.weight_), labels)
        return self

    def predict(self, features: StreamFeatures) -> np.ndarray:
        """Predict the class of each row of `features`.

        Args:
            features: The same streams as in `fit`, each of shape (queries, features).

        Returns:
            Labels, shape (queries,).
        """
        return self.svm_.predict(self._compute_kernel(features))

    def nearest(self, features: StreamFeatures) -> np.ndarray:
        """Find the nearest training sample to each row of `features`, by cosine similarity.

        Args:
            features: The same streams as in `fit`, each of shape (queries, features).

        Returns:
            Indices of training samples, shape (queries,).
        """
        squared_norms = [np.square(stream).sum(axis=1) for stream in self.train_streams_]
        train_norms = np.sqrt(_fuse_dot_products(squared_norms, self.weight_))
        return (self._compute_kernel(features) / train_norms.clip(min=1e-12)).argmax(axis=1)

    def _scale_streams(self, streams: list[np.ndarray]) -> list[np.ndarray]:
        return [_scale_features(scaler, stream) for scaler, stream in zip(self.scalers_, streams, strict=True)]

    def _compute_kernel(self, features: StreamFeatures) -> np.ndarray:
        """Return the dot products of `features` with the training samples, shape (queries, samples)."""
        streams = zip(self.scalers_, _list_streams(features), self.train_streams_, strict=True)
        products = [_scale_features(scaler, queries) @ samples.T for scaler, queries, samples in streams]
        return _fuse_dot_products(products, self.weight_)


class LogisticProbe:
    """Logistic regression on one feature stream, standardised and tuned as in `Probe`."""

    def fit(self, features: StreamFeatures, labels: ArrayLike, groups: ArrayLike) -> Self:
        """Select `C_` by cross-validation over `groups`, and fit the classifier to `features` and `labels`."""
        (stream,) = _list_streams(features)
        labels = np.asarray(labels)
        groups = np.asarray(groups)
        _validate_training_set([stream], labels, groups)
        self.scaler_ = StandardScaler().fit(stream)
        scaled_features = _scale_features(self.scaler_, stream)

        def fit_predict(c: float, train_indices: np.ndarray, validation_indices: np.ndarray) -> np.ndarray:
            classifier = _make_logistic_regression(c).fit(scaled_features[train_indices], labels[train_indices])
            return classifier.predict(scaled_features[validation_indices])

        self.C_ = max(C_VALUES, key=lambda c: cross_validate(partial(fit_predict, c), labels, groups))
        self.classifier_ = _make_logistic_regression(self.C_).fit(scaled_features, labels)
        return self

    def predict(self, features: StreamFeatures) -> np.ndarray:
        """Predict the class of each row of `features`."""
        (stream,) = _list_streams(features)
        return self.classifier_.predict(_scale_features(self.scaler_, stream))


class InsufficientLabelsError(ValueError):
    """A split has fewer than two training classes, or no test video from a held-out group."""


@dataclass(frozen=True)
class LabelledSplit:
    """Labelled training and test videos with no group in common. No method reads a test label.

    Args:
        training: The videos that a classifier is fitted on.
        test: The videos whose labels it predicts.

    Raises:
        InsufficientLabelsError: If a group is in both, `training` has fewer than two classes, or `test` is empty.
    """

    training: Sequence[data.Recording]
    test: Sequence[data.Recording]

    def __post_init__(self) -> None:
        shared_groups = {video.group for video in self.training} & {video.group for video in self.test}
        if shared_groups:
            raise InsufficientLabelsError(
                f"Cannot test on held-out groups: the group {min(shared_groups)} is on both sides of the split."
            )
        if len(self.classes) < 2:
            raise InsufficientLabelsError(
                f"Cannot classify: expected training videos of at least two classes, got {len(self.classes)}. "
                "Put each class in its own subdirectory."
            )
        if not self.test:
            raise InsufficientLabelsError(
                "Cannot classify: expected at least one labelled test video from a held-out group, got 0. "
                "Add labelled videos of another group."
            )

    @property
    def videos(self) -> list[data.Recording]:
        """The training videos, then the test videos: the row order of every feature array."""
        return [*self.training, *self.test]

    @cached_property
    def train_labels(self) -> np.ndarray:
        """The label of each training video."""
        return np.array([video.label for video in self.training])

    @cached_property
    def train_groups(self) -> np.ndarray:
        """The group of each training video."""
        return np.array([video.group for video in self.training])

    @property
    def classes(self) -> np.ndarray:
        """The distinct training labels, sorted."""
        return np.unique(self.train_labels)

    def fit_predict(self, features: StreamFeatures, probe: Probe | LogisticProbe | None = None) -> np.ndarray:
        """Fit `probe` on the training rows of `features`, and predict the labels of the test rows.

        Args:
            features: One stream or a mapping of two, with one row for each of `videos`.
            probe: An unfitted classifier. The default is `Probe()`.

        Returns:
            Labels, shape (test videos,).
        """
        train_count = len(self.training)
        probe = probe or Probe()
        probe.fit(_select_rows(features, slice(train_count)), self.train_labels, self.train_groups)
        return probe.predict(_select_rows(features, slice(train_count, None)))

    def fit_predict_streams(self, stream_features: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Apply `fit_predict` to each stream alone and, if there are two, to their fusion.

        Args:
            stream_features: Features by stream name, with one row for each of `videos`.

        Returns:
            Labels of shape (test videos,) for each stream name, and for "fused".
        """
        predictions = {stream: self.fit_predict(features) for stream, features in stream_features.items()}
        if len(stream_features) == 2:
            predictions["fused"] = self.fit_predict(stream_features)
        return predictions

    def fit_predict_few_shot(self, features: np.ndarray) -> dict[int, np.ndarray]:
        """Predict the test labels from k random training examples per class, in ten trials.

        Args:
            features: One stream, with one row for each of `videos`.

        Returns:
            Labels of shape (trials, test videos) for each k in 1, 2, 4, 8 and 16 that the smallest class allows.
        """
        rng = np.random.default_rng(0)
        class_indices = [np.flatnonzero(self.train_labels == label) for label in self.classes]
        min_class_size = min(map(len, class_indices))

        def run_trial(shot_count: int) -> np.ndarray:
            train_indices = np.concatenate([rng.permutation(indices)[:shot_count] for indices in class_indices])
            probe = Probe([FEW_SHOT_C])
            probe.fit(features[train_indices], self.train_labels[train_indices], self.train_groups[train_indices])
            return probe.predict(features[len(self.training) :])

        return {
            shot_count: np.array([run_trial(shot_count) for _ in range(FEW_SHOT_TRIALS)])
            for shot_count in SHOT_COUNTS
            if shot_count <= min_class_size
        }


def make_labelled_split(run: gan.Run, videos: Sequence[data.Recording]) -> LabelledSplit:
    """Split `videos` into the groups that `run` was trained on and the held-out groups.

    If the former have fewer than two classes, as when `run` was trained on another dataset, split the latter instead.

    Args:
        run: The run whose discriminators will be probed.
        videos: The dataset. Unlabelled and unreadable videos are dropped.

    Raises:
        InsufficientLabelsError: If no valid split exists.
    """
    videos = run.config.prepare_videos(videos)
    unreadable = data.cache_windows(select_labelled(videos), run.config.size)
    seen_videos, unseen_videos = partition_seen_by_run(run, videos)
    training = [video for video in select_labelled(seen_videos) if video.name not in unreadable]
    test = [video for video in select_labelled(unseen_videos) if video.name not in unreadable]
    if len({video.label for video in training}) < 2 and test:
        training, test = data.split(test)
    return LabelledSplit(training, test)


def evaluate_probes(run: gan.Run, split: LabelledSplit) -> dict[str, Estimate]:
    """Measure the linear-probe accuracy of the discriminators of `run`, trained and at their initial weights.

    Args:
        run: A run of any model.
        split: The videos to fit and test on, usually from `make_labelled_split`.

    Returns:
        Test accuracy in [0, 1] for each stream, and again with the prefix `untrained_`. Intervals resample groups.
    """
    test_labels = np.array([video.label for video in split.test])
    test_groups = np.array([video.group for video in split.test])
    accuracies = {}
    for prefix, trained in (("", True), ("untrained_", False)):
        stream_features = extract_stream_features(discriminators(run, trained), run, split.videos)
        for stream, predictions in split.fit_predict_streams(stream_features).items():
            accuracies[prefix + stream] = compute_bootstrap_interval(predictions == test_labels, test_groups)
        del stream_features  # gigabytes on a large dataset: release them before the next extraction
    return accuracies


def select_labelled(videos: Sequence[data.Recording]) -> list[data.Recording]:
    """Return those of `videos` that have a label."""
    return [video for video in videos if video.label is not None]


def _scale_features(scaler: StandardScaler, features: np.ndarray) -> np.ndarray:
    """Standardise `features` and scale the rows to a norm of about 1, so that C is comparable across streams."""
    scaled_features = scaler.transform(features)
    scaled_features /= np.sqrt(scaled_features.shape[1], dtype=scaled_features.dtype)
    return scaled_features


def _make_svm(c: float) -> SVC:
    return SVC(C=c, kernel="precomputed")


def _make_logistic_regression(c: float) -> LogisticRegression:
    return LogisticRegression(C=c, max_iter=1000)


def _fit_predict_svm(
    gram_matrix: np.ndarray, labels: np.ndarray, c: float, train_indices: np.ndarray, validation_indices: np.ndarray
) -> np.ndarray:
    svm = _make_svm(c).fit(gram_matrix[np.ix_(train_indices, train_indices)], labels[train_indices])
    return svm.predict(gram_matrix[np.ix_(validation_indices, train_indices)])


def _fuse_dot_products(products: list[np.ndarray], weight: float) -> np.ndarray:
    """Combine per-stream `products` into those of the concatenation [√weight · first, √(1 - weight) · second]."""
    if len(products) == 1:
        return products[0]
    return weight * products[0] + (1 - weight) * products[1]


def _list_streams(features: StreamFeatures) -> list[np.ndarray]:
    streams = features.values() if isinstance(features, Mapping) else [features]
    return [np.asarray(stream, np.float32) for stream in streams]


def _select_rows(features: StreamFeatures, rows: slice) -> StreamFeatures:
    if isinstance(features, Mapping):
        return {stream: values[rows] for stream, values in features.items()}
    return features[rows]


def _validate_training_set(streams: list[np.ndarray], labels: np.ndarray, groups: np.ndarray) -> None:
    sample_count = len(labels)
    if len(streams) not in (1, 2):
        raise ValueError(f"`features` must have one or two streams, got {len(streams)}.")
    if any(len(stream) != sample_count for stream in streams):
        shapes = [stream.shape for stream in streams]
        raise ValueError(f"Each stream of `features` must have {sample_count} rows, one per label, got {shapes}.")
    if len(groups) != sample_count:
        raise ValueError(f"`groups` must have {sample_count} entries, one per label, got {len(groups)}.")
    if sample_count > MAX_SAMPLES:
        raise ValueError(f"`features` must have at most {MAX_SAMPLES:,} rows, got {sample_count:,}.")
    class_count = len(set(labels))
    if class_count < 2:
        raise ValueError(f"`labels` must contain at least two classes, got {class_count}.")
