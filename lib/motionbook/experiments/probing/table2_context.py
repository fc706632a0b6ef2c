"""The state of one split of Table 2: its videos, its GAN runs, and its cache of rows and checkpoints.

File names are hashes of the `repr` of their keys. A changed key orphans the stored files, and retrains their networks.
Only rows, which are recomputed from the networks, depend on the cache versions.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from motionbook import data, gan, primitives, settings
from motionbook.data import cache
from motionbook.experiments.probing.linear_probe import LabelledSplit

CACHE_VERSION = 1  # increment it when a change to this package changes a row's predictions
SNAPSHOT_STEPS = (250, 1_000, 4_000, 16_000)  # FTGAN's weights are saved at these steps, for the learning curve
STREAMS = ("flow", "texture")  # each also names the stage that trains its discriminator

# Version 0.7.0 hashed the two cache versions and the OpenCV version into checkpoint names. New names keep these values.
CHECKPOINT_CACHE_VERSIONS = (2, 1)
CHECKPOINT_OPENCV_VERSION = "5.1.0"
LEGACY_OPENCV_VERSIONS = [f"{major}.{minor}.{patch}" for major, minor, patch in product((4, 5), range(16), range(3))]

CellKey = tuple[str, str, str]  # (section, row, column)
Predictions = dict[CellKey, np.ndarray]  # predicted test labels, shape (test videos,) or (trials, test videos)


@dataclass
class SplitContext:
    """The inputs that all rows of one split share. Networks train only on `train_videos`, which may be unlabelled."""

    train_videos: Sequence[data.Recording]
    split: LabelledSplit
    directory: Path
    preset: settings.Preset
    recipe_name: str
    subject: str
    device: str | None = None
    callback: gan.Callback | None = None
    _runs: dict[str, gan.Run] = field(default_factory=dict)

    @property
    def is_flip_invariant(self) -> bool:
        """Whether a horizontal flip preserves the label. It does not for a class such as "swipe left"."""
        return bool(primitives.model_for(self.subject).mirror)

    @property
    def show_progress(self) -> bool:
        """Whether to show progress bars."""
        return self.callback is not None

    def get_trained_run(self, model_name: str = "ftgan") -> gan.Run:
        """Return the run of `model_name`. The first call trains or resumes it, up to the preset's step counts."""
        if model_name not in self._runs:
            self._runs[model_name] = gan.train(
                self.train_videos,
                self.directory / model_name,
                model=model_name,
                preset=self.preset,
                recipe=None if model_name == "tgan" else self.recipe_name,
                steps={stage: self.preset.steps[stage] for stage in gan.MODELS[model_name].stages},
                device=self.device,
                callback=self._handle_report,
            )
        return self._runs[model_name]

    def find_snapshots(self, stage: str) -> dict[int, Path]:
        """Return the paths of FTGAN's intermediate weights in `stage`, by step."""
        self.get_trained_run()  # training writes the snapshots
        steps = [step for step in SNAPSHOT_STEPS if step < self.preset.steps[stage]]
        paths = {step: self._get_snapshot_path(stage, step) for step in steps}
        return {step: path for step, path in paths.items() if path.exists()}

    def make_clips(self, videos: Sequence[data.Recording]) -> data.Clips:
        """Make a clip sampler for `videos`, which flips clips only if that preserves the label."""
        return data.Clips(videos, self.preset.size, mirror=self.is_flip_invariant)

    def get_checkpoint_path(self, network_name: str, step_count: int, *key: object) -> Path:
        """Return the checkpoint path of `network_name`, hashed from the training set, `step_count` and `key`."""
        directory = self.directory / "fitted"
        prefix = network_name.replace(" ", "_")
        data_cache_version, table_cache_version = CHECKPOINT_CACHE_VERSIONS

        def get_path(opencv_version: str) -> Path:
            training_digest = _hash_key(data_cache_version, opencv_version, table_cache_version, *self._training_key)
            digest = _hash_key(data_cache_version, opencv_version, training_digest, network_name, step_count, *key)
            return directory / f"{prefix}-{digest[:12]}.pt"

        path = get_path(CHECKPOINT_OPENCV_VERSION)
        if path.exists() or not any(directory.glob(f"{prefix}-*.pt")):
            return path
        return next(filter(Path.exists, map(get_path, LEGACY_OPENCV_VERSIONS)), path)

    def load_or_compute(self, key: tuple[object, ...], compute: Callable[[], Predictions]) -> Predictions:
        """Return the result of `compute`, cached under the videos, the settings and `key`."""

        def compute_record() -> np.ndarray:
            return cache.pack_arrays({"|".join(cell): labels for cell, labels in compute().items()})

        path = cache.get_cache_path(self.directory / "rows", self._training_digest, self._test_fingerprints, *key)
        record = cache.load_or_compute(path, compute_record)
        predictions: Predictions = {}
        for field_name in record.dtype.names or ():
            section, row, column = field_name.split("|")
            predictions[section, row, column] = np.array(record[field_name][0])
        return predictions

    @cached_property
    def _training_key(self) -> tuple[object, ...]:
        videos = [(video.compute_fingerprint(), video.group, video.label) for video in self.train_videos]
        return videos, self.preset.size, self.recipe_name, self.subject

    @cached_property
    def _training_digest(self) -> str:
        return cache.get_cache_path(self.directory, CACHE_VERSION, *self._training_key).stem

    @cached_property
    def _test_fingerprints(self) -> list[str]:
        return [video.compute_fingerprint() for video in self.split.test]

    def _get_snapshot_path(self, stage: str, step: int) -> Path:
        return self.directory / "ftgan" / "marks" / f"{stage}-{step}.safetensors"

    def _handle_report(self, report: gan.Report) -> None:
        """Save a snapshot if `report` is at a snapshot step, and forward `report` to the callback."""
        if report.stage in STREAMS and report.step in SNAPSHOT_STEPS:
            path = self._get_snapshot_path(report.stage, report.step)
            gan.checkpoints.export_model(path, report.run.config, report.run.networks, {})
        if self.callback:
            self.callback(report)


def _hash_key(*key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:32]
