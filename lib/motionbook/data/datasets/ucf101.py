"""UCF101 (Soomro et al. 2012): 101 actions from YouTube, in files named `v_PushUps_g01_c01.avi`."""

import re
from pathlib import Path

from motionbook.data.datasets.common import Archive, DatasetSpec, match_paths
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource

PATH_PATTERN = re.compile(r"/v_([A-Z][A-Za-z]+)_g(\d\d)_c\d\d$")


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load the videos among `paths`. The three official splits test groups 1 to 7, 8 to 14 and 15 to 21."""
    matches_by_name = {path.stem: (match, path) for match, path in match_paths(PATH_PATTERN, paths)}
    return [
        Recording(
            name,
            FileSource(path),
            label=match[1].replace("HandStand", "Handstand"),  # the spelling of the official directories and lists
            group=f"{match[1]}_g{match[2]}",
            partitions=tuple(
                "test" if (int(match[2]) - 1) // 7 == split_index else "training" for split_index in range(3)
            ),
        )
        for name, (match, path) in sorted(matches_by_name.items())
    ]


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=13_320,
    archives=(
        Archive(
            "https://storage.googleapis.com/thumos14_files/UCF101_videos.zip",
            "videos",
            byte_count=6_960_400_115,
            sha256="dabf56f573cd19c79e096563529fec8126a2a34e18e10c72eb621dd687532b0d",
        ),
    ),
)
