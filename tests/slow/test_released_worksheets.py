"""Run the worksheets of release 0.7.0, with their solutions and experiments, against the current library."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

WORKSHEET_PATHS = sorted((Path(__file__).parents[1] / "coursework/worksheets_0_7_0").glob("*.txt"))


@pytest.mark.parametrize("path", WORKSHEET_PATHS, ids=lambda path: path.stem)
def test_released_worksheet_runs_all_experiments(path, tmp_path):
    # The changelog's upgrade step. Only a model answer has this keyword: no distributed cell does.
    source = path.read_text("utf-8").replace("cut=cut", "merge_threshold=cut")
    script_path = tmp_path / "worksheet.py"
    script_path.write_text(source, "utf-8")
    environment = os.environ | {"MOTIONBOOK_PRESET": "ci"}
    process = subprocess.run(
        [sys.executable, script_path], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert "once you have solved" not in process.stdout
    assert len(process.stdout.splitlines()) > 10
