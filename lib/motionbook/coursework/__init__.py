"""Checks for the exercises and assignments, and automatic grading of submitted notebooks."""

from motionbook.coursework.checking import Verdict, check, solved
from motionbook.coursework.checks import ASSIGNMENTS, TASKS
from motionbook.coursework.grading import GradeResult, grade_submissions

__all__ = ["ASSIGNMENTS", "TASKS", "GradeResult", "Verdict", "check", "grade_submissions", "solved"]
