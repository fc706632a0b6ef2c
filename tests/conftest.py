import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

from motionbook import data, video

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def home_directory(tmp_path_factory):
    """A temporary MOTIONBOOK_HOME, which isolates the tests from the user's settings, cache and runs."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        directory = tmp_path_factory.mktemp("home")
        monkeypatch.setenv("MOTIONBOOK_HOME", str(directory))
        for name in ("PRESET", "DATASET", "RUNS"):
            monkeypatch.delenv(f"MOTIONBOOK_{name}", raising=False)
        yield directory


@pytest.fixture(scope="session")
def find_real_dataset():
    """A function that returns the directory of the dataset `name` under MOTIONBOOK_TEST_DATA, or skips the test."""

    def find_dataset(name):
        root = os.environ.get("MOTIONBOOK_TEST_DATA")
        if not root or not Path(root, name).is_dir():
            pytest.skip(f"requires the directory $MOTIONBOOK_TEST_DATA/{name}")
        return Path(root, name)

    return find_dataset


@pytest.fixture(scope="session")
def make_translating_video():
    """A factory of uint8 videos (T, H, W, 3) of a periodic texture that translates by (u, v) pixels per frame."""

    def make_video(frame_count=6, height=48, width=64, u=1.0, v=0.0, seed=0):
        noise = np.random.default_rng(seed).random((height, width, 3)).astype(np.float32)
        blurred_noise = cv2.GaussianBlur(np.tile(noise, (3, 3, 1)), (0, 0), 2)[height : 2 * height, width : 2 * width]
        texture = np.clip(128 + 1200 * (blurred_noise - 0.5), 0, 255).astype(np.uint8)
        translations = [np.array([[1, 0, u * t], [0, 1, v * t]], float) for t in range(frame_count)]
        return np.stack(
            [cv2.warpAffine(texture, matrix, (width, height), borderMode=cv2.BORDER_WRAP) for matrix in translations]
        )

    return make_video


@pytest.fixture(scope="session")
def puppet_recordings(home_directory):
    """Four puppet recordings: two actions by each of two people."""
    return [recording for recording in data.load("puppets")[:20] if recording.label in ("jack", "walk")]


@pytest.fixture
def video_directory(tmp_path, make_translating_video):
    """A dataset directory with two classes of two videos, each long enough for a clip of the `ci` preset."""
    for index, name in enumerate(["left/a.mp4", "left/b.mp4", "right/a.mp4", "right/b.mp4"]):
        frames = make_translating_video(20, 32, 32, u=1 if "right" in name else -1, seed=index)
        video.write(tmp_path / "videos" / name, frames)
    return tmp_path / "videos"


@pytest.fixture(scope="session")
def make_patch_recording():
    """A factory of recordings of a textured patch that moves by (u, v) pixels per frame over a static background."""

    def make_recording(u=1.5, v=0.0, seed=0, label=None, frame_count=19, frame_size=64):
        rng = np.random.default_rng(seed)
        background = cv2.GaussianBlur(rng.uniform(0, 255, (frame_size, frame_size, 3)), (0, 0), 1.2)
        patch = cv2.GaussianBlur(rng.uniform(0, 255, (18, 18, 3)), (0, 0), 1.2)
        frames = np.repeat((background - 128)[None] + 70, frame_count, axis=0)
        for t, frame in enumerate(frames):
            x, y = (round(frame_size / 2 - 9 + speed * (t - frame_count / 2)) for speed in (u, v))
            frame[y : y + 18, x : x + 18] = 2 * (patch - 128) + 180
        return data.Recording.from_array(frames.clip(0, 255).astype(np.uint8), label=label, group=f"take{seed}")

    return make_recording


@pytest.fixture(scope="session")
def patch_recordings(make_patch_recording):
    """Nine labelled recordings: a patch that moves left, right and up, for each of three seeds."""
    velocities = {"left": (-1.5, 0), "right": (1.5, 0), "up": (0, -1.5)}
    return [
        make_patch_recording(*velocity, seed=seed, label=label)
        for seed in range(3)
        for label, velocity in velocities.items()
    ]
