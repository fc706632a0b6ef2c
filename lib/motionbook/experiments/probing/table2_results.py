"""Table 2 of the FTGAN paper: run every method on every split, and score the predictions."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from motionbook import data, gan, primitives, settings
from motionbook.data.training_records import partition_by_training_groups
from motionbook.experiments.metrics.intervals import Estimate, compute_bootstrap_interval, estimate_table
from motionbook.experiments.probing.linear_probe import MAX_SAMPLES, LabelledSplit, select_labelled
from motionbook.experiments.probing.table2_context import STREAMS, CellKey, Predictions, SplitContext
from motionbook.experiments.probing.table2_rows import (
    FEW_SHOT_SECTION,
    FTGAN_ROW,
    READOUTS,
    SNAPSHOT_SECTION,
    TABLE_SECTION,
    UNTRAINED_CONTROLS,
    UNTRAINED_ROW,
    compute_baseline_rows,
    compute_contrastive_rows,
    compute_control_rows,
    compute_ftgan_rows,
)
from motionbook.files import PathLike
from motionbook.gan.config import VideoRecord

PARTS = {
    "ftgan": compute_ftgan_rows,
    "contrast": compute_contrastive_rows,
    "controls": compute_control_rows,
    "rivals": compute_baseline_rows,
}
DEFAULT_SPLIT_COUNT = 3
COLUMNS = (*STREAMS, "fused")
ALL_CLASSES_KEY = "(all classes)"

ScoreTable = dict[str, dict[str, Estimate]]  # {row: {column: per cent}}

Table2Summary = TypedDict(
    "Table2Summary",
    {
        "accuracy": ScoreTable,  # the mean over the splits
        "splits": dict[str, ScoreTable],  # by split number
        "lead over untrained": ScoreTable,
        "fusion gain": ScoreTable,  # fused minus flow; columns are classes
        "by labels": ScoreTable,  # columns are labelled examples per class
        "by steps": ScoreTable,  # columns are GAN training steps
        "true": list[str],  # the label of each test video
        "named": dict[str, dict[str, list[str]]],  # {row: {column: predicted labels}}
        "left out": dict[str, str],  # {video name: reason}
    },
)


@dataclass
class Table2:
    """The predictions of every method on every split.

    Scores are in per cent. Splits have equal weight, and the 95 % bootstrap intervals resample groups.

    Attributes:
        unreadable: The reason why each unreadable video was dropped, by video name.
        stage_steps: The number of GAN training steps in each stage.
        excluded_from_test: The reason why each test video that would leak was dropped, by video name.
        splits: The labelled videos, by split number.
        predictions: The predicted test labels of each (section, row, column), by split number.
    """

    unreadable: dict[str, str]
    stage_steps: Mapping[str, int]
    excluded_from_test: dict[str, str] = field(default_factory=dict)
    splits: dict[int, LabelledSplit] = field(default_factory=dict)
    predictions: dict[int, Predictions] = field(default_factory=dict)

    def accuracy(self, split: int | None = None, section: str = TABLE_SECTION) -> ScoreTable:
        """Compute the test accuracy of every method.

        Args:
            split: A split number. By default, average over all splits the rows that all of them have.
            section: "table" for the streams, "labels" for the few-shot curves, or "steps" for the snapshots.

        Returns:
            {row: {column: accuracy in per cent}}.
        """
        split_numbers = list(self.splits) if split is None else [split]
        scores: ScoreTable = {}
        for cell in self.predictions[split_numbers[0]]:
            cell_section, row, column = cell
            is_in_all_splits = all(cell in self.predictions[split_number] for split_number in split_numbers)
            if cell_section == section and is_in_all_splits:
                video_accuracies = self._compute_video_accuracies(cell, split_numbers)
                scores.setdefault(row, {})[column] = self._average_over_splits(video_accuracies, split_numbers)
        return scores

    def lead(self, first: tuple[str, str], second: tuple[str, str], label: str | None = None) -> Estimate:
        """Compute the paired difference in accuracy between two cells of the table.

        Args:
            first: A (row, column), such as ("FTGAN", "flow").
            second: The (row, column) to subtract.
            label: If given, use only the test videos of this class.

        Returns:
            The difference in percentage points.
        """
        split_numbers = list(self.splits)
        first_accuracies = self._compute_video_accuracies((TABLE_SECTION, *first), split_numbers)
        second_accuracies = self._compute_video_accuracies((TABLE_SECTION, *second), split_numbers)
        differences = first_accuracies - second_accuracies
        if label is not None:
            differences = np.where(self._get_test_labels(split_numbers) == label, differences, np.nan)
        return self._average_over_splits(differences, split_numbers)

    def summary(self) -> Table2Summary:
        """Return every score, and the true and predicted labels of the test videos, as `table2.json` stores them."""
        scores = self.accuracy()
        test_labels = self._get_test_labels(list(self.splits))
        trained_rows = [row for row in scores if row in UNTRAINED_CONTROLS]
        return {
            "accuracy": scores,
            "splits": {str(split_number): self.accuracy(split_number) for split_number in self.splits},
            "lead over untrained": {
                row: {column: self.lead((row, column), (UNTRAINED_CONTROLS[row], column)) for column in scores[row]}
                for row in trained_rows
                if UNTRAINED_CONTROLS[row] in scores
            },
            "fusion gain": {row: self._compute_fusion_gains(row, test_labels) for row in trained_rows},
            "by labels": self.accuracy(section=FEW_SHOT_SECTION),
            "by steps": self._compute_learning_curves(scores),
            "true": test_labels.tolist(),
            "named": {row: {column: self._list_predictions(row, column) for column in COLUMNS} for row in trained_rows},
            "left out": self.unreadable | self.excluded_from_test,
        }

    def _add_split(self, split_number: int, split: LabelledSplit, row_predictions: Iterable[Predictions]) -> None:
        """Store `row_predictions` for `split`, after a chance row that predicts each class in one trial."""
        chance_labels = np.repeat(split.classes[:, None], len(split.test), axis=1)  # (classes, test videos)
        self.splits[split_number] = split
        self.predictions[split_number] = {(TABLE_SECTION, "chance", column): chance_labels for column in COLUMNS}
        for predictions in row_predictions:
            self.predictions[split_number] |= predictions

    def _compute_fusion_gains(self, row: str, test_labels: np.ndarray) -> dict[str, Estimate]:
        """Return the fused minus the flow accuracy of `row`, for each class in `test_labels` and overall."""
        gains = {label: self.lead((row, "fused"), (row, "flow"), label) for label in np.unique(test_labels).tolist()}
        gains[ALL_CLASSES_KEY] = self.lead((row, "fused"), (row, "flow"))
        return gains

    def _compute_learning_curves(self, scores: ScoreTable) -> ScoreTable:
        """Return {stream and readout: {step: accuracy}}: the snapshots, between the end points in `scores`."""
        if FTGAN_ROW not in scores:
            return {}
        snapshot_scores = self.accuracy(section=SNAPSHOT_SECTION)
        return {
            stream + suffix: {
                "0": scores[UNTRAINED_ROW + suffix][stream],
                **snapshot_scores.get(stream + suffix, {}),
                str(self.stage_steps[stream]): scores[FTGAN_ROW + suffix][stream],
            }
            for stream in STREAMS
            for suffix in READOUTS
        }

    def _list_predictions(self, row: str, column: str) -> list[str]:
        cell = (TABLE_SECTION, row, column)
        return np.concatenate([predictions[cell] for predictions in self.predictions.values()]).tolist()

    def _get_test_labels(self, split_numbers: list[int]) -> np.ndarray:
        return np.array([video.label for split_number in split_numbers for video in self.splits[split_number].test])

    def _compute_video_accuracies(self, cell: CellKey, split_numbers: list[int]) -> np.ndarray:
        """Return the fraction of the trials of `cell` that are correct, for each test video of `split_numbers`."""
        accuracies = []
        for split_number in split_numbers:
            trial_labels = np.atleast_2d(self.predictions[split_number][cell])
            accuracies.append((trial_labels == self._get_test_labels([split_number])).mean(axis=0))
        return np.concatenate(accuracies)

    def _average_over_splits(self, video_values: np.ndarray, split_numbers: list[int]) -> Estimate:
        """Return the mean of `video_values` in per cent, with equal weight for each of `split_numbers`."""
        test_sets = [self.splits[split_number].test for split_number in split_numbers]
        groups = [video.group for test_set in test_sets for video in test_set]
        weights = [1 / len(test_set) for test_set in test_sets for _ in test_set]
        return compute_bootstrap_interval(100 * video_values, groups, weights)


def table2(
    videos: Sequence[data.Recording],
    out: PathLike,
    *,
    preset: str | settings.Preset = "laptop",
    recipe: str = "tuned",
    subject: str = "anything",
    splits: Sequence[int] | None = None,
    parts: Collection[str] = tuple(PARTS),
    device: str | None = None,
    callback: gan.Callback | None = None,
) -> Table2:
    """Train every method on the training videos of each split, and predict the test labels. A second call resumes.

    Args:
        videos: At most 15,000 videos. Unlabelled ones are used only for unsupervised training.
        out: The output directory, for the runs, checkpoints and cached rows.
        preset: The clip size and the step counts, or the name of a preset.
        recipe: The name of the training recipe of FTGAN and VGAN.
        subject: As for motion primitives. With "actions", labels are invariant to a horizontal flip.
        splits: Split numbers, from 1. The default is the first three.
        parts: The groups of rows: "ftgan", "contrast", "controls", and "rivals" (the baselines, on split 1 only).
        device: The torch device. The default is the best available.
        callback: Receives the GANs' training reports. Passing one also enables the other progress bars.

    Returns:
        The predictions, with methods that score them.
    """
    preset = settings.preset(preset) if isinstance(preset, str) else preset
    _validate_arguments(videos, recipe, subject, parts, device)
    split_numbers = splits or range(1, min(data.count_splits(videos), DEFAULT_SPLIT_COUNT) + 1)
    partitions = {split_number: data.split(videos, split_number) for split_number in split_numbers}
    for training, test in partitions.values():
        LabelledSplit(select_labelled(training), select_labelled(test))  # raises before any video is decoded

    table = Table2(data.cache_windows(videos, preset.size, progress=callback is not None), preset.steps)
    for split_number, (training, test) in partitions.items():
        split_ids = set(map(id, training + test))
        excluded_videos = [video for video in videos if id(video) not in split_ids]  # copies of training files
        training = [video for video in training if video.name not in table.unreadable]
        test = [video for video in test if video.name not in table.unreadable]
        training_records = [VideoRecord(video.name, video.group, video.compute_fingerprint()) for video in training]
        leaking_videos, test = partition_by_training_groups(training_records, test)
        for video in excluded_videos + leaking_videos:
            reason = f"In split {split_number}, its group holds a copy of a training video."
            table.excluded_from_test[video.name] = reason

        split = LabelledSplit(select_labelled(training), select_labelled(test))
        directory = Path(out) / f"split{split_number}"
        context = SplitContext(training, split, directory, preset, recipe, subject, device, callback)
        split_parts = [part for part in PARTS if part in parts and (part != "rivals" or split_number == 1)]
        table._add_split(split_number, split, chain.from_iterable(PARTS[part](context) for part in split_parts))
    return table


def _validate_arguments(
    videos: Sequence[data.Recording], recipe: str, subject: str, parts: Collection[str], device: str | None
) -> None:
    """Raise for an invalid argument of `table2` now, rather than after hours of training."""
    gan.recipes.get_recipe(recipe)
    primitives.model_for(subject)
    gan.devices.choose_device(device)
    if not parts:
        raise ValueError(f"`parts` is empty. Choose from {', '.join(PARTS)}.")
    for part in parts:
        if part not in PARTS:
            raise ValueError(f"Unknown part {part!r} in `parts`. Choose from {', '.join(PARTS)}.")
    if len(videos) > MAX_SAMPLES:
        raise ValueError(f"Table 2 supports at most {MAX_SAMPLES:,} videos, got {len(videos):,}.")


def tabulate_accuracy(
    scores: Mapping[str, Mapping[str, Sequence[float]]], rows: Iterable[str] | None = None
) -> pd.DataFrame:
    """Format rows of Table 2 as "value [low, high]".

    Args:
        scores: {row: {column: estimate in per cent}}, from `Table2.accuracy` or from a record.
        rows: The rows to show, in order. The default is all of them.

    Returns:
        A table of strings with the columns flow, texture and fused.
    """
    selected_scores = {row: scores[row] for row in rows or scores}
    table = estimate_table(selected_scores, digits=0)
    return table.reindex(index=list(selected_scores), columns=list(COLUMNS)).fillna("")
