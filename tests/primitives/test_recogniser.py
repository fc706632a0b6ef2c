import numpy as np
import pytest

from motionbook import data, primitives
from motionbook.primitives import MotionPrimitives, Recogniser


@pytest.fixture
def recogniser():
    return Recogniser(MotionPrimitives(n_jobs=1))


@pytest.fixture
def static_video(patch_recordings):
    return data.Recording.from_array(patch_recordings[0].frames()[:1])


def test_recogniser_disables_flip_matching_for_mirror_classes(recogniser, patch_recordings, static_video):
    recogniser.fit(patch_recordings[:3])  # left, right, up
    assert recogniser.is_flip_invariant_.tolist() == [False, False, True]
    expected = [video.label for video in patch_recordings[3:]] + [primitives.NO_MOTION_LABEL]
    assert recogniser.predict([*patch_recordings[3:], static_video]).tolist() == expected


def test_recogniser_matches_horizontal_flip_of_example(recogniser, patch_recordings):
    left_video, _, up_video, _, right_video = patch_recordings[:5]
    predictions, similarities = recogniser.fit([left_video, up_video], ["sideways", "up"]).name([right_video])
    assert predictions[0] == "sideways"
    assert similarities[0] > 0.8


def test_predict_assigns_static_example_label_to_static_video(recogniser, patch_recordings, static_video):
    recogniser.fit([patch_recordings[0], static_video], ["left", "idle"])
    assert recogniser.predict([static_video, patch_recordings[3]]).tolist() == ["idle", "left"]


def test_fit_rejects_unlabelled_example(patch_recordings, static_video):
    with pytest.raises(ValueError, match="no label"):
        Recogniser().fit([patch_recordings[0], static_video])


def test_split_recovers_gesture_labels_and_boundaries():
    videos = [video for video in data.load("puppet_sentences") if video.group == "puppet00"]
    query = videos[12]
    examples = [video for video in videos[:10] if video.label in (*query.sequence, "flap", "point")]
    (segments,) = Recogniser(MotionPrimitives(centre=False, n_jobs=1)).fit(examples).split([query])
    assert tuple(segment.label for segment in segments) == query.sequence
    expected_boundaries = [segment[:2] for segment in query.segments]
    np.testing.assert_allclose([segment[:2] for segment in segments], expected_boundaries, atol=7)


def test_recogniser_generalises_from_crops_to_full_frames(find_real_dataset):
    examples = [video for video in data.load(find_real_dataset("weizmann-crops")) if video.group in ("daria", "ido")]
    videos = [video for video in data.load(find_real_dataset("weizmann")) if video.label in ("jack", "wave1", "wave2")]
    assert Recogniser().fit(examples).predict(videos).tolist() == [video.label for video in videos]
