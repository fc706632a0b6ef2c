"""Tests of the structure of the chapters, the worksheets and their generated notebooks."""

import inspect
import pkgutil
import re

import nbformat
import notebooks
import pytest
from notebooks import BOOK_DIRECTORY

from motionbook import coursework

EXPECTED_NOTEBOOKS = notebooks.make_all_notebooks()
MAX_CELL_LINE_LENGTH = 88  # the line-length of book/ruff.toml


@pytest.mark.parametrize("path", EXPECTED_NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_matches_its_source_and_has_no_outputs(path):
    assert nbformat.read(path, 4) == EXPECTED_NOTEBOOKS[path], "run `make notebooks`"
    assert not any(cell.get("outputs") for cell in EXPECTED_NOTEBOOKS[path].cells)


@pytest.mark.parametrize("source_path", sorted(BOOK_DIRECTORY.glob("[0-9]*.py")), ids=lambda path: path.stem)
def test_chapter_has_every_exercise_type_with_hints_and_solutions(source_path):
    exercise_section = source_path.read_text("utf-8").partition("## Exercises")[2]
    types_and_bodies = re.split(r"\*\*\d\. ([\w, ]+)\.\*\*", exercise_section)[1:]
    exercise_types = types_and_bodies[::2]
    exercise_bodies = types_and_bodies[1::2]
    assert {"Implement", "Predict, then run", "Open"} <= set(exercise_types)
    assert all(re.findall(r"<summary>(\w+)", body) == ["Hint", "Solution"] for body in exercise_bodies)
    assert "coursework.check(" in exercise_bodies[exercise_types.index("Implement")]
    assert 'prediction = ""' in exercise_bodies[exercise_types.index("Predict, then run")]


@pytest.mark.parametrize("solution_path", notebooks.SOLUTION_PATHS, ids=lambda path: path.stem)
def test_worksheet_contains_no_solution(solution_path):
    worksheet_text = "\n".join(cell.source for cell in notebooks.make_worksheet(solution_path).cells)
    solved_notebook = notebooks.make_notebook(solution_path)
    solution_cells = [cell.source for cell in solved_notebook.cells if "solution" in cell.metadata.get("tags", [])]
    solution_blocks = notebooks.SOLUTION_PATTERN.finditer(solution_path.read_text("utf-8"))
    last_solution_lines = [block[0].splitlines()[-2] for block in solution_blocks]
    assert len(solution_cells) >= 3
    assert len(last_solution_lines) >= 5
    assert "SOLUTION" not in worksheet_text
    distinctive_texts = [text for text in solution_cells + last_solution_lines if len(text.strip()) > 20]
    assert [text for text in distinctive_texts if text in worksheet_text] == []


@pytest.mark.parametrize("solution_path", notebooks.SOLUTION_PATHS, ids=lambda path: path.stem)
def test_worksheet_marks_sum_to_100_and_match_its_tasks(solution_path):
    worksheet_text = "\n".join(cell.source for cell in notebooks.make_worksheet(solution_path).cells)
    marks = list(map(int, re.findall(r"\((\d+) marks\)", worksheet_text)))
    assert sum(marks) == 100
    assert marks[:5] == [task.marks for task in coursework.ASSIGNMENTS[solution_path.stem[2:]]]


def test_source_listings_fit_the_cell_line_length():
    chapter_text = "".join(path.read_text("utf-8") for path in BOOK_DIRECTORY.glob("*.py"))
    argument_lists = re.findall(r"show\.source\(([^)]*)\)", chapter_text)
    names = [name for arguments in argument_lists for name in re.findall(r"[\w.]+", arguments)]
    listings = [inspect.getsource(pkgutil.resolve_name(f"motionbook.{name}")) for name in names]
    lines = [line for listing in listings for line in inspect.cleandoc("\n" + listing).splitlines()]
    assert lines
    assert [line for line in lines if len(line) > MAX_CELL_LINE_LENGTH] == []
