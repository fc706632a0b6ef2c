"""Download a dataset from its authors' server. Equivalent to `motionbook download`."""

import typer

from motionbook.cli.data import download_dataset

if __name__ == "__main__":
    typer.run(download_dataset)
