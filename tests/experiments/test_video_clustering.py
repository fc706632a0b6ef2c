import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionbook import data, experiments, primitives
from motionbook.experiments import video_clustering


def test_score_clusters_rewards_over_segmentation_only_in_purity():
    scores = video_clustering.score_clusters(list("aabb"), np.arange(4))
    assert scores == {"groups": 4, "purity": 1, "matched": 0.5, "adjusted Rand": 0}


@given(st.integers(0, 1000), st.integers(2, 7))
def test_group_recovers_cluster_count(seed, cluster_count):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(cluster_count).repeat(6))
    histograms = np.eye(cluster_count)[labels].repeat(30, axis=1) + 0.2 * rng.random((len(labels), 30 * cluster_count))
    cluster_indices = primitives.group(primitives.compute_histogram_similarity(histograms, histograms))
    assert video_clustering.score_clusters(labels, cluster_indices)["adjusted Rand"] == 1


def test_clustering_selects_linkage_by_model_key(patch_recordings, monkeypatch):
    linkages = []

    def record_linkage(similarities, linkage):
        linkages.append(linkage)
        return np.zeros(len(similarities), int)

    monkeypatch.setattr(primitives, "group", record_linkage)
    models = video_clustering.both_recipes("anything", n_jobs=1)
    scores = video_clustering.clustering(patch_recordings[:3], models, controls=False)
    assert dict(zip(scores, linkages, strict=True)) == {
        f"{model_key}, {representation}": linkage
        for model_key, linkage in [("paper", "single"), ("tuned", "average")]
        for representation in primitives.REPRESENTATIONS
    }


def test_sort_videos_assigns_near_duplicates_to_one_cluster(patch_recordings):
    frames = patch_recordings[0].frames()
    quantised_videos = [data.Recording.from_array(frames // step * step) for step in (1, 2, 3, 4)]
    assert len(video_clustering.sort_videos(quantised_videos, primitives.MotionPrimitives()).clusters) == 1


def test_sort_videos_rejects_more_than_max_videos(patch_recordings):
    with pytest.raises(ValueError, match=f"the limit is {primitives.MAX_VIDEOS}"):
        video_clustering.sort_videos(patch_recordings * 300, primitives.MotionPrimitives())


@pytest.mark.parametrize("protocol", [experiments.clustering, experiments.recognition])
def test_pairwise_protocol_rejects_5000_videos_before_decoding(protocol):
    videos = [data.Recording.from_file(f"missing{index}.mp4", label=str(index % 2)) for index in range(5000)]
    with pytest.raises(ValueError, match="5000 videos"):
        protocol(videos, experiments.both_recipes("anything"))
