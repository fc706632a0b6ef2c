import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from motionbook import data, primitives
from motionbook.data.puppets import Performance
from motionbook.primitives import MotionPrimitives


@pytest.fixture(scope="module")
def fitted_model(patch_recordings):
    return MotionPrimitives(n_jobs=1).fit(patch_recordings)


def assert_wave_vocabulary(model, one_handed_videos, two_handed_videos):
    """Assert that `model` has an up and a down primitive per hand, and that a one-handed wave uses one hand's pair."""
    assert model.n_primitives_ == 4
    expected = [f"upper {side}, moving {direction}" for side in ("left", "right") for direction in ("down", "up")]
    assert sorted(description.split(" and ")[0] for description in model.words()) == expected
    assert all(set().union(*string) == {0, 1, 2, 3} for string in model.describe(two_handed_videos))
    for string in model.describe(one_handed_videos):
        regions = [model.words()[index].split(",")[0] for index in set().union(*string)]
        assert len(regions) == 2
        assert regions[0] == regions[1]


def test_fit_finds_two_primitives_per_hand_in_synthetic_waves():
    one_handed_videos = [data.Recording(f"wave1{person}", Performance("wave1", person)) for person in range(4)]
    two_handed_videos = [data.Recording(f"wave2{person}", Performance("wave2", person)) for person in range(4)]
    model = MotionPrimitives(centre=False, n_jobs=1).fit(one_handed_videos + two_handed_videos)
    assert_wave_vocabulary(model, one_handed_videos, two_handed_videos)


def test_fit_finds_two_primitives_per_hand_in_weizmann_waves(find_real_dataset):
    videos = data.load(find_real_dataset("weizmann-crops"))
    one_handed_videos = [video for video in videos if video.label == "wave1"]
    two_handed_videos = [video for video in videos if video.label == "wave2"]
    model = MotionPrimitives().fit(one_handed_videos + two_handed_videos)
    assert_wave_vocabulary(model, one_handed_videos, two_handed_videos)


def test_fit_finds_one_primitive_per_direction(fitted_model, patch_recordings):
    descriptions = fitted_model.words()
    assert sorted(descriptions) == [f"centre, moving {direction}" for direction in ("left", "right", "up")]
    histograms = fitted_model.transform(patch_recordings)
    assert histograms.shape == (9, 3)
    assert histograms.sum(axis=1) == pytest.approx(1)
    dominant_indices = histograms.argmax(axis=1)
    directions = [descriptions[index].split()[-1] for index in dominant_indices]
    assert directions == [video.label for video in patch_recordings]
    assert fitted_model.describe(patch_recordings) == [[{index}] for index in dominant_indices]


def test_transform_accepts_empty_list(fitted_model):
    assert fitted_model.transform([]).shape == (0, 3)


@pytest.mark.parametrize("recipe", primitives.RECIPES)
def test_model_supports_sklearn_pipeline(patch_recordings, recipe):
    model = MotionPrimitives(recipe, n_jobs=1)
    pipeline = make_pipeline(model, KNeighborsClassifier(1))
    labels = [video.label for video in patch_recordings]
    groups = [video.group for video in patch_recordings]
    assert cross_val_score(pipeline, patch_recordings, labels, groups=groups, cv=LeaveOneGroupOut()).min() == 1
    assert len(model.set_output(transform="pandas").fit_transform(patch_recordings).columns) == model.n_primitives_


def test_activations_are_independent_of_n_jobs_cache_and_pickling(fitted_model, patch_recordings, tmp_path):
    uncached_videos = [replace(video, home=tmp_path) for video in patch_recordings]
    expected = np.vstack(fitted_model.compute_activations(patch_recordings))
    for model in (MotionPrimitives(n_jobs=2).fit(uncached_videos), pickle.loads(pickle.dumps(fitted_model))):
        np.testing.assert_array_equal(np.vstack(model.compute_activations(uncached_videos)), expected)


def test_fit_depends_on_random_state(fitted_model, patch_recordings):
    reseeded_model = MotionPrimitives(random_state=1, n_jobs=1).fit(patch_recordings)
    assert not np.array_equal(reseeded_model.primitives_[0].means, fitted_model.primitives_[0].means)


def test_similarities_are_independent_of_thread_count():
    videos = data.load("puppets")[:10]
    similarity_matrices = []
    for thread_count in (1, 2):
        with threadpool_limits(thread_count):
            model = MotionPrimitives(mirror=True).fit(videos)
            similarity_matrices.append(primitives.pairwise(model.read(videos)))
    np.testing.assert_array_equal(*similarity_matrices)


@pytest.mark.parametrize("centre", [True, False])
@pytest.mark.parametrize("recipe", primitives.RECIPES)
def test_model_encodes_static_and_degenerate_videos_as_empty_strings(patch_recordings, recipe, centre):
    frames = patch_recordings[0].frames()
    static_frames = frames[:1].repeat(20, axis=0)
    noise = np.random.default_rng(0).normal(0, 2, static_frames.shape)
    degenerate_arrays = [
        static_frames,
        (static_frames + noise).clip(0, 255).astype(np.uint8),
        static_frames * 0,
        frames[:1],
        frames[:2],
        static_frames[:, :1, :1],
        static_frames[:, :3],
        static_frames[:, :, :5],
    ]
    videos = [data.Recording.from_array(array) for array in degenerate_arrays]
    model = MotionPrimitives(recipe, centre=centre, n_jobs=1).fit(patch_recordings[:3] + videos)
    assert model.describe(videos) == [[]] * len(videos)
    assert np.isfinite(model.transform(videos)).all()
    assert not model.transform(videos[:1]).any()
    for representation in primitives.REPRESENTATIONS:
        assert np.isfinite(primitives.pairwise(model.read(videos + patch_recordings[:1]), representation)).all()
    with pytest.raises(primitives.NoMotionError, match="nothing moves"):
        model.fit(videos)


def test_model_reports_unreadable_video_by_name(fitted_model, patch_recordings, tmp_path):
    (tmp_path / "empty.mp4").touch()
    videos = [patch_recordings[0], data.Recording.from_file(tmp_path / "empty.mp4")]
    with pytest.raises(ValueError, match=r"empty\.mp4.*is empty"):
        fitted_model.transform(videos)
    assert list(fitted_model.unreadable(videos)) == ["empty.mp4"]


def test_transform_rejects_input_other_than_recording_list(fitted_model, patch_recordings):
    with pytest.raises(TypeError, match=r"list of recordings, but videos\[0\] has type ndarray"):
        fitted_model.transform([patch_recordings[0].frames()])
    with pytest.raises(TypeError, match="list of recordings, not Recording"):
        fitted_model.transform(patch_recordings[0])


def test_describe_raises_before_fit(patch_recordings):
    with pytest.raises(NotFittedError):
        MotionPrimitives().describe(patch_recordings)


@pytest.mark.parametrize(
    ("parameter", "value"), [("recipe", "mine"), ("flow", "magic"), ("n_components", 0), ("centre", "yes")]
)
def test_fit_reports_invalid_parameter_value(patch_recordings, parameter, value):
    with pytest.raises(ValueError, match=str(value)):
        MotionPrimitives(**{parameter: value}).fit(patch_recordings)
