"""Unsupervised clustering of videos: Table 1 of Yang et al. (2013), and the `motionbook primitives` command."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from motionbook import primitives
from motionbook.data import Recording
from motionbook.experiments.action_recognition import (
    Models,
    both_recipes,
    fit_similarity_methods,
    select_labelled_videos,
)

ClusterScores = TypedDict("ClusterScores", {"groups": int, "purity": float, "matched": float, "adjusted Rand": float})


class ClusteringSummary(TypedDict):
    """The contents of `primitives.json`.

    Attributes:
        primitives: A text description of each primitive.
        groups: The video names in each cluster.
        still: The names of the static videos.
        unreadable: The error message of each unreadable video, by name.
        scores: The result of `score_clusters`, or None if the clustered videos have fewer than two classes.
    """

    primitives: list[str]
    groups: list[list[str]]
    still: list[str]
    unreadable: dict[str, str]
    scores: ClusterScores | None


def score_clusters(labels: Sequence[str | None], cluster_indices: np.ndarray) -> ClusterScores:
    """Score a clustering against the true labels.

    Args:
        labels: The class of each of N videos.
        cluster_indices: The cluster index of each video, shape (N,).

    Returns:
        "groups", the number of clusters; "purity", the paper's score, which rewards over-segmentation; "matched", the
        accuracy under the best one-to-one assignment of clusters to classes; and the "adjusted Rand" index.
    """
    counts = contingency_matrix(labels, cluster_indices)  # (classes, clusters)
    return {
        "groups": counts.shape[1],
        "purity": float(counts.max(axis=0).sum() / counts.sum()),
        "matched": float(counts[linear_sum_assignment(-counts)].sum() / counts.sum()),
        "adjusted Rand": adjusted_rand_score(labels, cluster_indices),
    }


def clustering(videos: Sequence[Recording], models: Models, controls: bool = True) -> dict[str, ClusterScores]:
    """Evaluate clustering (Table 1). The labels and the number of classes are used only for scoring.

    Args:
        videos: A dataset with at least two classes. Unlabelled videos are ignored.
        models: Unfitted models by key, such as the result of `both_recipes`. A key that starts with "paper" selects the
            paper's single linkage; all other methods use average linkage.
        controls: Whether to also evaluate the cuboid and flow histogram baselines.

    Returns:
        The result of `score_clusters` by method: "<model key>, <representation>", "cuboids" or "flow histogram".
    """
    videos = select_labelled_videos(videos)
    labels = [video.label for video in videos]
    scores = {}
    for method in fit_similarity_methods(models, videos, videos, controls=controls):
        linkage = "single" if method.model_key.startswith("paper") else "average"
        scores[method.key] = score_clusters(labels, primitives.group(method.similarities, linkage))
    return scores


def compare_centring(videos: Sequence[Recording], subject: str, **params: Any) -> dict[str, dict[str, ClusterScores]]:
    """Run `clustering` for both recipes, with and without centring on the actor.

    Args:
        videos: A dataset with at least two classes.
        subject: One of `primitives.SUBJECTS`.
        **params: Arguments of `MotionPrimitives`, other than `centre`.

    Returns:
        The scores under the keys "centred" and "not centred". The baselines use the entire frame, so only the second
        has them.
    """
    return {
        key: clustering(videos, both_recipes(subject, centre=centre, **params), controls=not centre)
        for key, centre in {"centred": True, "not centred": False}.items()
    }


def tabulate_cluster_scores(scores: Mapping[str, Mapping[str, ClusterScores]]) -> pd.DataFrame:
    """Format clustering scores as a table.

    Args:
        scores: The result of `compare_centring`.

    Returns:
        A table of strings, with one row per method and one column per (centring, score) pair.
    """
    formatted_tables = {}
    for centring, scores_by_method in scores.items():
        table = pd.DataFrame(scores_by_method).T
        formatted_tables[centring] = table.map("{:z.2f}".format).assign(groups=table["groups"].map("{:.0f}".format))
    return pd.concat(formatted_tables, axis=1).fillna("")


class ClusteringResult(NamedTuple):
    """The result of `sort_videos`.

    Attributes:
        model: The fitted vocabulary.
        clusters: The videos of each cluster. Clusters are in order of decreasing size, and their videos in order of
            decreasing total similarity to the cluster.
        static_videos: The videos that contain no motion instance.
        unreadable: The error message of each unreadable video, by name.
    """

    model: primitives.MotionPrimitives
    clusters: list[list[Recording]]
    static_videos: list[Recording]
    unreadable: dict[str, str]

    def summarise(self) -> ClusteringSummary:
        """Return the result as JSON-serialisable values, with scores if the videos have at least two classes."""
        labels = []
        cluster_indices = []
        for cluster_index, cluster in enumerate(self.clusters):
            cluster_labels = [video.label for video in cluster if video.label is not None]
            labels += cluster_labels
            cluster_indices += [cluster_index] * len(cluster_labels)
        return {
            "primitives": self.model.words(),
            "groups": [[video.name for video in cluster] for cluster in self.clusters],
            "still": [video.name for video in self.static_videos],
            "unreadable": self.unreadable,
            "scores": score_clusters(labels, np.array(cluster_indices)) if len(set(labels)) > 1 else None,
        }


def sort_videos(videos: Sequence[Recording], model: primitives.MotionPrimitives) -> ClusteringResult:
    """Fit `model` to `videos`, and cluster them by the similarity of their strings. Labels are not used.

    Args:
        videos: At most `primitives.MAX_VIDEOS` recordings. Static and unreadable ones are reported separately.
        model: The model to fit, in place.

    Returns:
        The fitted model and the clusters.
    """
    primitives.check_video_count(len(videos))
    unreadable = model.unreadable(videos)
    readable_videos = [video for video in videos if video.name not in unreadable]
    if not readable_videos:
        raise ValueError("\n".join(["No video can be read.", *unreadable.values()]))
    strings = model.fit(readable_videos).describe(readable_videos)
    moving_videos = [video for video, string in zip(readable_videos, strings, strict=True) if string]
    static_videos = [video for video, string in zip(readable_videos, strings, strict=True) if not string]
    flipped_descriptors = model.read(moving_videos, mirrored=True) if model.mirror else None
    similarities = primitives.pairwise(model.read(moving_videos), "string", flipped_descriptors)
    cluster_indices = primitives.group(similarities)
    clusters = []
    for cluster_index in range(cluster_indices.max() + 1):
        video_indices = np.flatnonzero(cluster_indices == cluster_index)
        total_similarities = similarities[np.ix_(video_indices, video_indices)].sum(axis=1)
        clusters.append([moving_videos[index] for index in video_indices[np.argsort(-total_similarities)].tolist()])
    return ClusteringResult(model, clusters, static_videos, unreadable)
