"""Video files with ground-truth flow, as input for the benchmarks."""

import tempfile
from dataclasses import replace
from pathlib import Path

from motionbook import data, settings, video
from motionbook.data.puppets import ACTIONS, Performance

FIRST_PERFORMER = 200  # no hyperparameter was tuned on performers from this index on


def make_performances(video_count, resolution):
    """Return `video_count` performances, `resolution` pixels high: all actions of one performer, then of the next."""
    actions = list(ACTIONS)
    return [
        Performance(actions[index % len(actions)], FIRST_PERFORMER + index // len(actions), resolution=resolution)
        for index in range(video_count)
    ]


def make_file_recordings(video_count, resolution):
    """Encode `make_performances(video_count, resolution)` as MP4 files, and return recordings with an empty cache."""
    video_directory = settings.get_home_directory()
    cache_home = Path(tempfile.mkdtemp(dir=video_directory))
    recordings = []
    for performance in make_performances(video_count, resolution):
        path = video_directory / f"{performance.action}-{performance.person}-{resolution}.mp4"
        if not path.exists():
            video.write(path, performance.render().frames)
        recording = data.Recording.from_file(path, performance.action, str(performance.person))
        recordings.append(replace(recording, framing="squash", home=cache_home))
    return recordings
