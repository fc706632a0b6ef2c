"""Error handling, arguments and options that the commands share."""

import functools
import warnings
from collections.abc import Callable
from typing import Annotated, ParamSpec

import typer
from typer import Argument, Option

P = ParamSpec("P")

# NotImplementedError includes `files.UnsupportedFormatError`.
USER_ERRORS = (ValueError, OSError, MemoryError, FloatingPointError, NotImplementedError, ModuleNotFoundError)


def exit_on_error(command: Callable[P, None]) -> Callable[P, None]:
    """Wrap `command` to print any of `USER_ERRORS` to stderr without a traceback, and exit with status 1.

    Warnings are printed without their source line.
    """

    @functools.wraps(command)
    def run_command(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _print_warning
                command(*args, **kwargs)
        except USER_ERRORS as error:
            # A FloatingPointError interrupts training, whose progress line has no trailing newline.
            typer.echo(f"\n{error}" if isinstance(error, FloatingPointError) else str(error), err=True)
            raise typer.Exit(1) from error

    return run_command


def _print_warning(message: Warning | str, *details: object, **options: object) -> None:
    typer.echo(f"Warning: {message}", err=True)


DatasetArgument = Annotated[
    str, Argument(help="A dataset name, such as puppets or weizmann, or a directory of videos.")
]
DeviceOption = Annotated[str | None, Option(help="cpu, cuda or mps. Default: the fastest available.")]
PresetOption = Annotated[str | None, Option(help="ci, laptop, colab or full.")]
RecipeOption = Annotated[str | None, Option(help="tuned (the default), or paper: the published hyperparameters.")]
FramingOption = Annotated[str | None, Option(help="motion, or the paper's squash. Default: the dataset's.")]
FlowMethodOption = Annotated[
    str | None,
    Option("--flow", help="variational, dis, farneback, lucas-kanade, raft, exact, or flo:DIRECTORY for .flo files."),
]
JobsOption = Annotated[
    int | None, Option(min=1, help="Number of worker processes; does not affect the result. Default: all cores.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
SubjectOption = Annotated[
    str | None,
    Option(help="anything, actions (invariant to horizontal flips), gestures or faces. Default: the dataset's."),
]
