"""Backward warping, and geometric transforms of images and flow fields."""

import cv2
import numpy as np


def validate_flow(flow: np.ndarray) -> np.ndarray:
    """Return `flow` as float32. Raise `ValueError` if its shape is not (..., H, W, 2)."""
    flow = np.asarray(flow, dtype=np.float32)
    if flow.ndim < 3 or flow.shape[-1] != 2:
        raise ValueError(f"Flow must have shape (..., H, W, 2), got {flow.shape}.")
    return flow


def resize_images(images: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize `images` (..., H, W, C) to `height` and `width`. Downscaling uses area averaging, to avoid aliasing."""
    input_height, input_width, channel_count = images.shape[-3:]
    interpolation = cv2.INTER_LINEAR if height >= input_height and width >= input_width else cv2.INTER_AREA
    resized_images = np.empty((*images.shape[:-3], height, width, channel_count), images.dtype)
    for index in np.ndindex(images.shape[:-3]):
        resized_image = cv2.resize(images[index], (width, height), interpolation=interpolation)
        resized_images[index] = resized_image.reshape(height, width, -1)
    return resized_images


def resize(field: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize flow, and scale its vectors to the new pixel size.

    Args:
        field: Flow in pixels, shape (..., H, W, 2).
        height: The output height.
        width: The output width.

    Returns:
        float32 flow in output pixels, shape (..., height, width, 2).
    """
    field = validate_flow(field)
    vector_scale = np.array([width / field.shape[-2], height / field.shape[-3]], np.float32)  # for (u, v)
    return resize_images(field, height, width) * vector_scale


def flip_images(images: np.ndarray) -> np.ndarray:
    """Return a horizontally flipped copy of `images` (..., H, W, C). OpenCV is several times faster than NumPy here."""
    return cv2.flip(images.reshape(-1, *images.shape[-2:]), 1).reshape(images.shape)


def flip(field: np.ndarray) -> np.ndarray:
    """Flip flow horizontally: reverse its columns, and negate u.

    Args:
        field: Flow in pixels, shape (..., H, W, 2).

    Returns:
        The float32 flow of the horizontally flipped video, of the same shape.
    """
    flipped_flow = flip_images(validate_flow(field))
    flipped_flow[..., 0] *= -1
    return flipped_flow


def warp(picture: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Backward-warp an image by flow: result[y, x] = picture[y + v, x + u].

    Warping the second frame by the flow from the first to the second reconstructs the first. Sampling is bilinear, and
    coordinates outside the image are clamped to its border.

    Args:
        picture: An image or a batch of images, shape (..., H, W) or (..., H, W, C).
        field: Flow in pixels, shape (..., H, W, 2), with the same leading dimensions.

    Returns:
        The warped images, with the shape and dtype of `picture`.
    """
    images = np.asarray(picture)
    field = validate_flow(field)
    if images.shape[: field.ndim - 1] != field.shape[:-1]:
        raise ValueError(
            f"Cannot warp picture of shape {images.shape} by field of shape {field.shape}: "
            f"expected the shape of picture to start with {field.shape[:-1]}."
        )
    y, x = np.indices(field.shape[-3:-1], dtype=np.float32)
    warped_images = np.empty_like(images)
    for index in np.ndindex(field.shape[:-3]):
        u = field[index][..., 0]
        v = field[index][..., 1]
        warped_image = cv2.remap(images[index], x + u, y + v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        warped_images[index] = warped_image.reshape(images[index].shape)
    return warped_images
