import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from motionbook.experiments import probing
from motionbook.experiments.probing import linear_probe

SAMPLE_COUNT = 90
LABELS = np.arange(SAMPLE_COUNT) % 3


def make_gaussian_features(seed, class_separation, feature_count=20):
    """Return unit Gaussian features for `LABELS`, with class k shifted by `class_separation` along axis k."""
    noise = np.random.default_rng(seed).normal(size=(SAMPLE_COUNT, feature_count))
    return noise + class_separation * np.eye(feature_count)[LABELS]


@pytest.mark.parametrize("fusion_weight", [None, 0.75])
def test_probe_matches_linear_svm_on_standardised_features(fusion_weight, monkeypatch):
    streams = {"a": 50 * make_gaussian_features(0, 1) + 9}
    stream_weights = [1]
    if fusion_weight:
        streams["b"] = make_gaussian_features(1, 1, feature_count=7)
        stream_weights = [fusion_weight, 1 - fusion_weight]
    train_streams = {name: features[:60] for name, features in streams.items()}
    test_streams = {name: features[60:] for name, features in streams.items()}
    monkeypatch.setattr(linear_probe, "FUSION_WEIGHTS", (fusion_weight,))
    probe = probing.Probe().fit(train_streams, LABELS[:60], np.arange(60))

    scaled_streams = [
        StandardScaler().fit(features[:60]).transform(features) * (weight / features.shape[1]) ** 0.5
        for weight, features in zip(stream_weights, streams.values(), strict=True)
    ]
    fused_features = np.hstack(scaled_streams)
    reference_svm = SVC(C=probe.C_, kernel="linear").fit(fused_features[:60], LABELS[:60])
    assert np.array_equal(probe.predict(test_streams), reference_svm.predict(fused_features[60:]))
    assert probe.nearest(train_streams).tolist() == list(range(60))


@pytest.mark.parametrize("informative_stream", ["first", "second"])
def test_probe_gives_higher_weight_to_informative_stream(informative_stream):
    streams = {
        name: make_gaussian_features(seed, class_separation=3 if name == informative_stream else 0)
        for seed, name in enumerate(["first", "second"])
    }
    probe = probing.Probe().fit(streams, LABELS, np.arange(SAMPLE_COUNT))
    assert (probe.weight_ > 0.5) == (informative_stream == "first")


def test_probe_cross_validation_prevents_group_leakage():
    rng = np.random.default_rng(0)
    groups = np.arange(90) // 3
    labels = groups % 3
    streams = {"action": rng.normal(size=(90, 3)) + 2 * np.eye(3)[labels], "scene": rng.normal(size=(30, 200))[groups]}
    grouped_scores = probing.Probe().fit(streams, labels, groups).cv_scores_
    ungrouped_scores = probing.Probe().fit(streams, labels, np.arange(90)).cv_scores_
    # A weight of 0 uses only the scene stream, which identifies the group but not the class.
    assert grouped_scores[0.0, 10.0] < 0.55 < grouped_scores[1.0, 10.0] < ungrouped_scores[0.0, 10.0]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 8)), min_size=1, max_size=30))
def test_make_group_folds_keeps_groups_intact_and_validation_sets_disjoint(samples):
    labels, groups = map(np.array, zip(*samples, strict=True))
    all_validation_indices = []
    for train_indices, validation_indices in probing.make_group_folds(labels, groups):
        assert set(groups[train_indices]).isdisjoint(groups[validation_indices])
        assert len(set(labels[train_indices])) > 1
        all_validation_indices.extend(validation_indices)
    assert len(all_validation_indices) == len(set(all_validation_indices))


def test_probe_fit_rejects_invalid_training_set():
    with pytest.raises(ValueError, match="two classes"):
        probing.Probe().fit(np.eye(2), ["a", "a"], [0, 1])
    with pytest.raises(ValueError, match="3 rows"):
        probing.Probe().fit(np.eye(2), ["a", "b", "a"], [0, 1, 2])
    with pytest.raises(ValueError, match="`groups` must have 2 entries"):
        probing.Probe().fit(np.eye(2), ["a", "b"], [0])
    with pytest.raises(ValueError, match="one or two streams, got 3"):
        probing.Probe().fit(dict.fromkeys("xyz", np.eye(2)), ["a", "b"], [0, 1])
    with pytest.raises(ValueError, match="at most"):
        probing.Probe().fit(np.zeros((15_001, 1)), np.arange(15_001) % 2, np.arange(15_001))


def test_labelled_split_rejects_empty_test_set(patch_recordings):
    with pytest.raises(probing.InsufficientLabelsError, match="at least one labelled test video"):
        probing.LabelledSplit(patch_recordings, [])


def test_make_labelled_split_holds_out_unseen_groups_and_keeps_short_videos(
    trained_run, patch_recordings, make_patch_recording
):
    short_video = make_patch_recording(0, -1.5, seed=7, label="up", frame_count=12)
    unlabelled_video = make_patch_recording(seed=8)
    split = probing.make_labelled_split(trained_run, [*patch_recordings, short_video, unlabelled_video])
    assert [video.name for video in split.test] == [video.name for video in (*patch_recordings[6:], short_video)]
    assert len(split.training) == 6
    assert probing.evaluate_probes(trained_run, split)["flow"].value == 1


def test_make_labelled_split_splits_unseen_dataset_by_group(trained_run, make_patch_recording):
    videos = [make_patch_recording(u, seed=seed, label=str(u)) for seed in (11, 12, 13) for u in (-1.5, 1.5)]
    assert {video.group for video in probing.make_labelled_split(trained_run, videos).test} == {"take11"}
