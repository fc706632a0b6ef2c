"""Weizmann (Gorelick et al. 2007): 10 actions by 9 people, in files named `<person>_<action>.avi`."""

import re
from pathlib import Path

from motionbook.data.datasets.common import Archive, DatasetSpec, match_paths
from motionbook.data.puppets import ACTIONS
from motionbook.data.recording import Recording
from motionbook.data.sources import FileSource

BASE_URL = "http://www.wisdom.weizmann.ac.il/~vision/VideoAnalysis/Demos/SpaceTimeActions/DB"
PERSON_PATTERN = "daria|denis|eli|ido|ira|lena|lyova|moshe|shahar"
PATH_PATTERN = re.compile(rf"(?i)/(({PERSON_PATTERN})_({'|'.join(ACTIONS)})[12]?)$")  # lena_run1 is one of two takes


def load_recordings(paths: list[Path], directory: Path) -> list[Recording]:
    """Load the videos among `paths`, grouped by person and deduplicated by name."""
    matches_by_name = {match[1].lower(): (match, path) for match, path in match_paths(PATH_PATTERN, paths)}
    return [
        Recording(name, FileSource(path), label=match[3].lower(), group=match[2].lower())
        for name, (match, path) in sorted(matches_by_name.items())
    ]


SPEC = DatasetSpec(
    load_recordings,
    PATH_PATTERN,
    video_count=93,
    archives=tuple(Archive(f"{BASE_URL}/{action}.zip", action, label=action) for action in ACTIONS),
)
