"""Estimate or import a dataset's optical flow, and cache it. Equivalent to `motionbook prepare`."""

import typer

from motionbook.cli.data import prepare_dataset

if __name__ == "__main__":
    typer.run(prepare_dataset)
