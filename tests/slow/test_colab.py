"""Tests for `make test-colab`, which run each notebook on the interpreter in MOTIONBOOK_TEST_PYTHON."""

import os
import shutil
import subprocess

import notebooks
import pytest

PYTHON_PATH = os.environ.get("MOTIONBOOK_TEST_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON_PATH, reason="run `make test-colab`")


def list_installed_packages():
    return set(subprocess.check_output([PYTHON_PATH, "-m", "pip", "freeze"], text=True).splitlines())


@pytest.mark.parametrize("notebook_path", notebooks.make_all_notebooks(), ids=lambda path: path.stem)
def test_notebook_runs_standalone_and_replaces_no_package(notebook_path, run_notebook, wheel_path, tmp_path):
    packages_before = list_installed_packages()
    shutil.copy(wheel_path, tmp_path)
    process = run_notebook(notebook_path, PYTHON_PATH, tmp_path)
    assert process.returncode == 0, process.stderr
    packages_after = list_installed_packages()
    assert packages_before <= packages_after
    assert len([package for package in packages_after if package.startswith("opencv")]) == 1
