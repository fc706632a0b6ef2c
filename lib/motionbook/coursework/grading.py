"""Grade a directory of submitted notebooks, and write a CSV file of marks and a feedback file for each."""

import csv
import json
import re
import secrets
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import joblib
from natsort import natsorted, ns

from motionbook.coursework.checking import Verdict, run_check
from motionbook.coursework.checks import ASSIGNMENTS, TASKS
from motionbook.coursework.runner import SubmissionRunner
from motionbook.files import PathLike, write_atomically
from motionbook.outputs import check_output_paths, write_output_text

MARKS_FILE_NAME = "marks.csv"
FEEDBACK_DIRECTORY_NAME = "feedback"
MAX_NOTEBOOK_BYTES = 200 * 10**6
MAX_NOTES_LENGTH = 500  # characters in the CSV file's notes column


class GradeResult(NamedTuple):
    """The grade of one submitted file.

    Attributes:
        relative_path: The file's POSIX path, relative to the submissions directory.
        assignment: A key of `ASSIGNMENTS`, or "" if the file was not graded.
        verdicts: One verdict for each task of the assignment.
        notes: Why the file was not graded, or the errors of its cells.
    """

    relative_path: str
    assignment: str
    verdicts: list[Verdict]
    notes: list[str]

    @property
    def marks_by_task(self) -> dict[str, int]:
        """The marks awarded for each task: all of the task's marks, or 0."""
        return {verdict.task_name: TASKS[verdict.task_name].marks if verdict else 0 for verdict in self.verdicts}

    @property
    def marks(self) -> int:
        """The total marks awarded."""
        return sum(self.marks_by_task.values())

    @property
    def max_marks(self) -> int:
        """The total marks available for the assignment's code."""
        return sum(TASKS[verdict.task_name].marks for verdict in self.verdicts)

    def __str__(self) -> str:
        outcome = f"{self.marks} of {self.max_marks}" if self.assignment else self.notes[0]
        return f"{self.relative_path}: {outcome}"

    def format_feedback(self) -> str:
        """Return the text of the feedback file: the total, each task's marks and verdict, and `notes`."""
        if not self.assignment:
            return f"{self}\n"
        heading = f"{self} for the code of the {self.assignment} assignment. Written answers are graded separately."
        task_lines = [
            f"{self.marks_by_task[verdict.task_name]:2} of {TASKS[verdict.task_name].marks:2}  {verdict!r}"
            for verdict in self.verdicts
        ]
        return "\n".join([heading, "", *task_lines, "", *self.notes]).rstrip() + "\n"


def grade_submissions(
    submissions_directory: PathLike,
    output_directory: PathLike | None = None,
    *,
    timeout: float = 120,
    seed: int | None = None,
    jobs: int = -1,
    log: Callable[[str], object] = print,
) -> list[GradeResult]:
    """Grade every file in `submissions_directory`.

    **This runs the students' code with your permissions, and without a sandbox.**

    Args:
        submissions_directory: The directory of notebooks, which is searched recursively.
        output_directory: Receives `marks.csv` and `feedback/`. Defaults to `marks/` in `submissions_directory`. An
            existing `marks.csv` is renamed to `marks-earlier-<n>.csv`.
        timeout: The time limit for each notebook, in seconds.
        seed: The seed of the test inputs, which all notebooks share. At least 1. Defaults to a random seed.
        jobs: The number of notebooks to grade concurrently, or -1 for one on each core.
        log: Called with each line of progress.

    Returns:
        One result for each file, in natural order of path.
    """
    submissions_directory = Path(submissions_directory)
    output_directory = submissions_directory / "marks" if output_directory is None else Path(output_directory)
    if seed is None:
        seed = 1 + secrets.randbelow(10**9)
    if not submissions_directory.is_dir():
        raise NotADirectoryError(
            f"Cannot grade {submissions_directory}: it is not a directory. Put the notebooks in one, unzipped."
        )
    if not timeout > 0:  # also rejects NaN
        raise ValueError(f"timeout={timeout:g} must be a positive number of seconds.")
    if seed < 1:
        raise ValueError(f"seed={seed} must be at least 1. Seed 0 generates the inputs that students have seen.")
    paths = _list_submissions(submissions_directory)
    if not paths:
        raise FileNotFoundError(f"Cannot grade {submissions_directory}: the directory contains no files.")

    marks_path = output_directory / MARKS_FILE_NAME
    feedback_directory = output_directory / FEEDBACK_DIRECTORY_NAME
    check_output_paths(*(feedback_directory / f"{path.relative_to(submissions_directory)}.txt" for path in paths))
    feedback_directory.mkdir(parents=True, exist_ok=True)
    if marks_path.exists():  # the teacher may have edited it
        backup_paths = (output_directory / f"marks-earlier-{index}.csv" for index in count(1))
        marks_path.rename(next(path for path in backup_paths if not path.exists()))

    log(f"Grading {len(paths)} file(s) with seed {seed}. This runs the code in them.")
    delayed_calls = (joblib.delayed(_grade_file)(path, submissions_directory, timeout, seed) for path in paths)
    results = []
    for result in joblib.Parallel(jobs, backend="threading", return_as="generator")(delayed_calls):
        results.append(result)
        write_output_text(feedback_directory / f"{result.relative_path}.txt", result.format_feedback())
        _write_marks_csv(marks_path, results, seed)  # after every file, so that an interruption loses no result
        log(str(result))
    log(f"Wrote the marks to {marks_path}, and the feedback to {feedback_directory}.")
    return results


def _list_submissions(directory: Path) -> list[Path]:
    """List the files under `directory`, except hidden files and grading output.

    Files that are not notebooks are included, so that every student gets a row.
    """

    def is_submission(path: Path) -> bool:
        parts = path.relative_to(directory).parts
        is_hidden = any(part.startswith((".", "__MACOSX", "~$")) for part in parts)
        is_feedback = FEEDBACK_DIRECTORY_NAME in parts and path.suffix == ".txt"
        is_marks_csv = re.fullmatch(r"marks(-earlier-\d+)?\.csv", path.name) is not None
        return path.is_file() and not (is_hidden or is_feedback or is_marks_csv)

    return natsorted(filter(is_submission, directory.rglob("*")), key=str, alg=ns.IGNORECASE)


def _grade_file(path: Path, submissions_directory: Path, timeout: float, seed: int) -> GradeResult:
    """Run the notebook at `path` in a worker process, and check each task of its assignment."""
    relative_path = path.relative_to(submissions_directory).as_posix()
    try:
        cell_sources = _read_code_cells(path)
        assignment = _detect_assignment(cell_sources)
    except (ValueError, OSError) as error:
        return GradeResult(relative_path, "", [], [f"Not graded: {error}"])
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as working_directory,
        closing(SubmissionRunner(cell_sources, Path(working_directory), timeout)) as runner,
    ):
        verdicts = [run_check(task, partial(runner.call_function, task.name), seed) for task in ASSIGNMENTS[assignment]]
    notes = [f"Code cell {cell_index}: {message}" for cell_index, message in sorted(runner.cell_errors.items())]
    return GradeResult(relative_path, assignment, verdicts, notes)


def _read_code_cells(path: Path) -> list[str]:
    """Return the source of each code cell of the notebook at `path`. Raise ValueError if it is invalid or too large."""
    byte_count = path.stat().st_size
    if byte_count > MAX_NOTEBOOK_BYTES:
        raise ValueError(
            f"its size is {byte_count / 10**6:.1f} MB, but the limit is {MAX_NOTEBOOK_BYTES // 10**6} MB. "
            "Clear its outputs."
        )
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError("it is not a notebook, or is truncated. Submit the .ipynb file.") from None


def _detect_assignment(cell_sources: list[str]) -> str:
    """Return the assignment with the most tasks defined in `cell_sources`. Raise ValueError on a tie."""
    matches = re.findall(r"^(?:(?:def|class) +(\w+)|(\w+) *=)", "\n".join(cell_sources), re.MULTILINE)
    defined_names = {name for match in matches for name in match}
    task_counts = {
        assignment: sum(task.name in defined_names for task in tasks) for assignment, tasks in ASSIGNMENTS.items()
    }
    max_task_count = max(task_counts.values())
    if max_task_count == 0:
        raise ValueError("it defines no task of any assignment.")
    candidates = [assignment for assignment, task_count in task_counts.items() if task_count == max_task_count]
    if len(candidates) > 1:
        raise ValueError(
            f"it defines equally many tasks of {' and '.join(candidates)}. Submit one assignment in each notebook."
        )
    return candidates[0]


def _write_marks_csv(path: Path, results: list[GradeResult], seed: int) -> None:
    """Write one row for each of `results` to `path`, with a column for each task."""
    task_names = dict.fromkeys(task_name for result in results for task_name in result.marks_by_task)
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["file", "assignment", "marks", "out of", *task_names, "notes", "seed"])
        for result in results:
            # Prevent formula injection: a path starts with "./", and a note with the grader's own prefix.
            summary = [f"./{result.relative_path}", result.assignment, result.marks, result.max_marks or ""]
            task_marks = [result.marks_by_task.get(task_name, "") for task_name in task_names]
            notes = " ".join(" ".join(result.notes).split())[:MAX_NOTES_LENGTH]
            writer.writerow([*summary, *task_marks, notes, seed])
