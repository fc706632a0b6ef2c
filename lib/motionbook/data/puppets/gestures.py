"""Upper-body puppet videos of arm gestures. Each gesture starts and ends in the rest pose, so they concatenate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from motionbook import video
from motionbook.data.puppets.actions import LimbAngles, Pose
from motionbook.data.puppets.figure import Appearance, render_sprites
from motionbook.data.puppets.renderer import (
    RenderedVideo,
    SyntheticSource,
    compute_timestamps,
    make_skeleton,
    render_frames,
)
from motionbook.data.puppets.scenery import SCENES, render_background

REST_ANGLES: LimbAngles = (9, 5)
GESTURES: dict[str, tuple[int, list[LimbAngles]]] = {  # (arm count, key poses in degrees outward from straight down)
    "beckon": (1, [(80, 95), (80, 190)] * 2),
    "cheer": (2, [(150, 170), (100, 175)] * 2),
    "clap": (2, [(30, -50), (22, -115)] * 2),
    "cross": (2, [(15, -120)] * 2),
    "flap": (2, [(88, 92), (45, 35), (88, 92)]),
    "point": (1, [(88, 92)] * 2),
    "raise": (1, [(150, 165)] * 2),
    "salute": (1, [(100, 225)] * 2),
    "shrug": (2, [(28, 115)] * 2),
    "wave": (1, [(98, 145), (98, 200)] * 2),
}


class _Keyframes(NamedTuple):
    frame_indices: list[int]
    angles: np.ndarray  # (keyframes, 4): left upper arm, left forearm, right upper arm, right forearm
    frame_ranges: list[tuple[int, int]]  # (start, stop) of each gesture


@dataclass(frozen=True)
class Signalling(SyntheticSource):
    """A synthetic video of one puppet performing a sequence of gestures.

    Args:
        gestures: Keys of `GESTURES`, in order.
        person: The performer's index, which determines the appearance and a per-gesture amplitude and bias.
        take: A seed that varies the background, timing, position and pose noise.
        resolution: The side of the square frames, in pixels.
    """

    FINGERPRINT_TEMPLATE = "Signalling(gestures={gestures!r}, person={person!r}, take={take!r}, size={resolution!r})"

    gestures: tuple[str, ...]
    person: int
    take: int = 0
    resolution: int = 128

    def __post_init__(self) -> None:
        if not self.gestures or set(self.gestures) - set(GESTURES):
            raise ValueError(f"gestures must be a non-empty tuple of {', '.join(GESTURES)}; got {self.gestures!r}.")

    @property
    def frame_ranges(self) -> list[tuple[int, int]]:
        """The (start, stop) frame indices of each gesture, from rest pose to rest pose. `stop` is exclusive."""
        return self._sample_keyframes().frame_ranges

    def render(self, fps: float | None = None, short_side: int | None = None) -> RenderedVideo:
        from scipy.interpolate import PchipInterpolator  # slow to import

        appearance = Appearance.from_person_index(self.person)
        resolution = min(self.resolution, short_side or self.resolution)
        rng = self._make_rng(stream_index=0)
        height = resolution * rng.uniform(0.84, 0.96)
        hip_position = resolution * rng.uniform((0.46, 0.8), (0.54, 0.88))
        sway_amplitude, sway_frequency, sway_phase = rng.uniform((0.5, 1.5, 0), (2.5, 3, 7))  # degrees, rad/s, rad
        background = render_background(SCENES[rng.integers(len(SCENES))], resolution, rng)
        keyframes = self._sample_keyframes()
        times = compute_timestamps(keyframes.frame_indices[-1] + 1, fps)
        arm_angles = PchipInterpolator(keyframes.frame_indices, keyframes.angles)(times * video.STANDARD_FPS)
        skeletons = []
        for time, (left_upper, left_lower, right_upper, right_lower) in zip(times, arm_angles, strict=True):
            pose = Pose(
                arms=((-left_upper, -left_lower), (right_upper, right_lower)),
                legs=((-4, -2), (4, 2)),
                lean_angle=sway_amplitude * np.sin(sway_frequency * time + sway_phase),
            )
            bones = make_skeleton(appearance, pose, is_side_view=False, has_arms_in_front=True)
            skeletons.append((bones, hip_position))
        sprites = render_sprites(appearance, height, is_side_view=False)
        return render_frames(skeletons, times, sprites, background, height)

    def _make_rng(self, stream_index: int) -> np.random.Generator:
        gesture_indices = map(list(GESTURES).index, self.gestures)
        return np.random.default_rng([2, stream_index, self.person, self.take, *gesture_indices])

    def _sample_keyframes(self) -> _Keyframes:
        rng = self._make_rng(stream_index=1)
        rest_angles = np.tile(REST_ANGLES, 2)
        frame_indices = [0, int(rng.integers(2, 7))]
        angles = [rest_angles, rest_angles]
        frame_ranges = []
        for gesture in self.gestures:
            arm_count, key_poses = GESTURES[gesture]
            person_rng = np.random.default_rng([3, self.person, list(GESTURES).index(gesture)])
            amplitude = person_rng.uniform(0.8, 1.08)
            bias = person_rng.normal(0, 9, 4)
            duration_scale = rng.uniform(0.8, 1.3)
            is_moving = [arm_count == 2, arm_count == 2, True, True]
            targets = []
            for key_pose in key_poses:
                target = rest_angles + amplitude * (np.tile(key_pose, 2) - rest_angles) + bias + rng.normal(0, 5, 4)
                targets.append(np.where(is_moving, target, rest_angles))
            start = frame_indices[-1]
            for target in [*targets, rest_angles]:
                duration = round(duration_scale * (6 + np.abs(target - angles[-1]).max() / 16))  # frames
                frame_indices.append(frame_indices[-1] + duration)
                angles.append(target)
            frame_ranges.append((start, frame_indices[-1] + 1))
            frame_indices.append(frame_indices[-1] + int(rng.integers(2, 12)))
            angles.append(rest_angles)
        return _Keyframes(frame_indices, np.array(angles), frame_ranges)
