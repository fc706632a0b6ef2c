"""The base class of synthetic sources, and the skeletal renderer. Body parts are rigid, so the flow is exact."""

from abc import ABC, abstractmethod
from math import cos, radians, sin
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from motionbook import video
from motionbook.data.puppets.actions import Pose
from motionbook.data.puppets.figure import Appearance, Sprite

RENDERER_VERSION = 1  # part of every fingerprint: increment when rendered pixels change, to invalidate caches and runs


class RenderedVideo(NamedTuple):
    """A synthetic video with its ground truth."""

    frames: np.ndarray  # uint8 (T, H, W, 3)
    times: np.ndarray  # (T,), seconds
    flow: np.ndarray  # float32 (T-1, H, W, 2), pixels per frame
    part_labels: np.ndarray  # uint8 (T, H, W): the body part at each pixel, or 0 for the background

    @property
    def masks(self) -> np.ndarray:
        """The foreground masks, bool (T, H, W)."""
        return self.part_labels > 0


class SyntheticSource(ABC):
    """A frame source that renders on demand. A subclass is a dataclass whose fields determine every pixel."""

    # A format string over the fields. Runs and caches store its hash, so it must not change when a name does.
    FINGERPRINT_TEMPLATE: ClassVar[str]

    @abstractmethod
    def render(self, fps: float | None = None, short_side: int | None = None) -> RenderedVideo:
        """Render the video with its ground truth.

        Args:
            fps: The approximate frame rate to subsample to. Defaults to all frames, at 25 per second.
            short_side: The maximum side of the square frames, in pixels.

        Returns:
            `frames`, uint8 (T, H, W, 3); `times` in seconds; `flow`, float32 (T-1, H, W, 2), in pixels per frame;
            and `part_labels` and `masks`, (T, H, W).
        """

    def compute_fingerprint(self) -> str:
        """Return a string that identifies the class, its field values and the renderer version."""
        template = vars(type(self)).get("FINGERPRINT_TEMPLATE")  # not inherited: a subclass may render differently
        description = template.format_map(vars(self)) if template else repr(self)
        return f"{description} edition {RENDERER_VERSION}"

    def read_frames(self, fps: float | None = None, short_side: int | None = None) -> video.DecodedVideo:
        """Return the frames and timestamps of `render(fps, short_side)`."""
        rendered_video = self.render(fps, short_side)
        return video.DecodedVideo(rendered_video.frames, rendered_video.times)


class Bone(NamedTuple):
    """The position and orientation of one sprite."""

    part_name: str
    joint: np.ndarray  # (x, y) relative to the hips, in fractions of the puppet's height
    angle: float  # degrees
    x_sign: int = 1  # -1 flips the sprite horizontally
    brightness: float = 1.0


def compute_timestamps(frame_count: int, fps: float | None) -> np.ndarray:
    """Return the timestamps in seconds of `frame_count` frames at the standard rate, subsampled to about `fps`."""
    times = np.arange(frame_count) / video.STANDARD_FPS
    return times[video.subsample_indices(times, fps)]


def make_skeleton(
    appearance: Appearance, pose: Pose, is_side_view: bool, has_arms_in_front: bool = False
) -> list[Bone]:
    """Compute the bones of `pose` by forward kinematics, and return them in back-to-front drawing order."""
    arms = []
    legs = []
    for side_sign, (upper_arm_angle, forearm_angle), (thigh_angle, shin_angle) in zip(
        (-1, 1), pose.arms, pose.legs, strict=True
    ):
        brightness = 0.8 if is_side_view and side_sign < 0 else 1.0
        lateral_scale = 0 if is_side_view else side_sign * appearance.width_scale
        shoulder_centre = compute_bone_vector(0.02 - appearance.trunk_length, -pose.lean_angle)
        shoulder = shoulder_centre + compute_bone_vector(0.105 * lateral_scale, 90 - pose.lean_angle)
        elbow = shoulder + compute_bone_vector(appearance.arm_bone_length, upper_arm_angle)
        arms.append(
            [
                Bone("forearm", elbow, forearm_angle, brightness=brightness),
                Bone("upper arm", shoulder, upper_arm_angle, brightness=brightness),
            ]
        )
        hip = compute_bone_vector(0.05 * lateral_scale, 90)
        knee = hip + compute_bone_vector(appearance.leg_bone_length, thigh_angle)
        ankle = knee + compute_bone_vector(appearance.leg_bone_length, shin_angle)
        legs.append(
            [
                Bone("shin", knee, shin_angle, brightness=brightness),
                Bone("foot", ankle, shin_angle * (0.5 if is_side_view else 0), 1 if is_side_view else side_sign),
                Bone("thigh", hip, thigh_angle, brightness=brightness),
            ]
        )
    trunk = Bone("trunk", np.zeros(2), -pose.lean_angle)
    head = Bone("head", compute_bone_vector(-appearance.trunk_length - 0.04, -pose.lean_angle), -0.7 * pose.lean_angle)
    if is_side_view:
        return [*arms[0], *legs[0], *legs[1], trunk, head, *arms[1]]
    if has_arms_in_front:
        return [*legs[0], *legs[1], trunk, head, *arms[0][::-1], *arms[1][::-1]]
    return [*legs[0], *legs[1], *arms[0], *arms[1], trunk, head]


def compute_bone_vector(length: float, angle: float) -> np.ndarray:
    """Return the (x, y) vector of `length` at `angle` degrees from straight down."""
    return length * np.array([sin(radians(angle)), cos(radians(angle))])


def render_frames(
    skeletons: list[tuple[list[Bone], np.ndarray]],
    times: np.ndarray,
    sprites: dict[str, Sprite],
    background: np.ndarray,
    height: float,
    x_sign: int = 1,
) -> RenderedVideo:
    """Render one frame per (bones, hip position) in `skeletons`, `height` pixels tall, flipped if `x_sign` is -1."""
    transforms = np.array(  # (T, bones, 3, 3), from sprite pixels to frame pixels
        [
            [_compute_transform(bone, sprites[bone.part_name], hip_position, height, x_sign) for bone in bones]
            for bones, hip_position in skeletons
        ]
    )
    first_bones, _ = skeletons[0]
    images = [sprites[bone.part_name].image * np.array([*[bone.brightness] * 3, 1], np.float32) for bone in first_bones]
    frames = np.empty((len(times), *background.shape), np.uint8)
    part_labels = np.zeros(frames.shape[:3], np.uint8)
    for t, frame_transforms in enumerate(transforms):
        frame = background.copy()
        for part_label, (image, transform) in enumerate(zip(images, frame_transforms, strict=True), start=1):
            _composite_sprite(frame, part_labels[t], image, transform, part_label)
        frames[t] = cv2.convertScaleAbs(frame)
    return RenderedVideo(frames, times, _compute_rigid_flow(part_labels, transforms), part_labels)


def _compute_transform(bone: Bone, sprite: Sprite, hip_position: np.ndarray, height: float, x_sign: int) -> np.ndarray:
    cosine = cos(radians(bone.angle))
    sine = sin(radians(bone.angle))
    transform = np.eye(3)
    transform[:2, :2] = [[x_sign * cosine * bone.x_sign, x_sign * sine], [-sine * bone.x_sign, cosine]]
    transform[:2, 2] = hip_position + height * bone.joint * (x_sign, 1) - transform[:2, :2] @ sprite.joint
    return transform


def _composite_sprite(
    frame: np.ndarray, part_labels: np.ndarray, image: np.ndarray, transform: np.ndarray, part_label: int
) -> None:
    """Warp `image` by `transform`, and composite it over `frame` and `part_labels` within its bounding box."""
    height, width = image.shape[:2]
    corners = transform[:2] @ np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    left, top = np.maximum(corners.min(axis=1).astype(int), 0)
    right, bottom = np.minimum(corners.max(axis=1).astype(int) + 1, len(frame))
    if right > left and bottom > top:
        layer = cv2.warpAffine(image, transform[:2] - [[0, 0, left], [0, 0, top]], (right - left, bottom - top))
        box = np.s_[top:bottom, left:right]
        frame[box] = frame[box] * (1 - layer[..., 3:]) + layer[..., :3]
        part_labels[box][layer[..., 3] > 0.5] = part_label


def _compute_rigid_flow(part_labels: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    """Return the displacement of each foreground pixel of `part_labels` under its part's consecutive `transforms`."""
    displacements = (transforms[1:] @ np.linalg.inv(transforms[:-1]) - np.eye(3))[..., :2, :]  # (T-1, bones, 2, 3)
    flow = np.zeros((*part_labels[:-1].shape, 2), np.float32)
    t, y, x = np.nonzero(part_labels[:-1])
    matrices = displacements[t, part_labels[t, y, x] - 1]  # (foreground pixels, 2, 3)
    flow[t, y, x] = matrices[..., 0] * x[:, None] + matrices[..., 1] * y[:, None] + matrices[..., 2]
    return flow
