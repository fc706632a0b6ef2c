"""A puppet's appearance: proportions, colours, and one sprite per rigid body part.

Shapes are signed distance fields (SDFs), negative inside, in fractions of the puppet's height. A sprite has its joint
at the origin, with y down.
"""

import colorsys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SKIN_COLOURS = ((255, 219, 184), (236, 186, 140), (204, 146, 100), (158, 104, 66), (112, 72, 48))
HAIR_COLOURS = ((44, 34, 32), (104, 62, 34), (226, 182, 84), (186, 78, 36), (30, 30, 44), (214, 214, 218))
TROUSER_COLOURS = ((44, 62, 118), (48, 48, 58), (36, 92, 96), (110, 48, 66), (62, 98, 170), (96, 70, 48))
EYE_COLOUR = (38, 30, 42)
WHITE = (250, 248, 242)
ANKLE_HEIGHT = 0.04  # above the sole

Colour = tuple[float, ...] | np.ndarray
Point = tuple[float, float]


@dataclass(frozen=True)
class Appearance:
    """The proportions and colours of one performer."""

    leg_bone_length: float  # of the thigh, and of the shin
    arm_bone_length: float  # of the upper arm, and of the forearm
    trunk_length: float  # from the hips to the shoulders
    width_scale: float  # 1 is average
    skin_colour: tuple[float, ...]
    hair_colour: tuple[float, ...]
    shirt_colour: tuple[float, ...]
    trouser_colour: tuple[float, ...]
    pattern_index: int  # 0 plain with a badge, 1 stripes, 2 dots, 3 checks
    hairstyle_index: int  # 0 short, 1 bun, 2 long
    has_long_sleeves: bool
    has_shorts: bool

    @classmethod
    def from_person_index(cls, person: int) -> "Appearance":
        """Generate the deterministic appearance of `person`. Consecutive indices have dissimilar colours."""
        rng = np.random.default_rng([0, person])
        hue = person * 0.382 % 1  # the golden angle
        return cls(
            leg_bone_length=rng.uniform(0.19, 0.22),
            arm_bone_length=rng.uniform(0.145, 0.165),
            trunk_length=rng.uniform(0.26, 0.29),
            width_scale=rng.uniform(0.9, 1.2),
            skin_colour=SKIN_COLOURS[person * 2 % len(SKIN_COLOURS)],
            hair_colour=HAIR_COLOURS[rng.integers(len(HAIR_COLOURS))],
            shirt_colour=tuple(
                255 * channel for channel in colorsys.hsv_to_rgb(hue, rng.uniform(0.72, 0.9), rng.uniform(0.82, 0.98))
            ),
            trouser_colour=TROUSER_COLOURS[person % len(TROUSER_COLOURS)],
            pattern_index=person % 4,
            hairstyle_index=person % 3,
            has_long_sleeves=bool(rng.random() < 0.6),
            has_shorts=bool(rng.random() < 0.3),
        )


class Sprite(NamedTuple):
    """The image of one body part."""

    image: np.ndarray  # float32 (H, W, 4): RGBA with premultiplied alpha
    joint: np.ndarray  # (x, y) of the joint in the image, in pixels


class Canvas:
    """A square RGBA image with its origin at the centre, and `scale` pixels per unit length."""

    def __init__(self, scale: float) -> None:
        self.scale = scale
        self.half_size = int(0.42 * scale) + 2  # pixels
        self.y, self.x = np.mgrid[-self.half_size : self.half_size + 1, -self.half_size : self.half_size + 1] / scale
        self.image = np.zeros((*self.x.shape, 4), np.float32)

    def make_capsule(self, start: Point, end: Point, start_radius: float, end_radius: float) -> np.ndarray:
        """Return the SDF of a capsule from `start` to `end`, tapering from `start_radius` to `end_radius`."""
        x = self.x - start[0]
        y = self.y - start[1]
        dx = end[0] - start[0]
        dy = end[1] - start[1]
        t = np.clip((x * dx + y * dy) / (dx * dx + dy * dy), 0, 1)  # the nearest point on the axis
        return np.hypot(x - t * dx, y - t * dy) - start_radius - t * (end_radius - start_radius)

    def make_disc(self, x: float, y: float, radius: float) -> np.ndarray:
        """Return the SDF of a disc of `radius` centred at (`x`, `y`)."""
        return np.hypot(self.x - x, self.y - y) - radius

    def fill_shape(self, sdf: np.ndarray, colour: Colour, is_shaded: bool = True) -> None:
        """Composite the anti-aliased shape `sdf` in `colour` over the image. If `is_shaded`, darken its edge."""
        alpha = np.clip(0.5 - sdf * self.scale, 0, 1)[..., None]
        brightness = 1 - 0.5 * np.exp(np.minimum(sdf, 0) / 0.009)[..., None] * is_shaded
        self.image *= 1 - alpha
        self.image[..., :3] += alpha * brightness * np.asarray(colour)
        self.image[..., 3:] += alpha

    def extract_sprite(self) -> Sprite:
        """Return the bounding box of the non-transparent pixels as a sprite, and clear the canvas."""
        rows, columns = np.nonzero(self.image[..., 3])
        top = rows.min() - 1
        left = columns.min() - 1
        image = self.image[top : rows.max() + 2, left : columns.max() + 2].copy()
        self.image[:] = 0
        return Sprite(image, np.array([self.half_size - left, self.half_size - top]))


def render_sprites(appearance: Appearance, height: float, is_side_view: bool) -> dict[str, Sprite]:
    """Render a sprite for each body part of a puppet with `appearance` that is `height` pixels tall."""
    canvas = Canvas(height)
    shirt_texture = _make_shirt_texture(canvas, appearance)
    arm_length = appearance.arm_bone_length
    leg_length = appearance.leg_bone_length
    trunk_length = appearance.trunk_length
    width_scale = appearance.width_scale
    sprites = {}

    def fill_limb(length: float, start_radius: float, end_radius: float, colour: Colour) -> None:
        limb_sdf = canvas.make_capsule((0, 0), (0, length), start_radius * width_scale, end_radius * width_scale)
        canvas.fill_shape(limb_sdf, colour)

    fill_limb(arm_length, 0.047, 0.040, shirt_texture)
    sprites["upper arm"] = canvas.extract_sprite()

    canvas.fill_shape(canvas.make_disc(0, arm_length, 0.042), appearance.skin_colour)
    fill_limb(
        arm_length - 0.055, 0.039, 0.033, shirt_texture if appearance.has_long_sleeves else appearance.skin_colour
    )
    sprites["forearm"] = canvas.extract_sprite()

    fill_limb(leg_length, 0.062, 0.051, appearance.trouser_colour)
    sprites["thigh"] = canvas.extract_sprite()

    shin_colour = appearance.skin_colour if appearance.has_shorts else appearance.trouser_colour
    fill_limb(leg_length - 0.025, 0.049, 0.038, shin_colour)
    sprites["shin"] = canvas.extract_sprite()

    shoe_sdf = canvas.make_capsule((-0.008, 0.002), (0.068 if is_side_view else 0.035, 0.01), 0.04, 0.032)
    canvas.fill_shape(shoe_sdf, appearance.shirt_colour)
    canvas.fill_shape(np.maximum(shoe_sdf, 0.022 - canvas.y), WHITE, is_shaded=False)
    sprites["foot"] = canvas.extract_sprite()

    half_width = (0.082 if is_side_view else 0.108) * width_scale
    neck_sdf = canvas.make_capsule((0, -trunk_length), (0, -trunk_length - 0.06), 0.032, 0.032)
    canvas.fill_shape(neck_sdf, appearance.skin_colour)
    trunk_sdf = canvas.make_capsule(
        (0, 0.05 - half_width), (0, half_width - trunk_length - 0.045), 0.95 * half_width, half_width
    )
    canvas.fill_shape(trunk_sdf, np.where(canvas.y[..., None] > -0.025, appearance.trouser_colour, shirt_texture))
    if appearance.pattern_index == 0:
        canvas.fill_shape(canvas.make_disc(0.04 * is_side_view, -0.62 * trunk_length, 0.036), WHITE, is_shaded=False)
    sprites["trunk"] = canvas.extract_sprite()

    _draw_head(canvas, appearance, is_side_view)
    sprites["head"] = canvas.extract_sprite()
    return sprites


def _make_shirt_texture(canvas: Canvas, appearance: Appearance) -> np.ndarray:
    x_wave = np.cos(canvas.x * 2 * np.pi / 0.075)
    y_wave = np.cos(canvas.y * 2 * np.pi / 0.075)
    patterns = (0 * y_wave, 3 * y_wave - 0.6, 3 * (x_wave + y_wave) - 3, -0.6 * (x_wave + y_wave))
    white_fraction = 0.6 * np.clip(patterns[appearance.pattern_index], 0, 1)[..., None]
    return (1 - white_fraction) * appearance.shirt_colour + white_fraction * WHITE


def _draw_head(canvas: Canvas, appearance: Appearance, is_side_view: bool) -> None:
    radius = 0.108
    centre_y = -0.1
    face_offset = 0.05 * is_side_view  # in a side view, the facial features shift forward
    if appearance.hairstyle_index == 1:
        bun_sdf = canvas.make_disc(-1.8 * face_offset, centre_y - 0.115 + face_offset / 2, 0.05)
        canvas.fill_shape(bun_sdf, appearance.hair_colour)
    if appearance.hairstyle_index == 2:
        for hair_x in (-0.065,) if is_side_view else (-0.08, 0.08):
            long_hair_sdf = canvas.make_capsule(
                (hair_x, centre_y - 0.02), (1.3 * hair_x, centre_y + 0.085), 0.05, 0.036
            )
            canvas.fill_shape(long_hair_sdf, appearance.hair_colour)
    if is_side_view:
        nose_sdf = canvas.make_disc(radius - 0.002, centre_y + 0.018, 0.021)
        canvas.fill_shape(nose_sdf, appearance.skin_colour)
    canvas.fill_shape(canvas.make_disc(0, centre_y, radius), appearance.skin_colour)
    face_sdf = canvas.make_disc(1.1 * face_offset, centre_y + 0.06, 0.112)
    hair_sdf = np.maximum(canvas.make_disc(0, centre_y - 0.008, radius + 0.008), -face_sdf)
    canvas.fill_shape(hair_sdf, appearance.hair_colour, is_shaded=False)
    for eye_x in (0.058,) if is_side_view else (-0.04, 0.04):
        canvas.fill_shape(canvas.make_disc(eye_x, centre_y + 0.002, 0.0145), EYE_COLOUR, is_shaded=False)
    ring_sdf = np.abs(canvas.make_disc(1.5 * face_offset, centre_y + 0.018, 0.044)) - 0.006
    mouth_sdf = np.maximum.reduce([ring_sdf, centre_y + 0.043 - canvas.y, canvas.x - 0.085])
    canvas.fill_shape(mouth_sdf, (150, 52, 56), is_shaded=False)
