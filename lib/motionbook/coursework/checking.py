"""Run a task's check on a student's function, and detect calls to libraries that implement the task."""

import copy
import json
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any, NamedTuple

import cv2
import numpy as np

from motionbook.coursework.checks import TASKS
from motionbook.coursework.tasks import Answer, CheckFailedError, Task, assert_true

TRIAL_COUNT = 3  # each trial draws other input values and shapes
MAX_ERROR_LENGTH = 300  # characters
BANNED_PACKAGES = {"motionbook", "cv2", "sklearn", "skimage", "hmmlearn", "networkx", "torchvision"}
ALLOWED_PACKAGES = {"numpy", "scipy", "torch"}  # except a task's banned_functions
_last_check_passed: dict[str, bool] = {}  # by task name


class Verdict(NamedTuple):
    """The outcome of a check. It is truthy if the answer passed.

    Attributes:
        task_name: The task that was checked.
        error_message: Feedback for the student, or None if the answer passed.
    """

    task_name: str
    error_message: str | None

    def __bool__(self) -> bool:
        return self.error_message is None

    def __repr__(self) -> str:
        return f"✓ {self.task_name} passes." if self else f"✗ {self.task_name}: {self.error_message}"


def check(name: str, function: Callable, seed: int = 0) -> Verdict:
    """Test `function` as the answer to the task `name`.

    An incorrect or unimplemented answer raises no exception, so the rest of the notebook still runs.

    Args:
        name: A key of `TASKS`.
        function: The student's implementation. It is called with positional arguments.
        seed: The seed of the test inputs.

    Returns:
        The verdict, which a notebook displays as one line of feedback.
    """
    if name not in TASKS:
        raise ValueError(f"Unknown task {name!r}. Choose from {', '.join(TASKS)}.")
    task = TASKS[name]
    verdict = run_check(task, partial(call_answer, task, function), seed)
    _last_check_passed[name] = bool(verdict)
    return verdict


def solved(*names: str) -> bool:
    """Test whether the latest `check` of each task in `names` passed, and print the tasks that did not.

    Args:
        *names: Keys of `TASKS`.

    Returns:
        True if all passed. A task that has not been checked counts as failed.
    """
    unsolved_names = [name for name in names if not _last_check_passed.get(name)]
    if unsolved_names:
        print(f"This cell will run once you have solved {', '.join(unsolved_names)}.")
    return not unsolved_names


def run_check(task: Task, answer: Answer, seed: int) -> Verdict:
    """Run the check of `task` on `answer`, for `TRIAL_COUNT` sets of inputs drawn from `seed`."""
    try:
        for trial_index in range(TRIAL_COUNT):
            task.check(answer, np.random.default_rng([seed, trial_index]))
    except CheckFailedError as error:
        return Verdict(task.name, str(error))
    except (TypeError, ValueError, LookupError) as error:  # a check does not validate every malformed result
        return Verdict(task.name, f"The result does not have the specified type or structure ({error}).")
    return Verdict(task.name, None)


def call_answer(task: Task, function: Callable, *arguments: object, adapter: Callable | None = None) -> Any:
    """Call `function` on a copy of `arguments`, and return its result as JSON data (see `Answer` for `adapter`).

    Raise `CheckFailedError` if it raises, makes a call that `task` bans, or returns a value that is not serialisable.
    """
    arguments = copy.deepcopy(arguments)  # the function may mutate them, and the check reuses them
    try:
        with _record_banned_calls(task) as banned_calls:
            result = adapter(function, *arguments) if adapter else function(*arguments)
    except NotImplementedError:
        raise CheckFailedError("It is not implemented yet.") from None
    except (Exception, SystemExit) as error:
        raise CheckFailedError(f"It raised {format_error(error)}") from None
    if banned_calls:
        raise CheckFailedError(f"It calls {banned_calls[0]}. The task is to implement that yourself.")
    assert_true(result is not None, "It returns None. Is the `return` missing?")
    try:
        return json.loads(json.dumps(result, default=lambda array: array.tolist()))
    except (AttributeError, ValueError):
        raise CheckFailedError(
            "It should return real numbers: a scalar, an array, a tensor, or a tuple of them."
        ) from None


def format_error(error: BaseException) -> str:
    """Format the type and message of `error`, with the innermost line of the student's code in its traceback."""
    student_frames = (
        (frame, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
        if _get_module_name(frame) == "__main__"
    )
    source_lines = [summary.line for summary in traceback.StackSummary.extract(student_frames) if summary.line]
    location = f", at `{source_lines[-1]}`." if source_lines else ""
    return f"{type(error).__name__}: {error}"[:MAX_ERROR_LENGTH] + location


@contextmanager
def _record_banned_calls(task: Task) -> Iterator[list[str]]:
    """Yield a list that collects the calls that `task` bans. A profile hook sees each call, even through an alias."""
    banned_calls: list[str] = []

    def record_call(frame: FrameType, event: str, c_function: Any) -> None:
        if event == "call":
            module_name = _get_module_name(frame)
            package = module_name.partition(".")[0]
            function_name = frame.f_code.co_name
            is_banned_package = package in BANNED_PACKAGES and not module_name.startswith(__package__)
            is_banned = is_banned_package or (package in ALLOWED_PACKAGES and function_name in task.banned_functions)
        elif event == "c_call":
            function_name = c_function.__name__
            package = "cv2" if vars(cv2).get(function_name) is c_function else "a library"
            is_banned = package == "cv2" or function_name in task.banned_functions
        else:
            return
        if is_banned and not any(_is_allowed_call(caller, task) for caller, _ in traceback.walk_stack(frame)):
            banned_calls.append(f"`{function_name}` from {package}")

    previous_hook = sys.getprofile()
    previous_thread_hook = threading.getprofile()
    sys.setprofile(record_call)
    threading.setprofile(record_call)
    try:
        yield banned_calls
    finally:
        sys.setprofile(previous_hook)
        threading.setprofile(previous_thread_hook)


def _is_allowed_call(frame: FrameType, task: Task) -> bool:
    """Return whether `frame` executes one of `task.allowed_functions`, or an import."""
    function_name = frame.f_code.co_name
    if function_name == "_find_and_load":  # importlib's entry point
        return True
    return function_name in task.allowed_functions and _get_module_name(frame).startswith("motionbook.")


def _get_module_name(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""
