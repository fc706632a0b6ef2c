"""UCF Sports (Rodriguez et al. 2008): 10 sports, as `ucf action/<Class-View>/001/` with an AVI, frames or both."""

import re
from pathlib import Path

from motionbook import video
from motionbook.data.datasets.common import Archive, DatasetSpec, assign_leave_one_out_splits, match_paths
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource

MULTI_VIEW_PATTERN = "(Diving|Golf-Swing|Kicking|Run|SkateBoarding|Walk)-(?:Side|Front|Back)"
SINGLE_VIEW_PATTERN = "(Lifting|Riding-Horse|Swing-Bench|Swing-SideAngle)"
PATH_PATTERN = re.compile(rf"^(.*/((?:{MULTI_VIEW_PATTERN}|{SINGLE_VIEW_PATTERN})/\d{{3}}))(?:/.*)?$")


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load the videos among `paths` with leave-one-out splits. All camera views of a sport share one label."""
    videos_by_name = {}
    for match, _ in match_paths(PATH_PATTERN, paths):
        video_directory = Path(match[1])  # its subdirectories contain frames with bounding boxes drawn on them
        if video_directory.is_dir():
            avi_paths = video.list_files(video_directory, {".avi"})
            source = FileSource(avi_paths[0] if avi_paths else video_directory)
            videos_by_name[match[2]] = Recording(match[2], source, label=match[3] or match[4])
    videos = [videos_by_name[name] for name in sorted(videos_by_name)]
    return assign_leave_one_out_splits(videos, lambda recording: recording.name)


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=150,
    archives=(Archive("https://www.crcv.ucf.edu/data/ucf_sports_actions.zip", "videos"),),
)
