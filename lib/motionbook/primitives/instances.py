"""Instances of primitives: chains of components linked across consecutive clips, and their cached extraction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from motionbook.data import Recording
from motionbook.data.preprocessing import fill_cache
from motionbook.primitives.actor_flow import measure_blocks
from motionbook.primitives.components import FlowPoints, find_components, find_points_in_blocks
from motionbook.primitives.mixtures import Mixture, compute_squared_mahalanobis, concatenate_mixtures
from motionbook.primitives.recipes import Recipe
from motionbook.threads import limit_to_one_thread

CACHE_VERSION = 1  # increment when a step of `InstanceExtractor` changes its results


class MotionInstances(NamedTuple):
    """The Z Gaussian components of one video, grouped into instances. It is independent of any vocabulary.

    Attributes:
        components: The components of all clips, in clip order.
        clip_indices: The clip index of each component, shape (Z,).
        instance_indices: The instance index of each component, or -1 if it is unassigned, shape (Z,).
        clip_count: The number of clips in the video.
    """

    components: Mixture
    clip_indices: np.ndarray
    instance_indices: np.ndarray
    clip_count: int

    @property
    def instance_weights(self) -> np.ndarray:
        """The total component weight of each instance, shape (instances,)."""
        return np.bincount(self.instance_indices + 1, self.components.weights)[1:]

    @property
    def instance_count(self) -> int:
        """The number of instances."""
        return len(self.instance_weights)

    def get_instance(self, index: int) -> Mixture:
        """Return the components of the instance at `index`."""
        return self.components.take(self.instance_indices == index)

    def take_clips(self, start: int, stop: int) -> "MotionInstances":
        """Return the components of the clips from `start` to `stop`, with clip indices counted from `start`."""
        rows = slice(*np.searchsorted(self.clip_indices, [start, stop]))
        clip_count = min(stop, self.clip_count) - start
        return MotionInstances(
            self.components.take(rows), self.clip_indices[rows] - start, self.instance_indices[rows], clip_count
        )

    def make_clip_weight_matrix(self) -> csr_array:
        """Return a sparse (clips, Z) matrix that holds each component's weight in the row of its clip."""
        component_count = len(self.clip_indices)
        coordinates = (self.clip_indices, np.arange(component_count))
        return csr_array((self.components.weights, coordinates), shape=(self.clip_count, component_count))

    def flip_horizontally(self) -> "MotionInstances":
        """Return the instances with x and u negated."""
        return self._replace(components=self.components.flip_horizontally())


def compute_component_distances(first: Mixture, second: Mixture) -> np.ndarray:
    """Compute the symmetrised squared Mahalanobis distance of each pair of components.

    Args:
        first: The M components of one clip.
        second: The N components of the next clip.

    Returns:
        Distances, shape (M, N).
    """
    forward = compute_squared_mahalanobis(first.means, second)  # second's covariances
    backward = compute_squared_mahalanobis(second.means, first).T
    return (forward + backward) / 4  # half their mean: the two variances add


def graph(clip_mixtures: Sequence[Mixture], link_threshold: float) -> coo_array:
    """Build the paper's graph G, whose edges link similar components of consecutive clips.

    Args:
        clip_mixtures: The result of `find_components`, with Z components in total.
        link_threshold: The squared Mahalanobis distance below which two components are linked.

    Returns:
        An upper triangular adjacency matrix, shape (Z, Z), with weights exp(−distance / link_threshold).
    """
    offsets = np.cumsum([0, *(len(mixture.weights) for mixture in clip_mixtures)])
    edges = [np.empty((0, 2), int)]
    edge_weights = [np.empty(0)]
    for clip_index, (mixture, next_mixture) in enumerate(pairwise(clip_mixtures)):
        distances = compute_component_distances(mixture, next_mixture)
        is_linked = distances < link_threshold
        edges.append(np.argwhere(is_linked) + offsets[clip_index : clip_index + 2])
        edge_weights.append(np.exp(-distances[is_linked] / link_threshold))
    return coo_array((np.concatenate(edge_weights), tuple(np.vstack(edges).T)), shape=(offsets[-1], offsets[-1]))


def find_instances(clip_mixtures: Sequence[Mixture], link_threshold: float) -> MotionInstances:
    """Find the connected components of `graph`, and keep the large ones as instances.

    An instance has at least 3 Gaussians, and more than 2 % of the weight of the largest instance.

    Args:
        clip_mixtures: The result of `find_components`.
        link_threshold: The squared Mahalanobis distance below which two components are linked.

    Returns:
        The instances, indexed in order of their first clip.
    """
    components = concatenate_mixtures(clip_mixtures)
    _, chain_indices = connected_components(graph(clip_mixtures, link_threshold), directed=False)
    chain_weights = np.bincount(chain_indices, components.weights)
    is_instance = (np.bincount(chain_indices) > 2) & (chain_weights > 0.02 * chain_weights.max(initial=0))
    instance_indices = np.where(is_instance, is_instance.cumsum() - 1, -1)[chain_indices]
    clip_indices = np.repeat(range(len(clip_mixtures)), [len(mixture.weights) for mixture in clip_mixtures])
    return MotionInstances(components, clip_indices, instance_indices, len(clip_mixtures))


@dataclass(frozen=True)
class InstanceExtractor:
    """The cached pipeline from a recording to its `MotionInstances`.

    Flow estimation dominates the run time, so the points have their own cache entry.
    """

    recipe: Recipe
    centre: bool | str = "auto"
    seed: int = 0

    def __call__(self, video: Recording) -> MotionInstances:
        """Load the instances of `video` from the cache, computing them on a miss."""
        arrays = video.load_or_compute(self._instances_key, lambda: self._compute_instance_arrays(video))
        components = Mixture(arrays["weights"], arrays["means"], arrays["covariances"])
        clip_count = int(arrays["clip_count"])
        return MotionInstances(components, arrays["clip_indices"], arrays["instance_indices"], clip_count)

    @limit_to_one_thread
    def fill_cache(self, videos: Sequence[Recording], jobs: int | None = -1, progress: bool = False) -> dict[str, str]:
        """Cache the instances of `videos` with `jobs` workers; return each unreadable video's error message by name."""
        return fill_cache(self, self._instances_key, videos, jobs, progress)

    @property
    def _normalised_recipe(self) -> Recipe:
        """The recipe with constants in the fields that do not affect instances, so that they share a cache entry."""
        return replace(self.recipe, name="", merge_threshold=1, soft=True)

    @property
    def _instances_key(self) -> tuple:
        return "motion", CACHE_VERSION, self._normalised_recipe, self.centre, self.seed

    @property
    def _points_key(self) -> tuple:
        recipe = replace(self._normalised_recipe, speed_exponent=1, velocity_scale=1, components=1, link_threshold=1)
        return "points", CACHE_VERSION, recipe, self.centre

    @limit_to_one_thread
    def _compute_instance_arrays(self, video: Recording) -> dict[str, np.ndarray]:
        blocks = measure_blocks(video, self.recipe, self.centre)  # lazy: a cache hit decodes nothing
        point_arrays = video.load_or_compute(
            self._points_key, lambda: find_points_in_blocks(blocks, self.recipe)._asdict()
        )
        clip_mixtures = find_components(FlowPoints(**point_arrays), self.recipe, self.seed)
        motion = find_instances(clip_mixtures, self.recipe.link_threshold)
        return motion.components._asdict() | {
            "clip_indices": np.asarray(motion.clip_indices, np.int32),
            "instance_indices": np.asarray(motion.instance_indices, np.int32),
            "clip_count": np.asarray(motion.clip_count, np.int32),
        }
