import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from motionbook import data, primitives
from motionbook.files import UnsupportedFormatError
from motionbook.primitives import MotionPrimitives, Recipe, storage

# Version 0.7.0 wrote these files. The JSON file holds the outputs that it computed from the vocabulary.
FORMAT_1_PATH = Path(__file__).with_name("format_1.npz")
CUSTOM_RECIPE_PATH = Path(__file__).with_name("format_1_custom_recipe.npz")
EXPECTED_OUTPUTS_PATH = CUSTOM_RECIPE_PATH.with_suffix(".json")
CUSTOM_RECIPE = Recipe(
    "custom",
    stabilise=False,
    keep_box_velocity=False,
    min_photometric_gain=0.5,
    min_speed=0.05,
    relative_speed_threshold=0.3,
    speed_exponent=0.6,
    velocity_scale=0.2,
    components=12,
    link_threshold=11.0,
    merge_threshold=1.8,
)


def read_header(path):
    with np.load(path) as archive:
        return json.loads(str(archive["header"]))


def test_save_load_round_trip_preserves_histograms(patch_recordings, tmp_path):
    model = MotionPrimitives("paper", flow="dis", n_components=9, centre=True, random_state=None, n_jobs=1)
    model.fit(patch_recordings).save(tmp_path / "vocabulary")
    loaded_model = primitives.load(tmp_path / "vocabulary")
    np.testing.assert_array_equal(loaded_model.transform(patch_recordings), model.transform(patch_recordings))


def test_load_reads_format_1(patch_recordings):
    model = primitives.load(FORMAT_1_PATH)
    directions = [model.words()[min(string[0])].split()[-1] for string in model.describe(patch_recordings)]
    assert directions == [video.label for video in patch_recordings]


def test_load_migrates_every_renamed_format_1_field():
    default_recipe = Recipe("default")
    for field_name in storage.FORMAT_1_FIELD_RENAMES.values():
        assert getattr(CUSTOM_RECIPE, field_name) != getattr(default_recipe, field_name)
    assert read_header(CUSTOM_RECIPE_PATH)["format"] == 1
    _, settings = storage.read_vocabulary(CUSTOM_RECIPE_PATH)
    assert settings == storage.VocabularySettings(CUSTOM_RECIPE, centre=True, seed=3, mirror=True)


def test_migrated_vocabulary_reproduces_stored_histograms_and_strings(patch_recordings):
    left_frames, right_frames, up_frames = (video.frames() for video in patch_recordings[:3])
    videos = [*patch_recordings, data.Recording.from_array(np.vstack([left_frames, up_frames, right_frames]))]
    expected = json.loads(EXPECTED_OUTPUTS_PATH.read_bytes())
    model = primitives.load(CUSTOM_RECIPE_PATH).set_params(n_jobs=1)
    # The tolerance allows for rounding differences between CPUs, which k-means amplifies.
    np.testing.assert_allclose(model.transform(videos), expected["histograms"], atol=0.01)
    assert model.describe(videos) == [[set(symbol) for symbol in string] for string in expected["strings"]]
    assert model.words() == expected["descriptions"]


def test_save_writes_migrated_vocabulary_as_format_2(tmp_path):
    path = tmp_path / "vocabulary.npz"
    primitives.load(CUSTOM_RECIPE_PATH).save(path)
    header = read_header(path)
    assert header["format"] == 2
    assert Recipe(**header["settings"]["recipe"]) == CUSTOM_RECIPE
    assert storage.read_vocabulary(path)[1] == storage.read_vocabulary(CUSTOM_RECIPE_PATH)[1]


def test_load_rejects_truncated_empty_and_pickled_files(tmp_path):
    path = tmp_path / "vocabulary.npz"
    model = primitives.load(FORMAT_1_PATH)
    model.save(path)
    for content in (path.read_bytes()[:-40], b"", pickle.dumps(model)):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a valid vocabulary file"):
            primitives.load(path)


def test_load_rejects_unknown_recipe_field(tmp_path):
    path = tmp_path / "vocabulary.npz"
    header = read_header(FORMAT_1_PATH) | {"format": 2}  # format 2 has none of the renamed fields
    with np.load(FORMAT_1_PATH) as archive:
        np.savez(path, **dict(archive) | {"header": json.dumps(header)})
    with pytest.raises(ValueError, match=r"not a valid vocabulary file.*steady"):
        primitives.load(path)


def test_load_rejects_newer_format(tmp_path, monkeypatch):
    path = tmp_path / "vocabulary.npz"
    model = primitives.load(FORMAT_1_PATH)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 3)
        model.save(path)
    with pytest.raises(UnsupportedFormatError, match="format 3"):
        primitives.load(path)
