"""Tests of the code that the book prints but does not execute: solutions, examples and commands.

The examples and commands are extracted from the README and the reference pages, so new ones are tested automatically.
The README's installation commands (venv, pip, conda) are left to test_install.py and `make test-conda`.
"""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import jupytext
import nbclient
import notebooks
import numpy as np
import pytest
import report
from synthetic_datasets import DATASET_WRITERS
from typer.testing import CliRunner

from motionbook import data, experiments, gan, settings, show, video
from motionbook.cli import app
from motionbook.data.datasets import REAL_DATASETS
from motionbook.data.datasets.common import Archive

REPOSITORY_ROOT = Path(__file__).parents[2]
DOCUMENT_PATHS = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("book/reference/*.md"))]
PYTHON_BLOCK_PATTERN = re.compile(r"```python\n(.*?)```", re.DOTALL)
FENCED_BLOCK_PATTERN = re.compile(r"^```(.*?)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

# The code that a page's examples assume the reader has already run.
EXAMPLE_PRELUDES = {
    "colab.md": "from motionbook import settings\ndataset = 'puppets'",
    "models.md": "from motionbook import gan",
}
# The value of each placeholder of a documented command, in the `workspace` fixture.
PLACEHOLDER_VALUES = {
    "DATASET": "my_videos",
    "DIRECTORY": "my_directory",
    "EXAMPLES": "my_examples",
    "FILE": "samples.mp4",
    "FOLDER": "my_directory",
    "NAME": "weizmann",
    "RUN": "my_run",
    "[RUN]": "my_run",
    "STUDY": "study",
    "TABLE": "one-shot",
    "VIDEO...": "new.mp4",
}


def find_documents(substring):
    """Return the paths of the documents that contain `substring`."""
    return [path for path in DOCUMENT_PATHS if substring in path.read_text("utf-8")]


def find_commands(prefix_pattern):
    """Return the documents' distinct commands that start with `prefix_pattern`, from shell blocks and inline code."""
    snippets = []
    for path in DOCUMENT_PATHS:
        text = path.read_text("utf-8")
        for language, block in FENCED_BLOCK_PATTERN.findall(text):
            if language in ("", "bash", "sh"):
                snippets += [line.partition(" #")[0] for line in block.splitlines()]
        snippets += re.findall(r"`([^`]+)`", FENCED_BLOCK_PATTERN.sub("", text))
    return sorted({" ".join(snippet.split()) for snippet in snippets if re.match(prefix_pattern, snippet)})


def is_command_reference(command):
    """Return whether `command` only names a subcommand or a flag, such as `motionbook evaluate --json`."""
    return bool(re.fullmatch(r"motionbook (\w+|reproduce [a-z][\w-]*|--help)( --[\w-]+)*", command))


def resolve_arguments(command):
    """Split `command` into arguments, with placeholders substituted and the `ci` preset in place of any other."""
    command = re.sub(r"--preset \w+", "--preset ci", command)
    return [PLACEHOLDER_VALUES.get(argument, argument) for argument in shlex.split(command)]


def invoke_cli(*arguments):
    """Run `motionbook` with `arguments` in this process, assert that it succeeds, and return its output."""
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, (result.output, result.exception)
    return result.output


def run_python(*arguments, directory, **environment_overrides):
    """Run Python with `arguments` in `directory` under the `ci` preset, assert that it succeeds, and return stdout."""
    environment = os.environ | {"MOTIONBOOK_PRESET": "ci"} | environment_overrides
    command = [sys.executable, *arguments]
    process = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def write_study_with_votes(directory):
    """Write a preference study of the pretrained models, and one rater's vote file, to `directory`."""
    study = experiments.make_study(gan.load(), gan.load(model="vgan"), data.load("puppets")[:20])
    show.write_study(study, directory)
    votes = {"format": 1, "study": study.name, "rater": "1", "choices": [0] * len(study.clips)}
    (directory / "votes-1.json").write_text(json.dumps(votes))


CLI_COMMANDS = find_commands("motionbook ")


@pytest.fixture
def workspace(patch_recordings, tmp_path, monkeypatch):
    """The working and home directory, with the videos and the submission that the documented commands refer to."""
    csv_lines = ["file,group"]
    for recording in patch_recordings:
        relative_path = f"{recording.label}/{recording.group}.mp4"
        video.write(tmp_path / "my_videos" / relative_path, recording.frames())
        csv_lines.append(f"{relative_path},{recording.group}")
    (tmp_path / "my_videos/groups.csv").write_text("\n".join(csv_lines))
    for recording in patch_recordings[:3]:
        video.write(tmp_path / "my_examples" / f"{recording.label}.mp4", recording.frames())
    video.write(tmp_path / "new.mp4", patch_recordings[-1].frames())
    (tmp_path / "my_directory").mkdir()
    shutil.copy(REPOSITORY_ROOT / "book/coursework/1_flow.ipynb", tmp_path / "my_directory")
    monkeypatch.setenv("MOTIONBOOK_HOME", str(tmp_path))
    monkeypatch.setenv("MOTIONBOOK_PRESET", "ci")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def local_dataset_mirror(serve_directory, tmp_path_factory, monkeypatch):
    """A local server that replaces the download URLs of every dataset with one archive of synthetic videos."""
    server_directory = tmp_path_factory.mktemp("mirror")
    DATASET_WRITERS["weizmann"](server_directory)
    shutil.make_archive(server_directory / "videos", "zip", server_directory / "data")
    archive = Archive(f"{serve_directory(server_directory)}videos.zip", "videos")
    for name, spec in REAL_DATASETS.items():
        monkeypatch.setitem(REAL_DATASETS, name, replace(spec, archives=(archive,)))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.mark.parametrize("dataset_type", ["puppets", "labelled", "unlabelled"])
@pytest.mark.parametrize("source_path", sorted(REPOSITORY_ROOT.glob("book/[0-9]*.py")), ids=lambda path: path.stem)
def test_chapter_runs_with_its_solutions(source_path, dataset_type, patch_recordings, tmp_path):
    # Like a user's directory, this has mixed aspect ratios, upper-case suffixes and an unreadable file.
    dataset_directory = tmp_path / "patches"
    for recording in patch_recordings:
        width = 64 if recording.label == "up" else 56
        frames = np.concatenate([recording.frames()] * 2)[:, :, :width]
        subdirectory = recording.label if dataset_type == "labelled" else ""
        video.write(dataset_directory / subdirectory / f"{recording.name}.MP4", frames)
    (dataset_directory / "empty.mp4").touch()

    cells = jupytext.read(source_path).cells
    solutions = [code for cell in cells for code in PYTHON_BLOCK_PATTERN.findall(cell.source)]
    chapter_code = source_path.read_text(encoding="utf-8").replace('prediction = ""', 'prediction = "not empty"')
    (tmp_path / "solved.py").write_text("\n".join([chapter_code, *solutions]), encoding="utf-8")
    dataset = "puppets" if dataset_type == "puppets" else str(dataset_directory)
    run_python("solved.py", directory=tmp_path, MOTIONBOOK_DATASET=dataset)


@pytest.mark.parametrize("solution_path", notebooks.SOLUTION_PATHS, ids=lambda path: path.stem)
def test_assignment_solution_runs_its_experiments(solution_path, tmp_path):
    output = run_python(str(solution_path), directory=tmp_path)
    assert "once you have solved" not in output
    assert len(output.splitlines()) > 10


@pytest.mark.parametrize(
    ("dataset_name", "table_names"),
    [
        *((name, ["clustering", "one-shot", "supervised"]) for name in ("ucf11", "ucf_sports", "keck", "cohn_kanade")),
        *((name, ["table1"]) for name in ("penn_action", "surreal")),
    ],
)
def test_reproduce_runs_on_a_synthetic_dataset(dataset_name, table_names, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTIONBOOK_HOME", str(DATASET_WRITERS[dataset_name](tmp_path)))
    monkeypatch.setenv("MOTIONBOOK_PRESET", "ci")
    for table_name in table_names:
        expected_text = "Give each rater" if table_name == "table1" else "flow histogram"
        assert expected_text in invoke_cli("reproduce", table_name, dataset_name)


@pytest.mark.parametrize(
    "command", [claim.command for claims in report.collect_sections().values() for claim in claims if claim.command]
)
def test_report_command_runs_with_the_ci_preset(command, find_real_dataset, tmp_path, monkeypatch):
    arguments = resolve_arguments(command)[1:]
    dataset_names = arguments[1 if arguments[0] == "train" else 2].split("+")
    (tmp_path / "data").mkdir()
    for name in dataset_names:
        if name in DATASET_WRITERS:
            DATASET_WRITERS[name](tmp_path)
        else:
            (tmp_path / "data" / name).symlink_to(find_real_dataset(name))
    monkeypatch.setenv("MOTIONBOOK_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    invoke_cli(*arguments)


def test_document_search_finds_block_and_inline_examples():
    assert {"colab.md", "library.md", "models.md"} <= {path.name for path in find_documents("```python")}
    assert {"report.md", "speed.md"} <= {path.name for path in find_documents("```{code-cell}")}
    assert {"motionbook evaluate my_run my_videos", "motionbook tally STUDY"} <= set(CLI_COMMANDS)


@pytest.mark.parametrize("path", find_documents("```python"), ids=lambda path: path.name)
def test_documented_python_examples_run(path, workspace, monkeypatch):
    if path.name == "colab.md":
        monkeypatch.setitem(sys.modules, "google.colab", Mock())
        monkeypatch.setitem(sys.modules, "google.colab.drive", Mock())
        monkeypatch.setattr(settings, "DRIVE_MOUNT_POINT", workspace / "drive")
    examples = PYTHON_BLOCK_PATTERN.findall(path.read_text("utf-8"))
    script_path = workspace / "examples.py"
    script_path.write_text("\n".join([EXAMPLE_PRELUDES.get(path.name, ""), *examples]), encoding="utf-8")
    runpy.run_path(str(script_path), run_name="__main__")


@pytest.mark.parametrize("path", find_documents("```{code-cell}"), ids=lambda path: path.name)
def test_documented_code_cells_execute_in_the_page_directory(path):
    notebook = nbclient.execute(jupytext.read(path, fmt="md:myst"), cwd=str(path.parent))
    for cell in notebook.cells:
        if cell.cell_type == "code":
            assert "text/html" in cell.outputs[-1].data, cell.source


@pytest.mark.parametrize("command", [command for command in CLI_COMMANDS if not is_command_reference(command)])
def test_documented_cli_command_runs(command, workspace, local_dataset_mirror):
    arguments = resolve_arguments(command)[1:]
    if "my_run" in arguments and arguments[0] != "train":
        invoke_cli("train", "my_videos", "--out", "my_run")
    if "flow_run" in arguments and arguments[0] != "train":
        invoke_cli("train", "puppets", "--model", "flow-matching", "--out", "flow_run")
    if "study" in arguments:
        write_study_with_votes(workspace / "study")
    if arguments[0] != "download":
        for dataset_name in DATASET_WRITERS.keys() & arguments:
            DATASET_WRITERS[dataset_name](workspace)
    invoke_cli(*arguments)


@pytest.mark.parametrize("command", [command for command in CLI_COMMANDS if is_command_reference(command)])
def test_documented_subcommand_and_flags_exist(command):
    _, subcommand, *arguments = command.split()
    help_text = invoke_cli(subcommand, "--help")
    assert [argument for argument in arguments if argument not in help_text] == []


@pytest.mark.parametrize("command", find_commands("torchrun "))
def test_documented_torchrun_command_trains(command, workspace):
    # --standalone selects a free port, instead of a fixed one that may be in use.
    run_python("-m", "torch.distributed.run", "--standalone", *resolve_arguments(command)[1:], directory=workspace)
    assert gan.load("my_run").steps["joint"] > 0


# The remaining commands run this test suite, take up to hours or overwrite recorded results, so they are only checked.


@pytest.mark.parametrize("command", find_commands("make "))
def test_documented_make_target_passes_a_dry_run(command):
    subprocess.run([*shlex.split(command), "--dry-run"], cwd=REPOSITORY_ROOT, check=True, capture_output=True)


@pytest.mark.parametrize("command", find_commands(r"python \S+\.py"))
def test_documented_script_imports_and_has_its_flags(command):
    _, script_name, *arguments = shlex.split(command)
    script_path = REPOSITORY_ROOT / script_name
    if arguments:
        help_text = run_python(script_path, "--help", directory=REPOSITORY_ROOT, COLUMNS="200", TERM="dumb")
        assert [argument for argument in arguments if argument.startswith("--") and argument not in help_text] == []
    else:  # a script with no parameters may ignore --help, and run
        run_python("-c", f"import {script_path.stem}", directory=script_path.parent)
