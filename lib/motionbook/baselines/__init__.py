"""Baseline methods for comparison with those of the two papers."""

from motionbook.baselines.cuboids import CuboidWords, detect_interest_points
from motionbook.baselines.flow_histogram import compute_binned_flow, flow_histograms
from motionbook.baselines.warping import warp_first_frame

__all__ = ["CuboidWords", "compute_binned_flow", "detect_interest_points", "flow_histograms", "warp_first_frame"]
