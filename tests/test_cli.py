import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from motionbook import video
from motionbook.cli import app


def run_cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def run_directory(video_directory, tmp_path):
    """An FTGAN run on `video_directory`, trained for one step per stage with the `squash` framing."""
    directory = tmp_path / "run"
    result = run_cli(
        "train", video_directory, "--out", directory, "--preset", "ci", "--steps", 1, "--framing", "squash"
    )
    assert result.exit_code == 0
    assert "holds out 2 videos" in result.output
    return directory


def test_train_resumes_with_stored_options_after_dataset_moves(run_directory, video_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTIONBOOK_PRESET", "full")
    moved_directory = shutil.move(video_directory, tmp_path / "moved")
    result = run_cli("train", moved_directory, "--out", run_directory, "--steps", 2)
    assert "flow 2, texture 2, joint 2" in result.output
    config = json.loads((run_directory / "run.json").read_text())
    assert (config["format"], config["framing"], len(config["videos"])) == (4, "squash", 2)


def test_train_excludes_nested_run_directory_from_dataset(video_directory):
    for steps in (1, 2):
        result = run_cli("train", video_directory, "--out", video_directory / "run", "--preset", "ci", "--steps", steps)
        assert result.exit_code == 0
        assert "4 videos, 2 classes" in result.output


def test_sample_writes_each_output_format(run_directory, tmp_path):
    for filename in ("a.mp4", "a.gif", "a.NPZ"):
        assert run_cli("sample", run_directory, "--out", tmp_path / filename, "--count", 3).exit_code == 0
    assert len(video.read(tmp_path / "a.mp4")) == 16
    with np.load(tmp_path / "a.NPZ") as arrays:
        assert (arrays["video"].shape, arrays["flow"].shape) == ((3, 16, 16, 16, 3), (3, 16, 16, 16, 2))


def test_train_resumes_in_dataset_directory(video_directory):
    for steps in (1, 2):
        result = run_cli("train", video_directory, "--out", video_directory, "--preset", "ci", "--steps", steps)
        assert result.exit_code == 0
        assert "4 videos, 2 classes" in result.output


@pytest.mark.parametrize("filename", ["a.mp4", "a.gif", "a.npz"])
def test_sample_replaces_only_its_own_output(tmp_path, filename):
    arguments = ["sample", "--model", "tgan", "--count", 1, "--out", tmp_path / filename]
    assert [run_cli(*arguments, "--seed", seed).exit_code for seed in (0, 1)] == [0, 0]
    (tmp_path / filename).write_text("training video")
    assert "not an unmodified output" in run_cli(*arguments).stderr
    assert (tmp_path / filename).read_text() == "training video"


def test_reproduce_table2_preserves_foreign_results_file(tmp_path):
    (tmp_path / "table2.json").write_text('{"accuracy": 61}')
    result = run_cli("reproduce", "table2", "puppets", "--out", tmp_path, "--preset", "ci")
    assert "not an unmodified output" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"accuracy": 61}']


def test_sample_conditions_on_flow_of_input_video(run_directory, video_directory, tmp_path):
    run_cli("sample", run_directory, "--out", tmp_path / "a.npz", "--flow-from", video_directory / "left/a.mp4")
    with np.load(tmp_path / "a.npz") as arrays:
        assert np.median(arrays["flow"][..., 0]) == pytest.approx(-19 / 32, abs=0.1)


def test_sample_reports_later_run_format_in_one_line(run_directory, tmp_path):
    config_path = run_directory / "run.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | {"format": 99}))
    result = run_cli("sample", run_directory, "--out", tmp_path / "a.npz")
    assert result.exit_code == 1
    (message,) = result.stderr.splitlines()
    assert "format 99" in message
    assert message.endswith("Upgrade motionbook to open it.")


@pytest.mark.parametrize(
    ("model", "expected_keys"), [("ftgan", {"video", "flow"}), ("vgan", {"video"}), ("tgan", {"video"})]
)
def test_pretrained_weights_support_sampling_and_fine_tuning(make_translating_video, tmp_path, model, expected_keys):
    dataset_directory = tmp_path / "videos"
    video.write(dataset_directory / "a.mp4", make_translating_video(40, 32, 32))
    assert run_cli("sample", "--model", model, "--out", tmp_path / "a.npz", "--count", 1).exit_code == 0
    with np.load(tmp_path / "a.npz") as arrays:
        assert set(arrays) == expected_keys
    result = run_cli(
        "train", dataset_directory, "--from", "shipped", "--model", model, "--out", tmp_path / "run", "--steps", 1
    )
    assert result.exit_code == 0
    assert f"{model.upper()}, " in result.output


def test_evaluate_uses_stored_framing_and_held_out_videos(run_directory, video_directory, tmp_path):
    single_video_directory = tmp_path / "single"
    single_video_directory.mkdir()
    shutil.copy(video_directory / "left/a.mp4", single_video_directory)
    assert "2 usable videos" in run_cli("evaluate", run_directory, single_video_directory).output
    evaluation = json.loads(run_cli("evaluate", run_directory, video_directory, "--json", "--count", 6).stdout)
    assert evaluation["test_videos"] == 2
    assert evaluation["scores"]["real, held out"]["right_action"][0] >= 0
    assert evaluation["scores"]["real, training"]["nearest_training_clip"][0] == 0
    expected_probes = [prefix + stream for prefix in ("", "untrained_") for stream in ("flow", "texture", "fused")]
    assert list(evaluation["probe"]) == expected_probes
    assert all(0 <= accuracy <= 1 for accuracy in evaluation["probe"].values())
    output = run_cli("evaluate", run_directory, video_directory, "--count", 6).output
    assert "appearance MMD" in output
    assert "untrained_flow" in output


def test_prepare_fills_cache_only_without_estimate_flag(video_directory):
    arguments = ["prepare", video_directory, "--preset", "ci", "--flow", "farneback"]
    assert all("To prepare: 4 video(s)" in run_cli(*arguments, "--estimate").output for _ in range(2))
    assert "Using 4 of 4" in run_cli(*arguments).output
    assert "To prepare: 0" in run_cli(*arguments).output


def test_reproduce_table2_prints_table_and_writes_json(video_directory, tmp_path):
    result = run_cli("reproduce", "table2", video_directory, "--preset", "ci", "--splits", 1, "--out", tmp_path / "out")
    assert result.exit_code == 0
    assert "two-stream, supervised" in result.output
    summary = json.loads((tmp_path / "out/table2.json").read_text())
    assert summary["format"] == 1
    assert summary["accuracy"]["chance"]["fused"] == [50, 50, 50]


def test_reproduce_table1_trains_both_models_and_writes_study_for_tally(tmp_path):
    result = run_cli("reproduce", "table1", "puppets", "--preset", "ci", "--out", tmp_path)
    assert result.exit_code == 0
    assert {path.name for path in tmp_path.iterdir()} == {"ftgan", "vgan", "study"}
    assert "no votes" in run_cli("tally", tmp_path / "study").output
    answer_key = json.loads((tmp_path / "study/key.json").read_text())
    choices = [pair.index("VGAN") for pair in answer_key["pairs"]]
    votes = {"format": 1, "study": answer_key["study"], "rater": "1", "choices": choices}
    (tmp_path / "study/votes.json").write_text(json.dumps(votes))
    assert "Prefer FTGAN over VGAN: 0 % (one rater" in run_cli("tally", tmp_path / "study").output


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("train nowhere --out run", "neither a directory"),
        ("train puppets --out run --preset huge", "Unknown preset"),
        ("train puppets --out run --recipe soup", "Unknown recipe"),
        ("reproduce table1 puppet_sentences", "absent from the training set"),
        ("train puppets --out run --split 9", "9 is out of range"),
        ("train puppets --out run --device abacus", "Cannot use the device"),
        ("sample run --out a.mp4", "not a run"),
        ("sample --out a.npz --count 1000000000", "Cannot generate 1,000,000,000 clips"),
        ("sample run --out a.avi", ".npz"),
        ("sample run --out a.mp4 --flow-from a.mp4", "must be different files"),
        ("train puppets --out run --model tgan --recipe tuned", "only as published"),
        ("train puppets --out run --from nowhere", "not a run"),
        ("sample --out a.mp4 --model gpt", "Unknown model"),
        ("evaluate run puppets", "not a run"),
        ("reproduce table2 puppet_sentences", "both sides"),
        ("reproduce table2 puppets --shipped", "evaluate shipped"),
        ("reproduce table1 puppets --splits 2", "takes no"),
        ("prepare puppets --flow flo:nowhere", "no such directory"),
        ("download surreal", "licence"),
        ("reproduce table9 puppets", "Choose from"),
        ("tally .", "not a study"),
        ("download puppets", "need no download"),
    ],
)
def test_invalid_command_exits_with_message_and_writes_no_files(tmp_path, monkeypatch, command_line, expected_message):
    monkeypatch.chdir(tmp_path)
    result = run_cli(*command_line.split())
    assert result.exit_code == 1
    assert expected_message in result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("package", "forbidden_modules"),
    [
        ("cli", {"torch", "numpy"}),
        ("data", {"torch", "matplotlib"}),
        ("show", {"torch"}),
        ("gan", {"av", "matplotlib", "IPython"}),
    ],
)
def test_package_import_does_not_load_lazy_dependencies(package, forbidden_modules):
    script = f"import sys, motionbook.{package}; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not set(process.stdout.split()) & forbidden_modules
