from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from motionbook import baselines, data, primitives
from motionbook.experiments import action_recognition
from motionbook.experiments.action_recognition import SimilarityMethod, compute_levenshtein_distance


def record_calls(monkeypatch, cls, method_name, calls):
    """Patch `cls.method_name` so that it appends the positional arguments of each call to `calls`."""
    original_method = getattr(cls, method_name)

    def record_call(self, *args, **kwargs):
        calls.append(args)
        return original_method(self, *args, **kwargs)

    monkeypatch.setattr(cls, method_name, record_call)


@given(st.text("abc", max_size=6), st.text("abc", max_size=6))
def test_levenshtein_distance_is_symmetric_bounded_and_zero_only_for_equal_inputs(first, second):
    distance = compute_levenshtein_distance(first, second)
    assert distance == compute_levenshtein_distance(second, first)
    assert abs(len(first) - len(second)) <= distance <= max(len(first), len(second))
    assert (distance == 0) == (first == second)


def test_levenshtein_distance_matches_reference_value():
    assert compute_levenshtein_distance("kitten", "sitting") == 3


def test_recognition_excludes_test_group_from_vocabularies_and_examples(patch_recordings, monkeypatch):
    fit_calls = []
    predict_calls = []
    record_calls(monkeypatch, primitives.MotionPrimitives, "fit", fit_calls)
    record_calls(monkeypatch, baselines.CuboidWords, "__init__", fit_calls)
    record_calls(monkeypatch, SimilarityMethod, "predict_nearest_neighbour", predict_calls)
    record_calls(monkeypatch, SimilarityMethod, "predict_kernel_ridge", predict_calls)
    models = action_recognition.both_recipes("anything", n_jobs=1)
    result = action_recognition.recognition(patch_recordings, models, splits=[2], shots=(1,), draws=2)
    assert [{video.group for video in videos} for (videos,) in fit_calls] == [{"take0", "take2"}] * 3
    assert result.videos == patch_recordings[3:6]
    assert predict_calls
    for train_indices, _, query_indices in predict_calls:
        assert set(query_indices) == {3, 4, 5}
        assert set(train_indices).isdisjoint(query_indices)
    assert {estimate.value for estimate in result.compute_accuracy()["tuned, string"].values()} == {100}


def test_recognition_scores_zero_with_labels_permuted_per_group(patch_recordings):
    videos = [replace(video, label="abc"[(index + index // 3) % 3]) for index, video in enumerate(patch_recordings)]
    result = action_recognition.recognition(videos, {"tuned": primitives.MotionPrimitives(n_jobs=1)}, controls=False)
    for accuracy_by_protocol in result.compute_accuracy().values():
        assert accuracy_by_protocol["best match"].value == 0
        assert accuracy_by_protocol["kernel ridge"].value == 0
    assert len(result.correct) == len(primitives.REPRESENTATIONS)


def test_transcription_divides_edit_distance_by_true_gesture_count(patch_recordings):
    examples = [replace(video, group="one", partitions=("training",)) for video in patch_recordings[:3]]
    frames = np.vstack([patch_recordings[4].frames(), patch_recordings[3].frames()])  # right, then left
    query = replace(
        data.Recording.from_array(frames, group="one"),
        partitions=("test",),
        segments=(data.Segment(0, 19, "right"), data.Segment(19, 38, "up")),  # the second label is incorrect
        sequence=("right", "up"),
    )
    scores = action_recognition.transcription([*examples, query], {"tuned": primitives.MotionPrimitives(n_jobs=1)})
    assert [estimate.value for by_protocol in scores.values() for estimate in by_protocol.values()] == [0.5] * 3
