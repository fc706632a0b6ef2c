"""Classical flow estimators. Each maps two uint8 greyscale frames (H, W) to the flow from the first to the second."""

import cv2
import numpy as np

from motionbook.flow.transforms import warp

PROPAGATION_DISTANCES = (4, 10)  # pixels
PROPAGATION_COST_RATIO = 0.9  # a neighbour's vector must reduce the matching cost to below this fraction


def estimate_lucas_kanade(
    first_frame: np.ndarray, second_frame: np.ndarray, window_size: int = 11, stride: int = 1
) -> np.ndarray:
    """Estimate flow at every `stride`-th pixel by pyramidal Lucas-Kanade (1981). Untracked pixels get zero flow."""
    y, x = np.indices(first_frame.shape, dtype=np.float32)[:, ::stride, ::stride]
    start_points = np.stack([x, y], axis=-1).reshape(-1, 1, 2)
    end_points, is_tracked, _ = cv2.calcOpticalFlowPyrLK(
        first_frame, second_frame, start_points, start_points.copy(), winSize=(window_size, window_size), maxLevel=3
    )
    return np.where(is_tracked[..., None], end_points - start_points, 0).reshape(*x.shape, 2)


def estimate_farneback(first_frame: np.ndarray, second_frame: np.ndarray) -> np.ndarray:
    """Estimate flow from `first_frame` to `second_frame` by polynomial expansion (Farnebäck 2003)."""
    return cv2.calcOpticalFlowFarneback(
        first_frame,
        second_frame,
        np.zeros((*first_frame.shape, 2), np.float32),
        pyr_scale=0.5,
        levels=3,
        winsize=15,
        iterations=3,
        poly_n=5,
        poly_sigma=1.1,
        flags=0,
    )


def estimate_dis(
    first_frame: np.ndarray,
    second_frame: np.ndarray,
    patch_size: int = 8,
    patch_stride: int = 3,
    refinement_iterations: int = 10,
) -> np.ndarray:
    """Estimate flow by dense inverse search (Kroeger et al. 2016), coarse to fine, down to full resolution."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    estimator.setFinestScale(0)
    estimator.setPatchSize(patch_size)
    estimator.setPatchStride(patch_stride)
    estimator.setVariationalRefinementIterations(refinement_iterations)
    return estimator.calc(first_frame, second_frame, np.zeros((*first_frame.shape, 2), np.float32))


def estimate_variational(
    first_frame: np.ndarray,
    second_frame: np.ndarray,
) -> np.ndarray:
    """Estimate flow in EpicFlow's three stages, using only OpenCV's main modules.

    Match patches, align motion boundaries with image edges, and minimise the
    energy of Brox et al. (2004).

    Args:
        first_frame: uint8 greyscale, shape (H, W).
        second_frame: The next frame, of the same shape.

    Returns:
        float32 flow in pixels, shape (H, W, 2).
    """
    flow = estimate_dis(
        first_frame,
        second_frame,
        patch_size=6,
        patch_stride=2,
        refinement_iterations=5,
    )
    refinement = cv2.VariationalRefinement.create()
    for _ in range(2):
        flow = _propagate_neighbours(first_frame, second_frame, flow)
        flow = cv2.merge([cv2.medianBlur(channel, 5) for channel in cv2.split(flow)])
        flow = refinement.calc(first_frame, second_frame, flow)
    return flow


def _propagate_neighbours(first_frame: np.ndarray, second_frame: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Replace each vector of `flow` by that of a neighbour at `PROPAGATION_DISTANCES` with a lower matching cost.

    Patch matching blurs motion boundaries, by more than the local updates of variational refinement can correct.
    """
    target = first_frame.astype(np.float32)
    source = second_frame.astype(np.float32)

    def compute_matching_cost(candidate_flow: np.ndarray) -> np.ndarray:
        return cv2.blur(cv2.absdiff(warp(source, candidate_flow), target), (3, 3))

    height, width = first_frame.shape
    padding = max(PROPAGATION_DISTANCES)
    padded_flow = cv2.copyMakeBorder(flow, padding, padding, padding, padding, cv2.BORDER_REPLICATE)
    best_flow = flow.copy()
    min_cost = PROPAGATION_COST_RATIO * compute_matching_cost(flow)
    for distance in PROPAGATION_DISTANCES:
        for dy, dx in ((distance, 0), (-distance, 0), (0, distance), (0, -distance)):
            candidate_flow = padded_flow[padding + dy : padding + dy + height, padding + dx : padding + dx + width]
            cost = compute_matching_cost(candidate_flow)
            cv2.copyTo(candidate_flow, (cost < min_cost).view(np.uint8), best_flow)
            min_cost = np.minimum(cost, min_cost)
    return best_flow
