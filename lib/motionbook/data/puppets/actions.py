"""The ten Weizmann actions, as periodic joint angles.

Angles are in degrees from straight down. They are positive toward the puppet's front in a side view, and toward the
right of the image in a front view. Lengths are fractions of the puppet's height, and phases are in cycles.
"""

from collections.abc import Callable
from math import cos, sin, tau
from typing import NamedTuple

LimbAngles = tuple[float, float]  # of the upper and the lower bone


class Pose(NamedTuple):
    """The joint angles at one instant. Limb pairs are (far, near) in a side view, and (left, right) in a front view."""

    arms: tuple[LimbAngles, LimbAngles]
    legs: tuple[LimbAngles, LimbAngles]
    lean_angle: float = 0.0  # of the trunk, from vertical
    elevation: float = 0.0  # of the lower foot above the ground


class Action(NamedTuple):
    """A periodic movement."""

    compute_pose: Callable[[float], Pose]  # a function of the phase
    frequency: float  # cycles per second
    stride: float  # horizontal distance per cycle
    is_side_view: bool


def _compute_raised_cosine(phase: float) -> float:
    """Return a raised cosine that is 0 at `phase` 0 and 1 at `phase` 0.5."""
    return (1 - cos(tau * phase)) / 2


def _compute_jump_height(phase: float) -> float:
    """Return the normalised height at `phase` of a jump that starts crouched: 0 on the ground, and 1 at the apex."""
    return max(0.0, (_compute_raised_cosine(phase) - 0.3) / 0.7)


def _compute_crouch_depth(phase: float) -> float:
    return max(0.0, 1 - _compute_raised_cosine(phase) / 0.45)


def _make_symmetric_limbs(upper_angle: float, lower_angle: float) -> tuple[LimbAngles, LimbAngles]:
    """Return the left and right limb of a front view, with `upper_angle` and `lower_angle` mirrored."""
    return (-upper_angle, -lower_angle), (upper_angle, lower_angle)


def _compute_gait_pose(
    phase: float, amplitude: float, knee_flexion: float, elbow_flexion: float, lean_angle: float, max_elevation: float
) -> Pose:
    def compute_leg_angles(limb_phase: float) -> LimbAngles:
        thigh_angle = amplitude * sin(tau * limb_phase) + knee_flexion / 6
        # The knee flexes during the forward swing.
        return thigh_angle, thigh_angle - 4 - knee_flexion * _compute_raised_cosine(limb_phase + 0.6) ** 2

    def compute_arm_angles(limb_phase: float) -> LimbAngles:
        upper_angle = -1.2 * amplitude * sin(tau * limb_phase) - elbow_flexion / 6
        return upper_angle, upper_angle + elbow_flexion

    arms = (compute_arm_angles(phase), compute_arm_angles(phase + 0.5))
    legs = (compute_leg_angles(phase), compute_leg_angles(phase + 0.5))
    return Pose(arms, legs, lean_angle, max_elevation * _compute_raised_cosine(2 * phase))


def _compute_walk_pose(phase: float) -> Pose:
    return _compute_gait_pose(phase, amplitude=22, knee_flexion=45, elbow_flexion=18, lean_angle=3, max_elevation=0)


def _compute_run_pose(phase: float) -> Pose:
    return _compute_gait_pose(phase, amplitude=36, knee_flexion=95, elbow_flexion=90, lean_angle=13, max_elevation=0.05)


def _compute_skip_pose(phase: float) -> Pose:
    """Return the pose at `phase` of a forward hop on one leg."""
    crouch_depth = _compute_crouch_depth(phase)
    swing_angle = 20 * cos(tau * phase)
    arms = ((swing_angle - 5, swing_angle + 65), (-swing_angle - 10, 60 - swing_angle))
    legs = ((4 + 22 * crouch_depth, -6 - 20 * crouch_depth), (22 - swing_angle / 2, -75))
    return Pose(arms, legs, 6 + 5 * crouch_depth, 0.08 * _compute_jump_height(phase))


def _compute_jump_pose(phase: float) -> Pose:
    """Return the pose at `phase` of a forward jump on both legs."""
    crouch_depth = _compute_crouch_depth(phase)
    swing_angle = 45 * sin(tau * (phase - 0.15))
    thigh_angle = 8 + 42 * crouch_depth - 12 * sin(tau * phase)
    shin_angle = -8 - 26 * crouch_depth - 12 * sin(tau * phase)
    arms = ((swing_angle + 10, swing_angle + 40), (swing_angle, swing_angle + 30))
    legs = ((thigh_angle + 6, shin_angle + 6), (thigh_angle, shin_angle))
    return Pose(arms, legs, 5 + 20 * crouch_depth, 0.11 * _compute_jump_height(phase))


def _compute_bend_pose(phase: float) -> Pose:
    """Return the pose at `phase` of a forward bend toward the ground."""
    flexion = _compute_raised_cosine(phase)
    arms = ((-8 - 20 * flexion, -4 * flexion), (4 + 14 * flexion, 10 + 16 * flexion))
    legs = ((6 + 24 * flexion, 4 - 6 * flexion), (-3 + 22 * flexion, -4 - 6 * flexion))
    return Pose(arms, legs, 2 + 88 * flexion)


def _compute_pjump_pose(phase: float) -> Pose:
    """Return the pose at `phase` of a vertical jump."""
    crouch_depth = _compute_crouch_depth(phase)
    jump_height = _compute_jump_height(phase)
    arms = _make_symmetric_limbs(10 + 10 * jump_height, 6 + 14 * jump_height)
    legs = _make_symmetric_limbs(3 + 24 * crouch_depth, 1 - 22 * crouch_depth)
    return Pose(arms, legs, elevation=0.13 * jump_height)


def _compute_jack_pose(phase: float) -> Pose:
    extension = _compute_raised_cosine(phase)
    arms = _make_symmetric_limbs(12 + 128 * extension, 10 + 160 * extension)
    legs = _make_symmetric_limbs(2 + 22 * extension, 20 * extension)
    return Pose(arms, legs, elevation=0.05 * _compute_jump_height(2 * phase))


def _compute_side_pose(phase: float) -> Pose:
    """Return the pose at `phase` of a sideways gallop, in which the feet meet at the apex."""
    separation = 1 - _compute_raised_cosine(phase)
    arms = _make_symmetric_limbs(14 + 12 * separation, 8 + 12 * separation)
    legs = _make_symmetric_limbs(1 + 26 * separation, -2 + 19 * separation)
    return Pose(arms, legs, 3, 0.06 * _compute_jump_height(phase))


def _compute_wave2_pose(phase: float) -> Pose:
    upper_angle = 62 + 78 * _compute_raised_cosine(phase)
    lower_angle = 80 + 108 * _compute_raised_cosine(phase - 0.05)
    return Pose(_make_symmetric_limbs(upper_angle, lower_angle), _make_symmetric_limbs(5, 2))


def _compute_wave1_pose(phase: float) -> Pose:
    two_arm_pose = _compute_wave2_pose(phase)
    return two_arm_pose._replace(arms=((-10, -5), two_arm_pose.arms[1]), lean_angle=-3 * _compute_raised_cosine(phase))


ACTIONS = {
    "bend": Action(_compute_bend_pose, frequency=0.45, stride=0, is_side_view=True),
    "jack": Action(_compute_jack_pose, frequency=0.85, stride=0, is_side_view=False),
    "jump": Action(_compute_jump_pose, frequency=1.15, stride=0.30, is_side_view=True),
    "pjump": Action(_compute_pjump_pose, frequency=1.3, stride=0, is_side_view=False),
    "run": Action(_compute_run_pose, frequency=0.95, stride=0.56, is_side_view=True),
    "side": Action(_compute_side_pose, frequency=1.25, stride=0.28, is_side_view=False),
    "skip": Action(_compute_skip_pose, frequency=1.5, stride=0.25, is_side_view=True),
    "walk": Action(_compute_walk_pose, frequency=0.7, stride=0.56, is_side_view=True),
    "wave1": Action(_compute_wave1_pose, frequency=0.8, stride=0, is_side_view=False),
    "wave2": Action(_compute_wave2_pose, frequency=0.8, stride=0, is_side_view=False),
}
