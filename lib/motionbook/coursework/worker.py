"""The subprocess that runs one submission. It executes cells and calls functions on request, and awards no marks."""

import json
import os
import pickle
from collections.abc import Callable

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from motionbook import coursework
from motionbook.coursework.checking import call_answer, format_error
from motionbook.coursework.tasks import CheckFailedError


def serve_requests() -> None:
    """Read pickled requests from stdin, and write one line of JSON to stdout for each.

    Responses are JSON because unpickling them would let a submission execute code in the grader's process.
    """
    request_stream = os.fdopen(os.dup(0), "rb")
    response_stream = os.fdopen(os.dup(1), "w", buffering=1)
    for file_descriptor in (0, 1, 2):  # keep the notebook's own input and output out of the protocol
        os.dup2(os.open(os.devnull, os.O_RDWR), file_descriptor)
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    # With `check` disabled, `solved` is always false, so the notebook skips its experiment cells.
    coursework.check = lambda *_, **__: None  # type: ignore[assignment]

    while True:
        request = pickle.load(request_stream)
        try:
            response = {"result": _handle_request(shell, **request)}
        except CheckFailedError as error:
            response = {"error_message": str(error)}
        response_stream.write(json.dumps(response) + "\n")


def _handle_request(
    shell: InteractiveShell,
    cell_source: str | None = None,
    task_name: str = "",
    arguments: tuple = (),
    adapter: Callable | None = None,
) -> object:
    """Execute `cell_source` in `shell`, or call its function `task_name`. An empty request is a readiness probe."""
    if cell_source is not None:
        execution = shell.run_cell(cell_source)
        error = execution.error_before_exec or execution.error_in_exec
        if error:
            raise CheckFailedError(f"It raised {format_error(error)}")
    elif task_name:
        if task_name not in shell.user_ns:
            raise CheckFailedError(f"The notebook does not define `{task_name}`. Was it renamed, or did its cell fail?")
        return call_answer(coursework.TASKS[task_name], shell.user_ns[task_name], *arguments, adapter=adapter)
    return None


if __name__ == "__main__":
    serve_requests()
