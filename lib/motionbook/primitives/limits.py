"""The limits on the number and duration of videos, which are checked before any frame is decoded."""

import numpy as np

from motionbook.video import UnreadableError

MAX_VIDEOS = 2500  # the largest of the paper's datasets, KTH, has 2,391 sequences
MAX_DURATION_SECONDS = 3600


def check_video_count(video_count: int) -> None:
    """Check that every pair of `video_count` videos can be compared.

    Args:
        video_count: The number of videos to cluster, or of examples to fit a classifier to.

    Raises:
        ValueError: If `video_count` exceeds `MAX_VIDEOS`.
    """
    if video_count > MAX_VIDEOS:
        raise ValueError(
            f"Cannot compare {video_count} videos: pairwise comparison is quadratic, so the limit is {MAX_VIDEOS}. "
            "Use fewer classes (as in ucf101:PushUps,PullUps), or fewer videos of each."
        )


def check_duration(video_name: str, times: np.ndarray) -> None:
    """Raise `UnreadableError` if the frame timestamps `times` span more than `MAX_DURATION_SECONDS`."""
    duration_seconds = times[-1] - times[0]
    if duration_seconds > MAX_DURATION_SECONDS:
        raise UnreadableError(
            video_name,
            f"its {len(times)} frames span {np.ceil(duration_seconds):.0f} s, and the limit for motion primitives is "
            f"{MAX_DURATION_SECONDS} s. Split it into shorter videos, or correct its frame rate",
        )
