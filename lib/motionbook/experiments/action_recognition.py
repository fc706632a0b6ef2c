"""The recognition protocols of Yang et al. (2013): k-shot (Figure 7), supervised (Table 2) and gesture sequences.

In the first two, every method is reduced to a similarity matrix, so that all share the same splits, examples and
classifiers. The keys of the results are stored in records and must not be reworded.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from motionbook import baselines, data, primitives
from motionbook.data import Recording
from motionbook.experiments.metrics.intervals import Estimate, compute_bootstrap_interval
from motionbook.primitives import MotionPrimitives, VideoDescriptors
from motionbook.primitives.comparison import symmetrise_max

Models = Mapping[str, MotionPrimitives]

# Keys of the baselines.
CUBOIDS = "cuboids"
FLOW_HISTOGRAM = "flow histogram"
# Keys of the supervised protocols.
NEAREST_NEIGHBOUR = "best match"
KERNEL_RIDGE = "kernel ridge"
# Keys of the gesture sequence protocols.
PREDICTED_SEGMENTS = "own segments"
TRUE_SEGMENTS = "true segments"


def both_recipes(subject: str, **params: Any) -> dict[str, MotionPrimitives]:
    """Create one model for each recipe.

    Args:
        subject: One of `primitives.SUBJECTS`.
        **params: Arguments of `MotionPrimitives`, which override the subject's defaults.

    Returns:
        Unfitted models, with the keys "paper" and "tuned".
    """
    return {name: primitives.model_for(subject, name, **params) for name in ("paper", "tuned")}


class SimilarityMethod(NamedTuple):
    """The pairwise similarities of N videos under one model and representation, fitted to the training partition.

    Attributes:
        model_key: The model's key in `models`, or `CUBOIDS` or `FLOW_HISTOGRAM`.
        representation: One of `primitives.REPRESENTATIONS`, or None for a baseline.
        similarities: Shape (N, N).
        hmm_descriptors: For the HMM representation, which fits one model per class: the videos' descriptors, followed
            by those of their horizontal flips if the model has `mirror`.
    """

    model_key: str
    representation: str | None
    similarities: np.ndarray
    hmm_descriptors: list[VideoDescriptors] | None = None

    @property
    def key(self) -> str:
        """The key of this method in results, such as "tuned, string"."""
        return self.model_key if self.representation is None else f"{self.model_key}, {self.representation}"

    def predict_nearest_neighbour(
        self, train_indices: np.ndarray, train_labels: np.ndarray, query_indices: np.ndarray
    ) -> np.ndarray:
        """Classify the videos at `query_indices` by their nearest training video, or their most likely class HMM."""
        if self.hmm_descriptors is None:
            query_similarities = self.similarities[np.ix_(query_indices, train_indices)]
            return primitives.predict_nearest_neighbour(query_similarities, train_labels)
        from motionbook.primitives.hmm import compute_log_likelihoods, fit_hmm

        classes = np.unique(train_labels)
        unflipped_descriptors = self.hmm_descriptors[0]
        class_models = []
        for label in classes:
            class_indices = train_indices[train_labels == label]
            if len(class_indices) == 1:
                class_models.append(unflipped_descriptors.hmms[class_indices[0]])  # already fitted
            else:
                class_models.append(fit_hmm([unflipped_descriptors.strings[index] for index in class_indices]))
        log_likelihoods = [
            compute_log_likelihoods([descriptors.strings[index] for index in query_indices], class_models)
            for descriptors in self.hmm_descriptors
        ]
        return primitives.predict_nearest_neighbour(np.max(log_likelihoods, axis=0), classes)

    def predict_kernel_ridge(
        self, train_indices: np.ndarray, train_labels: np.ndarray, query_indices: np.ndarray
    ) -> np.ndarray:
        """Classify the videos at `query_indices` by kernel ridge regression on those at `train_indices`."""
        query_similarities = self.similarities[np.ix_(query_indices, train_indices)]
        train_similarities = self.similarities[np.ix_(train_indices, train_indices)]
        return primitives.predict_kernel_ridge(query_similarities, train_labels, train_similarities)


def fit_similarity_methods(
    models: Models,
    train_videos: Sequence[Recording],
    videos: Sequence[Recording],
    representations: Sequence[str] = primitives.REPRESENTATIONS,
    controls: bool = True,
) -> Iterator[SimilarityMethod]:
    """Fit each of `models` to `train_videos`, and yield the similarities of `videos` in each of `representations`.

    With `controls`, also yield the two baselines. They match horizontal flips if any of `models` does.
    """
    for model_key, model in models.items():
        fitted_model = clone(model).fit(train_videos)
        descriptors = [fitted_model.read(videos, mirrored) for mirrored in sorted({False, bool(model.mirror)})]
        for representation in representations:
            similarities = primitives.pairwise(descriptors[0], representation, *descriptors[1:])
            hmm_descriptors = descriptors if representation == "HMM" else None
            yield SimilarityMethod(model_key, representation, similarities, hmm_descriptors)
    if controls:
        mirror = any(model.mirror for model in models.values())
        cuboid_model = baselines.CuboidWords(train_videos, mirror=mirror)
        histogram_functions = [(CUBOIDS, cuboid_model.transform), (FLOW_HISTOGRAM, baselines.flow_histograms)]
        for baseline_key, compute_histograms in histogram_functions:
            histogram_sets = [compute_histograms(videos, mirrored) for mirrored in sorted({False, mirror})]
            matrices = [
                primitives.compute_histogram_similarity(histograms, histogram_sets[0]) for histograms in histogram_sets
            ]
            yield SimilarityMethod(baseline_key, None, symmetrise_max(matrices))


class RecognitionResult(NamedTuple):
    """The per-video results of `recognition`.

    Attributes:
        videos: The N test videos, concatenated over the splits.
        correct: By method and then protocol ("1-shot", …, "best match", "kernel ridge"), the fraction of trials in
            which each video was classified correctly, shape (N,).
        predictions: By method, the labels predicted by kernel ridge regression, shape (N,).
    """

    videos: list[Recording]
    correct: dict[str, dict[str, np.ndarray]]
    predictions: dict[str, np.ndarray]

    def compute_accuracy(self) -> dict[str, dict[str, Estimate]]:
        """Return the accuracy in per cent by method and protocol, with 95 % bootstrap intervals over video groups."""
        return {
            method: {protocol: self._estimate_percentage(fractions) for protocol, fractions in by_protocol.items()}
            for method, by_protocol in self.correct.items()
        }

    def compute_difference(self, first_method: str, second_method: str, protocol: str) -> Estimate:
        """Return the paired accuracy of `first_method` minus `second_method` under `protocol`, in percentage points."""
        return self._estimate_percentage(self.correct[first_method][protocol] - self.correct[second_method][protocol])

    def _estimate_percentage(self, fractions: np.ndarray) -> Estimate:
        return compute_bootstrap_interval(100 * fractions, [video.group for video in self.videos])


def recognition(
    videos: Sequence[Recording],
    models: Models,
    splits: Sequence[int] | None = None,
    shots: Sequence[int] = (1, 2, 4),
    draws: int = 10,
    *,
    representations: Sequence[str] = primitives.REPRESENTATIONS,
    controls: bool = True,
) -> RecognitionResult:
    """Evaluate k-shot (Figure 7) and supervised (Table 2) recognition.

    In each split, the vocabularies are fitted to the training partition without its labels. A k-shot trial samples k
    training videos per class; the supervised protocols use all of them.

    Args:
        videos: A dataset with at least two classes. Unlabelled videos are ignored.
        models: Unfitted models by key, such as the result of `both_recipes`.
        splits: Split numbers, counted from 1. The default is every split that has test videos.
        shots: The values of k.
        draws: The number of trials for each k.
        representations: The representations to evaluate for each model.
        controls: Whether to also evaluate the cuboid and flow histogram baselines.

    Returns:
        The per-video results. A method's key is "<model key>, <representation>", "cuboids" or "flow histogram".
    """
    videos = select_labelled_videos(videos)
    labels = np.array([video.label for video in videos])
    evaluated_videos: list[Recording] = []
    correct: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    predictions: dict[str, list[str]] = defaultdict(list)
    for split_number, train_videos, test_videos in _iterate_splits(videos, splits):
        train_ids = set(map(id, train_videos))
        test_ids = set(map(id, test_videos))
        query_indices = np.flatnonzero([id(video) in test_ids for video in videos])
        train_indices = np.flatnonzero([id(video) in train_ids for video in videos])
        rng = np.random.default_rng(split_number)
        support_sets_by_protocol = {
            f"{k}-shot": [_sample_support_set(train_indices, labels, k, rng) for _ in range(draws)] for k in shots
        }
        support_sets_by_protocol[NEAREST_NEIGHBOUR] = [train_indices]
        for method in fit_similarity_methods(models, train_videos, videos, representations, controls):
            ridge_predictions = method.predict_kernel_ridge(train_indices, labels[train_indices], query_indices)
            predictions[method.key].extend(ridge_predictions)
            for protocol, support_sets in support_sets_by_protocol.items():
                trial_predictions = [
                    method.predict_nearest_neighbour(support_indices, labels[support_indices], query_indices)
                    for support_indices in support_sets
                ]
                is_correct = np.array(trial_predictions) == labels[query_indices]  # (trials, queries)
                correct[method.key][protocol].extend(is_correct.mean(axis=0))
            correct[method.key][KERNEL_RIDGE].extend((ridge_predictions == labels[query_indices]).astype(float))
        evaluated_videos += test_videos
    if not evaluated_videos:
        raise ValueError(f"None of the {len(videos)} labelled videos is in the test partition of any split.")
    correct_arrays = {
        key: {protocol: np.array(fractions) for protocol, fractions in by_protocol.items()}
        for key, by_protocol in correct.items()
    }
    prediction_arrays = {key: np.array(predicted_labels) for key, predicted_labels in predictions.items()}
    return RecognitionResult(evaluated_videos, correct_arrays, prediction_arrays)


def select_labelled_videos(videos: Sequence[Recording]) -> list[Recording]:
    """Return the `videos` that have a label; raise ValueError if they are too many, or of fewer than two classes."""
    labelled_videos = [video for video in videos if video.label is not None]
    primitives.check_video_count(len(labelled_videos))
    class_count = len({video.label for video in labelled_videos})
    if class_count < 2:
        raise ValueError(
            f"videos must have labels of at least two classes, but has {class_count}. "
            "Put each class in its own subdirectory."
        )
    return labelled_videos


def compute_levenshtein_distance(first: Sequence[str], second: Sequence[str]) -> int:
    """Compute the edit distance between two sequences.

    Args:
        first: A sequence of labels.
        second: Another sequence of labels.

    Returns:
        The minimum number of insertions, deletions and substitutions that transform `first` into `second`.
    """
    row = list(range(len(second) + 1))
    for first_label in first:
        previous_row = row
        row = [previous_row[0] + 1]
        for j, second_label in enumerate(second):
            row.append(min(previous_row[j] + (first_label != second_label), previous_row[j + 1] + 1, row[j] + 1))
    return row[-1]


def transcription(videos: Sequence[Recording], models: Models) -> dict[str, dict[str, Estimate]]:
    """Evaluate ChaLearn's task: predict the sequence of gestures in a video from one example of each gesture.

    Each video group has its own examples and vocabulary.

    Args:
        videos: A dataset whose training videos are single gestures, and whose test videos have a `sequence`.
        models: Unfitted models by key, such as the result of `both_recipes`.

    Returns:
        By method and then protocol, the total edit distance divided by the number of true gestures (lower is better),
        with a 95 % interval. "own segments" uses predicted segments. If every test video has annotated `segments`,
        "true segments" classifies those, and the flow histogram baseline is included.
    """
    train_videos, test_videos = data.split(videos)
    test_videos = [video for video in test_videos if video.sequence]
    remedy = "Use a dataset like chalearn or puppet_sentences."
    if not test_videos:
        raise ValueError(f"Cannot evaluate transcription: no test video has a gesture sequence. {remedy}")
    has_true_segments = all(video.segments for video in test_videos)
    groups = dict.fromkeys(video.group for video in test_videos)
    train_groups = {video.group for video in train_videos}
    for group in groups:
        if group not in train_groups:
            raise ValueError(f"Cannot evaluate transcription: group {group!r} has no training examples. {remedy}")

    # (method key, protocol) -> video name -> predicted labels
    predictions: dict[tuple[str, str], dict[str, Sequence[str]]] = defaultdict(dict)
    for group in groups:
        examples = [video for video in train_videos if video.group == group]
        queries = [video for video in test_videos if video.group == group]
        segmented_queries = queries if has_true_segments else []
        for model_key, model in models.items():
            recogniser = primitives.Recogniser(model, mirror=False).fit(examples)
            for video, segments in zip(queries, recogniser.split(queries), strict=True):
                predictions[model_key, PREDICTED_SEGMENTS][video.name] = [segment.label for segment in segments]
            for video in segmented_queries:
                predictions[model_key, TRUE_SEGMENTS][video.name] = _classify_segments_by_string(video, recogniser)
        for video in segmented_queries:
            predictions[FLOW_HISTOGRAM, TRUE_SEGMENTS][video.name] = _classify_segments_by_histogram(video, examples)

    scores: dict[str, dict[str, Estimate]] = {}
    for (method_key, protocol), sequences_by_name in predictions.items():
        scores.setdefault(method_key, {})[protocol] = _estimate_error_rate(test_videos, sequences_by_name)
    return scores


def _iterate_splits(
    videos: Sequence[Recording], split_numbers: Sequence[int] | None
) -> Iterator[tuple[int, Sequence[Recording], Sequence[Recording]]]:
    """Yield (split number, training videos, test videos) for `split_numbers`, or for all splits if it is None."""
    split_count = data.count_splits(videos)
    for split_number in split_numbers or range(1, split_count + 1):
        train_videos, test_videos = data.split(videos, split_number)
        if train_videos and not test_videos and not split_numbers and split_count > 1:
            continue  # a subset of a dataset may have no test videos in one of its splits
        if not train_videos or not test_videos:
            raise ValueError(
                f"Split {split_number} must have training and test videos, "
                f"but has {len(train_videos)} and {len(test_videos)}."
            )
        yield split_number, train_videos, test_videos


def _sample_support_set(train_indices: np.ndarray, labels: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Sample up to `k` of `train_indices` from each class, without replacement."""
    train_labels = labels[train_indices]
    class_samples = [rng.permutation(train_indices[train_labels == label])[:k] for label in np.unique(train_labels)]
    return np.concatenate(class_samples)


def _classify_segments_by_string(video: Recording, recogniser: primitives.Recogniser) -> list[str]:
    """Classify each annotated segment of `video` by the nearest string among the examples of `recogniser`."""
    model = recogniser.model_
    (activations,) = model.compute_activations([video])
    clip_indices = (video.times * primitives.FPS / primitives.CLIP_FRAMES).astype(int).clip(max=len(activations) - 1)
    segment_activations = [
        activations[clip_indices[start] : clip_indices[min(stop, len(clip_indices)) - 1] + 1]
        for start, stop, _ in video.segments
    ]
    descriptors = VideoDescriptors(segment_activations, model.recipe_.soft)
    similarities = primitives.compute_similarity(descriptors, recogniser.examples_)
    return primitives.predict_nearest_neighbour(similarities, recogniser.labels_).tolist()


def _classify_segments_by_histogram(video: Recording, examples: Sequence[Recording]) -> list[str]:
    """Classify each annotated segment of `video` by the nearest flow histogram among `examples`."""
    binned_flow = baselines.compute_binned_flow(video)
    histograms = np.stack([binned_flow[start:stop].sum(axis=0).ravel() for start, stop, _ in video.segments])
    similarities = primitives.compute_histogram_similarity(histograms, baselines.flow_histograms(examples))
    return primitives.predict_nearest_neighbour(similarities, [str(example.label) for example in examples]).tolist()


def _estimate_error_rate(videos: Sequence[Recording], sequences_by_name: Mapping[str, Sequence[str]]) -> Estimate:
    """Estimate the edit distance of `sequences_by_name` per true gesture, with a bootstrap interval over `videos`."""
    lengths = [len(video.sequence) for video in videos]
    error_rates = [
        compute_levenshtein_distance(sequences_by_name[video.name], video.sequence) / len(video.sequence)
        for video in videos
    ]
    return compute_bootstrap_interval(np.repeat(error_rates, lengths), np.repeat(range(len(videos)), lengths))
