"""The human preference study of FTGAN's Table 1: blind pairs of clips, and the count of the raters' votes."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np

from motionbook import data, gan
from motionbook.experiments.metrics.evaluator import make_evaluator
from motionbook.experiments.metrics.intervals import RESAMPLE_COUNT, Estimate, make_percentile_interval
from motionbook.files import PathLike, UnsupportedFormatError, check_format_version, write_json

FORMAT_VERSION = 1  # of the key and of a vote file
QUESTION = "Which human video looks more realistic?"
KEY_FILENAME = "key.json"
PAGE_FILENAME = "study.html"
BASELINE_MODEL = "VGAN"
COMPARED_MODELS = ("TextureGAN", "FTGAN")
PAIRS_PER_MODEL = 25
MAX_VOTE_FILE_BYTES = 100_000


class StudyKey(TypedDict):
    """The contents of `key.json`, which identifies the model behind each clip."""

    format: int
    study: str  # PreferenceStudy.name
    recipes: dict[str, str]  # model -> recipe name
    pairs: list[list[str]]  # for each pair, the models of its two clips


class PreferenceStudy(NamedTuple):
    """Pairs of clips for raters to compare.

    Attributes:
        name: A hash of `clips`, which associates a vote file with this study.
        clips: The pairs, uint8, shape (pairs, 2, T, H, W, 3).
        fps: The frame rate of the clips.
        key: The model behind each clip. Raters must not see it.
    """

    name: str
    clips: np.ndarray
    fps: float
    key: StudyKey


class VoteSummary(NamedTuple):
    """The result of `tally`.

    Attributes:
        rater_count: The number of distinct raters whose votes were counted.
        preferences: For "TextureGAN" and "FTGAN", the percentage of votes that preferred the model to VGAN.
        rejection_reasons: An error message for each file that was not counted.
    """

    rater_count: int
    preferences: dict[str, Estimate]
    rejection_reasons: list[str]


def make_study(ftgan: gan.Run, vgan: gan.Run, videos: Sequence[data.Recording], seed: int = 0) -> PreferenceStudy:
    """Make 50 uncurated pairs: 25 of TextureGAN on held-out flow against VGAN, and 25 of FTGAN against VGAN.

    Args:
        ftgan: A trained FTGAN run.
        vgan: A trained VGAN run of the same size.
        videos: The dataset. Its groups that `ftgan` was not trained on provide the held-out flow.
        seed: The seed of the samples and of the order.

    Returns:
        The study, with the pairs and the two clips of each pair in a random order.
    """
    for model, run in (("ftgan", ftgan), ("vgan", vgan)):
        if run.config.model != model:
            raise ValueError(f"Cannot make a study: {model} must be a run of {model!r}, not of {run.config.model!r}.")
    if ftgan.config.size != vgan.config.size:
        raise ValueError(
            f"Cannot make a study: ftgan and vgan must have the same size, but have {ftgan.config.size} and "
            f"{vgan.config.size}."
        )
    pair_count = len(COMPARED_MODELS) * PAIRS_PER_MODEL
    held_out_flow = make_evaluator(ftgan, videos, PAIRS_PER_MODEL).real.flow
    texture_videos = ftgan.paint(held_out_flow, seed + 1).video
    compared_videos = np.concatenate([texture_videos, ftgan.sample(PAIRS_PER_MODEL, seed).video])
    pairs = np.stack([compared_videos, vgan.sample(pair_count, seed).video], axis=1)
    pair_models = np.array([(model, BASELINE_MODEL) for model in COMPARED_MODELS]).repeat(PAIRS_PER_MODEL, axis=0)

    rng = np.random.default_rng(seed)
    pair_indices = rng.permutation(pair_count)[:, None]
    is_swapped = rng.permutation(pair_count) % 2  # exactly half of the pairs
    clip_indices = np.stack([is_swapped, 1 - is_swapped], axis=1)
    clips = pairs[pair_indices, clip_indices]

    name = hashlib.sha256(clips.tobytes()).hexdigest()[:12]
    key: StudyKey = {
        "format": FORMAT_VERSION,
        "study": name,
        "recipes": {run.config.model: run.config.recipe.name for run in (ftgan, vgan)},
        "pairs": pair_models[pair_indices, clip_indices].tolist(),
    }
    return PreferenceStudy(name, clips, ftgan.config.size.fps, key)


def save_key(study: PreferenceStudy, directory: PathLike) -> None:
    """Write the key of `study` in `directory`. Raise FileExistsError rather than overwrite another study's key."""
    path = Path(directory, KEY_FILENAME)
    if path.exists() and _read_study_file(path).get("study") != study.name:
        raise FileExistsError(
            f"Cannot write study {study.name} in {directory}: it contains the key of another study. "
            "Choose another directory."
        )
    write_json(path, study.key)


def tally(folder: PathLike) -> VoteSummary:
    """Count the votes of a preference study. Each rater counts once, and invalid files are reported and skipped.

    Args:
        folder: The directory that contains `key.json`. It is searched recursively for vote files.

    Returns:
        The number of raters, the preference for each model, and the reason for each rejected file.

    Raises:
        FileNotFoundError: If the directory contains no key.
        ValueError: If the key is corrupt, or there is no valid vote file.
    """
    directory = Path(folder)
    if not (directory / KEY_FILENAME).is_file():
        raise FileNotFoundError(f"Cannot tally {directory}: it is not a study directory (it has no {KEY_FILENAME}).")
    key = _read_study_file(directory / KEY_FILENAME)

    choices_by_rater: dict[str, list[int]] = {}
    rejection_reasons = []
    for path in sorted(directory.rglob("*")):
        if not path.is_file() or path.name in (KEY_FILENAME, PAGE_FILENAME) or path.name.startswith("."):
            continue
        try:
            rater, choices = _read_votes(path, key["study"], len(key["pairs"]))
        except (ValueError, UnsupportedFormatError) as error:
            rejection_reasons.append(str(error))
            continue
        if choices_by_rater.setdefault(rater, choices) != choices:
            rejection_reasons.append(f"Cannot count {path}: an earlier file has different votes from rater {rater!r}.")
    if not choices_by_rater:
        message = f"Cannot tally {directory}: it contains no votes. Copy the raters' vote files into it."
        raise ValueError("\n".join([message, *rejection_reasons]))

    pair_models = np.array(key["pairs"])  # (pairs, 2)
    preferred_models = pair_models[np.arange(len(pair_models)), list(choices_by_rater.values())]  # (raters, pairs)
    votes = preferred_models != BASELINE_MODEL
    preferences = {
        model: estimate_preference(votes[:, (pair_models == model).any(axis=1)]) for model in COMPARED_MODELS
    }
    return VoteSummary(len(choices_by_rater), preferences, rejection_reasons)


def estimate_preference(votes: np.ndarray) -> Estimate:
    """Estimate the percentage of votes for a model, with a bootstrap over both raters and pairs (Owen 2007).

    The votes of one rater are correlated, and so are the votes on one pair, so a binomial interval is too narrow.

    Args:
        votes: Whether each rater preferred the model in each pair, boolean, shape (raters, pairs).

    Returns:
        The percentage and its 95 % interval. The bounds are NaN if there is only one rater.
    """
    percentages = 100 * np.asarray(votes, float)
    if len(percentages) < 2:
        return Estimate(float(percentages.mean()), np.nan, np.nan)
    rng = np.random.default_rng(0)

    def sample_weights(count: int) -> np.ndarray:
        return rng.multinomial(count, np.full(count, 1 / count), RESAMPLE_COUNT) / count

    rater_count, pair_count = percentages.shape
    rater_weights = sample_weights(rater_count)
    pair_weights = sample_weights(pair_count)
    return make_percentile_interval(percentages.mean(), (rater_weights @ percentages * pair_weights).sum(axis=1))


def _read_votes(path: Path, study_name: str, pair_count: int) -> tuple[str, list[int]]:
    """Return (rater, choices) from the vote file `path`, which must hold `pair_count` votes on `study_name`."""
    byte_count = path.stat().st_size
    if byte_count > MAX_VOTE_FILE_BYTES:
        raise ValueError(
            f"Cannot count {path}: it has {byte_count:,} bytes, but a vote file has at most {MAX_VOTE_FILE_BYTES:,}."
        )
    contents = _read_study_file(path)
    if contents.get("study") != study_name:
        raise ValueError(f"Cannot count {path}: its study is {contents.get('study')!r}, expected {study_name!r}.")
    rater = contents.get("rater")
    if not isinstance(rater, str):
        raise ValueError(f"Cannot count {path}: rater must be a string, not {rater!r}.")
    choices = contents.get("choices")
    if not isinstance(choices, list):
        raise ValueError(f"Cannot count {path}: choices must be a list, not {choices!r}.")
    if len(choices) != pair_count:
        raise ValueError(f"Cannot count {path}: choices has length {len(choices)}, expected {pair_count}.")
    for choice in choices:
        if type(choice) is not int or choice not in (0, 1):  # isinstance would accept a bool
            raise ValueError(f"Cannot count {path}: each choice must be 0 or 1, not {choice!r}.")
    return rater, choices


def _read_study_file(path: Path) -> dict[str, Any]:
    """Parse the key or vote file at `path`, and check its format version."""
    try:
        contents = json.loads(path.read_bytes())
        check_format_version(path, contents["format"], FORMAT_VERSION)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"Cannot read {path}: it is corrupt, or is not a key or a vote file ({error!r}).") from error
    return contents
