"""The `grade` command, for coursework submissions."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from motionbook.cli.common import JobsOption, exit_on_error


@exit_on_error
def grade_submissions(
    directory: Annotated[Path, Argument(help="The directory of submitted notebooks, which is searched recursively.")],
    output_directory: Annotated[
        Path | None, Option("--out", help="The directory for marks.csv and the feedback. Default: DIRECTORY/marks.")
    ] = None,
    timeout: Annotated[float, Option("--time-limit", help="The timeout per notebook, in seconds.")] = 120,
    seed: Annotated[
        int | None, Option(min=1, help="The random seed of the test inputs, to reproduce grades. Default: random.")
    ] = None,
    jobs: JobsOption = None,
) -> None:
    """Grade the assignments in DIRECTORY. This RUNS THE STUDENTS' CODE, with your permissions and no sandbox."""
    from motionbook import coursework

    coursework.grade_submissions(
        directory, output_directory, timeout=timeout, seed=seed, jobs=jobs or -1, log=typer.echo
    )
