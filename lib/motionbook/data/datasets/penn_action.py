"""Penn Action (Zhang et al. 2013): 15 actions, as `frames/0001/000001.jpg` and `labels/0001.mat`."""

import re
from pathlib import Path

from motionbook.data.datasets.common import Archive, DatasetSpec, match_paths, read_mat_variables
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource

PATH_PATTERN = re.compile(r"/frames/(\d{4})$")


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load the videos among `paths` with the official split. There are no person IDs, so each video is one group."""
    paths_by_name = {
        match[1]: path for match, path in match_paths(PATH_PATTERN, paths) if (path.parents[1] / "labels").is_dir()
    }
    videos = []
    for name, path in sorted(paths_by_name.items()):
        action, train_flag = read_mat_variables(path.parents[1] / "labels" / f"{name}.mat", "action", "train")
        label = action.item().replace("strumming", "strum")
        partition = "training" if train_flag.item() == 1 else "test"
        videos.append(Recording(name, FileSource(path), label, partitions=(partition,)))
    return videos


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=2_326,
    archives=(Archive("https://www.cis.upenn.edu/~kostas/Penn_Action.tar.gz", "videos", byte_count=3_235_203_923),),
)
