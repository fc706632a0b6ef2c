"""The registry of tasks.

Where possible, a check constructs its inputs from a known output, so that the wheel contains no solution.
"""

from types import ModuleType

from motionbook.coursework.checks import chapters, evaluation, flow, generators, primitives
from motionbook.coursework.tasks import Task


def _collect_tasks(module: ModuleType) -> list[Task]:
    """Return the tasks that `module` defines, in source order."""
    return [value for value in vars(module).values() if isinstance(value, Task)]


ASSIGNMENTS = {
    "flow": _collect_tasks(flow),
    "generators": _collect_tasks(generators),
    "evaluation": _collect_tasks(evaluation),
    "primitives": _collect_tasks(primitives),
}
TASKS = {task.name: task for tasks in (_collect_tasks(chapters), *ASSIGNMENTS.values()) for task in tasks}
