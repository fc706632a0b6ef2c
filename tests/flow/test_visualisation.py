import numpy as np

from motionbook import flow


def test_colour_maps_direction_to_hue_and_speed_to_saturation():
    image = flow.colour([[[0, 0], [2, 0], [1, 0], [-2, 0], [np.nan, 0]]], limit=2)
    zero_rgb, right_rgb, half_speed_rgb, left_rgb, unknown_rgb = image[0].tolist()
    assert zero_rgb == [255, 255, 255]
    assert right_rgb == [255, 0, 0]
    assert half_speed_rgb == [255, 128, 128]
    assert unknown_rgb == [0, 0, 0]
    assert (left_rgb[0], left_rgb[2]) == (0, 255)


def test_colour_maps_zero_flow_to_white_with_default_limit():
    assert (flow.colour(np.zeros((2, 2, 2))) == 255).all()
