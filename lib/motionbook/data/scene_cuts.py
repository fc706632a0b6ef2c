"""Detection of hard cuts: a peak in the frame difference that no motion explains."""

import cv2
import numpy as np

from motionbook import flow, video
from motionbook.flow.transforms import resize_images

CONTEXT_PAIRS = 4  # on each side of a pair; more than a run of duplicated frames
MIN_RMS_DIFFERENCE = 8  # grey levels
MIN_PEAK_RATIO = 2  # of the squared difference at a cut to that of the neighbouring pairs
COMPARISON_SIDE = 96  # pixels: the short side at which two frames are compared
PATCH_SIZE = (9, 9)
MIN_PATCH_VARIANCE = 9  # squared grey levels; a flatter patch carries no evidence
MIN_PATCH_CORRELATION = 0.8
MIN_MATCHED_FRACTION = 0.4  # of the textured patches; in UCF101, cuts reach 0.3 and fast motion stays above 0.5


def find_scene_cuts(frames: np.ndarray, differences: np.ndarray) -> np.ndarray:
    """Return a bool mask, shape (T-1,), of the pairs of RGB or grey `frames` that belong to different shots.

    `differences` is the sum of squared differences of each pair. Only its peaks are examined.
    """
    is_cut = np.zeros(len(differences), bool)
    padded_differences = np.pad(differences, CONTEXT_PAIRS)
    for t in np.flatnonzero(differences > MIN_RMS_DIFFERENCE**2 * frames[0].size):
        neighbours = np.delete(padded_differences[t : t + 2 * CONTEXT_PAIRS + 1], CONTEXT_PAIRS)
        reference = np.sort(neighbours)[-2]  # the largest may be another cut
        if differences[t] > MIN_PEAK_RATIO * reference:
            is_cut[t] = _compute_matched_fraction(frames[t : t + 2]) < MIN_MATCHED_FRACTION
    return is_cut


def _compute_matched_fraction(frame_pair: np.ndarray) -> float:
    """Return the fraction of textured patches that correlate across `frame_pair`, with or without motion compensation.

    Correlation is invariant to a flash or a change of exposure.
    """
    frame_pair = video.validate_frames(frame_pair)
    height, width = frame_pair.shape[1:3]
    frame_pair = resize_images(frame_pair, *video.compute_scaled_size(height, width, COMPARISON_SIDE))
    frame, next_frame = frame_pair.mean(axis=-1, dtype=np.float32)
    compensated_frame = flow.warp(next_frame, flow.estimate(frame_pair, "dis")[0])
    variance = np.maximum(_compute_covariance(frame, frame), _compute_covariance(next_frame, next_frame))
    is_textured = variance > MIN_PATCH_VARIANCE
    is_matched = _find_correlated_patches(frame, next_frame) | _find_correlated_patches(frame, compensated_frame)
    return float(is_matched[is_textured].mean()) if is_textured.any() else 1.0


def _find_correlated_patches(image: np.ndarray, other_image: np.ndarray) -> np.ndarray:
    """Return a bool mask of the pixels whose patches correlate between the two images."""
    variance_product = _compute_covariance(image, image) * _compute_covariance(other_image, other_image)
    return _compute_covariance(image, other_image) > MIN_PATCH_CORRELATION * np.sqrt(variance_product.clip(min=1))


def _compute_covariance(image: np.ndarray, other_image: np.ndarray) -> np.ndarray:
    """Return the covariance of the two images over the patch around each pixel."""
    return cv2.blur(image * other_image, PATCH_SIZE) - cv2.blur(image, PATCH_SIZE) * cv2.blur(other_image, PATCH_SIZE)
