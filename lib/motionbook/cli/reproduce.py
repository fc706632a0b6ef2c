"""The `reproduce` and `tally` commands, which reproduce the tables of the two papers."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from motionbook.cli.common import (
    DatasetArgument,
    DeviceOption,
    PresetOption,
    RecipeOption,
    SubjectOption,
    exit_on_error,
)
from motionbook.outputs import check_output_paths, register_legacy_output, write_output_text

DEFAULT_RECIPE = "tuned"
PRIMITIVES_TABLES = ("clustering", "one-shot", "supervised", "sentences")
TABLE_HELP = (
    "For FTGAN: table1 (the A/B preference study) or table2 (action classification). "
    f"For motion primitives: {', '.join(PRIMITIVES_TABLES)}."
)
TABLE2_FORMAT_VERSION = 1


@exit_on_error
def reproduce_table(
    table: Annotated[str, Argument(help=TABLE_HELP)],
    dataset: DatasetArgument,
    output_directory: Annotated[
        Path | None, Option("--out", help="The directory for runs and results. Default: under $MOTIONBOOK_RUNS.")
    ] = None,
    recipe: RecipeOption = None,
    preset: PresetOption = None,
    use_pretrained: Annotated[
        bool, Option("--shipped", help="For table1: use the pretrained weights instead of training.")
    ] = False,
    framing: Annotated[str | None, Option(help="For table2: motion, or the paper's squash.")] = None,
    split_count: Annotated[
        int | None, Option("--splits", min=1, help="For table2: the number of splits. Default: 3.")
    ] = None,
    device: DeviceOption = None,
    subject: SubjectOption = None,
) -> None:
    """Run the experiment behind TABLE of either paper on DATASET. Rerun the command to resume."""
    if table == "table1":
        if subject or framing or split_count:
            raise ValueError("table1 takes no --subject, --framing or --splits. Omit these options.")
        _reproduce_table1(dataset, output_directory, recipe, preset, use_pretrained, device)
    elif table == "table2":
        if use_pretrained:
            raise ValueError(
                "table2 takes no --shipped, because it trains on each split. "
                "To probe the pretrained weights, run `motionbook evaluate shipped DATASET`."
            )
        _reproduce_table2(dataset, output_directory, recipe, preset, framing, split_count, device, subject)
    elif table not in PRIMITIVES_TABLES:
        raise ValueError(f"Unknown table {table!r}. Choose from table1, table2, {', '.join(PRIMITIVES_TABLES)}.")
    elif output_directory or recipe or preset or use_pretrained or device or framing or split_count:
        raise ValueError(f"{table} prints the scores of both recipes, and takes no option except --subject.")
    else:
        _reproduce_primitives_table(table, dataset, subject)


def _reproduce_primitives_table(table: str, dataset: str, subject: str | None) -> None:
    """Run the experiment `table`, one of `PRIMITIVES_TABLES`, on `dataset`, and print its scores."""
    from motionbook import data, experiments, primitives

    videos = data.load(dataset)
    subject = subject or ("gestures" if table == "sentences" else primitives.get_subject(videos.name))
    models = experiments.both_recipes(subject, progress=True)
    typer.echo(f"{videos}\nSubject: {subject}")
    if table != "sentences":  # which compares only within a group
        primitives.check_video_count(sum(recording.label is not None for recording in videos))
    videos[:] = data.readable(videos, typer.echo)
    if table == "clustering":
        scores = experiments.tabulate_cluster_scores(experiments.compare_centring(videos, subject, progress=True))
    elif table == "sentences":
        typer.echo("Levenshtein score (lower is better), with 95 % intervals.")
        scores = experiments.table(experiments.transcription(videos, models))
    else:
        shot_counts = (1, 2, 4, 8) if table == "one-shot" else ()
        result = experiments.recognition(videos, models, shots=shot_counts, draws=20)
        typer.echo(f"Accuracy (%) on {len(result.videos)} test videos, with 95 % intervals.")
        scores = experiments.table(result.compute_accuracy(), digits=0)
        if table == "one-shot":
            scores = scores.filter(like="-shot")
    typer.echo(scores.to_string())


def _reproduce_table1(
    dataset: str,
    output_directory: Path | None,
    recipe: str | None,
    preset_name: str | None,
    use_pretrained: bool,
    device: str | None,
) -> None:
    """Train FTGAN and VGAN on split 1 of `dataset`, unless `use_pretrained`, and write the preference study's page."""
    if use_pretrained and (recipe or preset_name):
        raise ValueError("--shipped determines the recipe and the size. Omit --recipe and --preset.")
    from motionbook import data, experiments, gan, settings, show

    videos = data.load(dataset)
    train_videos, test_videos = data.split(videos)
    train_groups = {recording.group for recording in train_videos}
    held_out_count = sum(recording.group not in train_groups for recording in test_videos)
    if held_out_count < 2:  # checked here to fail before training, which takes hours
        raise ValueError(
            f"Cannot run the study on {videos.name}: split 1 has {held_out_count} test video(s) of groups that are "
            "absent from the training set, expected at least 2."
        )
    preset = settings.resolve_preset(preset_name)
    recipe = recipe or DEFAULT_RECIPE
    variant = "shipped" if use_pretrained else f"{preset.name}-{recipe}"
    directory_name = f"table1-{videos.name}-{variant}-{videos.compute_fingerprint()}"
    output_directory = output_directory or settings.find_stored_path(settings.get_runs_directory() / directory_name)

    def load_or_train(model: str) -> gan.Run:
        if use_pretrained:
            return gan.load(device=device, model=model)
        return gan.train(
            videos,
            output_directory / model,
            model=model,
            preset=preset,
            recipe=recipe,
            split=1,
            device=device,
            callback=show.Monitor(),
        )

    study = experiments.make_study(load_or_train("ftgan"), load_or_train("vgan"), videos)
    page_path = show.write_study(study, output_directory / "study")
    typer.echo(f"Give each rater {page_path}, and no other file from its directory.")
    typer.echo(f'Put their vote files in that directory, and run: motionbook tally "{page_path.parent}"')


def _reproduce_table2(
    dataset: str,
    output_directory: Path | None,
    recipe: str | None,
    preset_name: str | None,
    framing: str | None,
    split_count: int | None,
    device: str | None,
    subject: str | None,
) -> None:
    """Compute Table 2 on `dataset`, print its accuracies, and write all results to `table2.json`."""
    from motionbook import data, experiments, primitives, settings, show
    from motionbook.experiments.records import replace_nan_with_none

    videos = data.load(dataset, framing=framing)
    preset = settings.resolve_preset(preset_name)
    recipe = recipe or DEFAULT_RECIPE
    subject = subject or primitives.get_subject(videos.name)
    if output_directory is None:
        directory_name = f"table2-{videos.name}-{preset.name}-{recipe}-{videos.compute_fingerprint()}"
        output_directory = settings.find_stored_path(settings.get_runs_directory() / directory_name)
    results_path = output_directory / "table2.json"
    if _is_table2_result(results_path):
        register_legacy_output(results_path)
    check_output_paths(results_path)
    typer.echo(f"{videos}\nPreset: {preset.name}. Recipe: {recipe}. Subject: {subject}.")
    summary = experiments.table2(
        videos,
        output_directory,
        preset=preset,
        recipe=recipe,
        subject=subject,
        splits=range(1, split_count + 1) if split_count else None,
        device=device,
        callback=show.Monitor(),
    ).summary()
    header = {
        "format": TABLE2_FORMAT_VERSION,
        "data": repr(videos),
        "preset": preset.name,
        "recipe": recipe,
        "subject": subject,
    }
    write_output_text(results_path, json.dumps(header | replace_nan_with_none(summary)) + "\n")

    for name, reason in summary["left out"].items():
        typer.echo(f"Skipped {name}. {reason}")
    typer.echo("\nAccuracy (%), with 95 % intervals over groups.")
    tables = {f"Mean of {len(summary['splits'])} splits": summary["accuracy"]} if len(summary["splits"]) > 1 else {}
    tables["Split 1"] = summary["splits"]["1"]
    for heading, scores in tables.items():
        typer.echo(f"\n{heading}\n{experiments.probing.tabulate_accuracy(scores).to_string()}")
    typer.echo(f"\nThese scores, the accuracy curves and all predictions are in {results_path}.")


def _is_table2_result(path: Path) -> bool:
    """Return whether `path` is a JSON file with the fields of `table2.json`."""
    try:
        return json.loads(path.read_bytes()).keys() >= {"format", "preset", "recipe", "accuracy", "splits"}
    except (OSError, ValueError, AttributeError):
        return False


@exit_on_error
def tally_votes(
    study: Annotated[Path, Argument(help="A study directory that contains the raters' vote files.")],
) -> None:
    """Count the votes of the A/B preference study in the directory STUDY."""
    from motionbook import experiments

    summary = experiments.tally(study)
    typer.echo(f"{summary.rater_count} rater(s) counted, and {len(summary.rejection_reasons)} file(s) rejected.")
    for reason in summary.rejection_reasons:
        typer.echo(reason)
    for name, (percentage, low, high) in summary.preferences.items():
        interval = f"95 % interval {low:.0f} to {high:.0f}" if summary.rater_count > 1 else "one rater, so no interval"
        typer.echo(f"Prefer {name} over VGAN: {percentage:.0f} % ({interval})")
