"""Scoring sets of clips against held-out real clips."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import joblib
import numpy as np
from sklearn.pipeline import Pipeline

from motionbook import data, flow, gan
from motionbook.data.splits import MIN_TEST_VIDEOS
from motionbook.data.training_records import partition_by_training_groups
from motionbook.experiments.metrics.clip_metrics import compute_pixel_distance, find_nearest_clips, flow_mismatch
from motionbook.experiments.metrics.distribution_metrics import compute_distribution_metrics
from motionbook.experiments.metrics.features import (
    compute_action_features,
    compute_appearance_features,
    fit_action_classifier,
    motion_features,
)
from motionbook.experiments.metrics.intervals import Estimate, compute_bootstrap_interval
from motionbook.experiments.metrics.learned_features import FeatureExtractor
from motionbook.experiments.metrics.mmd import FeatureSet, compute_mmd
from motionbook.settings import Size

MAX_NEAREST_QUERIES = 64  # clips of a set that are searched for among the training clips
CLASS_SHARE_PREFIX = "share_"
Scores = dict[str, Estimate]  # metric name -> estimate


class RealClips(NamedTuple):
    """Real clips, cropped and flipped as in training, with the name and the label of each one's source video."""

    video: np.ndarray  # uint8 (N, T, H, W, 3)
    flow: np.ndarray  # (N, T, H, W, 2), in pixels per frame
    sources: np.ndarray  # (N,)
    labels: np.ndarray  # (N,), None for an unlabelled video


def sample_balanced_clips(clips: data.Clips, count: int, seed: int = 0) -> RealClips:
    """Sample `count` clips from `clips`, cycling through its videos in a random order so that each is used equally."""
    rng = np.random.default_rng(seed)
    video_indices = np.resize(rng.permutation(len(clips.videos)), count)
    recordings = [clips.videos[index] for index in video_indices]
    sources = np.array([recording.name for recording in recordings])
    labels = np.array([recording.label for recording in recordings], object)
    return RealClips(*clips.from_videos(video_indices, rng), sources, labels)


def measure_flow(videos: np.ndarray) -> np.ndarray:
    """Estimate the optical flow of each of `videos` with the default estimator, in parallel.

    Args:
        videos: Clips, uint8, shape (N, T, H, W, 3).

    Returns:
        Flow in pixels per frame, shape (N, T - 1, H, W, 2).
    """
    return np.stack(joblib.Parallel(-1, prefer="threads")(joblib.delayed(flow.estimate)(clip) for clip in videos))


class Evaluator:
    """Scores sets of clips against a fixed sample of held-out real clips.

    `score` estimates motion from the pixels, so a model gets no credit for flow that its video does not show.

    Args:
        training: The videos that train the action classifier and are searched for copies. If it is empty, the metrics
            that need them are omitted.
        test: At least two held-out videos.
        size: The size of the clips.
        count: The number of real clips to sample from `test`, at least 2.
        extractor: Maps uint8 clips, (N, T, H, W, 3), to features, (N, D), as `Dinov2Extractor` does. It adds KID, the
            Fréchet distance, precision and recall to the scores. With I3D features, that distance is FVD.

    Attributes:
        real: The sampled clips, with their `video`, `flow`, `sources` and `labels`.
        count: The number of clips in `real`.
        training_clips: The `data.Clips` of `training`, or None.
        test_clips: The `data.Clips` of `test`.
    """

    def __init__(
        self,
        training: Sequence[data.Recording],
        test: Sequence[data.Recording],
        size: Size,
        count: int = 240,
        extractor: FeatureExtractor | None = None,
    ) -> None:
        _check_test_video_count(len(test))
        if count < 2:
            raise ValueError(f"Cannot score samples: count must be at least 2, not {count}.")
        self.count = count
        self.extractor = extractor
        self.test_clips = data.Clips(test, size)
        _check_test_video_count(len(self.test_clips.videos))  # without the short and unreadable ones
        self.training_clips = data.Clips(training, size) if training else None
        self.real = sample_balanced_clips(self.test_clips, count)
        self._real_appearance_features = FeatureSet(compute_appearance_features(self.real.video), self.real.sources)

    def score(self, videos: np.ndarray, sources: np.ndarray | None = None, conditioned_on_real: bool = False) -> Scores:
        """Compute every metric that applies to `videos`.

        Args:
            videos: Clips, uint8, shape (N, T, H, W, 3).
            sources: For clips extracted from videos, each video's name, shape (N,). By default, the clips are
                independent.
            conditioned_on_real: Whether clip i should follow `real.flow[i]`. This adds the metrics "flow_mismatch"
                and "right_action", and replaces `sources` with `real.sources`.

        Returns:
            An estimate for each metric name. The page "Scores and the A/B study" defines the metrics.
        """
        sources = self.real.sources if conditioned_on_real else _resolve_sources(sources, len(videos))
        estimated_flow = self.estimated_real_flow if videos is self.real.video else measure_flow(videos)
        scores = {
            "motion_mmd": self.compute_motion_mmd(estimated_flow, sources),
            "appearance_mmd": self.compute_appearance_mmd(videos, sources),
        }
        if self.extractor and videos is not self.real.video:
            scores |= self.compute_feature_metrics(videos, sources)
        if conditioned_on_real:
            scores["flow_mismatch"] = compute_bootstrap_interval(flow_mismatch(videos, self.real.flow), sources)
        if self.training_clips:
            queries = videos[:MAX_NEAREST_QUERIES]
            distances = compute_pixel_distance(queries, find_nearest_clips(queries, self.training_clips))
            scores["nearest_training_clip"] = compute_bootstrap_interval(distances, sources[:MAX_NEAREST_QUERIES])
        if self.classifier:
            predictions = self.classifier.predict(compute_action_features(estimated_flow))
            if conditioned_on_real:
                scores["right_action"] = compute_bootstrap_interval(predictions == self.real.labels, sources)
            for label in self.classifier.classes_:
                scores[f"{CLASS_SHARE_PREFIX}{label}"] = compute_bootstrap_interval(predictions == label, sources)
        return scores

    def compute_feature_metrics(self, videos: np.ndarray, sources: np.ndarray | None = None) -> Scores:
        """Compare `videos` with the real clips on the features of `extractor`.

        Args:
            videos: Clips, uint8, shape (N, T, H, W, 3).
            sources: As for `score`.

        Returns:
            "kid", "frechet_distance", "precision" and "recall", each with its 95 % interval.
        """
        sources = _resolve_sources(sources, len(videos))
        features = self._extract_features(videos)
        return compute_distribution_metrics(self._real_learned_features, features, self.real.sources, sources)

    def compute_motion_mmd(self, estimated_flow: np.ndarray, sources: np.ndarray | None = None) -> Estimate:
        """Compute the motion MMD between `estimated_flow` and the flow estimated from the real clips.

        Args:
            estimated_flow: The result of `measure_flow`, shape (N, T - 1, H, W, 2).
            sources: As for `score`.

        Returns:
            1000 × the squared MMD, with its 95 % interval.
        """
        candidate = FeatureSet(motion_features(estimated_flow), _resolve_sources(sources, len(estimated_flow)))
        return compute_mmd(self._real_motion_features, candidate)

    def compute_appearance_mmd(self, videos: np.ndarray, sources: np.ndarray | None = None) -> Estimate:
        """Compute the appearance MMD between `videos` and the real clips. It needs no flow estimation, so it is fast.

        Args:
            videos: Clips, uint8, shape (N, T, H, W, 3).
            sources: As for `score`.

        Returns:
            1000 × the squared MMD, with its 95 % interval.
        """
        candidate = FeatureSet(compute_appearance_features(videos), _resolve_sources(sources, len(videos)))
        return compute_mmd(self._real_appearance_features, candidate)

    def compute_flow_mmd(self, flow_clips: np.ndarray, sources: np.ndarray | None = None) -> Estimate:
        """Compute the motion MMD between `flow_clips` and `real.flow`, to score FlowGAN without a texture generator.

        Args:
            flow_clips: Flow in pixels per frame, shape (N, T, H, W, 2).
            sources: As for `score`.

        Returns:
            1000 × the squared MMD, with its 95 % interval.
        """
        real = FeatureSet(motion_features(self.real.flow), self.real.sources)
        candidate = FeatureSet(motion_features(flow_clips), _resolve_sources(sources, len(flow_clips)))
        return compute_mmd(real, candidate)

    @cached_property
    def classifier(self) -> Pipeline | None:
        """The action classifier fitted to real training clips. None if a label is missing or there is one class."""
        if self.training_clips is None:
            return None
        training_labels = {recording.label for recording in self.training_clips.videos}
        if len(training_labels) < 2 or None in training_labels | set(self.real.labels):
            return None
        clips = sample_balanced_clips(self.training_clips, 2 * self.count, seed=2)
        if len(set(clips.labels)) < 2:
            return None
        return fit_action_classifier(measure_flow(clips.video), clips.labels)

    @cached_property
    def estimated_real_flow(self) -> np.ndarray:
        """The flow that `measure_flow` estimates from `real.video`, shape (count, T - 1, H, W, 2)."""
        return measure_flow(self.real.video)

    @cached_property
    def _real_motion_features(self) -> FeatureSet:
        return FeatureSet(motion_features(self.estimated_real_flow), self.real.sources)

    @cached_property
    def _real_learned_features(self) -> np.ndarray:
        return self._extract_features(self.real.video)

    def _extract_features(self, videos: np.ndarray) -> np.ndarray:
        """Return the features of `videos`, after checking that `extractor` gives one finite row for each clip."""
        if self.extractor is None:
            raise ValueError("Cannot compute metrics on learned features: the evaluator has no extractor.")
        features = np.asarray(self.extractor(videos), float)
        if features.ndim != 2 or len(features) != len(videos):
            raise ValueError(f"extractor must return an array of shape ({len(videos)}, D), not {features.shape}.")
        if not np.isfinite(features).all():
            raise ValueError("extractor must return finite features, but it returned NaN or infinite values.")
        return features


def make_evaluator(
    run: gan.Run, videos: Sequence[data.Recording], count: int = 240, extractor: FeatureExtractor | None = None
) -> Evaluator:
    """Make an evaluator for `run`, whose real clips come from groups that the run was not trained on.

    Args:
        run: The run that determines the clip size, the preprocessing and the training groups.
        videos: The dataset. Videos of the run's training groups become the evaluator's training videos.
        count: The number of real clips.
        extractor: As for `Evaluator`.

    Returns:
        The evaluator.
    """
    seen_videos, unseen_videos = partition_seen_by_run(run, run.config.prepare_videos(videos))
    return Evaluator(seen_videos, unseen_videos, run.config.size, count, extractor)


def partition_seen_by_run(
    run: gan.Run, videos: Sequence[data.Recording]
) -> tuple[list[data.Recording], list[data.Recording]]:
    """Partition `videos` into (seen, unseen) by the training groups of `run` and of the runs it was fine-tuned from."""
    return partition_by_training_groups((*run.config.videos, *run.config.inherited), videos)


def _check_test_video_count(video_count: int) -> None:
    if video_count < MIN_TEST_VIDEOS:
        raise ValueError(
            f"Cannot score samples: test must have at least {MIN_TEST_VIDEOS} usable videos from groups unseen in "
            f"training, not {video_count}. Train with a split that holds out some groups, or score on other videos."
        )


def _resolve_sources(sources: np.ndarray | None, clip_count: int) -> np.ndarray:
    """Return `sources`, or if it is None, `clip_count` distinct names, which make the clips independent."""
    if sources is not None:
        return sources
    return np.char.add("generated clip ", np.arange(clip_count).astype(str))
