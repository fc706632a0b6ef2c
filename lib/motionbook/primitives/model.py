"""Primitive discovery as a scikit-learn transformer, and its default settings for each subject."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state

from motionbook.data import Recording
from motionbook.files import PathLike
from motionbook.primitives import storage, strings, vocabulary
from motionbook.primitives.comparison import VideoDescriptors
from motionbook.primitives.instances import InstanceExtractor, MotionInstances
from motionbook.primitives.recipes import Recipe, resolve_recipe
from motionbook.threads import limit_to_one_thread

SUBJECTS = ("anything", "actions", "gestures", "faces")
SUBJECT_BY_DATASET = {
    **dict.fromkeys(["puppets", "puppet_crowd", "weizmann", "kth", "ucf101"], "actions"),
    **dict.fromkeys(["ucf11", "ucf_sports", "penn_action", "surreal"], "actions"),
    **dict.fromkeys(["puppet_gestures", "puppet_sentences", "chalearn", "keck"], "gestures"),
    **dict.fromkeys(["puppet_faces", "cohn_kanade"], "faces"),
}


class NoMotionError(ValueError):
    """Raised by `MotionPrimitives.fit` if no video contains a motion instance."""


class MotionPrimitives(TransformerMixin, BaseEstimator):
    """A transformer that learns a vocabulary of motion primitives without labels, and encodes videos with it.

    Args:
        recipe: "tuned", "paper" or a `Recipe`.
        centre: Whether to track the actor with a bounding box. "auto" tracks unless the frames are at most 96×96.
        mirror: Whether to augment the training instances with their horizontal flips.
        flow: Overrides the recipe's optical flow method.
        n_components: Overrides the recipe's `components` (the paper's K).
        random_state: The seed of k-means and of instance sampling.
        n_jobs: The number of parallel workers; -1 uses all cores. It does not affect the result.
        progress: Whether to show a progress bar.

    Attributes:
        primitives_: One Gaussian mixture per primitive, in order of decreasing weight.
    """

    def __init__(
        self,
        recipe: str | Recipe = "tuned",
        *,
        centre: bool | str = "auto",
        mirror: bool = False,
        flow: str | None = None,
        n_components: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        progress: bool = False,
    ) -> None:
        self.recipe = recipe
        self.centre = centre
        self.mirror = mirror
        self.flow = flow
        self.n_components = n_components
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    @limit_to_one_thread
    def fit(self, videos: Iterable[Recording], y: object = None) -> "MotionPrimitives":
        """Learn the vocabulary, holding one video's components in memory at a time.

        Args:
            videos: The training recordings.
            y: Ignored.

        Returns:
            The fitted model.

        Raises:
            NoMotionError: If no video contains a motion instance.
            ValueError: If `videos` is empty, or a video is unreadable.
        """
        videos = validate_recordings(videos)
        extractor = self._make_extractor()
        if not videos:
            raise ValueError("Cannot find primitives: videos is empty. Pass at least one recording.")
        rng = np.random.default_rng(extractor.seed)
        weights_by_video = [motion.instance_weights for motion in self._run_extractor(extractor, videos)]
        samples = vocabulary.sample_instances(weights_by_video, rng)
        instances = []
        for video_index, video_samples in groupby(samples, itemgetter(0)):
            motion = extractor(videos[video_index])
            for _, instance_index, weight in video_samples:
                instances.append(vocabulary.summarise_instance(motion.get_instance(instance_index), weight, rng))
        if not instances:
            raise NoMotionError(
                f"Cannot find primitives: nothing moves for at least 0.2 s in the {len(videos)} video(s), "
                "excluding camera motion."
            )
        video_indices = [video_index for video_index, _, _ in samples]
        if self.mirror:
            instances += [instance.flip_horizontally() for instance in instances]
            video_indices += [video_index + len(videos) for video_index in video_indices]
        self.primitives_ = vocabulary.merge(instances, video_indices, extractor.recipe.merge_threshold, rng)
        self.extractor_ = extractor
        return self

    def transform(self, videos: Iterable[Recording]) -> np.ndarray:
        """Encode each video as a histogram of primitives.

        Args:
            videos: The recordings to encode.

        Returns:
            Histograms, shape (videos, primitives). A row sums to 1, or to 0 for a static video.
        """
        totals = [self._encode_motion(motion).sum(axis=0, dtype=float) for motion in self.extract_instances(videos)]
        column_counts = np.array([len(primitive.weights) if self.recipe_.soft else 1 for primitive in self.primitives_])
        column_offsets = column_counts.cumsum() - column_counts
        histograms = np.add.reduceat(np.reshape(totals, (-1, column_counts.sum())), column_offsets, axis=1)
        return histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1e-12)

    def describe(self, videos: Iterable[Recording]) -> list[list[set[int]]]:
        """Encode each video as a string of sets.

        Args:
            videos: The recordings to encode.

        Returns:
            For each video, the successive sets of indices of simultaneously active primitives.
        """
        return [strings.make_set_string(timeline) for timeline in self.timelines(videos)]

    @limit_to_one_thread
    def timelines(self, videos: Iterable[Recording]) -> list[np.ndarray]:
        """Compute the hard activations of each video, in which every instance is assigned to one primitive.

        Args:
            videos: The recordings to encode.

        Returns:
            For each video, the fraction of the box that each primitive covers in each 0.12 s clip, shape
            (clips, primitives).
        """
        motions = self.extract_instances(videos)
        return [vocabulary.compute_hard_activations(motion, self.primitives_) for motion in motions]

    def compute_activations(self, videos: Iterable[Recording], mirrored: bool = False) -> list[np.ndarray]:
        """Compute the soft or hard activations of each video, according to the recipe's `soft`.

        Args:
            videos: The recordings to encode.
            mirrored: Whether to flip the videos horizontally.

        Returns:
            One array per video, shape (clips, D). D counts the vocabulary's Gaussians if soft, and else its primitives.
        """
        motions = self.extract_instances(videos)
        return [self._encode_motion(motion.flip_horizontally() if mirrored else motion) for motion in motions]

    def read(self, videos: Iterable[Recording], mirrored: bool = False) -> VideoDescriptors:
        """Compute the descriptors that `pairwise` and `compute_similarity` compare.

        Args:
            videos: The recordings to encode.
            mirrored: Whether to flip the videos horizontally.

        Returns:
            The videos' histograms, strings and HMMs, evaluated lazily.
        """
        return VideoDescriptors(self.compute_activations(videos, mirrored), self.recipe_.soft)

    def extract_instances(self, videos: Iterable[Recording]) -> Iterator[MotionInstances]:
        """Return an iterator over the components and instances of each of `videos`, using the fitted settings."""
        check_is_fitted(self)
        return self._run_extractor(self.extractor_, validate_recordings(videos))

    def unreadable(self, videos: Iterable[Recording]) -> dict[str, str]:
        """Find the videos that are undecodable or too long, and cache the others' instances. It does not need `fit`.

        Args:
            videos: The recordings to check.

        Returns:
            The error message of each unreadable video, by name.
        """
        return self._make_extractor().fill_cache(validate_recordings(videos), self.n_jobs, self.progress)

    def words(self) -> list[str]:
        """Return a text description of each primitive, such as "upper left, moving up"."""
        return [vocabulary.describe_primitive(primitive, self.recipe_) for primitive in self.primitives_]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the name of each column of `transform`. `input_features` is ignored."""
        return np.array([f"{index}: {description}" for index, description in enumerate(self.words())], object)

    @property
    def n_primitives_(self) -> int:
        """The number of primitives in the fitted vocabulary."""
        return len(self.primitives_)

    @property
    def recipe_(self) -> Recipe:
        """The recipe of the fitted vocabulary, including the `flow` and `n_components` overrides."""
        return self.extractor_.recipe

    def save(self, path: PathLike) -> None:
        """Write the vocabulary and its settings in `.npz` format.

        Args:
            path: The output file. It is replaced atomically, and no suffix is appended.
        """
        check_is_fitted(self)
        extractor = self.extractor_
        settings = storage.VocabularySettings(extractor.recipe, extractor.centre, extractor.seed, bool(self.mirror))
        storage.write_vocabulary(path, self.primitives_, settings)

    @classmethod
    def load(cls, path: PathLike) -> "MotionPrimitives":
        """Read a vocabulary file in format 1 or 2. Nothing in the file is unpickled or executed.

        Args:
            path: A file written by `save`.

        Returns:
            A fitted model.
        """
        primitives, settings = storage.read_vocabulary(path)
        model = cls(settings.recipe, centre=settings.centre, mirror=settings.mirror, random_state=settings.seed)
        model.extractor_ = model._make_extractor()
        model.primitives_ = primitives
        return model

    def _make_extractor(self) -> InstanceExtractor:
        """Validate the constructor's parameters, and resolve them to an `InstanceExtractor`."""
        if self.centre not in (True, False, "auto"):
            raise ValueError(f'centre must be True, False or "auto", not {self.centre!r}.')
        recipe = resolve_recipe(self.recipe)
        if self.flow is not None:
            recipe = replace(recipe, flow=self.flow)
        if self.n_components is not None:
            recipe = replace(recipe, components=int(self.n_components))
        if isinstance(self.random_state, Integral):
            seed = int(self.random_state)
        else:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        centre = "auto" if self.centre == "auto" else bool(self.centre)
        return InstanceExtractor(recipe, centre, seed)

    def _run_extractor(self, extractor: InstanceExtractor, videos: list[Recording]) -> Iterator[MotionInstances]:
        """Fill the cache for `videos` in parallel, and return an iterator that loads their instances lazily."""
        error_messages = extractor.fill_cache(videos, self.n_jobs, self.progress)
        if error_messages:
            raise ValueError("\n".join(error_messages.values()))
        return map(extractor, videos)

    @limit_to_one_thread
    def _encode_motion(self, motion: MotionInstances) -> np.ndarray:
        if self.recipe_.soft:
            return vocabulary.compute_soft_activations(motion, self.primitives_)
        return vocabulary.compute_hard_activations(motion, self.primitives_)


def validate_recordings(videos: Iterable[Recording]) -> list[Recording]:
    """Return `videos` as a list; raise TypeError unless it is an iterable of `Recording`."""
    remedy = "Create them with data.load, Recording.from_file or Recording.from_array."
    if not isinstance(videos, Iterable):
        raise TypeError(f"videos must be a list of recordings, not {type(videos).__name__}. {remedy}")
    recordings = list(videos)
    for index, video in enumerate(recordings):
        if not isinstance(video, Recording):
            raise TypeError(
                f"videos must be a list of recordings, but videos[{index}] has type {type(video).__name__}. {remedy}"
            )
    return recordings


def get_subject(dataset: str) -> str:
    """Return the default subject of a dataset.

    Args:
        dataset: A dataset name, or several joined by "+".

    Returns:
        One of `SUBJECTS`. It is "anything" for an unknown dataset, and for datasets with different subjects.
    """
    subjects = {SUBJECT_BY_DATASET.get(name, "anything") for name in dataset.split("+")}
    return subjects.pop() if len(subjects) == 1 else "anything"


def model_for(subject: str, recipe: str | Recipe = "tuned", **params: Any) -> MotionPrimitives:
    """Create a model with the default settings of `subject`.

    Actions are invariant to a horizontal flip. Gestures and faces are recorded by a fixed camera, so position is
    informative: they are not centred, and use a higher resolution. Faces use lower thresholds and the paper's K = 30.

    Args:
        subject: "anything", "actions", "gestures" or "faces".
        recipe: The recipe to adapt: "tuned", "paper" or a `Recipe`.
        **params: Arguments of `MotionPrimitives`, which override the subject's defaults.

    Returns:
        An unfitted model.
    """
    if subject not in SUBJECTS:
        raise ValueError(f"Unknown subject {subject!r}. Choose from {', '.join(SUBJECTS)}.")
    recipe = resolve_recipe(recipe)
    default_params: dict[str, Any] = {"mirror": subject == "actions"}
    if subject in ("gestures", "faces"):
        recipe = replace(recipe, pixels=96, min_speed=min(recipe.min_speed, 0.15))
        default_params["centre"] = False
    if subject == "faces":
        recipe = replace(recipe, components=30, min_photometric_gain=0, min_speed=min(recipe.min_speed, 0.02))
        if recipe.speed_exponent == 1:  # uncompressed facial speeds would be negligible relative to position
            recipe = replace(recipe, velocity_scale=1, link_threshold=1.5, merge_threshold=1)
    return MotionPrimitives(recipe, **default_params | params)
