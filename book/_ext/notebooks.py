"""Generate each chapter's notebook from its source, and each worksheet from its solution.

Usage: python book/_ext/notebooks.py [SOURCE.py ...]. The default is every source.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

BOOK_DIRECTORY = Path(__file__).resolve().parents[1]
CHAPTER_PATHS = sorted(set(BOOK_DIRECTORY.glob("*.py")) - {BOOK_DIRECTORY / "conftest.py"})
SOLUTION_PATHS = sorted(BOOK_DIRECTORY.glob("coursework/solutions/*.py"))
SOLUTION_PATTERN = re.compile(r"^( *)# BEGIN SOLUTION$.*?# END SOLUTION$", re.M | re.S)
PLACEHOLDERS = {"markdown": "*Your answer.*", "code": "# Your experiment."}


def make_notebook(source_path: Path) -> NotebookNode:
    """Convert `source_path` to a notebook whose first code cell installs the library."""
    notebook = jupytext.read(source_path)
    setup_cell = next(cell for cell in notebook.cells if cell.cell_type == "code")
    install_code = (BOOK_DIRECTORY / "_ext/install_cell.py").read_text(encoding="utf-8")
    setup_cell.source = f"{install_code}\n{setup_cell.source}"
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    if "runs=None" in setup_cell.source or "choose_device" in setup_cell.source:
        notebook.metadata["accelerator"] = "GPU"  # Colab then requests a GPU runtime
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": cell.metadata.tags} if "tags" in cell.metadata else {}
    return notebook


def make_worksheet(solution_path: Path) -> NotebookNode:
    """Convert `solution_path` to a notebook with placeholders for its solutions."""
    notebook = make_notebook(solution_path)
    for cell in notebook.cells:
        cell.source = SOLUTION_PATTERN.sub(r"\1raise NotImplementedError", cell.source)
        if "solution" in cell.metadata.get("tags", []):
            cell.source = PLACEHOLDERS[cell.cell_type]
            cell.metadata = {}
    return notebook


def make_all_notebooks(
    source_paths: Sequence[Path] = (*CHAPTER_PATHS, *SOLUTION_PATHS),
) -> dict[Path, NotebookNode]:
    """Return the notebook or worksheet for each of `source_paths`, by output path."""
    notebooks = {}
    for path in source_paths:
        if path in SOLUTION_PATHS:
            output_path = BOOK_DIRECTORY / "coursework" / f"{path.stem}.ipynb"
            notebooks[output_path] = make_worksheet(path)
        else:
            notebooks[path.with_suffix(".ipynb")] = make_notebook(path)
    return notebooks


def main() -> None:
    """Write the notebooks of the sources on the command line, or of all sources."""
    source_paths = [Path(argument).resolve() for argument in sys.argv[1:]]
    notebooks = make_all_notebooks(source_paths or CHAPTER_PATHS + SOLUTION_PATHS)
    for output_path, notebook in notebooks.items():
        nbformat.write(notebook, output_path)


if __name__ == "__main__":
    main()
