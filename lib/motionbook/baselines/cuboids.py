"""A bag of visual words over cuboid features (Dollár et al., VS-PETS 2005), with the released code's parameters."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from motionbook.data import Recording
from motionbook.data.frame_store import GreyFrameStore, store_grey_frames
from motionbook.data.preprocessing import fill_cache
from motionbook.data.sources import open_frame_stream
from motionbook.threads import limit_to_one_thread

SPATIAL_SIGMA = 2  # pixels, of the Gaussian filter
TEMPORAL_TAU = 3  # frames, of the Gabor filters
RESPONSE_THRESHOLD = 2e-4
CUBOID_RADII = np.array([9, 6, 6])  # frames, rows, columns
MAX_CUBOIDS_PER_VIDEO = 200
TRAINING_SAMPLE_SIZE = 3000  # cuboids for fitting PCA and k-means
MAX_PCA_COMPONENTS = 100
CHUNK_FRAMES = 500  # frames filtered per chunk, which bounds memory use
CHUNK_OVERLAP_FRAMES = 2 * TEMPORAL_TAU + 2  # radius of the Gabor filters plus that of the maximum filter
CACHE_KEY = ("cuboids", 1)


def compute_response(grey_frames: np.ndarray) -> np.ndarray:
    """Compute the detector response of uint8 `grey_frames` (T, H, W): the energy of a temporal Gabor filter pair."""
    t = np.arange(-2 * TEMPORAL_TAU, 2 * TEMPORAL_TAU + 1)
    envelope = np.exp(-(t**2) / (2 * TEMPORAL_TAU) ** 2)
    phase = np.pi * t / TEMPORAL_TAU
    blurred_frames = np.stack(
        [cv2.GaussianBlur(frame / np.float32(127.5), (0, 0), SPATIAL_SIGMA) for frame in grey_frames]
    )
    response = np.zeros_like(blurred_frames)
    for kernel in (np.cos(phase) * envelope, np.sin(phase) * envelope):
        kernel -= kernel.mean()
        response += ndimage.convolve1d(blurred_frames, kernel / np.abs(kernel).sum(), axis=0) ** 2
    return response


def detect_interest_points(grey_frames: np.ndarray | GreyFrameStore) -> np.ndarray:
    """Detect spatiotemporal interest points: the local maxima of the cuboid detector's response.

    Args:
        grey_frames: uint8 greyscale video, shape (T, H, W).

    Returns:
        Integer (t, y, x) coordinates in order of decreasing response, shape (N, 3), with N at most 200.
    """
    peak_coordinates = []
    peak_responses = []
    for chunk_start in range(0, len(grey_frames), CHUNK_FRAMES):
        padded_start = max(0, chunk_start - CHUNK_OVERLAP_FRAMES)
        response = compute_response(grey_frames[padded_start : chunk_start + CHUNK_FRAMES + CHUNK_OVERLAP_FRAMES])
        is_local_maximum = response == ndimage.maximum_filter(response, (5, 5, 5))
        peaks = np.argwhere(is_local_maximum & (response > RESPONSE_THRESHOLD))
        peaks = peaks[(peaks[:, 0] + padded_start) // CHUNK_FRAMES == chunk_start // CHUNK_FRAMES]  # drop the overlap
        peak_coordinates.append(peaks + np.array([padded_start, 0, 0]))
        peak_responses.append(response[tuple(peaks.T)])
    top_indices = np.argsort(-np.concatenate(peak_responses), kind="stable")[:MAX_CUBOIDS_PER_VIDEO]
    return np.concatenate(peak_coordinates)[top_indices]


def extract_cuboids(recording: Recording) -> np.ndarray:
    """Return the greyscale cuboid around each interest point of `recording`, as uint8 (N, 19, 13, 13). Cached."""

    def compute_arrays() -> dict[str, np.ndarray]:
        with store_grey_frames(open_frame_stream(recording.source, fps=25, short_side=120).frames) as grey_frames:
            return {"cuboids": _crop_cuboids(grey_frames, detect_interest_points(grey_frames))}

    return recording.load_or_compute(CACHE_KEY, compute_arrays)["cuboids"]


def _crop_cuboids(grey_frames: GreyFrameStore, interest_points: np.ndarray) -> np.ndarray:
    """Return the cuboid around each (t, y, x) of `interest_points`, reflecting `grey_frames` at its boundaries."""
    cuboid_shape = tuple(2 * CUBOID_RADII + 1)
    cuboids = np.empty((len(interest_points), *cuboid_shape), np.uint8)
    chunk_indices = interest_points[:, 0] // CHUNK_FRAMES
    for chunk_index in np.unique(chunk_indices):
        start = max(0, chunk_index * CHUNK_FRAMES - CUBOID_RADII[0])
        stop = (chunk_index + 1) * CHUNK_FRAMES + CUBOID_RADII[0]
        padded_frames = np.pad(grey_frames[start:stop], np.stack([CUBOID_RADII, CUBOID_RADII], axis=1), "symmetric")
        windows = np.lib.stride_tricks.sliding_window_view(padded_frames, cuboid_shape)
        is_in_chunk = chunk_indices == chunk_index
        t, y, x = interest_points[is_in_chunk].T
        cuboids[is_in_chunk] = windows[t - start, y, x]
    return cuboids


def compute_gradient_descriptors(cuboids: np.ndarray) -> np.ndarray:
    """Return the flattened, L2-normalised intensity gradients of `cuboids` (N, T, H, W), shape (N, 3 * T * H * W)."""
    gradients = np.stack([np.gradient(cuboids.astype(np.float32), axis=axis) for axis in (1, 2, 3)], axis=1)
    descriptors = gradients.reshape(len(cuboids), 3 * np.prod(cuboids.shape[1:]))
    return descriptors / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-6)


class CuboidWords:
    """A bag-of-visual-words model: PCA and k-means over cuboid descriptors, fitted by the constructor.

    Args:
        videos: The training recordings. Their labels are not used.
        vocabulary_size: The maximum number of k-means clusters (visual words).
        mirror: Whether to flip half of the training cuboids horizontally.
        seed: The random seed of the cuboid sampling, PCA and k-means.
    """

    @limit_to_one_thread
    def __init__(
        self, videos: Sequence[Recording], vocabulary_size: int = 250, mirror: bool = False, seed: int = 0
    ) -> None:
        fill_cache(extract_cuboids, CACHE_KEY, videos, jobs=-1, progress=False)
        rng = np.random.default_rng(seed)
        cuboids_per_video = math.ceil(TRAINING_SAMPLE_SIZE / len(videos))
        cuboids = np.concatenate(
            [rng.permutation(extract_cuboids(recording))[:cuboids_per_video] for recording in videos]
        )
        if len(cuboids) < 2:
            raise ValueError(
                f"Cannot fit a cuboid vocabulary: the {len(videos)} video(s) yield {len(cuboids)} interest points, "
                "expected at least 2."
            )
        if mirror:
            cuboids[::2] = cuboids[::2, ..., ::-1]
        component_count = min(MAX_PCA_COMPONENTS, len(cuboids))
        self.pca = PCA(component_count, svd_solver="randomized", iterated_power=1, random_state=seed)
        descriptors = self.pca.fit_transform(compute_gradient_descriptors(cuboids))
        self.kmeans = KMeans(min(vocabulary_size, len(cuboids) // 2), random_state=seed).fit(descriptors)

    @limit_to_one_thread
    def transform(self, videos: Sequence[Recording], mirrored: bool = False) -> np.ndarray:
        """Compute the histogram of visual words of each video.

        Args:
            videos: N recordings.
            mirrored: Whether to flip every cuboid horizontally first.

        Returns:
            Unnormalised counts, shape (N, number of visual words).
        """
        fill_cache(extract_cuboids, CACHE_KEY, videos, jobs=-1, progress=False)
        histograms = np.zeros((len(videos), self.kmeans.n_clusters))
        for histogram, recording in zip(histograms, videos, strict=True):
            cuboids = extract_cuboids(recording)
            if len(cuboids):
                descriptors = compute_gradient_descriptors(cuboids[..., ::-1] if mirrored else cuboids)
                np.add.at(histogram, self.kmeans.predict(self.pca.transform(descriptors)), 1)
        return histograms
