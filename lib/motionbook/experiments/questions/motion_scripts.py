"""Conversion between clips of flow and strings of motion primitives, in both directions."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from motionbook import data, flow, gan, primitives
from motionbook.primitives.mixtures import Mixture, concatenate_mixtures
from motionbook.primitives.preprocessing import FLOW_STRIDE, make_full_frame_box
from motionbook.primitives.vocabulary import compute_soft_activations
from motionbook.threads import limit_to_one_thread

PHASE_WINDOW_STD = 0.2  # of the Gaussian window that selects the active components, as a fraction of the primitive
DENSITY_THRESHOLD = 0.4  # TextureGAN generates a body wherever flow is non-zero, so low-density flow is zeroed
MIN_RELATIVE_ACTIVATION = 0.01  # weaker components are not rendered


def learn_vocabulary(videos: Sequence[data.Recording], size: gan.Size, seed: int = 0) -> primitives.MotionPrimitives:
    """Learn motion primitives from one clip of each video, cropped as a generator's training clips are.

    Args:
        videos: The training videos.
        size: The generator's clip length and frame rate.
        seed: The `random_state` of the model.

    Returns:
        The fitted model.
    """
    model = primitives.MotionPrimitives(centre=False, mirror=True, random_state=seed)
    clips = data.Clips(videos, replace(size, pixels=primitives.RECIPES["tuned"].pixels)).one_each().video
    return model.fit([replace(data.Recording.from_array(clip, size.fps), home=videos[0].home) for clip in clips])


@limit_to_one_thread
def extract_flow_instances(
    model: primitives.MotionPrimitives, flow_clips: np.ndarray, fps: float
) -> list[primitives.MotionInstances]:
    """Extract the motion instances of each of `flow_clips`, shape (N, T, H, W, 2) in pixels per frame at `fps`."""
    recipe = replace(model.recipe_, min_photometric_gain=0)  # there are no frames to verify the flow against
    grid_size = recipe.pixels // FLOW_STRIDE
    frame_count = round(flow_clips.shape[1] * primitives.FPS / fps)
    frame_indices = (np.arange(frame_count) * fps / primitives.FPS).astype(int)  # resamples to primitives.FPS
    blank_frames = np.zeros((frame_count, recipe.pixels, recipe.pixels), np.uint8)
    clip_instances = []
    for flow_clip in flow_clips:
        resampled_flow = flow.resize(flow_clip, grid_size, grid_size)[frame_indices]
        actor_flow = primitives.ActorFlow(
            box=make_full_frame_box(blank_frames.shape),
            crops=blank_frames,
            flow=resampled_flow * np.float32(fps / grid_size),  # in frame widths per second
            photometric_gain=blank_frames,
            box_velocity=np.zeros((frame_count, 2)),
        )
        components = primitives.find_components(primitives.find_points(actor_flow, recipe), recipe)
        clip_instances.append(primitives.find_instances(components, recipe.link_threshold))
    return clip_instances


def encode_flow_clips(
    model: primitives.MotionPrimitives, flow_clips: np.ndarray, fps: float
) -> primitives.VideoDescriptors:
    """Encode each of `flow_clips`, in pixels per frame at `fps`, as a soft string of the primitives of `model`."""
    clip_instances = extract_flow_instances(model, flow_clips, fps)
    activations = [compute_soft_activations(instances, model.primitives_) for instances in clip_instances]
    return primitives.VideoDescriptors(activations, soft=True)


def score_nearest_string(
    run: gan.Run, model: primitives.MotionPrimitives, train_clips: data.Clips, real_flow: np.ndarray, seed: int = 0
) -> dict[str, np.ndarray]:
    """Compute the string similarity of generated, real and degraded flow to the nearest training clip.

    Args:
        run: An FTGAN run, whose FlowGAN generates N clips.
        model: A vocabulary from `learn_vocabulary`.
        train_clips: Supplies one reference clip per video.
        real_flow: Held-out flow in pixels per frame, shape (N, T, H, W, 2).
        seed: The seed of the samples and of the frame shuffle.

    Returns:
        Similarities of shape (N,) for the real, generated, vertically flipped and frame-shuffled flow.
    """
    fps = train_clips.size.fps
    rng = np.random.default_rng(seed)
    flow_by_condition = {
        "real, held out": real_flow,
        "FlowGAN": run.sample_flow(len(real_flow), seed),
        "real, upside down": real_flow[:, :, ::-1] * np.array([1, -1], np.float32),
        "real, shuffled": np.stack([rng.permutation(flow_clip) for flow_clip in real_flow]),
    }
    train_descriptors = encode_flow_clips(model, train_clips.one_each().flow, fps)
    return {
        condition: primitives.compute_similarity(encode_flow_clips(model, clips, fps), train_descriptors).max(axis=1)
        for condition, clips in flow_by_condition.items()
    }


def draw_script(model: primitives.MotionPrimitives, script: Sequence[Collection[int]], size: gan.Size) -> np.ndarray:
    """Render a sequence of sets of primitives as a clip of flow, for `Run.paint`.

    A primitive has no time axis, so its Gaussian components are activated in order along its mean velocity.

    Args:
        model: A vocabulary from `learn_vocabulary`.
        script: Sets of primitive indices, which get equal durations. An empty set is a pause.
        size: The clip's length, resolution and frame rate.

    Returns:
        Flow in pixels per frame, shape (T, H, W, 2).
    """
    if not script:
        raise ValueError("`script` is empty, expected a list of at least one set of primitive indices.")
    primitive_indices = {index for symbol in script for index in symbol}
    if not primitive_indices <= set(range(model.n_primitives_)):
        raise ValueError(f"`script` must contain primitive indices from 0 to {model.n_primitives_ - 1}, got {script}.")
    symbol_indices, phases = np.divmod((np.arange(size.frames) + 0.5) / size.frames * len(script), 1)
    flow_fields = []
    for symbol_index, phase in zip(symbol_indices, phases, strict=True):
        symbol = sorted(script[int(symbol_index)])
        mixture = concatenate_mixtures([_apply_phase_window(model.primitives_[index], phase) for index in symbol])
        flow_fields.append(_render_flow(model, mixture, size))
    return np.stack(flow_fields)


def render_soft_string(model: primitives.MotionPrimitives, activations: np.ndarray, size: gan.Size) -> np.ndarray:
    """Render `activations`, shape (time steps, Gaussian components of `model`), as flow of shape (T, H, W, 2)."""
    components = concatenate_mixtures(model.primitives_)
    frame_times = (np.arange(size.frames) + 0.5) / size.fps * primitives.FPS / primitives.CLIP_FRAMES  # in time steps
    weight_curves = [np.interp(frame_times - 0.5, range(len(activations)), column) for column in activations.T]
    flow_fields = []
    for weights in np.stack(weight_curves, axis=1):
        is_active = weights > MIN_RELATIVE_ACTIVATION * weights.max()
        flow_fields.append(_render_flow(model, components._replace(weights=weights).take(is_active), size))
    return np.stack(flow_fields)


def _apply_phase_window(primitive: Mixture, phase: float) -> Mixture:
    """Reweight the components of `primitive` by their proximity to `phase`, in [0, 1], along its mean velocity."""
    weights = primitive.weights / primitive.weights.sum()
    mean_velocity = weights @ primitive.means[:, 2:]
    order = np.argsort(primitive.means[:, :2] @ mean_velocity)
    component_phases = weights[order].cumsum() - weights[order] / 2
    window = np.exp(-(((component_phases - phase) / PHASE_WINDOW_STD) ** 2) / 2)
    return primitive.take(order)._replace(weights=weights[order] * window)


def _render_flow(model: primitives.MotionPrimitives, mixture: Mixture, size: gan.Size) -> np.ndarray:
    """Return the expected flow of `mixture` in pixels per frame, shape (H, W, 2)."""
    if len(mixture.weights) == 0:
        return np.zeros((size.pixels, size.pixels, 2), np.float32)
    velocity = primitives.compute_expected_flow(  # in frame widths per second
        mixture, model.recipe_, size.pixels, density_threshold=DENSITY_THRESHOLD
    )
    return velocity * np.float32(size.pixels / size.fps)
