"""Backgrounds of the puppet videos: two photographs and three procedural textures.

The photographs are distributed with scikit-learn, under CC BY 2.0: china.jpg by danielbuechele and flower.jpg by
vultilion, both on Flickr. They are cropped and lightened here.
"""

from functools import cache

import cv2
import numpy as np

SCENES = ("pagoda", "garden", "bricks", "hills", "planks")
FLOOR_COLOURS = ((196, 186, 168), (150, 176, 120), (176, 176, 182), (160, 196, 118), (206, 176, 134))
HORIZON_Y = 0.8  # the top of the floor, as a fraction of the frame height from the top


def render_background(scene: str, resolution: int, rng: np.random.Generator) -> np.ndarray:
    """Render a background image.

    Args:
        scene: One of `SCENES`.
        resolution: The side of the square image, in pixels.
        rng: The generator for the crop and the texture, which do not depend on `resolution`.

    Returns:
        An RGB image, float32 (resolution, resolution, 3), from 0 to 255.
    """
    y, x = (np.mgrid[:resolution, :resolution][..., None] + 0.5) / resolution
    if scene in ("pagoda", "garden"):
        wall = _crop_photograph("china.jpg" if scene == "pagoda" else "flower.jpg", resolution, rng)
    else:
        render_texture = {"bricks": _render_bricks, "hills": _render_hills, "planks": _render_planks}[scene]
        wall = render_texture(x + rng.random(), y, rng)
        wall = wall + 4 * _sample_smooth_noise(resolution, 48, 48, rng)
    floor = np.array(FLOOR_COLOURS[SCENES.index(scene)]) * (0.82 + 1.3 * (y - HORIZON_Y))
    floor = floor + 6 * _sample_smooth_noise(resolution, 64, 24, rng)
    return np.where(y < HORIZON_Y, wall, floor).clip(0, 255).astype(np.float32)


def _sample_smooth_noise(resolution: int, row_count: int, column_count: int, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal((row_count, column_count))
    return cv2.resize(noise, (resolution, resolution), interpolation=cv2.INTER_CUBIC)[..., None]


@cache
def _load_photograph(file_name: str) -> np.ndarray:
    from sklearn.datasets import load_sample_image  # slow to import, and not needed on a flow cache hit

    return load_sample_image(file_name)


def _crop_photograph(file_name: str, resolution: int, rng: np.random.Generator) -> np.ndarray:
    photograph = _load_photograph(file_name)
    crop_side = int(rng.integers(300, 400))
    top = rng.integers(photograph.shape[0] - crop_side)
    left = rng.integers(photograph.shape[1] - crop_side)
    crop = photograph[top : top + crop_side, left : left + crop_side]
    image = cv2.resize(crop, (resolution, resolution), interpolation=cv2.INTER_AREA)
    blend_weight = 0.42 if file_name == "china.jpg" else 0.58  # for contrast with the puppet; flower.jpg is darker
    return (1 - blend_weight) * image + blend_weight * np.array([226, 236, 232])


def _render_bricks(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    row, y_fraction = np.divmod(y * 11, 1)
    column, x_fraction = np.divmod(x * 5 + row / 2, 1)
    brightness = rng.uniform(0.92, 1.05, (12, 18))[row.astype(int), column.astype(int)]
    edge_distance = np.minimum(
        np.minimum(y_fraction, 1 - y_fraction) / 0.07, np.minimum(x_fraction, 1 - x_fraction) / 0.03
    )
    mortar_mask = np.clip(1.5 - edge_distance, 0, 1)
    return (1 - mortar_mask) * brightness * rng.normal((222, 180, 158), 7) + mortar_mask * np.array([238, 230, 218])


def _render_hills(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    resolution = len(x)
    image = (1 - y / 0.7) * rng.normal((150, 200, 240), 7) + y / 0.7 * np.array([246, 240, 226])
    image = image + 70 * np.clip(_sample_smooth_noise(resolution, 9, 4, rng) - 0.3, 0, 0.6)  # clouds
    for mean_y, colour in ((0.52, (176, 198, 212)), (0.62, (158, 194, 174)), (0.73, (138, 184, 136))):
        ridge_y = mean_y + 0.045 * np.sin(rng.uniform(4, 8) * x + rng.uniform(0, 7))
        ridge_y += 0.012 * np.sin(21 * x + 40 * mean_y)
        hill_mask = np.clip((y - ridge_y) * resolution + 0.5, 0, 1)
        image = (1 - hill_mask) * image + hill_mask * np.array(colour)
    return image


def _render_planks(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    plank_index, x_fraction = np.divmod(x * 7, 1)
    brightness = rng.uniform(0.94, 1.04, 15)[plank_index.astype(int)] - 0.06 * y
    gap_mask = np.clip(1.5 - np.minimum(x_fraction, 1 - x_fraction) / 0.04, 0, 1)
    image = brightness * (1 - 0.2 * gap_mask) * rng.normal((196, 218, 216), 9)
    return image + 4 * _sample_smooth_noise(len(x), 5, 64, rng)
