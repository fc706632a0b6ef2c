"""Few-shot classification and temporal segmentation of videos by their strings of primitives."""

from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from motionbook.data import Recording, Segment
from motionbook.primitives.comparison import compute_similarity, pairwise, predict_kernel_ridge
from motionbook.primitives.limits import check_video_count
from motionbook.primitives.model import MotionPrimitives, validate_recordings
from motionbook.primitives.recipes import CLIP_FRAMES, FPS
from motionbook.primitives.strings import make_soft_string, segment_string, trim_rest

NO_MOTION_LABEL = "(no motion)"
MIN_MIRROR_SIMILARITY = 0.7  # two classes are mirror images if their mean flipped similarity exceeds this,
MIN_MIRROR_MARGIN = 0.1  # and exceeds their mean direct similarity by this margin


class Recogniser(ClassifierMixin, BaseEstimator):
    """A classifier that applies kernel ridge regression to string similarities. One example per class is sufficient.

    Args:
        model: Supplies the discovery settings; it is cloned and refitted. The default is `MotionPrimitives()`.
        mirror: Whether a video may match the horizontal flip of an example. "auto" allows it except for classes that
            are mirror images of each other, such as a left swipe and a right swipe.

    Attributes:
        model_: The vocabulary, fitted to the examples.
        examples_: The descriptors of the N examples.
        labels_: The labels of the examples, shape (N,).
        classes_: The sorted unique labels.
        is_flip_invariant_: Whether each example's horizontal flip is also matched, shape (N,).
    """

    def __init__(self, model: MotionPrimitives | None = None, mirror: bool | str = "auto") -> None:
        self.model = model
        self.mirror = mirror

    def fit(self, videos: Iterable[Recording], y: Sequence[str] | None = None) -> "Recogniser":
        """Learn a vocabulary from the examples, and store their descriptors.

        Args:
            videos: The training examples, at most `MAX_VIDEOS`.
            y: One label per video. The default is each video's `label`.

        Returns:
            The fitted classifier.
        """
        videos = validate_recordings(videos)
        check_video_count(len(videos))
        labels = [video.label for video in videos] if y is None else list(y)
        if len(labels) != len(videos):
            raise ValueError(f"y must have one label per video, but has {len(labels)} for {len(videos)} videos.")
        for video, label in zip(videos, labels, strict=True):
            if label is None:
                raise ValueError(f"Cannot fit to {video.name}: it has no label. Move it to its class's subdirectory.")
        model = clone(self.model or MotionPrimitives())
        # centre="auto" becomes True, so that a small crop and a full frame get the same framing.
        self.model_ = model.set_params(mirror=bool(self.mirror), centre=bool(model.centre)).fit(videos)
        self.examples_ = self.model_.read(videos)
        self.flipped_examples_ = self.model_.read(videos, mirrored=True)
        self.labels_ = np.array(labels)
        self.classes_ = np.unique(self.labels_)
        static_indices = np.flatnonzero(~self._detect_motion(videos))
        self.no_motion_label_ = labels[static_indices[0]] if len(static_indices) else NO_MOTION_LABEL

        direct_similarities = pairwise(self.examples_)
        flipped_similarities = compute_similarity(self.examples_, self.flipped_examples_)
        if self.mirror == "auto":
            mirror_classes = self._find_mirror_classes(direct_similarities, flipped_similarities)
            self.is_flip_invariant_ = ~np.isin(self.labels_, mirror_classes)
        else:
            self.is_flip_invariant_ = np.full(len(videos), bool(self.mirror))
        pair_mask = np.outer(self.is_flip_invariant_, self.is_flip_invariant_)
        masked_similarities = (flipped_similarities + flipped_similarities.T) / 2 * pair_mask
        self.train_similarities_ = np.maximum(direct_similarities, masked_similarities)
        return self

    def predict(self, videos: Iterable[Recording]) -> np.ndarray:
        """Predict the label of each video.

        Args:
            videos: The recordings to classify.

        Returns:
            Labels, shape (videos,). A static video gets the label of the first static example, or `NO_MOTION_LABEL`.
        """
        return self.name(videos)[0]

    def name(self, videos: Iterable[Recording]) -> tuple[np.ndarray, np.ndarray]:
        """Predict the label of each video, with a similarity score.

        Args:
            videos: The recordings to classify.

        Returns:
            The labels of `predict`, and each video's similarity (0 to 1) to the nearest example of its predicted class.
            Both have shape (videos,). The similarity of a static video is 0.
        """
        check_is_fitted(self)
        videos = validate_recordings(videos)
        descriptors = self.model_.read(videos)
        similarities = compute_similarity(descriptors, self.examples_)
        if self.is_flip_invariant_.any():
            flipped_similarities = compute_similarity(descriptors, self.flipped_examples_)
            similarities = np.maximum(similarities, flipped_similarities * self.is_flip_invariant_)
        predictions = predict_kernel_ridge(similarities, self.labels_, self.train_similarities_)
        nearest_similarities = (similarities * (predictions[:, None] == self.labels_)).max(axis=1)
        has_motion = self._detect_motion(videos)
        if not has_motion.all():
            predictions = predictions.astype(object)  # a fixed-width string dtype could truncate the label
            predictions[~has_motion] = self.no_motion_label_
        return predictions, nearest_similarities * has_motion

    def split(self, videos: Iterable[Recording]) -> list[list[Segment]]:
        """Segment each video in time into a sequence of gestures. Horizontal flips are not matched.

        Args:
            videos: Recordings that each contain any number of gestures.

        Returns:
            For each video, its segments in order, with start and stop frame indices and a label.
        """
        check_is_fitted(self)
        videos = validate_recordings(videos)
        example_strings = [trim_rest(make_soft_string(activations)) for activations in self.examples_.activations]
        segments_by_video = []
        for video, activations in zip(videos, self.model_.compute_activations(videos), strict=True):
            times = video.times
            clip_start_times = np.arange(len(activations) + 1) * CLIP_FRAMES / FPS
            frame_indices = np.searchsorted(times - times[0], clip_start_times - 1e-6).tolist()
            segments = [
                Segment(frame_indices[start], frame_indices[stop], str(self.labels_[example_index]))
                for start, stop, example_index in segment_string(make_soft_string(activations), example_strings)
            ]
            segments_by_video.append(segments)
        return segments_by_video

    def _detect_motion(self, videos: list[Recording]) -> np.ndarray:
        """Return a boolean mask of the `videos` that contain at least one instance."""
        return np.array([motion.instance_count > 0 for motion in self.model_.extract_instances(videos)])

    def _find_mirror_classes(self, direct_similarities: np.ndarray, flipped_similarities: np.ndarray) -> np.ndarray:
        """Return the classes whose horizontal flip matches some class better than their unflipped examples do."""
        membership = self.labels_ == self.classes_[:, None]  # (classes, examples)
        averaging_matrix = membership / membership.sum(axis=1, keepdims=True)
        mean_direct = averaging_matrix @ direct_similarities @ averaging_matrix.T
        mean_flipped = averaging_matrix @ flipped_similarities @ averaging_matrix.T
        is_mirror_pair = mean_flipped > np.maximum(MIN_MIRROR_SIMILARITY, mean_direct + MIN_MIRROR_MARGIN)
        return self.classes_[is_mirror_pair.any(axis=0)]
