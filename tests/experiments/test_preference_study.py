"""Making a preference study, and counting its votes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from motionbook import experiments, gan, show
from motionbook.experiments.preference_study import save_key

# A key written by motionbook 0.7.0, and two files of random votes.
FORMAT_1_DIRECTORY = Path(__file__).with_name("study_format_1")


@pytest.fixture(scope="module")
def runs(puppet_recordings, tmp_path_factory):
    """An FTGAN run and a VGAN run."""
    return [
        gan.train(puppet_recordings, tmp_path_factory.mktemp(model), model=model, preset="ci", split=1)
        for model in ("ftgan", "vgan")
    ]


@pytest.fixture(scope="module")
def study(runs, puppet_recordings):
    return experiments.make_study(*runs, puppet_recordings)


@pytest.fixture
def study_directory(study, tmp_path):
    save_key(study, tmp_path)
    return tmp_path


def write_votes(study, path, preferred_models, /, **overrides):
    """Write the vote file `path` for a simulated rater who chooses `preferred_models`, and otherwise VGAN."""
    choices = [
        int(second_model in preferred_models or (second_model == "VGAN" and first_model not in preferred_models))
        for first_model, second_model in study.key["pairs"]
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"format": 1, "study": study.name, "rater": path.stem, "choices": choices} | overrides))


def test_make_study_balances_the_order_and_labels_clips_correctly(study, runs):
    ftgan, vgan = runs
    pair_models = np.array(study.key["pairs"])
    assert [(pair_models == model).sum() for model in ("TextureGAN", "FTGAN", "VGAN")] == [25, 25, 50]
    assert (pair_models[:, 0] == "VGAN").sum() == 25
    assert 5 < (pair_models[:25] == "FTGAN").sum() < 20
    for model, run, clip_count in (("FTGAN", ftgan, 25), ("VGAN", vgan, 50)):
        expected_clips = run.sample(clip_count).video
        assert sorted(map(bytes, study.clips[pair_models == model])) == sorted(map(bytes, expected_clips))


def test_make_study_rejects_runs_in_the_wrong_order(runs, puppet_recordings):
    with pytest.raises(ValueError, match="ftgan must be a run of 'ftgan', not of 'vgan'"):
        experiments.make_study(*reversed(runs), puppet_recordings)


def test_write_study_embeds_all_clips_and_no_model_names_or_urls(study, tmp_path):
    page = show.write_study(study, tmp_path).read_text(encoding="utf-8")
    assert page.count("data:video/mp4") == 100
    assert "Which human video looks more realistic?" in page
    assert not any(text in page for text in ("FTGAN", "TextureGAN", '"VGAN', "http:", "https:"))


def test_write_study_does_not_overwrite_another_key(runs, puppet_recordings, study_directory):
    other_study = experiments.make_study(*runs, puppet_recordings, seed=1)
    with pytest.raises(FileExistsError, match="key of another"):
        show.write_study(other_study, study_directory)
    assert not (study_directory / "study.html").exists()


def test_tally_counts_each_rater_once_and_reports_invalid_files(study, study_directory):
    write_votes(study, study_directory / "a.json", {"FTGAN", "TextureGAN"})
    shutil.copy(study_directory / "a.json", study_directory / "a (1).json")
    write_votes(study, study_directory / "submitted votes" / "b.json.txt", {"TextureGAN"})
    utf16_path = study_directory / "c.json"
    write_votes(study, utf16_path, {"TextureGAN"})
    utf16_path.write_text(utf16_path.read_text(), encoding="utf-16")
    write_votes(study, study_directory / "d.json", {})
    invalid_fields = {
        "other_study": {"study": "other"},
        "incomplete": {"choices": [0]},
        "newer_format": {"format": 2},
        "duplicate_rater": {"rater": "a"},
    }
    for file_stem, overrides in invalid_fields.items():
        write_votes(study, study_directory / f"{file_stem}.json", {}, **overrides)
    (study_directory / "not_json.txt").write_text("I liked the left ones.")

    summary = experiments.tally(study_directory)
    assert summary.rater_count == 4
    assert summary.preferences["FTGAN"].value == 25
    assert summary.preferences["TextureGAN"].value == 75
    assert len(summary.rejection_reasons) == 5
    for file_stem in [*invalid_fields, "not_json"]:
        assert any(f"{file_stem}." in reason for reason in summary.rejection_reasons)


def test_tally_reads_a_format_1_study():
    summary = experiments.tally(FORMAT_1_DIRECTORY)
    assert summary.rater_count == 2
    assert summary.rejection_reasons == []
    assert summary.preferences["TextureGAN"] == pytest.approx((40, 20, 60))
    assert summary.preferences["FTGAN"] == pytest.approx((56, 36, 76))


def test_tally_raises_without_votes(study_directory):
    with pytest.raises(ValueError, match="contains no votes"):
        experiments.tally(study_directory)


@pytest.mark.parametrize("effect_shape", [(12, 1), (1, 25)], ids=["rater effects", "pair effects"])
def test_preference_interval_covers_the_true_value_for_correlated_votes(effect_shape):
    rng = np.random.default_rng(0)
    estimates = [
        experiments.estimate_preference(rng.random((12, 25)) < rng.beta(1, 1, effect_shape)) for _ in range(150)
    ]
    values, lows, highs = np.transpose(estimates)
    assert np.mean((lows < 50) & (highs > 50)) >= 0.88
    binomial_half_width = 100 * 1.96 * np.sqrt(0.25 / (12 * 25))
    assert np.mean(abs(values - 50) < binomial_half_width) < 0.75
