"""The `train`, `sample` and `evaluate` commands, for FTGAN and the baseline generators."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from motionbook.cli.common import (
    DatasetArgument,
    DeviceOption,
    FlowMethodOption,
    FramingOption,
    JsonOption,
    PresetOption,
    RecipeOption,
    exit_on_error,
)
from motionbook.outputs import check_output_paths, write_output

if TYPE_CHECKING:
    from motionbook.experiments import EvaluationResult
    from motionbook.gan import Run, Samples

DEFAULT_SPLIT = 1
MAX_GRID_CLIPS = 1024
GRID_WIDTH = 544  # pixels

RunArgument = Annotated[
    str, Argument(help="A directory written by `motionbook train`, or `shipped` for the pretrained weights.")
]
PretrainedModelOption = Annotated[str | None, Option(help="The pretrained model: ftgan (the default), vgan or tgan.")]


@exit_on_error
def train_model(
    dataset: DatasetArgument,
    run_directory: Annotated[Path, Option("--out", help="The run directory. An existing run in it is resumed.")],
    model: Annotated[str | None, Option(help="ftgan (the default), flow-matching, vgan or tgan.")] = None,
    recipe: RecipeOption = None,
    preset: PresetOption = None,
    steps: Annotated[int | None, Option(min=1, help="Total steps of each stage. Default: the preset's.")] = None,
    split: Annotated[
        int | None, Option(min=0, help="The split whose training set is used, or 0 for all videos. Default: 1.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="The random seed. Default: 0.")] = None,
    initial_run: Annotated[
        str | None, Option("--from", help="A run directory, or `shipped`, from which to initialise the weights.")
    ] = None,
    framing: FramingOption = None,
    flow_method: FlowMethodOption = None,
    device: DeviceOption = None,
    precision: Annotated[str | None, Option(help="fp32, bf16 or fp16. Default: the device's fastest.")] = None,
) -> None:
    """Train every stage of a model on DATASET. Rerun the command to resume: omitted options are read from the run."""
    from motionbook import data, gan, settings, show

    is_main_process = gan.distributed.get_distributed_context().is_main_process
    log = typer.echo if is_main_process else lambda message: None
    stored_config = gan.config.read_config(run_directory)
    if stored_config:
        framing = framing or stored_config.framing
        flow_method = flow_method or stored_config.flow_method_override
    else:
        preset = preset or settings.get_default_preset().name
    if split is None:
        split = stored_config.split if stored_config else DEFAULT_SPLIT
    videos = data.load(dataset, framing=framing, method=flow_method)
    log(videos)
    test_videos = [] if stored_config else data.split(videos, split)[1]
    if test_videos:
        log(f"Split {split} holds out {len(test_videos)} videos for testing (--split 0 trains on all).")
    if len(test_videos) == 1:
        log("`motionbook evaluate` needs two held-out videos: add videos, or evaluate on another directory.")
    run = gan.train(
        videos,
        run_directory,
        model=model,
        preset=preset,
        recipe=recipe,
        steps=steps,
        split=split,
        seed=seed,
        start=initial_run,
        device=device,
        precision=precision,
        callback=show.Monitor(),
    )
    log(f"{run}\nLoss curves and previews are in {run_directory}.")


@exit_on_error
def revert_run(run: Annotated[Path, Argument(help="A finished run that `train --steps` has begun to extend.")]) -> None:
    """Discard the unfinished further training of RUN, and restore its last finished model and step counts."""
    from motionbook import gan

    typer.echo(gan.revert(run))


@exit_on_error
def sample_clips(
    output_path: Annotated[
        Path, Option("--out", help="An .mp4 or .gif of a grid of clips, or an .npz of `video` and, for FTGAN, `flow`.")
    ],
    run: RunArgument = "shipped",
    model: PretrainedModelOption = None,
    count: Annotated[int, Option(min=1, help="Number of clips.")] = 16,
    seed: Annotated[int, Option(min=0, help="The random seed, which determines the clips.")] = 0,
    flow_from: Annotated[Path | None, Option(help="A video whose flow is used instead of generated flow.")] = None,
    action: Annotated[str | None, Option(help="The class to generate, with the model flow-matching.")] = None,
    guidance_scale: Annotated[
        float | None, Option(help="The strength of guidance towards --action. Default: the recipe's.")
    ] = None,
    device: DeviceOption = None,
) -> None:
    """Generate uncurated clips from the model in RUN."""
    suffix = output_path.suffix.lower()
    if suffix not in (".mp4", ".gif", ".npz"):
        raise ValueError(f"Cannot write {output_path}: the suffix is {suffix!r}, expected .mp4, .gif or .npz.")
    if suffix != ".npz" and count > MAX_GRID_CLIPS:
        raise ValueError(
            f"Cannot write {output_path}: --count {count} exceeds the maximum of {MAX_GRID_CLIPS} clips in a video. "
            "Write an .npz instead."
        )
    if flow_from and output_path.resolve() == flow_from.resolve():
        raise ValueError(f"Cannot write {output_path}: --out and --flow-from must be different files.")
    if flow_from and (action is not None or guidance_scale is not None):
        raise ValueError("--flow-from determines the motion, so it cannot be used with --action or --guidance-scale.")
    check_output_paths(output_path)
    from motionbook import gan

    trained_run = gan.load(run, device, model=model)
    if flow_from is None:
        samples = trained_run.sample(count, seed, action, guidance_scale)
    else:
        samples = _generate_from_video_flow(trained_run, flow_from, count, seed)
    if suffix == ".npz":
        _write_sample_arrays(output_path, samples)
    else:
        _write_sample_grid(output_path, samples, trained_run.config.size.fps)
    typer.echo(f"Wrote {count} clips (seed {seed}) to {output_path}.")


def _generate_from_video_flow(run: "Run", video_path: Path, count: int, seed: int) -> "Samples":
    """Generate `count` clips from `run`, conditioned on flow clips sampled from the video at `video_path`."""
    from motionbook import data, flow

    run.check_sampling_memory(2 * count)  # the real clips that provide the flow, and the generated ones
    recording = replace(data.Recording.from_file(video_path), framing=run.config.framing)
    if run.config.flow_method in flow.METHODS:  # only an estimator applies to a new video; otherwise use the default
        recording = replace(recording, method=run.config.flow_method)
    clips = data.Clips([recording], run.config.size)
    return run.paint(clips.batch(count, seed, augment=False).flow, seed)


def _write_sample_arrays(path: Path, samples: "Samples") -> None:
    """Write the fields of `samples` that are not None to the `.npz` file `path`."""
    import numpy as np

    arrays = {name: array for name, array in samples._asdict().items() if array is not None}
    with write_output(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, **arrays)


def _write_sample_grid(path: Path, samples: "Samples", fps: float) -> None:
    """Write the videos of `samples` to `path`, tiled in an approximately square grid."""
    from motionbook import show, video

    column_count = math.ceil(len(samples.video) ** 0.5)
    grid = show.make_video_grid(list(samples.video), columns=column_count, width=GRID_WIDTH)
    with write_output(path) as temporary_path:
        video.write(temporary_path, grid, fps)


@exit_on_error
def evaluate_run(
    run: RunArgument,
    dataset: DatasetArgument,
    model: PretrainedModelOption = None,
    count: Annotated[int, Option(min=2, max=2048, help="Number of clips in each compared set.")] = 240,
    seed: Annotated[int, Option(min=0, help="The random seed of the samples.")] = 0,
    features: Annotated[
        str | None,
        Option(
            help="Add KID, the Fréchet distance, precision and recall: `dinov2`, which downloads DINOv2-small, or the "
            "directory of a DINOv2 model. Needs the `metrics` extra."
        ),
    ] = None,
    as_json: JsonOption = False,
    device: DeviceOption = None,
) -> None:
    """Score the samples of RUN against the held-out groups of DATASET, and fit linear probes to its discriminators."""
    from motionbook import data, experiments, gan

    trained_run = gan.load(run, device, model=model)
    videos = data.load(dataset)
    extractor = None if features is None else experiments.Dinov2Extractor(features, device)
    result = experiments.evaluate(trained_run, videos, count, seed, extractor)
    if as_json:
        typer.echo(json.dumps({"data": repr(videos), **result}))
        return
    typer.echo(f"{trained_run}\n{videos}")
    typer.echo(f"{count} clips per row, against {result['test_videos']} held-out videos, with 95 % intervals.")
    _print_evaluation(result)


def _print_evaluation(result: "EvaluationResult") -> None:
    """Print the skipped videos, the score table, the class shares and the probe accuracies of `result`."""
    from motionbook import experiments

    if result["dropped"]:
        typer.echo(f"Too short or unreadable: {', '.join(result['dropped'])}")
    typer.echo(f"\n{experiments.score_table(result['scores']).to_string()}")
    model_scores = next(iter(result["scores"].values()))
    class_shares = experiments.get_class_shares(model_scores)
    if class_shares:
        formatted_shares = ", ".join(f"{label} {share.value:.0%}" for label, share in class_shares.items())
        typer.echo(f"\nActions in the samples: {formatted_shares}")
    if result["probe"] and result["probe_intervals"]:
        rows = {
            name: {"accuracy": (accuracy, *result["probe_intervals"][name])}
            for name, accuracy in result["probe"].items()
        }
        typer.echo("\nHeld-out videos, classified by a linear SVM on a discriminator's last hidden layer:")
        typer.echo(experiments.estimate_table(rows).to_string())
        if any(None in interval for interval in result["probe_intervals"].values()):
            typer.echo("These intervals resample groups, so they need at least two held-out groups.")
