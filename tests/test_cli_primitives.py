import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from motionbook import primitives, video
from motionbook.cli import app


def run_cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def labelled_directory(patch_recordings, tmp_path):
    """`patch_recordings` as MP4 files, in one subdirectory per class."""
    for recording in patch_recordings:
        video.write(tmp_path / "videos" / recording.label / f"{recording.group}.mp4", recording.frames())
    return tmp_path / "videos"


def test_primitives_clusters_videos_and_reports_static_and_unreadable_files(patch_recordings, tmp_path):
    for recording in patch_recordings:  # the filenames require escaping in CSV and in HTML
        video.write(tmp_path / f"={recording.label} <b> {recording.group}.mp4", recording.frames())
    video.write(tmp_path / "static.mp4", patch_recordings[0].frames()[[0] * 9])
    (tmp_path / "corrupt.mp4").write_text("not a video")
    for _ in range(2):  # the second invocation must not load the first one's output as data
        summary = json.loads(run_cli("primitives", tmp_path, "--out", tmp_path, "--json", "--jobs", 1).stdout)
    cluster_labels = sorted("".join(sorted({name.split()[0] for name in cluster})) for cluster in summary["groups"])
    assert cluster_labels == ["=left", "=right", "=up"]
    assert len(summary["primitives"]) == 3
    assert summary["still"] == ["static.mp4"]
    assert list(summary["unreadable"]) == ["corrupt.mp4"]
    assert summary["scores"] is None
    html = (tmp_path / "primitives.html").read_text("utf-8")
    assert html.count("<video") == 9
    assert "corrupt.mp4" in html
    assert "<b>" not in html
    rows = list(csv.DictReader((tmp_path / "clusters.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 11
    assert all(row["file"][0] == "." and (tmp_path / row["file"]).exists() for row in rows)
    assert primitives.load(tmp_path / "vocabulary.npz").words() == summary["primitives"]


def test_primitives_scores_clusters_against_labels(labelled_directory, tmp_path):
    result = run_cli("primitives", labelled_directory, "--out", tmp_path / "out", "--jobs", 1)
    assert "adjusted Rand 1.00" in result.output


def test_primitives_assigns_single_video_to_one_cluster(patch_recordings, tmp_path):
    video.write(tmp_path / "videos" / "a.mp4", patch_recordings[0].frames())
    assert "1 clusters of sizes 1" in run_cli("primitives", tmp_path / "videos", "--out", tmp_path / "out").output


def test_recognise_classifies_readable_videos_and_reports_missing_file(patch_recordings, labelled_directory, tmp_path):
    for recording in patch_recordings[:3]:
        video.write(tmp_path / "examples" / f"{recording.label}.mp4", recording.frames())
    query_paths = sorted(labelled_directory.glob("*/take2.mp4"))
    result = run_cli("recognise", tmp_path / "examples", *query_paths, tmp_path / "missing.mp4", "--jobs", 1)
    expected_rows = [[str(path), path.parent.name] for path in query_paths]
    assert [line.split("\t")[:2] for line in result.stdout.splitlines()] == expected_rows
    assert result.exit_code == 1
    assert "missing.mp4: no such file" in result.stderr
    predictions = json.loads(run_cli("recognise", labelled_directory, *query_paths, "--json", "--jobs", 1).stdout)
    assert [prediction["label"] for prediction in predictions] == ["left", "right", "up"]


def test_primitives_refuses_foreign_output_file_before_decoding(tmp_path):
    (tmp_path / "corrupt.mp4").write_text("not a video")
    (tmp_path / "clusters.csv").write_text("user data")
    result = run_cli("primitives", tmp_path, "--out", tmp_path)
    assert result.exit_code == 1
    assert "clusters.csv" in result.stderr
    assert (tmp_path / "clusters.csv").read_text() == "user data"
    assert not (tmp_path / "vocabulary.npz").exists()


def test_primitives_refuses_20_frames_that_span_three_hours(make_patch_recording, tmp_path):
    video.write(tmp_path / "videos" / "slow.mp4", make_patch_recording(frame_count=20).frames(), fps=1 / 570)
    result = run_cli("primitives", tmp_path / "videos", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "slow.mp4: its 20 frames span 10830 s" in result.stderr


def test_recognise_uses_examples_named_like_official_test_videos(patch_recordings, tmp_path):
    example_names = ["Biking/v_Biking_g08_c01.avi", "Diving/v_Diving_g08_c01.avi", "PullUps/v_PullUps_g01_c01.avi"]
    for name, recording in zip(example_names, patch_recordings[:3], strict=True):  # UCF101 tests on group 1
        path = tmp_path / "examples" / name
        video.write(path.with_suffix(".mp4"), recording.frames())
        path.with_suffix(".mp4").rename(path)
    video.write(tmp_path / "query.mp4", patch_recordings[5].frames())
    result = run_cli("recognise", tmp_path / "examples", tmp_path / "query.mp4", "--json", "--jobs", 1)
    assert json.loads(result.stdout)[0]["label"] == "PullUps"


def test_recognise_segments_gesture_sequence(patch_recordings, labelled_directory, tmp_path):
    path = tmp_path / "sequence.mp4"
    video.write(path, np.vstack([patch_recordings[1].frames(), patch_recordings[0].frames()]))
    result = run_cli("recognise", labelled_directory, path, "--sequence", "--json", "--jobs", 1)
    (prediction,) = json.loads(result.stdout)
    assert [segment["label"] for segment in prediction["segments"]] == ["right", "left"]
    assert abs(prediction["segments"][1]["start"] - 19) <= 3


@pytest.mark.parametrize("table", ["clustering", "one-shot", "supervised"])
def test_reproduce_prints_row_for_each_method(labelled_directory, table):
    output = run_cli("reproduce", table, labelled_directory).output
    assert all(method in output for method in ("paper, HMM", "tuned, string", "cuboids", "flow histogram"))


@pytest.mark.parametrize(
    ("command_template", "expected_message"),
    [
        ("primitives {0} --out {0}/up/take0.mp4", "must be a directory"),
        ("primitives {0} --out {0} --subject cats", "Choose from"),
        ("recognise {0}/up/take0.mp4 {0}/up/take1.mp4", "neither a directory"),
        ("reproduce sentences {0}", "chalearn or puppet_sentences"),
        ("reproduce supervised {0}/up", "at least two classes"),
        ("reproduce clustering {0} --preset ci", "no option except"),
    ],
)
def test_invalid_command_exits_with_message_on_stderr(labelled_directory, command_template, expected_message):
    result = run_cli(*(argument.format(labelled_directory) for argument in command_template.split()))
    assert result.exit_code == 1
    assert expected_message in result.stderr


def test_primitives_import_does_not_load_torch_hmmlearn_or_matplotlib():
    script = "import sys, motionbook.primitives; assert not {'torch', 'hmmlearn', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_primitives_command_dependencies_do_not_load_torch():
    script = "import sys; from motionbook import cli, experiments, show; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
