"""The `primitives` and `recognise` commands, which cluster and classify videos by their motion primitives."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from motionbook.cli.common import DatasetArgument, JobsOption, JsonOption, SubjectOption, exit_on_error

if TYPE_CHECKING:
    from motionbook.data import Dataset, Recording
    from motionbook.primitives import Recogniser

SeedOption = Annotated[int, Option(min=0, help="The random seed, which determines the result.")]


@exit_on_error
def discover_primitives(
    dataset: DatasetArgument,
    output_directory: Annotated[
        Path, Option("--out", help="The directory for the HTML report, the clusters and the vocabulary.")
    ],
    subject: SubjectOption = None,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Discover the motion primitives of DATASET, cluster its videos, and write an HTML report of both."""
    from motionbook import experiments, primitives, show
    from motionbook.show.html_reports import check_clustering_outputs

    check_clustering_outputs(output_directory)
    videos = _load_dataset(dataset)
    subject = subject or primitives.get_subject(videos.name)
    model = primitives.model_for(subject, random_state=seed, n_jobs=jobs or -1, progress=True)
    result = experiments.sort_videos(videos, model)
    report_path = show.write_groups(result, videos.name, output_directory)
    summary = result.summarise()
    if as_json:
        typer.echo(json.dumps({"data": repr(videos), "page": str(report_path), **summary}))
        return
    cluster_sizes = ", ".join(str(len(cluster)) for cluster in result.clusters)
    typer.echo(videos)
    typer.echo(f"Found {model.n_primitives_} primitives, and {len(result.clusters)} clusters of sizes {cluster_sizes}.")
    if result.static_videos:
        typer.echo(f"No motion in {len(result.static_videos)} video(s): {', '.join(summary['still'])}")
    if result.unreadable:
        typer.echo("\n".join([f"Skipped {len(result.unreadable)} unreadable video(s):", *result.unreadable.values()]))
    if summary["scores"]:
        scores = ", ".join(f"{name} {value:.2f}" for name, value in summary["scores"].items() if name != "groups")
        typer.echo(f"Agreement with the labels, which were not used for clustering: {scores}.")
    typer.echo(f"Open {report_path}")


@exit_on_error
def recognise_videos(
    examples: Annotated[
        str, Argument(help="A directory with one subdirectory per class, or with one file named after each class.")
    ],
    videos: Annotated[list[Path], Argument(help="The video files to classify.")],
    is_sequence: Annotated[
        bool, Option("--sequence", help="Segment each video into several gestures, and classify each.")
    ] = False,
    subject: SubjectOption = None,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Classify VIDEOS, given one or more EXAMPLES of each class."""
    from motionbook import data, primitives

    dataset = _load_dataset(examples)
    train_videos = data.select_examples(dataset)
    has_labels = any(recording.label for recording in train_videos)
    filename_labels = None if has_labels else [Path(recording.name).stem for recording in train_videos]
    class_count = len(set(filename_labels) if filename_labels else {recording.label for recording in train_videos})
    if class_count < 2:
        raise ValueError(f"Cannot fit a classifier to {examples}: expected at least two classes, got {class_count}.")
    subject = subject or ("gestures" if is_sequence else primitives.get_subject(dataset.name))
    model = primitives.model_for(subject, random_state=seed, n_jobs=jobs or -1, progress=True)
    mirror = "auto" if subject == "anything" else subject == "actions"
    recogniser = primitives.Recogniser(model, mirror).fit(train_videos, filename_labels)

    query_videos = [data.Recording(str(path), data.Recording.from_file(path).source) for path in videos]
    read_errors = recogniser.model_.unreadable(query_videos)
    query_videos = [recording for recording in query_videos if recording.name not in read_errors]
    print_predictions = _print_segments if is_sequence else _print_labels
    print_predictions(recogniser, query_videos, as_json)
    if read_errors:
        raise ValueError("\n".join(read_errors.values()))


def _load_dataset(name: str) -> "Dataset":
    """Load the dataset `name`, and print its notes to stderr."""
    from motionbook import data

    dataset = data.load(name)
    for note in dataset.notes:
        typer.echo(note, err=True)
    return dataset


def _print_labels(recogniser: "Recogniser", videos: list["Recording"], as_json: bool) -> None:
    """Print the predicted label and its similarity for each of `videos`, as JSON or as tab-separated rows."""
    predictions = zip(videos, *recogniser.name(videos), strict=True) if videos else ()
    rows = [
        {"video": recording.name, "label": str(label), "similarity": round(float(similarity), 3)}
        for recording, label, similarity in predictions
    ]
    if as_json:
        typer.echo(json.dumps(rows))
        return
    for row in rows:
        typer.echo(f"{row['video']}\t{row['label']}\t{row['similarity']:.2f}")


def _print_segments(recogniser: "Recogniser", videos: list["Recording"], as_json: bool) -> None:
    """Print the predicted segments of each of `videos`, as JSON or as tab-separated rows."""
    predictions = list(zip(videos, recogniser.split(videos), strict=True)) if videos else []
    if as_json:
        rows = [
            {"video": recording.name, "segments": [segment._asdict() for segment in segments]}
            for recording, segments in predictions
        ]
        typer.echo(json.dumps(rows))
        return
    for recording, segments in predictions:
        formatted_segments = (f"{segment.label} ({segment.start}:{segment.stop})" for segment in segments)
        typer.echo("\t".join([recording.name, *formatted_segments]))
