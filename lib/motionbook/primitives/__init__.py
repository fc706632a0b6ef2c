"""Motion primitives (Yang, Saleemi and Shah, 2013): an unsupervised vocabulary of Gaussian mixtures of optical flow."""

from motionbook.primitives import mixtures, strings, vocabulary
from motionbook.primitives.actor_flow import ActorFlow, measure, moving
from motionbook.primitives.comparison import (
    REPRESENTATIONS,
    VideoDescriptors,
    compute_histogram_similarity,
    compute_similarity,
    group,
    pairwise,
    predict_kernel_ridge,
    predict_nearest_neighbour,
)
from motionbook.primitives.components import FlowPoints, find_components, find_points, fit_clip_components, rescale
from motionbook.primitives.instances import MotionInstances, compute_component_distances, find_instances, graph
from motionbook.primitives.limits import MAX_VIDEOS, check_video_count
from motionbook.primitives.mixtures import Mixture
from motionbook.primitives.model import SUBJECTS, MotionPrimitives, NoMotionError, get_subject, model_for
from motionbook.primitives.preprocessing import Box, camera_motion, follow, motion_blobs, read_grey_frames
from motionbook.primitives.recipes import CLIP_FRAMES, FPS, RECIPES, Recipe
from motionbook.primitives.recogniser import NO_MOTION_LABEL, Recogniser
from motionbook.primitives.vocabulary import compute_expected_flow, describe_primitive

load = MotionPrimitives.load

__all__ = [
    "CLIP_FRAMES",
    "FPS",
    "MAX_VIDEOS",
    "NO_MOTION_LABEL",
    "RECIPES",
    "REPRESENTATIONS",
    "SUBJECTS",
    "ActorFlow",
    "Box",
    "FlowPoints",
    "Mixture",
    "MotionInstances",
    "MotionPrimitives",
    "NoMotionError",
    "Recipe",
    "Recogniser",
    "VideoDescriptors",
    "camera_motion",
    "check_video_count",
    "compute_component_distances",
    "compute_expected_flow",
    "compute_histogram_similarity",
    "compute_similarity",
    "describe_primitive",
    "find_components",
    "find_instances",
    "find_points",
    "fit_clip_components",
    "follow",
    "get_subject",
    "graph",
    "group",
    "load",
    "measure",
    "mixtures",
    "model_for",
    "motion_blobs",
    "moving",
    "pairwise",
    "predict_kernel_ridge",
    "predict_nearest_neighbour",
    "read_grey_frames",
    "rescale",
    "strings",
    "vocabulary",
]
