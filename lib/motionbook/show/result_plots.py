"""Plots and tables of experiment results, either just computed or loaded from a record."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from motionbook.show import markup
from motionbook.show.plots import BLUE, CHARCOAL, GREEN, GRID_COLOUR, ORANGE, axes

if TYPE_CHECKING:  # imports torch
    from motionbook.experiments.questions import Claim

EstimatePanels = Mapping[str, Mapping[str, Sequence[float]]]
EstimatesByCount = Mapping[int, Sequence[float]] | Mapping[str, Sequence[float]]  # JSON keys are strings

REPRESENTATION_LINE_STYLES = {"histogram": ":", "string": "-", "HMM": "--"}
METHOD_COLOURS = {"paper": BLUE, "tuned": ORANGE, "cuboids": CHARCOAL, "flow histogram": GREEN}


def plot_estimates(
    panels: EstimatePanels, caption: str, symlog: bool = False, run_values: EstimatePanels | None = None
) -> markup.Html:
    """Plot point estimates with their confidence intervals, in panels that share their rows.

    Args:
        panels: Mapping from panel title to row label to (value, low, high).
        caption: Text below the plot.
        symlog: Whether the x axis is symmetric-logarithmic, linear within ±10.
        run_values: Mapping from panel title to row label to the values of individual runs, drawn as orange ticks.

    Returns:
        The captioned plot.
    """
    row_labels = list(dict.fromkeys(label for estimates in panels.values() for label in estimates))
    row_count = len(row_labels)
    figure, _ = axes(len(panels), height=0.75 + 0.27 * row_count)
    for axis, (title, estimates) in zip(figure.axes, panels.items(), strict=True):
        row_indices = [row_labels.index(label) for label in estimates]
        values, lower_bounds, upper_bounds = np.array(list(estimates.values()), float).T
        if symlog:  # set before plotting, or the margins are computed for a linear scale
            axis.set_xscale("symlog", linthresh=10, linscale=0.5)
            axis.xaxis.set_major_formatter("{x:g}")
        axis.hlines(row_indices, lower_bounds, upper_bounds, color=BLUE)
        axis.plot(values, row_indices, "o", color=BLUE, markersize=4.5)
        for label, x in (run_values or {}).get(title, {}).items():
            axis.plot(x, [row_labels.index(label)] * len(x), "|", color=ORANGE, markersize=9, markeredgewidth=1.5)
        axis.axvline(0, color="grey", linewidth=0.7)
        axis.set(xlabel=title, ylim=(row_count - 0.5, -0.5))
        axis.set_yticks(range(row_count), row_labels if axis is figure.axes[0] else [""] * row_count, parse_math=False)
        axis.grid(axis="y", color=GRID_COLOUR)
    return markup.figure(figure, caption)


def plot_accuracy_curves(
    panels: Mapping[str, Mapping[str, EstimatesByCount]], x_label: str, caption: str
) -> markup.Html:
    """Plot accuracy against a count, such as of training steps, with confidence bands. Counts are evenly spaced.

    Args:
        panels: Mapping from panel title to curve label to count to (value, low, high), in per cent.
        x_label: What the counts measure.
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    figure, _ = axes(len(panels), height=3.2, width=8 if len(panels) > 1 else 6.5)
    for axis, (title, curves) in zip(figure.axes, panels.items(), strict=True):
        for (label, estimates), colour in zip(curves.items(), cycle([BLUE, ORANGE, GREEN, CHARCOAL])):
            tick_labels = [f"{int(count):,}" for count in estimates]
            accuracies, lower_bounds, upper_bounds = np.array(list(estimates.values()), float).T
            axis.plot(tick_labels, accuracies, marker=".", color=colour, label=label)
            axis.fill_between(tick_labels, lower_bounds, upper_bounds, color=colour, alpha=0.12, linewidth=0)
        axis.set(xlabel=x_label, ylim=(0, 102))
        axis.set_title(title, fontsize=10, parse_math=False)
    figure.axes[0].set_ylabel("per cent right")
    figure.axes[0].legend(frameon=False, fontsize=8, loc="lower right")
    return markup.figure(figure, caption)


def plot_few_shot_curves(panels: Mapping[str, EstimatePanels], caption: str) -> markup.Html:
    """Plot accuracy against the number of examples per class (Yang et al. 2013, Figure 7).

    String matching and the baselines have confidence bands.

    Args:
        panels: Mapping from dataset name to method to protocol to (value, low, high), in per cent, as from
            `RecognitionResult.compute_accuracy`. Only protocols named "<k>-shot" are plotted.
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    column_count = min(len(panels), 3)
    row_count = math.ceil(len(panels) / column_count)
    figure, _ = axes(column_count, row_count, height=0.7 + 2.4 * row_count, width=8 if column_count > 1 else 6.5)
    for axis, (title, estimates_by_method) in zip(figure.axes, panels.items(), strict=True):
        for method, estimates in estimates_by_method.items():
            method_family, _, representation = method.partition(", ")
            colour = METHOD_COLOURS.get(method_family, "grey")
            line_style = REPRESENTATION_LINE_STYLES.get(representation, "-")
            protocols = [protocol for protocol in estimates if protocol.endswith("-shot")]
            shot_counts = [int(protocol.removesuffix("-shot")) for protocol in protocols]
            accuracies, lower_bounds, upper_bounds = np.array([estimates[protocol] for protocol in protocols], float).T
            label = method if axis is figure.axes[0] else None
            axis.plot(shot_counts, accuracies, marker=".", label=label, color=colour, ls=line_style)
            if line_style == "-":
                axis.fill_between(shot_counts, lower_bounds, upper_bounds, color=colour, alpha=0.12, linewidth=0)
        axis.set(xscale="log", xlabel="examples of each class", ylim=(0, 102))
        axis.set_xticks(shot_counts, map(str, shot_counts))
        axis.minorticks_off()
        axis.set_title(title, fontsize=10, parse_math=False)
    for axis in figure.axes[::column_count]:
        axis.set_ylabel("per cent right")
    figure.legend(loc="outside lower center", ncols=4, fontsize=8, frameon=False)
    return markup.figure(figure, caption)


def plot_mmd_by_frame(panels: Mapping[str, Mapping[str, np.ndarray]], caption: str) -> markup.Html:
    """Plot MMD against frame index, for each seed and for the mean over seeds.

    Args:
        panels: Mapping from panel title to curve label to MMD values, shape (seeds, frames).
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    figure, _ = axes(len(panels), height=3)
    for axis, (title, curves) in zip(figure.axes, panels.items(), strict=True):
        for (label, mmd_by_seed), colour in zip(curves.items(), cycle([BLUE, ORANGE])):
            axis.plot(np.transpose(mmd_by_seed), color=colour, linewidth=0.6, alpha=0.5)
            axis.plot(np.mean(mmd_by_seed, axis=0), color=colour, linewidth=2.2, label=label)
        axis.set(xlabel="frame", ylabel="MMD (lower is better)", ylim=(0, None))
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
        axis.set_title(title, fontsize=10)
    figure.axes[0].legend(frameon=False, fontsize=8, loc="lower center")
    return markup.figure(figure, caption)


def plot_convergence(results: Mapping[str, Any], stage: str, caption: str) -> markup.Html:
    """Plot each recorded run's MMD against its training time, with one panel per dataset.

    Args:
        results: The JSON object `load_record("recipes")["results"]`.
        stage: "flow" for motion MMD, or "texture" for appearance MMD.
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    runs = [run for run in results["race"] if run["stage"] == stage]
    dataset_names = list(dict.fromkeys(run["data"] for run in runs))
    figure, _ = axes(len(dataset_names), height=3, width=8 if len(dataset_names) > 1 else 6)
    for run in runs:
        axis = figure.axes[dataset_names.index(run["data"])]
        recipe_name = run["variant"]
        minutes = np.array(run["steps"]) * results["step_seconds"][stage][recipe_name] / 60
        colour = BLUE if recipe_name == "paper" else ORANGE
        label = recipe_name if run["seed"] == 0 else None  # one legend entry per recipe
        axis.plot(minutes, np.array(run["mmd"])[:, 0], linewidth=1.2, color=colour, label=label)
    for axis, dataset_name in zip(figure.axes, dataset_names, strict=True):
        axis.set(title=dataset_name, xlabel="minutes of training on one CPU core", yscale="log", xlim=(0, None))
        axis.yaxis.set_major_formatter("{x:g}")
        axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.tick_params(which="minor", labelleft=False)
    figure.axes[0].set_ylabel(f"{'motion' if stage == 'flow' else 'appearance'} MMD (lower is better)")
    figure.axes[0].legend(frameon=False)
    return markup.figure(figure, caption)


def plot_similarity_matrices(
    panels: Mapping[str, np.ndarray], labels: Sequence[str | None], caption: str
) -> markup.Html:
    """Plot pairwise similarities between videos, with rows and columns sorted by class label.

    Args:
        panels: Mapping from panel title to similarities in [0, 1], shape (N, N).
        labels: The class label of each of the N videos, or None for an unlabelled one.
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    class_names, class_indices = np.unique([label or "" for label in labels], return_inverse=True)
    sort_order = np.argsort(class_indices, kind="stable")
    class_sizes = np.bincount(class_indices)
    tick_positions = class_sizes.cumsum() - class_sizes / 2 - 0.5
    empty_labels = [""] * len(class_names)
    figure, _ = axes(len(panels), height=min(4.0, 0.3 + 6.6 / len(panels)), width=min(8, 5.2 * len(panels)))
    for axis, (title, similarities) in zip(figure.axes, panels.items(), strict=True):
        sorted_similarities = similarities[np.ix_(sort_order, sort_order)]
        heatmap = axis.imshow(sorted_similarities, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
        row_labels = class_names if axis is figure.axes[0] else empty_labels
        axis.set_yticks(tick_positions, row_labels, fontsize=8, parse_math=False)
        axis.set_xticks(tick_positions, empty_labels)
        axis.set_title(title, fontsize=10)
    figure.colorbar(heatmap, ax=figure.axes, label="similarity", shrink=0.8)
    return markup.figure(figure, caption)


def confusions(
    true_labels: Sequence[str | None], predicted_labels: Sequence[str] | Mapping[str, Sequence[str]], caption: str
) -> markup.Html:
    """Plot confusion matrices, with a row per true class and a column per predicted class.

    Args:
        true_labels: The class label of each video.
        predicted_labels: The prediction for each video, or a mapping from method name to predictions, which gives
            one panel per method.
        caption: Text below the plot.

    Returns:
        The captioned plot.
    """
    from sklearn.metrics import confusion_matrix  # slow to import

    panels = predicted_labels if isinstance(predicted_labels, Mapping) else {"": predicted_labels}
    targets = [str(label) for label in true_labels]
    class_names = np.unique([targets, *panels.values()])
    class_count = len(class_names)
    figure, _ = axes(len(panels), height=4.4, width=min(8, 5.4 * len(panels)))
    for axis, (title, predictions) in zip(figure.axes, panels.items(), strict=True):
        with warnings.catch_warnings():  # scikit-learn warns about a single class even if `labels` is passed
            warnings.filterwarnings("ignore", "A single label was found")
            counts = confusion_matrix(targets, [str(label) for label in predictions], labels=class_names)
        axis.imshow(counts, cmap="Blues")
        for row, column in np.argwhere(counts):
            text_colour = "w" if counts[row, column] > counts.max() / 2 else "k"
            axis.text(column, row, counts[row, column], ha="center", va="center", fontsize=8, color=text_colour)
        is_first_panel = axis is figure.axes[0]
        row_labels = class_names if is_first_panel else [""] * class_count
        axis.set_yticks(range(class_count), row_labels, fontsize=8, parse_math=False)
        axis.set_xticks(range(class_count), class_names, fontsize=8, parse_math=False, rotation=45, ha="right")
        axis.set(xlabel="named", ylabel="true" if is_first_panel else None)
        axis.set_title(title, fontsize=10, parse_math=False)
    return markup.figure(figure, caption)


def tabulate_claims(claims: Sequence[Claim]) -> markup.Html:
    """Tabulate a paper's claims beside the measured results and the verdicts.

    Args:
        claims: One per row, such as those of `experiments.questions.evaluate_conjectures`.

    Returns:
        An HTML table, with all text escaped.
    """
    table_rows = ["<tr><th>The paper</th><th>Ours</th><th>Verdict</th></tr>"]
    for claim in claims:
        command_tag = f"<br><code>{escape(claim.command)}</code>" if claim.command else ""
        table_rows.append(
            f"<tr><td><b>{escape(claim.location)}.</b> {escape(claim.paper_claim)}</td>"
            f"<td>{escape(claim.our_result)}{command_tag}</td><td><b>{escape(claim.verdict)}</b></td></tr>"
        )
    return markup.Html(f'<table class="claims">{"".join(table_rows)}</table>', f"{len(claims)} claims")
