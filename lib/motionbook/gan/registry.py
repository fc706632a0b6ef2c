"""The trainable models, and the stages that each is trained in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import torch

from motionbook.gan import losses
from motionbook.gan.baselines import TGAN, VGAN, clip_singular_values
from motionbook.gan.flow_matching.model import LatentFlowMatching, compute_autoencoder_losses, compute_velocity_losses
from motionbook.gan.networks import FTGAN, ModelBase
from motionbook.gan.recipes import Recipe
from motionbook.settings import Size

SINGULAR_VALUE_CLIP_INTERVAL = 5  # steps

ModelT = TypeVar("ModelT", bound=ModelBase)
ParameterGroups = list[dict[str, Any]]


def _make_adam(parameter_groups: ParameterGroups, recipe: Recipe) -> torch.optim.Optimizer:
    return torch.optim.Adam(parameter_groups, betas=(recipe.beta1, recipe.beta2), fused=True)


def _make_rmsprop(parameter_groups: ParameterGroups, recipe: Recipe) -> torch.optim.Optimizer:
    return torch.optim.RMSprop(parameter_groups)


def _clip_tgan_discriminator(model: TGAN, step: int) -> None:
    """Clip the discriminator's singular values if `step`, counted from 0, completes a clipping interval."""
    if (step + 1) % SINGULAR_VALUE_CLIP_INTERVAL == 0:
        clip_singular_values(model.discriminator)


@dataclass(frozen=True)
class StageSpec(Generic[ModelT]):
    """The definition of a training stage.

    Args:
        network_names: The children of the model that the stage trains. All but the discriminators are
            averaged if the recipe has `use_ema`.
        compute_losses: Maps (model, inputs, recipe, flow_scale) to a loss for each of `network_names`.
        prerequisites: The stages whose weights this one starts from. It restarts if any of them is trained further.
        make_optimiser: Builds the optimiser from one parameter group per network, and the recipe.
        constrain_weights: Called with the model and the step index after each optimiser step.
        is_class_conditional: Whether the inputs are `LabelledStepInputs` instead of `StepInputs`.
    """

    network_names: tuple[str, ...]
    compute_losses: Callable[[ModelT, Any, Recipe, float], losses.Losses]
    prerequisites: tuple[str, ...] = ()
    make_optimiser: Callable[[ParameterGroups, Recipe], torch.optim.Optimizer] = _make_adam
    constrain_weights: Callable[[ModelT, int], None] | None = None
    is_class_conditional: bool = False


class ModelSpec(NamedTuple):
    """The definition of a model."""

    title: str  # in messages, and as a row of scores
    build: Callable[[Size, int, Recipe], ModelBase]  # from (size, seed, recipe) to untrained networks
    stages: tuple[str, ...]  # in training order
    default_recipe: str = "tuned"


_FLOW_NETWORKS = ("flow_generator", "flow_discriminator")
_TEXTURE_NETWORKS = ("texture_generator", "texture_discriminator")
_BASELINE_NETWORKS = ("generator", "discriminator")

# A stage's index in this table seeds its steps, so new stages must be appended.
STAGES: dict[str, StageSpec] = {
    "flow": StageSpec(_FLOW_NETWORKS, losses.compute_flow_losses),
    "texture": StageSpec(_TEXTURE_NETWORKS, losses.compute_texture_losses),
    "joint": StageSpec(
        _FLOW_NETWORKS + _TEXTURE_NETWORKS, losses.compute_joint_losses, prerequisites=("flow", "texture")
    ),
    "vgan": StageSpec(_BASELINE_NETWORKS, losses.compute_vgan_losses),
    "tgan": StageSpec(
        _BASELINE_NETWORKS,
        losses.compute_tgan_losses,
        make_optimiser=_make_rmsprop,
        constrain_weights=_clip_tgan_discriminator,
    ),
    "autoencoder": StageSpec(("flow_autoencoder", "flow_discriminator"), compute_autoencoder_losses),
    "velocity": StageSpec(
        ("velocity_network",), compute_velocity_losses, prerequisites=("autoencoder",), is_class_conditional=True
    ),
}
MODELS = {
    "ftgan": ModelSpec("FTGAN", FTGAN, ("flow", "texture", "joint")),
    "vgan": ModelSpec("VGAN", VGAN, ("vgan",)),
    "tgan": ModelSpec("TGAN", TGAN, ("tgan",), default_recipe="paper"),
    "flow-matching": ModelSpec("Flow matching", LatentFlowMatching, ("autoencoder", "velocity", "texture")),
}
DEFAULT_MODEL = "ftgan"


def get_model_name(stage: str) -> str:
    """Return the name of the first model that has `stage`."""
    return next(name for name, spec in MODELS.items() if stage in spec.stages)


def check_model_name(name: str | None) -> None:
    """Raise ValueError unless `name` is None or a key of `MODELS`."""
    if name is not None and name not in MODELS:
        raise ValueError(f"Unknown model {name!r}. Choose from {', '.join(MODELS)}.")
