"""The definition of a task, and the assertions that its check uses."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike


class CheckFailedError(Exception):
    """An answer failed its check. The message is feedback for the student."""


class Answer(Protocol):
    """A proxy for a student's function, which may run in another process."""

    def __call__(self, *arguments: object, adapter: Callable | None = None) -> Any:
        """Return `function(*arguments)` as unvalidated JSON data: arrays, tensors and tuples become nested lists.

        With `adapter`, return `adapter(function, *arguments)` instead. The adapter runs in the student's process, so
        it can observe side effects such as gradients.
        """


Check = Callable[[Answer, np.random.Generator], None]


class Task(NamedTuple):
    """A function for the student to implement, and its check.

    Attributes:
        name: The name of the student's function. Submitted notebooks contain it, so it must not change.
        check: Calls the answer on random inputs, and raises `CheckFailedError` if a result is incorrect.
        marks: The marks for passing. 0 for a chapter's exercise.
        banned_functions: NumPy, SciPy or PyTorch functions that implement the whole task.
        allowed_functions: motionbook functions that the answer may call.
    """

    name: str
    check: Check
    marks: int
    banned_functions: tuple[str, ...]
    allowed_functions: tuple[str, ...]


def define_task(
    name: str, marks: int = 0, banned_functions: tuple[str, ...] = (), allowed_functions: tuple[str, ...] = ()
) -> Callable[[Check], Task]:
    """Return a decorator that wraps a check function in the `Task` called `name`."""
    return lambda check: Task(name, check, marks, banned_functions, allowed_functions)


def assert_true(condition: object, message: str) -> None:
    """Raise `CheckFailedError` with `message` if `condition` is false."""
    if not condition:
        raise CheckFailedError(message)


def unpack_tuple(result: object, *element_names: str) -> list:
    """Return the elements of `result`, which must be a serialised tuple that matches `element_names`."""
    if not isinstance(result, list) or len(result) != len(element_names):
        raise CheckFailedError(f"It should return ({', '.join(element_names)}).")
    return result


def assert_shape(result: object, expected_shape: tuple[int, ...]) -> np.ndarray:
    """Return `result` as a float array, which must have `expected_shape` and only finite values."""
    try:
        array = np.array(result, float)
    except (TypeError, ValueError, OverflowError):
        raise CheckFailedError("The result cannot be converted to an array of floats.") from None
    expectation = f"shape {expected_shape}" if expected_shape else "a scalar"
    assert_true(array.shape == expected_shape, f"The result has shape {array.shape}, expected {expectation}.")
    assert_true(np.isfinite(array).all(), "The result contains NaN or infinity. Check for 0/0, log(0) and overflow.")
    return array


def is_close(actual: ArrayLike, expected: ArrayLike, tolerance: float = 1e-4) -> bool:
    """Return whether `actual` equals `expected`, with `tolerance` as both the relative and the absolute tolerance."""
    return bool(np.allclose(actual, expected, rtol=tolerance, atol=tolerance))


def assert_close(
    result: object, expected: ArrayLike, message: str, *mistakes: tuple[ArrayLike, str], tolerance: float = 1e-4
) -> None:
    """Raise `CheckFailedError` unless `result` has the shape of `expected`, and its values within `tolerance`.

    Each of `mistakes` pairs the output of a common mistake with feedback, which replaces `message` if it matches.
    """
    actual = assert_shape(result, np.shape(expected))
    if is_close(actual, expected, tolerance):
        return
    for incorrect_output, feedback in mistakes:
        if is_close(actual, incorrect_output, tolerance):
            raise CheckFailedError(feedback)
    if actual.ndim == 0:
        message += f" Expected {np.asarray(expected):.4g}, got {actual:.4g}."
    raise CheckFailedError(message)
