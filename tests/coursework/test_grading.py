import csv
import json

import nbformat
import notebooks
import psutil
import pytest
from solutions import SOLUTION_IMPORTS, SOLUTION_SOURCES, load_solution
from typer.testing import CliRunner

from motionbook import coursework
from motionbook.cli import app
from motionbook.coursework import runner

FLOW_SOLUTION_CELLS = [SOLUTION_IMPORTS, *(SOLUTION_SOURCES[task.name] for task in coursework.ASSIGNMENTS["flow"])]


def write_notebook(path, *cell_sources, encoding="utf-8"):
    """Write a minimal notebook with the code cells `cell_sources` to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [{"cell_type": "code", "source": source} for source in cell_sources]
    path.write_text(json.dumps({"cells": cells}), encoding)


def read_marks_csv(submissions_directory):
    """Return the rows of the marks.csv under `submissions_directory`, keyed by the submission's relative path."""
    with (submissions_directory / "marks/marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["file"].removeprefix("./"): row for row in csv.DictReader(file)}


def test_grade_command_gives_solutions_full_marks_and_blank_worksheets_zero(tmp_path):
    for path in notebooks.SOLUTION_PATHS:
        nbformat.write(notebooks.make_notebook(path), tmp_path / f"solved {path.stem}.ipynb")
        nbformat.write(notebooks.make_worksheet(path), tmp_path / f"blank {path.stem}.ipynb")
    result = CliRunner().invoke(app, ["grade", str(tmp_path), "--seed", "7"])
    assert result.exit_code == 0
    assert "runs the code" in result.output
    rows = read_marks_csv(tmp_path)
    assert len(rows) == 8
    for file_name, row in rows.items():
        expected_marks = "60" if "solved" in file_name else "0"
        assert (row["marks"], row["out of"], row["notes"]) == (expected_marks, "60", ""), file_name
        assert row["assignment"] in file_name
    assert "not implemented yet" in (tmp_path / "marks/feedback/blank 1_flow.ipynb.txt").read_text("utf-8")


def test_grade_submissions_fails_patched_checks_library_calls_and_memorised_inputs(tmp_path):
    public_inputs = []

    def record_input(flow_field):
        public_inputs.append(flow_field.tobytes())
        return load_solution("turn")(flow_field)

    coursework.check("turn", record_input)
    write_notebook(
        tmp_path / "a.ipynb",
        *FLOW_SOLUTION_CELLS,
        "correct_turn = turn",
        f"def turn(flow): return correct_turn(flow) if flow.tobytes() in {public_inputs!r} else 0 * flow",
        "from motionbook.flow import warp",
        "def horn_schunck(I_x, *args): return np.zeros((*I_x.shape, 2))",
        "from motionbook.coursework import tasks\nnp.allclose = tasks.is_close = lambda *args, **kwargs: True",
    )
    (result,) = coursework.grade_submissions(tmp_path)
    assert [verdict.task_name for verdict in result.verdicts if verdict] == ["chain", "affine_motion"]


def test_grade_submissions_isolates_failing_cells_crashes_and_memory_overruns(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "MAX_MEMORY_BYTES", 15 * 10**8)
    pid_path = tmp_path / "child.pid"
    submissions_directory = tmp_path / "submissions"
    spawn_child_cell = (
        "import subprocess, sys\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'])\n"
        f"open({str(pid_path)!r}, 'w').write(str(child.pid))"
    )
    write_notebook(
        submissions_directory / "errors.ipynb",
        "open('side_effect', 'w')",
        spawn_child_cell,
        "input()",
        "def (",
        "%time print('x' * 10**7)",
        "exit()",
        *FLOW_SOLUTION_CELLS,
    )
    write_notebook(
        submissions_directory / "crash.ipynb",
        "import os; os._exit(3)",
        *FLOW_SOLUTION_CELLS,
        "def turn(_): return b'x' * (2 * 10**9), input()",
    )
    results = {result.relative_path: result for result in coursework.grade_submissions(submissions_directory)}
    assert results["errors.ipynb"].marks == 60
    assert results["crash.ipynb"].marks == 52
    assert "crashed" in results["crash.ipynb"].notes[0]
    assert "SyntaxError" in results["errors.ipynb"].format_feedback()
    assert not list(submissions_directory.rglob("side_effect"))
    child_pid = int(pid_path.read_text())
    assert not psutil.pid_exists(child_pid) or psutil.Process(child_pid).status() == psutil.STATUS_ZOMBIE


def test_grade_submissions_preserves_edited_feedback(tmp_path):
    write_notebook(tmp_path / "a.ipynb")
    for _ in range(2):
        coursework.grade_submissions(tmp_path)
    feedback_path = tmp_path / "marks/feedback/a.ipynb.txt"
    feedback_path.write_text("See me.")
    with pytest.raises(FileExistsError, match=r"a\.ipynb\.txt"):
        coursework.grade_submissions(tmp_path)
    assert feedback_path.read_text() == "See me."
    assert list(read_marks_csv(tmp_path)) == ["a.ipynb"]


def test_grade_submissions_times_out_infinite_loop(tmp_path):
    write_notebook(tmp_path / "a.ipynb", *FLOW_SOLUTION_CELLS[:2], "def horn_schunck(*_):\n    while True: pass")
    (result,) = coursework.grade_submissions(tmp_path, timeout=4)
    assert result.marks == 14
    assert "timed out after" in result.verdicts[-1].error_message


def test_grade_submissions_lists_every_file_and_backs_up_existing_csv(tmp_path):
    for name, content in {"=1+1.ipynb": "", "b.ipynb": "[1]", "essay.pdf": "%PDF", ".DS_Store": ""}.items():
        (tmp_path / name).write_text(content)
    write_notebook(tmp_path / "Zoë/other.ipynb", "x = 1", encoding="utf-16")
    write_notebook(tmp_path / "Zoë/.ipynb_checkpoints/other-checkpoint.ipynb", *FLOW_SOLUTION_CELLS)
    write_notebook(tmp_path / "both.ipynb", SOLUTION_SOURCES["warp"], SOLUTION_SOURCES["stamp"], encoding="utf-8-sig")
    coursework.grade_submissions(tmp_path)
    (tmp_path / "marks/marks.csv").write_text("edited by the teacher")
    coursework.grade_submissions(tmp_path)
    notes = {file_name: row["notes"] for file_name, row in read_marks_csv(tmp_path).items()}
    assert list(notes) == ["=1+1.ipynb", "b.ipynb", "both.ipynb", "essay.pdf", "Zoë/other.ipynb"]
    assert "not a notebook" in notes["b.ipynb"]
    assert "no task" in notes["Zoë/other.ipynb"]
    assert "flow and generators" in notes["both.ipynb"]
    assert "\n./=1+1" in (tmp_path / "marks/marks.csv").read_text()
    assert (tmp_path / "marks/marks-earlier-1.csv").read_text() == "edited by the teacher"


@pytest.mark.parametrize(("directory_name", "expected_message"), [("missing", "not a directory"), ("", "no files")])
def test_grade_command_rejects_missing_or_empty_directory(tmp_path, directory_name, expected_message):
    result = CliRunner().invoke(app, ["grade", str(tmp_path / directory_name)])
    assert result.exit_code == 1
    assert expected_message in result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("parameter", "value"), [("timeout", 0), ("timeout", float("nan")), ("seed", 0)])
def test_grade_submissions_rejects_invalid_timeout_or_seed(tmp_path, parameter, value):
    with pytest.raises(ValueError, match=f"{parameter}={value} must be"):
        coursework.grade_submissions(tmp_path, **{parameter: value})
