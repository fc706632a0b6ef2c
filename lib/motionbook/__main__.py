"""Entry point for `python -m motionbook`, equivalent to the `motionbook` command."""

from motionbook.cli import app

app(prog_name="motionbook")
