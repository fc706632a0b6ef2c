"""Puppet faces that deform from neutral to an expression. All frames warp one image, so the flow is exact.

Positions are (x, y) from the centre of the face, with y down. Lengths are fractions of the face's scale.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from motionbook.data.puppets.figure import EYE_COLOUR, WHITE, Appearance, Canvas, Point
from motionbook.data.puppets.renderer import RenderedVideo, SyntheticSource, compute_timestamps
from motionbook.data.puppets.scenery import SCENES, render_background

FRAME_COUNT = 37
# Each action unit is a sum of Gaussians (centre, standard deviation, peak displacement) and their mirror images.
ACTION_UNITS: dict[str, list[tuple[Point, Point, Point]]] = {
    "inner brows up": [((0.06, -0.125), (0.05, 0.04), (0, -0.035))],
    "outer brows up": [((0.16, -0.125), (0.05, 0.04), (0, -0.035))],
    "brows down": [((0.075, -0.125), (0.06, 0.04), (-0.016, 0.026))],
    "eyes wide": [((0.105, -0.085), (0.04, 0.02), (0, -0.014)), ((0.105, -0.03), (0.04, 0.02), (0, 0.008))],
    "cheeks up": [((0.125, -0.005), (0.06, 0.04), (0.004, -0.022))],
    "nose wrinkled": [((0.035, 0.085), (0.045, 0.06), (0, -0.022))],
    "corners up": [((0.095, 0.165), (0.05, 0.055), (0.026, -0.04))],
    "corners down": [((0.095, 0.17), (0.045, 0.055), (0.004, 0.034))],
    "lips stretched": [((0.095, 0.168), (0.05, 0.06), (0.032, 0.008))],
    "lips pressed": [((0.07, 0.168), (0.05, 0.04), (-0.016, 0)), ((0.02, 0.215), (0.05, 0.035), (0, -0.008))],
    "jaw down": [((0.025, 0.225), (0.07, 0.045), (0, 0.026)), ((0.02, 0.135), (0.05, 0.025), (0, -0.005))],
}
EXPRESSIONS = {
    "anger": ("brows down", "cheeks up", "lips pressed"),
    "disgust": ("brows down", "nose wrinkled", "corners down"),
    "fear": ("inner brows up", "eyes wide", "lips stretched"),
    "happiness": ("cheeks up", "corners up"),
    "sadness": ("inner brows up", "corners down"),
    "surprise": ("inner brows up", "outer brows up", "eyes wide", "jaw down"),
}


@dataclass(frozen=True)
class Expression(SyntheticSource):
    """A synthetic video of one facial expression. Part labels: 1 head, 2 and 3 brows, 4 and 5 eyes, 6 mouth.

    Args:
        expression: A key of `EXPRESSIONS`.
        person: The performer's index, which determines the appearance.
        take: A seed that varies the background, intensity, timing and position.
        resolution: The side of the square frames, in pixels.
    """

    FINGERPRINT_TEMPLATE = (
        "Expression(expression={expression!r}, person={person!r}, take={take!r}, size={resolution!r})"
    )

    expression: str
    person: int
    take: int = 0
    resolution: int = 128

    def __post_init__(self) -> None:
        if self.expression not in EXPRESSIONS:
            raise ValueError(f"Unknown expression {self.expression!r}. Choose from {', '.join(EXPRESSIONS)}.")

    def render(self, fps: float | None = None, short_side: int | None = None) -> RenderedVideo:
        resolution = min(self.resolution, short_side or self.resolution)
        times = compute_timestamps(FRAME_COUNT, fps)
        rng = np.random.default_rng([4, self.person, list(EXPRESSIONS).index(self.expression), self.take])
        canvas = Canvas(resolution * rng.uniform(1.02, 1.16))
        appearance = Appearance.from_person_index(self.person)
        neutral_labels = _draw_neutral_face(canvas, appearance, np.random.default_rng([5, self.person]))
        unit_weights = {unit: rng.uniform(0.35, 1.1) for unit in EXPRESSIONS[self.expression]}
        random_unit = list(ACTION_UNITS)[rng.integers(len(ACTION_UNITS))]  # adds within-class variation
        unit_weights.setdefault(random_unit, rng.uniform(0.2, 0.6))
        deformation = _compute_deformation(canvas, unit_weights)
        onset, duration = rng.uniform((0.05, 0.6), (0.35, 1.05))  # seconds
        intensities = (1 - np.cos(np.pi * np.clip((times - onset) / duration, 0, 1))) / 2
        initial_offset = resolution * rng.uniform(0.47, 0.53, 2) - canvas.half_size  # of the canvas in the frame
        offsets = initial_offset + resolution * rng.normal(0, 0.007, 2) * times[:, None]  # constant head velocity
        background = render_background(SCENES[rng.integers(len(SCENES))], resolution, rng)
        background = _add_shoulders(background, appearance)

        pixel_grid = np.moveaxis(np.mgrid[:resolution, :resolution][::-1], 0, -1)  # (H, W, 2), as (x, y)
        source_grids = [
            _invert_deformation(pixel_grid - offset, intensity, deformation)
            for offset, intensity in zip(offsets, intensities, strict=True)
        ]
        layers = np.stack([_sample_image(canvas.image, grid) for grid in source_grids])
        displacements = np.stack([_sample_image(deformation, grid) for grid in source_grids])
        part_labels = np.stack([_sample_image(neutral_labels, grid, cv2.INTER_NEAREST) for grid in source_grids])
        frames = (background * (1 - layers[..., 3:]) + layers[..., :3]).round().clip(0, 255).astype(np.uint8)
        flow = np.diff(intensities)[:, None, None, None] * displacements[:-1] + np.diff(offsets, axis=0)[:, None, None]
        foreground_flow = (flow * (part_labels[:-1, ..., None] > 0)).astype(np.float32)
        return RenderedVideo(frames, times, foreground_flow, part_labels)


def _add_shoulders(background: np.ndarray, appearance: Appearance) -> np.ndarray:
    """Composite the neck and shoulders, which are static, over `background`."""
    resolution = len(background)
    canvas = Canvas(2 * resolution)
    canvas.fill_shape(canvas.make_capsule((0, 0.1), (0, 0.25), 0.06, 0.06), 0.85 * np.array(appearance.skin_colour))
    canvas.fill_shape(canvas.make_capsule((-0.12, 0.29), (0.12, 0.29), 0.085, 0.085), appearance.shirt_colour)
    offset = canvas.half_size - resolution // 2
    layer = canvas.image[offset : offset + resolution, offset : offset + resolution]
    return background * (1 - layer[..., 3:]) + layer[..., :3]


def _draw_neutral_face(canvas: Canvas, appearance: Appearance, rng: np.random.Generator) -> np.ndarray:
    """Draw the neutral face on `canvas`, and return the part label of each pixel."""
    part_labels = np.zeros(canvas.x.shape, np.uint8)
    skin_colour = np.array(appearance.skin_colour)
    head_radius, eye_x = rng.uniform((0.235, 0.095), (0.275, 0.115))
    head_sdf = canvas.make_capsule((0, -0.07), (0, 0.09), head_radius, 0.86 * head_radius)
    skin_noise = cv2.resize(rng.standard_normal((36, 36)), canvas.x.shape, interpolation=cv2.INTER_CUBIC)[..., None]
    skin_texture = (skin_colour * (0.96 + 0.025 * skin_noise)).clip(0, 255)
    canvas.fill_shape(canvas.make_disc(0, -0.08, head_radius + 0.035), appearance.hair_colour)
    canvas.fill_shape(np.maximum(head_sdf, canvas.make_disc(0, 0.14, 0.39)), skin_texture)
    part_labels[canvas.image[..., 3] > 0.5] = 1
    nose_sdf = canvas.make_capsule((0, -0.01), (0, 0.065), 0.016, 0.034)
    canvas.fill_shape(nose_sdf, 0.92 * skin_colour)
    for side_index, sign in enumerate((-1, 1)):
        brow_sdf = canvas.make_capsule((sign * (eye_x - 0.05), -0.125), (sign * (eye_x + 0.06), -0.122), 0.014, 0.009)
        eye_sdf = canvas.make_capsule((sign * eye_x - 0.02, -0.057), (sign * eye_x + 0.02, -0.057), 0.026, 0.026)
        canvas.fill_shape(brow_sdf, 0.6 * np.array(appearance.hair_colour), is_shaded=False)
        canvas.fill_shape(eye_sdf, WHITE)
        canvas.fill_shape(canvas.make_disc(sign * eye_x, -0.057, 0.018), EYE_COLOUR, is_shaded=False)
        part_labels[brow_sdf < 0] = 2 + side_index
        part_labels[eye_sdf < 0] = 4 + side_index
    mouth_sdf = (np.hypot(canvas.x / 3.4, canvas.y - 0.17) - 0.027) * 1.5
    canvas.fill_shape(mouth_sdf, (186, 84, 88))
    canvas.fill_shape(canvas.make_capsule((-0.082, 0.17), (0.082, 0.17), 0.007, 0.007), (70, 24, 32), is_shaded=False)
    part_labels[mouth_sdf < 0] = 6
    return part_labels


def _compute_deformation(canvas: Canvas, unit_weights: dict[str, float]) -> np.ndarray:
    """Sum the action units in `unit_weights` into the full-intensity displacement of each pixel of `canvas`."""
    deformation = np.zeros((*canvas.x.shape, 2))
    for unit, weight in unit_weights.items():
        for (x, y), (sigma_x, sigma_y), (u, v) in ACTION_UNITS[unit]:
            for sign in (-1, 1):
                gaussian = np.exp(-(((canvas.x - sign * x) / sigma_x) ** 2 + ((canvas.y - y) / sigma_y) ** 2) / 2)
                deformation += weight * gaussian[..., None] * (sign * u, v)
    return (canvas.scale * deformation).astype(np.float32)


def _invert_deformation(target_grid: np.ndarray, intensity: float, deformation: np.ndarray) -> np.ndarray:
    """Solve p + `intensity` × `deformation`(p) = `target_grid` for the neutral-face positions p."""
    target_grid = target_grid.astype(np.float32)
    source_grid = target_grid
    for _ in range(16):  # a fixed-point iteration, damped by 1/2 so that it converges at a local stretch of 2
        source_grid = (source_grid + target_grid - np.float32(intensity) * _sample_image(deformation, source_grid)) / 2
    return source_grid


def _sample_image(image: np.ndarray, grid: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(image, grid[..., 0], grid[..., 1], interpolation)
