"""The book's solution to each task, as source code, and the imports that the solutions need."""

import ast
import re

import jupytext
import notebooks

from motionbook import coursework

SOLUTION_IMPORTS = """
import numpy as np
import pandas as pd
import torch
from scipy.spatial.distance import cdist
from torch import nn
"""
_ASSIGNMENT_SOURCES = [path.read_text("utf-8") for path in notebooks.SOLUTION_PATHS]
_CHAPTER_CODE_BLOCKS = [
    code_block
    for path in notebooks.CHAPTER_PATHS
    for cell in jupytext.read(path).cells
    for code_block in re.findall(r"```python\n(.*?)```", cell.source, re.DOTALL)
]
SOLUTION_SOURCES = {
    node.name: ast.unparse(node)
    for source in _ASSIGNMENT_SOURCES + _CHAPTER_CODE_BLOCKS
    for node in ast.parse(source).body
    if getattr(node, "name", "") in coursework.TASKS
}


def load_solution(task_name, original="", replacement=""):
    """Return the solution to `task_name`, with the text `original` in its source replaced by `replacement`."""
    source = SOLUTION_SOURCES[task_name]
    assert original in source, source
    namespace = {"__name__": "__main__"}
    exec("\n".join([SOLUTION_IMPORTS, *SOLUTION_SOURCES.values(), source.replace(original, replacement)]), namespace)
    return namespace[task_name]
