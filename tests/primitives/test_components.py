import numpy as np

from motionbook import primitives
from motionbook.primitives.components import unscale_velocity


def test_unscale_velocity_inverts_rescale():
    recipe = primitives.RECIPES["tuned"]
    points = np.random.default_rng(0).normal(size=(9, 4))
    scaled_velocities = primitives.rescale(points, recipe)[:, 2:]
    np.testing.assert_allclose(unscale_velocity(scaled_velocities, recipe), points[:, 2:], rtol=1e-5)
