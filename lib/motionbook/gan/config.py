"""The configuration of a run, and its serialisation as `run.json`."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from motionbook.data import Recording
from motionbook.files import check_format_version, write_json
from motionbook.gan.recipes import Recipe
from motionbook.settings import Size

# The version of run.json and of the checkpoints. Formats 2 and 3 added fields with defaults. Format 4 renamed recipe
# fields, and added checksums and the backup directory.
FORMAT_VERSION = 4
CONFIG_FILE_NAME = "run.json"

# The field names of formats 1 to 3, mapped to those of format 4.
_RENAMED_RECIPE_FIELDS = {
    "batch": "batch_size",
    "rate": "learning_rate",
    "joint_flow_rate": "joint_flow_learning_rate",
    "joint_texture_rate": "joint_texture_learning_rate",
    "average": "use_ema",
    "warp": "warp_loss_weight",
    "repeat_ends": "replicate_padding",
}
_RENAMED_ADVERSARIAL_FIELDS = {
    "r1": "r1_weight",
    "noise": "instance_noise_std",
    "reconstruction": "reconstruction_weight",
    "kl": "kl_weight",
    "change": "temporal_difference_weight",
    "mask": "mask_penalty_scale",
}
_IMMUTABLE_FIELDS = ("model", "size", "recipe", "seed", "split", "framing", "flow_method", "origin")


class VideoRecord(NamedTuple):
    """The identity of a training video."""

    name: str
    group: str
    fingerprint: str


@dataclass(frozen=True)
class Config:
    """The configuration of a run. On one type of CPU, it determines the weights bit for bit.

    Args:
        model: A key of `MODELS`.
        size: The clip shape and the network width.
        recipe: The hyperparameters.
        seed: The seed of the initial weights and of every training step.
        split: The number of the train/test split, or 0 if all videos are training videos.
        framing: How frames were made square, as `Recording.framing`.
        flow_method: How the flow was obtained, as `Recording.method`.
        videos: The training videos, in order.
        steps: The target number of steps of each stage.
        flow_scale: Pixels per frame at a normalised flow of 1.
        origin: A hash of the initial weights if they came from another run, otherwise "".
        inherited: The videos that those initial weights were trained on.
        has_legacy_split: Whether a release before 0.8 chose `videos`, by split rules that have since changed.
        class_names: The labels that a class-conditional model can generate. Their class indices count from 1.
    """

    model: str
    size: Size
    recipe: Recipe
    seed: int
    split: int
    framing: str
    flow_method: str
    videos: tuple[VideoRecord, ...]
    steps: dict[str, int]
    flow_scale: float = 1.0
    origin: str = ""
    inherited: tuple[VideoRecord, ...] = ()
    has_legacy_split: bool = False
    class_names: tuple[str, ...] = ()

    @property
    def flow_method_override(self) -> str | None:
        """The `method` argument of `data.load` for this run: None for "exact", which only synthetic videos have."""
        return None if self.flow_method == "exact" else self.flow_method

    def prepare_videos(self, videos: Iterable[Recording]) -> list[Recording]:
        """Return copies of `videos` with this run's framing and flow method."""
        return [
            replace(video, framing=self.framing, method=self.flow_method_override or video.method) for video in videos
        ]

    def list_conflicts(self, requested: "Config") -> list[str]:
        """Describe each difference that prevents resuming this run with the configuration `requested`."""
        conflicts = [
            f"its {name} is {getattr(self, name)}, not {getattr(requested, name)}"
            for name in _IMMUTABLE_FIELDS
            if getattr(self, name) != getattr(requested, name)
        ]
        fingerprints = [video.fingerprint for video in self.videos]
        if fingerprints != [video.fingerprint for video in requested.videos]:
            fingerprint_set = set(fingerprints)
            new_names = [video.name for video in requested.videos if video.fingerprint not in fingerprint_set]
            detail = f"{new_names[0]} is new or modified" if new_names else "some are missing, or the order differs"
            conflicts.append(f"its training data differs from these {len(requested.videos)} videos ({detail})")
        elif self.class_names != requested.class_names:
            conflicts.append(f"its classes are {list(self.class_names)}, not {list(requested.class_names)}")
        return conflicts

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and the format version as a JSON-serialisable dictionary."""
        return {"format": FORMAT_VERSION, **asdict(self)}


def write_config(directory: Path, config: Config) -> None:
    """Write `config` atomically to `run.json` in `directory`."""
    write_json(directory / CONFIG_FILE_NAME, config.to_dict(), indent=1)


def read_config(directory: Path) -> Config | None:
    """Return the configuration of the run in `directory`, or None if it has no `run.json`."""
    path = directory / CONFIG_FILE_NAME
    return parse_config(path.read_bytes(), path) if path.exists() else None


def parse_config(text: str | bytes, path: Path) -> Config:
    """Parse the JSON `text` of a configuration in any supported format. Error messages name `path` as its source."""
    try:
        fields = json.loads(text)
        version = fields["format"]
        check_format_version(path, version, FORMAT_VERSION)
        del fields["format"]
        if version < 4:
            fields["recipe"] = migrate_recipe_fields(fields["recipe"])
            fields["has_legacy_split"] = True
        fields["recipe"] = Recipe.from_dict(fields["recipe"])
        fields["size"] = Size(**fields["size"])
        for name in ("videos", "inherited"):
            if name in fields:
                fields[name] = tuple(VideoRecord(*values) for values in fields[name])
        fields["class_names"] = tuple(fields.get("class_names", ()))
        return Config(**fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"Cannot read {path}: it is corrupt, or is not a run configuration ({error!r}).") from error


def migrate_recipe_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the recipe `fields` of formats 1 to 3 under their format 4 names, with the values unchanged."""
    migrated_fields = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            value = {_RENAMED_ADVERSARIAL_FIELDS.get(key, key): setting for key, setting in value.items()}
        migrated_fields[_RENAMED_RECIPE_FIELDS.get(name, name)] = value
    return migrated_fields
