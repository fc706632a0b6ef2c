"""Tests of the installed package, outside this checkout. They require access to PyPI."""

import os
import re
import shutil
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from publish import format_install_line
from solutions import SOLUTION_SOURCES

from motionbook import video

REPOSITORY_ROOT = Path(__file__).parents[2]


@pytest.fixture
def python_path(tmp_path):
    """An interpreter with this environment's packages, except motionbook, PyAV and hmmlearn, which Colab lacks."""
    venv.create(tmp_path / "env")
    (site_packages,) = tmp_path.glob("env/lib/*/site-packages")
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not re.search(r"motionbook|^av\b|^hmmlearn", path.name):
            (site_packages / path.name).symlink_to(path)
    return tmp_path / "env/bin/python"


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """The pip URL of a temporary repository with a snapshot of the working tree."""
    git_directory = tmp_path_factory.mktemp("repository")
    subprocess.run(["git", "init", "--bare", git_directory], check=True)
    git_command = ["git", f"--git-dir={git_directory}", f"--work-tree={REPOSITORY_ROOT}"]
    git_command += ["-c", "user.name=test", "-c", "user.email="]
    for arguments in (["add", "--all"], ["commit", "--quiet", "-m", "test"]):
        subprocess.run([*git_command, *arguments], cwd=REPOSITORY_ROOT, check=True)
    return f"git+{git_directory.as_uri()}"


def run_program(executable, *arguments, directory):
    """Run `executable` in `directory` under the `ci` preset, assert that it succeeds, and return stdout."""
    environment = os.environ | {"MOTIONBOOK_PRESET": "ci"}
    process = subprocess.run([executable, *arguments], cwd=directory, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("install_source", ["wheel", "git_url"])
def test_install_cell_installs_a_working_library_and_cli(
    install_source, request, python_path, run_notebook, patch_recordings, tmp_path
):
    directory = tmp_path / "empty"
    directory.mkdir()
    notebook_path = tmp_path / "10_representations.ipynb"
    notebook_json = (REPOSITORY_ROOT / "book" / notebook_path.name).read_text("utf-8")
    if install_source == "wheel":
        shutil.copy(request.getfixturevalue("wheel_path"), directory)
    else:
        install_line = format_install_line(request.getfixturevalue("git_url"))
        notebook_json = notebook_json.replace(format_install_line(""), install_line)
    notebook_path.write_text(notebook_json, "utf-8")
    process = run_notebook(notebook_path, python_path, directory)
    assert process.returncode == 0, process.stderr

    for recording in patch_recordings:
        video.write(directory / "videos" / recording.label / f"{recording.name}.mp4", recording.frames())
    for arguments in (
        "sample --out a.mp4",
        "train videos --out run",
        "sample run --out b.gif",
        "primitives videos --out clusters",
    ):
        run_program(python_path.with_name("motionbook"), *arguments.split(), directory=directory)
    assert len(video.read(directory / "a.mp4")) == 16
    assert (directory / "clusters/primitives.html").exists()

    library_page = (REPOSITORY_ROOT / "book/reference/library.md").read_text("utf-8")
    (example_code,) = re.findall(r"```python\n(.*?)```", library_page, re.DOTALL)
    asset_loading_code = (
        "from motionbook import data, experiments, gan, show\n"
        "experiments.load_record('long_run')\n"
        "print(*experiments.RESULTS_DIRECTORY.glob('*.mp4'))\n"
        "study = experiments.make_study(gan.load(), gan.load(model='vgan'), data.load('puppets'))\n"
        "show.write_study(study, 'study')"
    )
    output = run_program(python_path, "-c", example_code + asset_loading_code, directory=directory)
    assert str(tmp_path / "env") in output


def test_install_cell_without_a_url_asks_for_the_wheel(python_path, run_notebook, tmp_path):
    process = run_notebook(REPOSITORY_ROOT / "book/01_videos.ipynb", python_path, tmp_path)
    assert process.returncode != 0
    assert re.search(r"ModuleNotFoundError.*Upload its wheel", process.stderr)


def test_wheel_contains_no_solution(wheel_path):
    with zipfile.ZipFile(wheel_path) as archive:
        file_names = archive.namelist()
        code = "".join(archive.read(name).decode() for name in file_names if name.endswith(".py"))
    assert all(name.startswith("motionbook") for name in file_names)
    assert "BEGIN SOLUTION" not in code
    assert [name for name, source in SOLUTION_SOURCES.items() if source.split("\n")[0] in code] == []
