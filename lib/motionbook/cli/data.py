"""The `download` and `prepare` commands."""

from typing import Annotated

import typer
from typer import Argument, Option

from motionbook.cli.common import (
    DatasetArgument,
    FlowMethodOption,
    FramingOption,
    JobsOption,
    PresetOption,
    exit_on_error,
)


@exit_on_error
def download_dataset(
    name: Annotated[str, Argument(help="A dataset, such as weizmann, optionally with classes: kth:boxing,running.")],
) -> None:
    """Download the dataset NAME from its authors' server, and print its directory."""
    from motionbook import data

    dataset_directory = data.download(name, log=typer.echo)
    typer.echo(f"The dataset is in {dataset_directory}.")
    typer.echo(f"`motionbook prepare {name} --estimate` estimates the time and disk space for its flow.")


@exit_on_error
def prepare_dataset(
    dataset: DatasetArgument,
    preset: PresetOption = None,
    framing: FramingOption = None,
    flow_method: FlowMethodOption = None,
    jobs: JobsOption = None,
    estimate_only: Annotated[bool, Option("--estimate", help="Only print the estimated time and disk space.")] = False,
) -> None:
    """Estimate or import the optical flow of DATASET, and cache it for training. Rerun the command to resume."""
    from motionbook import data, settings

    videos = data.load(dataset, framing=framing, method=flow_method)
    resolved_preset = settings.resolve_preset(preset)
    typer.echo(f"{videos}\nPreset: {resolved_preset.name}\n{data.cost(videos, resolved_preset.size, jobs or -1)}")
    if not estimate_only:
        typer.echo(data.Clips(videos, resolved_preset.size, jobs or -1, progress=True))
