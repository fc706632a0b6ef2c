"""Fingerprints and cache keys are stored in runs, pretrained weights and file names, so they must never change.

The expected values were computed with motionbook 0.7.0.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest

from motionbook import data
from motionbook.data import cache
from motionbook.data.puppets import Carrying, Expression, Performance, Signalling
from motionbook.settings import Size

SIZE = Size(16, 16, 4)


@pytest.fixture
def pinned_versions(monkeypatch):
    """Fixed OpenCV and cache versions, which are part of every cache key."""
    monkeypatch.setattr(cv2, "__version__", "4.10.0")
    monkeypatch.setattr(cache, "CACHE_VERSION", 2)


@pytest.fixture
def file_recording(tmp_path):
    """A recording of a file with fixed contents. Fingerprinting does not decode it."""
    (tmp_path / "a.mp4").write_bytes(bytes(range(256)))
    return data.Recording.from_file(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("source", "expected_fingerprint"),
    [
        (Performance("walk", 3), "1b657f7272b71128"),
        (Performance("jack", 1, 2, 64, 20), "554750ec6b4837c4"),
        (Carrying("walk", 3), "a37d20518f19de57"),
        (Signalling(("wave", "clap"), 2, 1), "f6611ae55f781660"),
        (Signalling(("wave",), 2, 0, 64), "f2fef5bce84faa85"),
        (Expression("fear", 4, 1, 64), "1980e3198e23bded"),
    ],
)
def test_puppet_fingerprint_is_stable(source, expected_fingerprint):
    recording = data.Recording("puppet", source, framing="squash", method="exact")
    assert recording.compute_fingerprint() == expected_fingerprint


def test_puppet_subclass_fingerprint_differs_from_base_class():
    @dataclass(frozen=True)
    class CustomPerformance(Performance):
        pass

    assert CustomPerformance("walk", 3).compute_fingerprint() != Performance("walk", 3).compute_fingerprint()


def test_file_fingerprint_is_stable(file_recording):
    assert file_recording.compute_fingerprint() == "caa0e0dec7bbc945"


def test_frame_directory_fingerprint_is_stable(tmp_path):
    for frame_number in (1, 2, 10):
        (tmp_path / f"{frame_number}.png").write_bytes(bytes([frame_number] * 8))
    assert data.Recording.from_file(tmp_path).compute_fingerprint() == "a20e1071f82c110f"


def test_array_fingerprint_is_stable():
    frames = np.arange(4 * 6 * 8 * 3).astype(np.uint8).reshape(4, 6, 8, 3)
    recording = data.Recording.from_array(frames, 12.5)
    assert recording.name == "array-266d05fc"
    assert recording.compute_fingerprint() == "bb11f16f5a493abe"


def test_precomputed_flow_fingerprint_is_stable(file_recording, tmp_path):
    (tmp_path / "flo/a").mkdir(parents=True)
    (tmp_path / "flo/a/1.flo").write_bytes(b"flow")
    assert replace(file_recording, method=f"flo:{tmp_path / 'flo'}").compute_fingerprint() == "62fb066096189bb8"


@pytest.mark.parametrize(
    ("dataset_name", "expected_fingerprint"),
    [
        ("puppets", "6518b80f"),
        ("puppet_crowd", "4e2abea9"),
        ("puppet_gestures", "16e097bd"),
        ("puppet_sentences", "06426433"),
        ("puppet_faces", "e229601e"),
    ],
)
def test_dataset_fingerprint_is_stable(dataset_name, expected_fingerprint):
    assert data.load(dataset_name).compute_fingerprint() == expected_fingerprint


def test_cache_path_is_stable(pinned_versions, tmp_path):
    assert cache.get_cache_path(tmp_path, "flow", 1, 2.5).stem == "8c120eb9812f3d5082a6949705de733c"


@pytest.mark.parametrize(
    ("framing", "expected_key"),
    [("squash", "a7fcc859496dea238d7ead4d0ba68d3d"), ("motion", "b7361a14dbf9d0d213a3da8d0ac9c630")],
)
def test_window_cache_path_is_stable(pinned_versions, framing, expected_key):
    assert data.load("puppets", framing=framing)[0].get_window_cache_path(SIZE).stem == expected_key


def test_recording_cache_file_names_are_stable(pinned_versions, tmp_path):
    source = Performance("walk", 3, 0, 32, 4)
    recording = data.Recording("puppet", source, framing="squash", method="exact", home=tmp_path)
    recording.flow()
    recording.load_padded_windows(SIZE)
    recording.load_or_compute(("key", 1), lambda: {"a": np.zeros(1)})
    assert sorted(path.stem for path in (tmp_path / "cache").iterdir()) == [
        "412fdb26fb94b78768f0c80b862fd74f",
        "64b2ed9ecc86fa2180ca5f9c62b317e9",
        "c2ac4910a7f7a62ff4c4ed8c46fa8f83",
        "ebd1e4a4470b99e7029ce184f8a99798",
    ]
