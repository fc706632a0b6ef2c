"""Full-body puppet videos of the ten actions, from a static or a simulated handheld camera."""

from dataclasses import dataclass
from math import radians, sin

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from motionbook import video
from motionbook.data.puppets.actions import ACTIONS, Pose
from motionbook.data.puppets.figure import ANKLE_HEIGHT, Appearance, Canvas, Sprite, render_sprites
from motionbook.data.puppets.renderer import (
    Bone,
    RenderedVideo,
    SyntheticSource,
    compute_bone_vector,
    compute_timestamps,
    make_skeleton,
    render_frames,
)
from motionbook.data.puppets.scenery import SCENES, render_background

GROUND_Y = 0.87  # a fraction of the frame height, from the top
BALL_RADIUS = 0.1  # a fraction of the puppet's height
HANDHELD_HEIGHT = 240
HANDHELD_WIDTH = 180
HANDHELD_SCENE_RESOLUTION = 256  # of the square video from which the handheld frames are cropped


@dataclass(frozen=True)
class Performance(SyntheticSource):
    """A synthetic video of one puppet performing one action.

    Args:
        action: A key of `ACTIONS`.
        person: The performer's index, which determines the appearance.
        take: A seed that varies the background, speed, direction and position.
        resolution: The side of the square frames, in pixels.
        frame_count: The number of frames, at 25 per second.
    """

    FINGERPRINT_TEMPLATE = (
        "Performance(action={action!r}, person={person!r}, take={take!r}, size={resolution!r}, length={frame_count!r})"
    )

    action: str
    person: int
    take: int = 0
    resolution: int = 128
    frame_count: int = 49

    def __post_init__(self) -> None:
        if self.action not in ACTIONS:
            raise ValueError(f"Unknown action {self.action!r}. Choose from {', '.join(ACTIONS)}.")

    @property
    def scene(self) -> str:
        """The name of the background. Every action and every person occurs with every background."""
        return SCENES[(self.person * 2 + list(ACTIONS).index(self.action) + self.take) % len(SCENES)]

    def render(self, fps: float | None = None, short_side: int | None = None) -> RenderedVideo:
        action = ACTIONS[self.action]
        appearance = Appearance.from_person_index(self.person)
        resolution = min(self.resolution, short_side or self.resolution)
        rng = np.random.default_rng([1, self.person, list(ACTIONS).index(self.action), self.take])
        height = resolution * rng.uniform(0.62, 0.7)
        frequency = action.frequency * rng.uniform(0.85, 1.15)
        initial_phase = rng.random()
        x_sign = int(rng.choice([-1, 1]))
        centre_x = resolution * rng.uniform(0.45, 0.55)
        background = render_background(self.scene, resolution, rng)
        sprites = self._render_sprites(appearance, height)

        middle_time = (self.frame_count - 1) / video.STANDARD_FPS / 2
        times = compute_timestamps(self.frame_count, fps)
        skeletons = []
        for time in times:
            pose = action.compute_pose(initial_phase + frequency * time)
            bones = self._make_skeleton(appearance, pose)
            sole_y = max(bone.joint[1] for bone in bones if bone.part_name == "foot") + ANKLE_HEIGHT
            lean_offset = 0.12 * sin(radians(pose.lean_angle)) * action.is_side_view  # the hips counterbalance a lean
            displacement = action.stride * frequency * (time - middle_time) - lean_offset
            hip_x = centre_x + x_sign * height * displacement
            hip_y = GROUND_Y * resolution - height * (sole_y + pose.elevation)
            skeletons.append((bones, np.array([hip_x, hip_y])))
        return render_frames(skeletons, times, sprites, background, height, x_sign)

    def _render_sprites(self, appearance: Appearance, height: float) -> dict[str, Sprite]:
        return render_sprites(appearance, height, ACTIONS[self.action].is_side_view)

    def _make_skeleton(self, appearance: Appearance, pose: Pose) -> list[Bone]:
        return make_skeleton(appearance, pose, ACTIONS[self.action].is_side_view)


@dataclass(frozen=True)
class Carrying(Performance):
    """A `Performance` with a dark ball in one hand. The ball has the highest part label."""

    FINGERPRINT_TEMPLATE = (
        "Carrying(action={action!r}, person={person!r}, take={take!r}, size={resolution!r}, length={frame_count!r})"
    )

    def _render_sprites(self, appearance: Appearance, height: float) -> dict[str, Sprite]:
        canvas = Canvas(height)
        canvas.fill_shape(canvas.make_disc(0, 0, BALL_RADIUS), (52, 44, 60))
        return super()._render_sprites(appearance, height) | {"ball": canvas.extract_sprite()}

    def _make_skeleton(self, appearance: Appearance, pose: Pose) -> list[Bone]:
        bones = super()._make_skeleton(appearance, pose)
        forearm = [bone for bone in bones if bone.part_name == "forearm"][-1]
        ball_centre = forearm.joint + compute_bone_vector(appearance.arm_bone_length + BALL_RADIUS, forearm.angle)
        return [*bones, Bone("ball", ball_centre, forearm.angle)]


def handheld(action: str, person: int, frame_count: int = 61, shake: float = 4.0) -> np.ndarray:
    """Render a `Performance` as a portrait phone video, with camera translation, roll and sensor noise.

    Args:
        action: A key of `ACTIONS`.
        person: The performer's index.
        frame_count: The number of frames.
        shake: The standard deviation of the camera translation, in pixels.

    Returns:
        RGB frames, uint8 (frame_count, 240, 180, 3).
    """
    resolution = HANDHELD_SCENE_RESOLUTION
    scene_frames = Performance(action, person, resolution=resolution, frame_count=frame_count).render().frames
    rng = np.random.default_rng([7, person, *action.encode()])
    camera_path = gaussian_filter1d(rng.standard_normal((frame_count, 3)), 3, axis=0)
    camera_path *= shake / camera_path.std(axis=0)
    frames = np.empty((frame_count, HANDHELD_HEIGHT, HANDHELD_WIDTH, 3), np.uint8)
    for t, (x, y, roll) in enumerate(camera_path):
        transform = cv2.getRotationMatrix2D((resolution / 2, resolution / 2), roll / 10, 1)  # degrees
        transform[:, 2] += (x - (resolution - HANDHELD_WIDTH) / 2, y - (resolution - HANDHELD_HEIGHT) / 2)
        frame = cv2.warpAffine(
            scene_frames[t], transform, (HANDHELD_WIDTH, HANDHELD_HEIGHT), borderMode=cv2.BORDER_REFLECT
        )
        frames[t] = (frame + 2 * rng.standard_normal(frame.shape, np.float32)).clip(0, 255)
    return frames
