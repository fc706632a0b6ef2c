"""The metrics of the ablation study, and the loop that trains and scores its arms."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

from motionbook import data, gan
from motionbook.experiments.metrics.clip_metrics import degrade_clips, flow_mismatch
from motionbook.experiments.metrics.evaluator import Evaluator, measure_flow, sample_balanced_clips
from motionbook.experiments.metrics.features import (
    Features,
    compute_action_features,
    compute_appearance_features,
    motion_features,
)
from motionbook.experiments.metrics.intervals import Estimate, compute_bootstrap_interval
from motionbook.experiments.metrics.mmd import FeatureSet, compute_mmd
from motionbook.experiments.questions.ablations import (
    ARMS,
    Lab,
    SceneActionPair,
    get_scene_and_motion_type,
    make_ball_variant,
)

RunScores = dict[str, float | list[float]]  # by metric: a scalar, or one value per frame
AblationResults = dict[str, list[RunScores]]  # by arm: the scores of each seed


def compute_mmd_by_frame(evaluator: Evaluator, video: np.ndarray, flow: np.ndarray) -> dict[str, list[float]]:
    """Compute the MMD of `video` and of `flow` to the real clips of `evaluator`, on each pair of adjacent frames."""
    real = evaluator.real
    return {
        "appearance by frame": _compute_mmd_curve(compute_appearance_features, real.video, real.sources, video),
        "flow by frame": _compute_mmd_curve(motion_features, real.flow, real.sources, flow),
    }


def _compute_mmd_curve(
    feature_fn: Callable[[np.ndarray], Features],
    real_clips: np.ndarray,
    real_sources: np.ndarray,
    generated_clips: np.ndarray,
) -> list[float]:
    generated_sources = np.arange(len(generated_clips)).astype(str)  # the samples are independent
    curve = []
    for t in range(real_clips.shape[1] - 1):
        real_features = FeatureSet(feature_fn(real_clips[:, t : t + 2]), real_sources)
        generated_features = FeatureSet(feature_fn(generated_clips[:, t : t + 2]), generated_sources)
        curve.append(compute_mmd(real_features, generated_features, resample_count=1).value)
    return curve


class BallClips(NamedTuple):
    """Real clips, their flow, and the clips that TextureGAN generates from that flow. Each is (N, T, H, W, C)."""

    real: np.ndarray
    flow: np.ndarray
    generated: np.ndarray


def generate_object_pairs(run: gan.Run, videos: Sequence[data.Recording]) -> tuple[BallClips, BallClips]:
    """Return one clip of each of `videos` with a ball, and one without. `run` generates both from the same z."""

    def generate_clips(has_ball: bool) -> BallClips:
        real = data.Clips([make_ball_variant(video, has_ball) for video in videos], run.config.size).one_each()
        return BallClips(real.video, real.flow, run.paint(real.flow).video)

    return generate_clips(has_ball=True), generate_clips(has_ball=False)


def measure_ball_contrast(with_ball: BallClips, without_ball: BallClips) -> np.ndarray:
    """Project each generated difference `with_ball - without_ball` onto the real one, in per cent, shape (N,)."""
    clip_count = len(with_ball.real)
    real_difference = (with_ball.real.astype(np.float32) - without_ball.real).reshape(clip_count, -1)
    generated_difference = (with_ball.generated.astype(np.float32) - without_ball.generated).reshape(clip_count, -1)
    return 100 * (real_difference * generated_difference).sum(axis=1) / np.square(real_difference).sum(axis=1)


class SceneActionClassifier:
    """A scene classifier and an action classifier, which detect the pairs that a GAN's training set lacks.

    Both are fitted on `clip_count` clips of `videos`. These must cover every pair, so that neither classifier can
    exploit a correlation between scene and action. `get_pair` labels a video.
    """

    def __init__(
        self,
        videos: Sequence[data.Recording],
        gan_train_videos: Sequence[data.Recording],
        get_pair: Callable[[data.Recording], SceneActionPair],
        size: gan.Size,
        clip_count: int,
    ) -> None:
        pairs_by_name = {video.name: get_pair(video) for video in videos}
        self.withheld_pairs = set(pairs_by_name.values()) - set(map(get_pair, gan_train_videos))
        clips = sample_balanced_clips(data.Clips(videos, size), clip_count, seed=2)
        scenes, actions = np.array([pairs_by_name[name] for name in clips.sources]).T
        self._scene_classifier = make_pipeline(StandardScaler(), SVC(C=10))
        self._scene_classifier.fit(_compute_colour_features(clips.video), scenes)
        self._action_classifier = make_pipeline(Normalizer(), SVC(C=10))
        self._action_classifier.fit(compute_action_features(measure_flow(clips.video)), actions)

    def predict(self, video: np.ndarray, estimated_flow: np.ndarray) -> list[SceneActionPair]:
        """Predict the (scene, action) of each clip of `video`. `estimated_flow` is `measure_flow(video)`."""
        scenes = self._scene_classifier.predict(_compute_colour_features(video))
        actions = self._action_classifier.predict(compute_action_features(estimated_flow))
        return list(zip(scenes.tolist(), actions.tolist(), strict=True))

    def score_withheld_pairs(self, pairs: Sequence[SceneActionPair]) -> np.ndarray:
        """Return 100 for each of `pairs` that is withheld and 0 otherwise, or NaN if its scene has no withheld pair."""
        withheld_scenes = {scene for scene, _ in self.withheld_pairs}
        scores = [
            100 * ((scene, action) in self.withheld_pairs) if scene in withheld_scenes else np.nan
            for scene, action in pairs
        ]
        return np.array(scores, float)


def _compute_colour_features(video: np.ndarray) -> np.ndarray:
    return compute_appearance_features(video)["colour"]


class AblationEvaluator:
    """Scores runs and clips of one size against the held-out videos of an ablation study.

    Args:
        lab: The study.
        size: The clip size of the runs to score.
    """

    def __init__(self, lab: Lab, size: gan.Size) -> None:
        self.lab = lab
        self.size = size
        self._evaluator = Evaluator([], lab.test_videos, size, lab.clip_count)

    @cached_property
    def _pair_classifier(self) -> SceneActionClassifier:
        lab = self.lab
        return SceneActionClassifier(
            lab.unfiltered_train_videos, lab.train_videos, get_scene_and_motion_type, self.size, 2 * lab.clip_count
        )

    def score_clips(self, video: np.ndarray, sources: np.ndarray | None = None) -> dict[str, Estimate]:
        """Compute the metrics that apply to any clips, real or generated.

        Args:
            video: uint8 clips, shape (N, T, H, W, 3).
            sources: The source video of each clip, which the bootstrap resamples. By default clips are independent.

        Returns:
            "motion MMD", "appearance MMD" and "withheld pairs (%)".
        """
        estimated_flow = measure_flow(video)
        pairs = self._pair_classifier.predict(video, estimated_flow)
        withheld_scores = self._pair_classifier.score_withheld_pairs(pairs)
        return {
            "motion MMD": self._evaluator.compute_motion_mmd(estimated_flow, sources),
            "appearance MMD": self._evaluator.compute_appearance_mmd(video, sources),
            "withheld pairs (%)": compute_bootstrap_interval(withheld_scores, sources),
        }

    def score_controls(self) -> dict[str, dict[str, Estimate]]:
        """Apply `score_clips` to real clips of every pair, and to intact, blurred and frozen training clips."""
        train_clips, unfiltered_clips = (
            sample_balanced_clips(data.Clips(videos, self.size), self.lab.clip_count, seed=1)
            for videos in (self.lab.train_videos, self.lab.unfiltered_train_videos)
        )
        scores = {
            "real, every pair": self.score_clips(unfiltered_clips.video, unfiltered_clips.sources),
            "training clips": self.score_clips(train_clips.video, train_clips.sources),
        }
        degraded_clips = degrade_clips(train_clips.video)
        for degradation in ("blurred", "frozen"):
            scores[f"training clips, {degradation}"] = self.score_clips(
                degraded_clips[degradation], train_clips.sources
            )
        return scores

    def score_run(self, run: gan.Run) -> RunScores:
        """Score the samples of `run`. Every run is sampled with the same seed.

        Args:
            run: A run of this evaluator's size.

        Returns:
            The point estimates of `score_clips`. FTGAN also has per-frame MMD curves, the ball contrast, and the
            scores of the clips that TextureGAN generates from real flow, under keys that start with "painted".
        """
        samples = run.sample(self.lab.clip_count)
        scores: RunScores = {metric: estimate.value for metric, estimate in self.score_clips(samples.video).items()}
        if samples.flow is None:  # VGAN and TGAN
            return scores
        evaluator = self._evaluator
        real = evaluator.real
        generated = run.paint(real.flow).video
        scores |= compute_mmd_by_frame(evaluator, samples.video, samples.flow)
        scores["painted: motion MMD"] = evaluator.compute_motion_mmd(measure_flow(generated), real.sources).value
        scores["painted: appearance MMD"] = evaluator.compute_appearance_mmd(generated, real.sources).value
        scores["painted: flow mismatch"] = float(flow_mismatch(generated, real.flow).mean())
        with_ball, without_ball = generate_object_pairs(run, self.lab.test_videos[: self.lab.clip_count])
        scores["ball drawn (%)"] = float(measure_ball_contrast(with_ball, without_ball).mean())
        return scores


def experiment(lab: Lab, arms: Iterable[str], seeds: Iterable[int]) -> AblationResults:
    """Train and score each of `arms` once with each of `seeds`. Existing runs are resumed.

    Args:
        lab: The size and output directory of the study.
        arms: Keys of `ARMS`.
        seeds: Training seeds.

    Returns:
        For each arm, the result of `AblationEvaluator.score_run` for each seed.
    """
    arms = list(arms)
    seeds = list(seeds)
    for arm in arms:
        if arm not in ARMS:
            raise ValueError(f"Unknown arm {arm!r}. Choose from {', '.join(map(repr, ARMS))}.")
    evaluators = {size: AblationEvaluator(lab, size) for size in {lab.get_size(arm) for arm in arms}}
    return {arm: [evaluators[lab.get_size(arm)].score_run(lab.train_arm(arm, seed)) for seed in seeds] for arm in arms}
