"""Table 2 must reuse the files of earlier releases, whose names are hashes of their cache keys.

Version 0.7.0 wrote `table2_format_1/` from the `videos` below: the cached rows, the summary, and the file name and
state-dict keys of each network in `fitted/`.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from motionbook import data, experiments, settings
from motionbook.data import cache
from motionbook.experiments.probing import linear_probe, table2_context, training
from motionbook.experiments.records import replace_nan_with_none

FIXTURE_DIRECTORY = Path(__file__).parent / "table2_format_1"
PRESET = replace(settings.preset("ci"), steps={"flow": 11, "texture": 1, "joint": 1, "vgan": 1, "tgan": 1})
VELOCITIES = {"left": (-2, 0), "right": (2, 0), "up": (0, -2)}  # in pixels per frame


def make_recording(group_index, label):
    """Make a video of a moving patch. Integer arithmetic keeps its fingerprint the same on every platform."""
    u, v = VELOCITIES[label]
    patch = np.kron((np.arange(36).reshape(6, 6) ** 2 * (37 + group_index)) % 256, np.ones((3, 3), int))
    frames = np.full((19, 64, 64, 3), 60 + 10 * group_index, np.uint8)
    for t, frame in enumerate(frames):
        x = 23 + u * (t - 9)
        y = 23 + v * (t - 9)
        frame[y : y + 18, x : x + 18] = patch[..., None]
    recording = data.Recording.from_array(frames, label=label, group=f"take{group_index}")
    return replace(recording, partitions=("test" if group_index == 2 else "training",))


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.fixture
def videos():
    return [make_recording(group_index, label) for group_index in range(3) for label in VELOCITIES]


@pytest.fixture(autouse=True)
def fixture_environment(monkeypatch):
    """The OpenCV and cache versions, which are part of every row's key, and the snapshot steps of the stored files."""
    monkeypatch.setattr(cv2, "__version__", "5.1.0")
    monkeypatch.setattr(cache, "CACHE_VERSION", 2)
    monkeypatch.setattr(table2_context, "SNAPSHOT_STEPS", (10,))


def test_table2_reuses_format_1_rows_without_fitting(videos, tmp_path, monkeypatch):
    shutil.copytree(FIXTURE_DIRECTORY / "split1", tmp_path / "split1")
    monkeypatch.setattr(linear_probe.Probe, "fit", None)
    monkeypatch.setattr(training, "train_network", None)
    summary = replace_nan_with_none(experiments.table2(videos, tmp_path, preset=PRESET).summary())
    expected_summary = json.loads((FIXTURE_DIRECTORY / "summary.json").read_bytes())
    assert json.dumps(summary) == json.dumps(expected_summary)  # as text, so that the key order counts


def test_table2_writes_format_1_file_names_and_state_dict_keys(videos, tmp_path):
    experiments.table2(videos, tmp_path, preset=PRESET)
    split_directory = tmp_path / "split1"
    assert list_file_names(split_directory / "rows") == list_file_names(FIXTURE_DIRECTORY / "split1/rows")
    assert list_file_names(split_directory / "ftgan/marks") == ["flow-10.safetensors"]
    state_dict_keys = {path.name: list(torch.load(path)["network"]) for path in split_directory.glob("fitted/*.pt")}
    assert state_dict_keys == json.loads((FIXTURE_DIRECTORY / "fitted_networks.json").read_bytes())


@pytest.mark.parametrize("stored_opencv_version", ["5.1.0", "4.12.0"])
def test_checkpoint_path_survives_version_changes(videos, tmp_path, monkeypatch, stored_opencv_version):
    monkeypatch.setattr(cv2, "__version__", stored_opencv_version)
    identities = [(video.compute_fingerprint(), video.group, video.label) for video in videos]
    training_digest = cache.get_cache_path(tmp_path, 1, identities, PRESET.size, "tuned", "anything").stem
    digest = cache.get_cache_path(tmp_path, training_digest, "flow contrast", 3, None).stem[:12]
    stored_path = tmp_path / f"fitted/flow_contrast-{digest}.pt"
    stored_path.parent.mkdir()
    stored_path.touch()

    monkeypatch.setattr(cv2, "__version__", "6.0.0")
    monkeypatch.setattr(cache, "CACHE_VERSION", 99)
    monkeypatch.setattr(table2_context, "CACHE_VERSION", 99)
    context = table2_context.SplitContext(videos, None, tmp_path, PRESET, "tuned", "anything")
    assert context.get_checkpoint_path("flow contrast", 3, None) == stored_path
    assert not context.get_checkpoint_path("flow contrast", 4, None).exists()
