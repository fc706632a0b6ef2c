"""Self-contained HTML pages written to disk: the video clustering report and the preference study."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from motionbook.data import Recording
from motionbook.data.sources import open_frame_stream
from motionbook.files import PathLike
from motionbook.outputs import check_output_paths, register_legacy_output, write_output, write_output_text
from motionbook.show import markup
from motionbook.show.primitive_plots import plot_vocabulary
from motionbook.video import stack_frames

if TYPE_CHECKING:  # these import torch
    from motionbook.experiments.preference_study import PreferenceStudy
    from motionbook.experiments.video_clustering import ClusteringResult, ClusteringSummary

CLUSTERING_FILE_NAMES = ("vocabulary.npz", "primitives.json", "clusters.csv", "primitives.html")
MAX_PREVIEWS_PER_CLUSTER = 8
PREVIEW_SECONDS = 4
PREVIEW_FPS = 12.5
PREVIEW_SHORT_SIDE = 96  # pixels
CLUSTERING_PAGE_CSS = """\
body { font: 16px/1.5 system-ui, sans-serif; max-width: 1060px; margin: 2em auto; padding: 0 12px; }
.videos { display: grid; grid-template-columns: repeat(auto-fill, minmax(120px, 1fr)); gap: 8px; }
figcaption, li { overflow-wrap: anywhere; } video { width: 100%; } h2 { margin-bottom: .2em; }"""


def write_groups(sorting: ClusteringResult, title: str, folder: PathLike) -> Path:
    """Write a clustering's `primitives.html`, `primitives.json`, `clusters.csv` and `vocabulary.npz`.

    Args:
        sorting: The clustering result, from `experiments.sort_videos`.
        title: Heading of the HTML page.
        folder: Output directory. Existing files of those names must be unmodified outputs of an earlier call.

    Returns:
        The path of `primitives.html`, which embeds its videos and needs no network.
    """
    output_directory = Path(folder)
    check_clustering_outputs(output_directory)
    vocabulary_path, summary_path, csv_path, page_path = (output_directory / name for name in CLUSTERING_FILE_NAMES)
    summary = sorting.summarise()
    page_markup = _make_clustering_page(sorting, title)
    with write_output(vocabulary_path) as temporary_path:
        sorting.model.save(temporary_path)
    write_output_text(summary_path, json.dumps(summary, indent=1) + "\n")
    _write_cluster_csv(csv_path, summary)
    write_output_text(page_path, page_markup)
    return page_path


def check_clustering_outputs(output_directory: Path) -> None:
    """Raise `OSError` if `output_directory` is a file, or contains a file that `write_groups` must not replace."""
    if output_directory.exists() and not output_directory.is_dir():
        raise NotADirectoryError(f"Cannot write to {output_directory}: it is a file, and --out must be a directory.")
    check_output_paths(*(output_directory / name for name in CLUSTERING_FILE_NAMES))


def write_study(study: PreferenceStudy, folder: PathLike) -> Path:
    """Write a preference study's voting page, `study.html`, and the key that maps its clips to models.

    Args:
        study: The clip pairs, from `experiments.make_study`.
        folder: Output directory.

    Returns:
        The path of `study.html`, which embeds its clips and contains no model name.
    """
    from motionbook.experiments.preference_study import FORMAT_VERSION, KEY_FILENAME, QUESTION, save_key  # uses torch

    page_path = Path(folder, "study.html")
    if not Path(folder, KEY_FILENAME).exists():
        check_output_paths(page_path)
    save_key(study, folder)  # rejects any existing key but this study's
    register_legacy_output(page_path)
    # Upscale by pixel repetition: a browser's interpolation would blur the artefacts that raters compare.
    scale = max(1, 256 // study.clips.shape[3])

    def encode_clip(clip: np.ndarray) -> str:
        return markup.make_data_url(markup.encode_mp4(clip.repeat(scale, 1).repeat(scale, 2), study.fps), "video/mp4")

    url_pairs = [[encode_clip(clip) for clip in pair] for pair in study.clips]
    study_json = json.dumps({"format": FORMAT_VERSION, "study": study.name, "question": QUESTION, "pairs": url_pairs})
    template = Path(__file__).with_name("study.html").read_text(encoding="utf-8")
    write_output_text(page_path, template.replace("STUDY_JSON", study_json))
    return page_path


def _write_cluster_csv(path: Path, summary: ClusteringSummary) -> None:
    """Write each video of `summary` to `path` with its 1-based cluster index, "still" or "unreadable"."""
    clusters: list[tuple[int | str, Iterable[str]]] = [
        *enumerate(summary["groups"], 1),
        ("still", summary["still"]),
        ("unreadable", summary["unreadable"]),
    ]
    # The "./" prefix stops a spreadsheet from parsing a file name as a formula, a number or a date.
    rows = [(f"./{name}", cluster) for cluster, video_names in clusters for name in video_names]
    buffer = io.StringIO()
    csv.writer(buffer).writerows([("file", "cluster"), *rows])
    write_output_text(path, buffer.getvalue(), encoding="utf-8-sig")


def _make_clustering_page(result: ClusteringResult, title: str) -> str:
    """Return an HTML document with previews of each cluster of `result`, its excluded videos and its primitives."""
    model = result.model
    descriptions = model.words()
    video_count = sum(map(len, result.clusters))
    elements = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{CLUSTERING_PAGE_CSS}</style><h1>{escape(title)}</h1>",
        f"<p>{video_count} videos in {len(result.clusters)} groups, sorted by how they move. No label was used.</p>",
    ]
    for cluster_index, recordings in enumerate(result.clusters, 1):
        mean_histogram = model.transform(recordings).mean(axis=0)
        top_primitives = "; ".join(
            f"{descriptions[index]} (primitive {index}, {mean_histogram[index]:.0%})"
            for index in np.argsort(-mean_histogram)[:3]
            if mean_histogram[index] > 0.02
        )
        elements.append(f"<h2>Group {cluster_index}: {len(recordings)} video(s)</h2><p>Mostly {top_primitives}.</p>")
        elements += ['<div class="videos">', *map(_make_preview, recordings[:MAX_PREVIEWS_PER_CLUSTER]), "</div>"]
        remaining_names = [recording.name for recording in recordings[MAX_PREVIEWS_PER_CLUSTER:]]
        if remaining_names:
            name_list = _make_html_list(remaining_names)
            elements.append(f"<details><summary>{len(remaining_names)} more</summary>{name_list}</details>")

    excluded_videos = {
        "No motion": [recording.name for recording in result.static_videos],
        "Unreadable": list(result.unreadable.values()),
    }
    for heading, items in excluded_videos.items():
        if items:
            elements.append(f"<h2>{heading}: {len(items)}</h2>{_make_html_list(items)}")
    caption = "Each primitive as its expected flow inside the box round the actor, the commonest first."
    elements += ["<h2>The primitives</h2>", plot_vocabulary(model, caption, model.n_primitives_).markup]
    return "\n".join(elements)


def _make_preview(recording: Recording) -> str:
    """Return the HTML of a player for the first `PREVIEW_SECONDS` of `recording`, at low resolution."""
    frame_count = round(PREVIEW_FPS * PREVIEW_SECONDS)
    stream = open_frame_stream(recording.source, PREVIEW_FPS, PREVIEW_SHORT_SIDE, stop=frame_count)
    frames, timestamps = stack_frames(stream, recording.name)
    fps = 1 / np.diff(timestamps).mean() if len(timestamps) > 1 else 1
    return markup.play_frames(frames, recording.name, fps).markup


def _make_html_list(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>"
