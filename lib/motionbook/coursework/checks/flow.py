"""The checks of assignment 1 (optical flow)."""

import numpy as np
from numpy.random import Generator

from motionbook.coursework.tasks import Answer, assert_close, assert_shape, assert_true, define_task, is_close

RESAMPLING_FUNCTIONS = (
    "map_coordinates",
    "geometric_transform",
    "interpn",
    "_evaluate_linear",
    "grid_sample",
    "grid_sampler",
    "grid_sampler_2d",
)


def _sample_pixel_grid(rng: Generator, min_height: int = 12) -> np.ndarray:
    """Return the (x, y) coordinates of an image of random size, shape (H, W, 2), with W > H >= `min_height`."""
    height = int(rng.integers(min_height, min_height + 4))
    width = height + int(rng.integers(2, 5))
    return np.moveaxis(np.indices((height, width))[::-1], 0, -1).astype(float)


def _evaluate_bilinear_image(points: np.ndarray) -> np.ndarray:
    """Return the channels (x, y, xy / 10) at `points`. Bilinear interpolation reproduces this image exactly."""
    return np.stack([points[..., 0], points[..., 1], points.prod(axis=-1) / 10], axis=-1)


@define_task("warp", marks=14, banned_functions=RESAMPLING_FUNCTIONS)
def check_warp(answer: Answer, rng: Generator) -> None:
    """Check the backward warp `answer` on integer, half-pixel and random flow, and at the border."""
    grid = _sample_pixel_grid(rng)
    image = rng.random((*grid.shape[:2], 3))
    interior = np.s_[3:-3, 3:-3]

    def shift_image(u: int, v: int) -> np.ndarray:
        return np.roll(image, (-v, -u), axis=(0, 1))[interior]

    def warp_by_constant_flow(u: float, v: float) -> np.ndarray:
        return assert_shape(answer(image, np.zeros_like(grid) + np.array([u, v])), image.shape)[interior]

    assert_close(
        warp_by_constant_flow(2, 1),
        shift_image(2, 1),
        "With (u, v) = (2, 1) everywhere, result[y, x] should be the image's pixel [y + 1, x + 2].",
        (shift_image(-2, -1), "You sampled at (x − u, y − v). Sample at (x + u, y + v)."),
        (shift_image(1, 2), "You swapped u and v: u is the displacement along the columns, which are axis 1."),
    )
    rounding_feedback = "You rounded to an integer pixel. Interpolate between the four neighbouring pixels."
    assert_close(
        warp_by_constant_flow(0.5, 0),
        (shift_image(0, 0) + shift_image(1, 0)) / 2,
        "A displacement of half a pixel should give the mean of two pixels.",
        (shift_image(0, 0), rounding_feedback),
        (shift_image(1, 0), rounding_feedback),
    )
    flow_field = rng.uniform(-2.5, 2.5, grid.shape)
    actual = assert_shape(answer(_evaluate_bilinear_image(grid), flow_field), image.shape)
    expected = _evaluate_bilinear_image((grid + flow_field).clip(0, grid[-1, -1]))
    assert_close(
        actual[interior],
        expected[interior],
        "The interpolation weights are incorrect. A nearer pixel has a larger weight.",
    )
    assert_close(
        actual,
        expected,
        "It is correct in the interior, but not at the border. Clip the coordinates to the image first.",
    )


@define_task("turn", marks=8)
def check_flow_rotation(answer: Answer, rng: Generator) -> None:
    """Check that `answer` rotates both the array and the vectors of a flow field by 90° anticlockwise."""
    shape = _sample_pixel_grid(rng).shape[:2]
    pixel_ids = np.arange(np.prod(shape)).reshape(shape)
    destination_ids = rng.permutation(pixel_ids.ravel())

    def compute_flow(id_image: np.ndarray) -> np.ndarray:
        """Return the displacement from each pixel of `id_image` to the pixel that has its destination ID."""
        positions = np.stack(np.unravel_index(np.argsort(id_image.ravel()), id_image.shape)[::-1], axis=-1)
        return (positions[destination_ids[id_image]] - positions[id_image]).astype(float)

    flow_field = compute_flow(pixel_ids)
    expected = compute_flow(np.rot90(pixel_ids))
    assert_close(
        answer(flow_field),
        expected,
        "The vectors are incorrect. After the rotation, rightward motion should point up.",
        (np.rot90(flow_field), "You rotated the array, but not the vectors in it."),
        (-expected, "Your vectors rotate clockwise, but the image rotates anticlockwise. v is positive downward."),
    )


@define_task("chain", marks=10, banned_functions=RESAMPLING_FUNCTIONS, allowed_functions=("warp",))
def check_flow_composition(answer: Answer, rng: Generator) -> None:
    """Check that `answer` composes two affine flow fields in the correct order."""
    grid = _sample_pixel_grid(rng, min_height=20)
    grid -= grid.mean(axis=(0, 1))
    interior = np.s_[7:-7, 7:-7]
    first_matrix, second_matrix = np.eye(2) + rng.uniform(-0.15, 0.15, (2, 2, 2))
    first_offset, second_offset = rng.uniform(-2, 2, (2, 2))
    first_flow = grid @ first_matrix + first_offset - grid
    second_flow = grid @ second_matrix + second_offset - grid
    expected = (grid @ first_matrix + first_offset) @ second_matrix + second_offset - grid
    reversed_composition = (grid @ second_matrix + second_offset) @ first_matrix + first_offset - grid
    assert_close(
        assert_shape(answer(first_flow, second_flow), grid.shape)[interior],
        expected[interior],
        "Follow the first flow field, sample the second at the displaced position, and return the total displacement.",
        (
            (first_flow + second_flow)[interior],
            "You added the flow fields at the same pixel. The second displacement starts where the first ends.",
        ),
        (reversed_composition[interior], "You applied the second flow field first."),
        tolerance=0.01,  # `flow.warp` quantises coordinates to 1/32 pixel
    )


@define_task("affine_motion", marks=12)
def check_affine_motion(answer: Answer, rng: Generator) -> None:
    """Check that `answer` recovers an exact affine motion, and is the least-squares solution under noise."""
    grid = _sample_pixel_grid(rng)
    expected = rng.uniform(-1, 1, (2, 3)) * [0.1, 0.1, 1]
    image_gradient = rng.normal(size=grid.shape)
    i_x, i_y = np.moveaxis(image_gradient, -1, 0)

    def compute_motion_term(matrix: np.ndarray) -> np.ndarray:
        """Return I_x u + I_y v for the affine flow of the 2×3 `matrix`."""
        return (image_gradient * (grid @ matrix[:, :2].T + matrix[:, 2])).sum(axis=-1)

    i_t = -compute_motion_term(expected)
    assert_close(
        answer(i_x, i_y, i_t),
        expected,
        "The derivatives come from an exactly affine motion, but your matrix differs from it.",
        (-expected, "Every sign is reversed. Negate I_t when you move it to the right-hand side."),
        (expected[:, [1, 0, 2]], "You swapped x and y: x is the column index."),
    )
    noisy_i_t = i_t + rng.normal(size=i_t.shape)
    actual = assert_shape(answer(i_x, i_y, noisy_i_t), (2, 3))

    def compute_squared_error(matrix: np.ndarray) -> float:
        return np.square(compute_motion_term(matrix) + noisy_i_t).sum()

    perturbed_errors = [
        compute_squared_error(actual + sign * 1e-3 * direction)
        for direction in np.eye(6).reshape(6, 2, 3)
        for sign in (-1, 1)
    ]
    assert_true(
        compute_squared_error(actual) <= min(perturbed_errors),
        "With noise, your matrix does not minimise the squared error over all pixels.",
    )


@define_task("horn_schunck", marks=16)
def check_horn_schunck(answer: Answer, rng: Generator) -> None:
    """Check that `answer` recovers a constant flow, and converges to a stationary point of the Horn-Schunck energy."""
    shape = _sample_pixel_grid(rng, min_height=7).shape
    alpha = rng.uniform(2, 4)
    image_gradient = rng.normal(size=shape)
    image_gradient[2:5, 2:5] = 0  # a textureless patch, where only the smoothness term determines the flow
    translation = rng.uniform(0.5, 1.5, 2) * [1, -2]

    def estimate_flow(i_t: np.ndarray) -> np.ndarray:
        return assert_shape(answer(image_gradient[..., 0], image_gradient[..., 1], i_t, alpha, 600), shape)

    expected = np.broadcast_to(translation, shape)
    assert_close(
        estimate_flow(-image_gradient @ translation),
        expected,
        "The motion here is one translation, so the flow should be constant, in a textureless patch and at the border.",
        (-expected, "Every sign is reversed. Check the sign of I_t."),
        (expected[..., ::-1], "You returned (v, u). The order is (u, v)."),
        tolerance=1e-2,
    )
    random_i_t = rng.normal(size=shape[:2])

    def compute_energy(flow_field: np.ndarray) -> float:
        data_term = np.square((image_gradient * flow_field).sum(axis=-1) + random_i_t).sum()
        smoothness_term = sum(np.square(np.diff(flow_field, axis=axis)).sum() for axis in (0, 1))
        return data_term + alpha / 4 * smoothness_term

    actual = estimate_flow(random_i_t)
    # The energy is quadratic, so central differences with a unit step give its exact gradient.
    unit_steps = np.eye(image_gradient.size).reshape(-1, *shape)
    differences = [compute_energy(actual + step) - compute_energy(actual - step) for step in unit_steps]
    energy_gradient = np.reshape(differences, shape) / 2
    assert_true(
        is_close(energy_gradient[1:-1, 1:-1], 0, tolerance=1e-2),
        "It does not converge to the minimum of the energy. Check how alpha enters the update.",
    )
    assert_true(
        is_close(energy_gradient, 0, tolerance=1e-2),
        "It is incorrect only at the border. Replace a missing neighbour with the pixel itself.",
    )
