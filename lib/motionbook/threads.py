"""Thread limits that make numerical results independent of the number of CPU cores."""

from collections.abc import Callable
from typing import TypeVar

from threadpoolctl import threadpool_limits

Function = TypeVar("Function", bound=Callable)


def limit_to_one_thread(function: Function) -> Function:
    """Wrap `function` to run with one thread in each BLAS or OpenMP library that is loaded at decoration time.

    The thread count changes the rounding of matrix products, which can change a cluster assignment.
    """
    return threadpool_limits.wrap(limits=1)(function)
