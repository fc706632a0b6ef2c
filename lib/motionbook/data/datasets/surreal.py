"""SURREAL (Varol et al. 2017): unlabelled synthetic people, as `cmu/train/run0/<sequence>/<sequence>_c0001.mp4`."""

import re
from pathlib import Path

from motionbook.data.datasets.common import DatasetSpec, match_paths
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource

TRAIN_VIDEO_COUNT = 12_538
TEST_VIDEO_COUNT = 1_659
PATH_PATTERN = re.compile(r"/(train|val|test)/(run\d)/((?:\w+_)?(\d+)_\d+)/(\3_c\d+)$")


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load the videos among `paths` with FTGAN's split, grouped by motion-capture subject.

    FTGAN trains on the official `test` videos, which include `val`, and tests on a subset of `train`. The paper does
    not specify the subset, so this one is evenly spaced.
    """
    videos_by_partition: dict[str, dict[str, Recording]] = {"training": {}, "test": {}}
    for match, path in match_paths(PATH_PATTERN, paths):
        partition = "test" if match[1] == "train" else "training"
        name = f"{match[2]}/{match[5]}"
        recording = Recording(name, FileSource(path), group=f"subject{match[4]}", partitions=(partition,))
        videos_by_partition[partition][name] = recording
    train_videos = [recording for _, recording in sorted(videos_by_partition["training"].items())]
    test_videos = [recording for _, recording in sorted(videos_by_partition["test"].items())]
    test_count = min(TEST_VIDEO_COUNT, len(test_videos))
    return train_videos + [test_videos[index * len(test_videos) // test_count] for index in range(test_count)]


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=TRAIN_VIDEO_COUNT + TEST_VIDEO_COUNT,
    manual_source=(
        "a licence and a password, and then the .mp4 files, from https://www.di.ens.fr/willow/research/surreal/data"
    ),
)
