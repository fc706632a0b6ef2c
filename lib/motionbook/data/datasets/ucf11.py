"""UCF YouTube, or UCF11 (Liu et al. 2009): 11 actions, as `<class>/v_<name>_01/v_<name>_01_01.mpg`."""

import re
from pathlib import Path

from motionbook.data.datasets.common import DatasetSpec, assign_leave_one_out_splits, match_paths
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource

PATH_PATTERN = re.compile(r"/([^/]+)/(v_\w+_(\d\d))/(\2_\d+)$")


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load the videos among `paths`. Each split holds out one of the 25 groups of every action."""
    videos_by_name = {
        match[4]: Recording(match[4], FileSource(path), label=match[1], group=match[2])
        for match, path in match_paths(PATH_PATTERN, paths)
    }
    videos = [videos_by_name[name] for name in sorted(videos_by_name)]
    return assign_leave_one_out_splits(videos, lambda recording: recording.group[-2:])


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=1_600,
    manual_source="https://www.crcv.ucf.edu/data/UCF11_updated_mpg.rar",
)
