"""The size, the data and the step counts of the ablation and the comparison at 64×64."""

import math
from typing import NamedTuple

from motionbook import data, gan


class Plan(NamedTuple):
    """The scale of `record_ablation.py` and `train_comparison.py`."""

    size: gan.Size
    person_count: int  # of puppet_crowd
    clip_count: int  # in each row of scores
    step_fraction: float = 1.0

    def load_videos(self) -> list[data.Recording]:
        """Return the videos of this plan's people, before the train/test split."""
        return data.load("puppet_crowd")[: len(data.puppets.ACTIONS) * self.person_count]

    def scale_steps(self, step_count: float) -> int:
        """Return `step_count` at this plan's scale, and at least 1."""
        return math.ceil(step_count * self.step_fraction)


PLANS = {
    "full": Plan(gan.Size(16, 64, 32, fps=12.5, jitter=False), person_count=120, clip_count=240),
    "ci": Plan(gan.Size(16, 16, 4, fps=12.5, jitter=False), person_count=3, clip_count=10, step_fraction=1e-4),
}


class Job(NamedTuple):
    """One run of `train_comparison.py`."""

    model: str
    recipe: str
    steps: dict[str, int]
    milestones: tuple[float, ...] = (1.0,)  # fractions of `steps` at which samples are kept


JOINT_STEPS = 200
COMPARISON_MILESTONE = 1 / 4  # the milestone at which the tuned pair is compared with the paper's pair
MILESTONES = (1 / 64, 1 / 16, COMPARISON_MILESTONE, 1.0)

# The step counts are estimates of equal time. Check them with `step_timing.measure_step_seconds` on the device.
JOBS = {
    "ftgan": Job("ftgan", "tuned", {"flow": 32_000, "texture": 32_000}, MILESTONES),
    "vgan": Job("vgan", "tuned", {"vgan": 64_000}, MILESTONES),
    "flow-matching": Job("flow-matching", "tuned", {"autoencoder": 24_000, "velocity": 16_000}, MILESTONES),
    "ftgan-paper": Job("ftgan", "paper", {"flow": 6_000, "texture": 6_000}),
    "vgan-paper": Job("vgan", "paper", {"vgan": 12_000}),
    "tgan": Job("tgan", "paper", {"tgan": 6_000}),
}
