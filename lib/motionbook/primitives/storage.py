"""The vocabulary file format: a NumPy `.npz` archive of numeric arrays and a JSON header, without pickled objects."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from motionbook.files import PathLike, check_format_version, write_atomically
from motionbook.primitives.mixtures import Mixture, concatenate_mixtures
from motionbook.primitives.recipes import Recipe

FORMAT_VERSION = 2
# Format 2 differs from format 1 only in these names of recipe fields.
FORMAT_1_FIELD_RENAMES = {
    "steady": "stabilise",
    "travel": "keep_box_velocity",
    "evidence": "min_photometric_gain",
    "slowest": "min_speed",
    "relative": "relative_speed_threshold",
    "power": "speed_exponent",
    "reach": "velocity_scale",
    "link": "link_threshold",
    "cut": "merge_threshold",
}


class VocabularySettings(NamedTuple):
    """The settings with which a vocabulary was fitted. The field names are the keys of the header's `settings`."""

    recipe: Recipe
    centre: bool | str
    seed: int
    mirror: bool


def write_vocabulary(path: PathLike, primitives: Sequence[Mixture], settings: VocabularySettings) -> None:
    """Write `primitives` and their `settings` atomically to `path`."""
    header = {
        "format": FORMAT_VERSION,
        "sizes": [len(primitive.weights) for primitive in primitives],
        "settings": settings._asdict() | {"recipe": asdict(settings.recipe)},
    }
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, header=json.dumps(header), **concatenate_mixtures(primitives)._asdict())


def read_vocabulary(path: PathLike) -> tuple[list[Mixture], VocabularySettings]:
    """Read the primitives and settings at `path`, migrating format 1 to the current format."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:  # noqa: PTH123
            header = json.loads(str(archive["header"]))
            check_format_version(path, header["format"], FORMAT_VERSION)
            gaussians = Mixture(*(archive[name] for name in Mixture._fields))
        offsets = np.cumsum([0, *header["sizes"]])
        settings = header["settings"]
        recipe_fields = settings["recipe"]
        if header["format"] == 1:
            recipe_fields = {FORMAT_1_FIELD_RENAMES.get(name, name): recipe_fields[name] for name in recipe_fields}
        return (
            [gaussians.take(slice(start, stop)) for start, stop in pairwise(offsets)],
            VocabularySettings(Recipe(**recipe_fields), settings["centre"], settings["seed"], settings["mirror"]),
        )
    except (ValueError, KeyError, TypeError, BadZipFile) as error:
        raise ValueError(f"Cannot read {path}: it is not a valid vocabulary file ({error}).") from error
