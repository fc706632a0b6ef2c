from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch

from motionbook import data, experiments, gan, settings
from motionbook.experiments.probing import Table2, linear_probe, table2_context, table2_rows

PRESET = replace(settings.preset("ci"), steps={"flow": 11, "texture": 1, "joint": 1, "vgan": 1, "tgan": 1})


class TracedTable(NamedTuple):
    """A Table 2, with the serialised state of every probe and network that was fitted for it."""

    table: Table2
    fitted_states: list[str | bytes]
    output_directory: Path


def assign_partition(videos, partition):
    return [replace(video, partitions=(partition,)) for video in videos]


def trace_table2(videos, output_directory, include_leaky_row=False, **options):
    """Run `table2`, and capture each probe's scaler and hyperparameters, and the weights of every network."""
    fitted_states = []

    def spy_on_fit(monkeypatch, probe_class):
        original_fit = probe_class.fit

        def fit_and_record(probe, *args):
            original_fit(probe, *args)
            scalers = getattr(probe, "scalers_", None) or [probe.scaler_]
            scaler_means = [scaler.mean_.tobytes() for scaler in scalers]
            fitted_states.append(repr((probe.C_, getattr(probe, "cv_scores_", None), scaler_means)))
            return probe

        monkeypatch.setattr(probe_class, "fit", fit_and_record)

    with pytest.MonkeyPatch.context() as monkeypatch:
        spy_on_fit(monkeypatch, linear_probe.Probe)
        spy_on_fit(monkeypatch, linear_probe.LogisticProbe)
        monkeypatch.setattr(table2_context, "SNAPSHOT_STEPS", (10,))
        if not include_leaky_row:
            monkeypatch.setattr(table2_rows, "_probe_with_group_leakage", lambda context: {})
        table = experiments.table2(videos, output_directory, preset=PRESET, **options)
    fitted_states += [path.read_bytes() for path in sorted(output_directory.rglob("*.safetensors"))]
    for path in sorted(output_directory.rglob("*.pt")):
        fitted_states += [tensor.numpy().tobytes() for tensor in torch.load(path)["network"].values()]
    return TracedTable(table, fitted_states, output_directory)


def read_unsupervised_weights(output_directory):
    """Return the serialised weights of FTGAN and of each contrastive network in `output_directory`, sorted."""
    state_dicts = [torch.load(path)["network"] for path in output_directory.rglob("*contrast*.pt")]
    state_dicts.append(gan.load(output_directory / "split1/ftgan").networks.state_dict())
    return sorted(b"".join(tensor.numpy().tobytes() for tensor in state_dict.values()) for state_dict in state_dicts)


@pytest.fixture(scope="module")
def videos(patch_recordings):
    """Two training groups and one test group."""
    return assign_partition(patch_recordings[:6], "training") + assign_partition(patch_recordings[6:], "test")


@pytest.fixture(scope="module")
def videos_with_other_test_set(videos, make_patch_recording):
    """The training set of `videos`, its first test video with another label, and one new test video."""
    relabelled_video = replace(videos[6], label="up")
    new_video = make_patch_recording(0, 1.5, seed=5, label="left", frame_count=7)
    return videos[:6] + assign_partition([relabelled_video, new_video], "test")


@pytest.fixture(scope="module")
def reference(videos, tmp_path_factory):
    """The traced Table 2 of `videos`."""
    return trace_table2(videos, tmp_path_factory.mktemp("table2"))


def test_table2_fitted_state_is_independent_of_test_set(videos_with_other_test_set, reference, tmp_path):
    other = trace_table2(videos_with_other_test_set, tmp_path)
    assert len(reference.fitted_states) > 100
    assert reference.fitted_states == other.fitted_states
    for cell, labels in reference.table.predictions[1].items():
        assert np.array_equal(labels[..., 0], other.table.predictions[1][cell][..., 0])  # the shared test video
    for model_name in ("ftgan", "vgan", "tgan"):
        run = gan.load(reference.output_directory / "split1" / model_name)
        assert {video.group for video in run.config.videos} == {"take0", "take1"}


def test_table2_leaky_row_depends_on_test_set(videos, videos_with_other_test_set, tmp_path):
    first = trace_table2(videos, tmp_path / "first", include_leaky_row=True, parts=["controls"])
    second = trace_table2(videos_with_other_test_set, tmp_path / "second", include_leaky_row=True, parts=["controls"])
    assert first.fitted_states != second.fitted_states


def test_table2_unsupervised_weights_are_independent_of_labels(videos, reference, tmp_path):
    relabelled_videos = [replace(video, label="ab"[index % 2]) for index, video in enumerate(videos)]
    trace_table2(relabelled_videos, tmp_path, parts=["contrast"])
    weights = read_unsupervised_weights(tmp_path)
    assert len(weights) == 5
    assert weights == read_unsupervised_weights(reference.output_directory)


def test_table2_summary_contains_all_rows_and_curves(reference):
    summary = reference.table.summary()
    scores = summary["accuracy"]
    assert scores["chance"]["fused"].value == pytest.approx(100 / 3)
    for row in ("flow histogram", "FTGAN"):  # horizontal flips would confuse "left" with "right"
        assert scores[row]["flow"].value == pytest.approx(100)
    assert {"VGAN, fine-tuned", "TGAN + SVM", "two-stream, supervised", "motion primitives, strings"} <= set(scores)
    assert list(summary["by steps"]["flow"]) == ["0", "10", "11"]
    assert list(summary["by labels"]["FTGAN"]) == ["1", "2"]
    for row, differences in summary["lead over untrained"].items():
        control_scores = scores["untrained, pooled" if row.endswith("pooled") else "untrained"]
        expected_difference = scores[row]["texture"].value - control_scores["texture"].value
        assert differences["texture"].value == pytest.approx(expected_difference)


def test_table2_second_call_uses_cache_without_training(videos, reference, monkeypatch):
    monkeypatch.setattr(gan.training, "train_stage", None)
    monkeypatch.setattr(linear_probe.Probe, "fit", None)
    monkeypatch.setattr(table2_rows, "_train_and_predict", None)
    monkeypatch.setattr(table2_context, "SNAPSHOT_STEPS", (gan.training.REPORT_INTERVAL,))
    monkeypatch.setattr(table2_rows, "_probe_with_group_leakage", lambda context: {})
    cached_table = experiments.table2(videos, reference.output_directory, preset=PRESET)
    assert repr(cached_table.summary()) == repr(reference.table.summary())


def test_table2_reports_and_excludes_duplicate_and_unreadable_videos(videos, tmp_path):
    (tmp_path / "empty.mp4").touch()
    unreadable_video = data.Recording.from_file(tmp_path / "empty.mp4", "up")
    duplicate_video = replace(videos[0], name="copy", group="new")
    all_videos = videos + assign_partition([unreadable_video, duplicate_video], "test")
    summary = experiments.table2(all_videos, tmp_path, preset=PRESET, parts=["ftgan"]).summary()
    assert set(summary["left out"]) == {"empty.mp4", "copy"}
    assert len(summary["true"]) == 3


@pytest.mark.parametrize(
    ("video_changes", "options", "expected_message"),
    [
        ({"label": None}, {}, "two classes"),
        ({"group": "everyone"}, {}, "both sides"),
        ({}, {"splits": [2]}, "Split number 2 is out of range"),
        ({}, {"parts": ["invalid"]}, "Unknown part 'invalid'.*Choose from"),
        ({}, {"parts": []}, "`parts` is empty"),
        ({}, {"recipe": "invalid"}, "Unknown recipe"),
        ({}, {"subject": "invalid"}, "Unknown subject"),
    ],
)
def test_table2_rejects_invalid_input_before_training(videos, tmp_path, video_changes, options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        experiments.table2([replace(video, **video_changes) for video in videos], tmp_path, preset=PRESET, **options)
    assert not any(tmp_path.iterdir())


def test_bootstrap_interval_with_split_weights_equals_mean_of_splits():
    weights = [1 / 3, 1 / 3, 1 / 3, 1]  # a split of three videos, and a split of one
    assert experiments.compute_bootstrap_interval([1, 1, 1, 0], list("abcd"), weights).value == pytest.approx(0.5)
