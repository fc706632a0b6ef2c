"""Training hyperparameters that do not depend on the model size: learning rates, loss weights and regularisation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from motionbook.gan.layers import LATENT_DIM


@dataclass(frozen=True)
class AdversarialConfig:
    """Regularisation settings of one generator and its discriminator. The defaults are the published training.

    Args:
        batch_norm: Whether the discriminator uses batch norm. Without it, it uses He initialisation.
        r1_weight: The weight of the R1 gradient penalty. Requires `batch_norm=False`.
        instance_noise_std: The standard deviation of the Gaussian noise added to the discriminator's inputs, which lie
            in [-1, 1].
        augment: Whether to shift and flip the discriminator's inputs at random (differentiable augmentation).
        reconstruction_weight: The weight of the L1 loss between a real clip and the clip generated from its encoding.
            A positive value adds an encoder to the generator.
        kl_weight: The weight of the KL divergence, in nats, of the encoder's posterior from the prior.
        temporal_difference_weight: The weight of the L1 loss on the reconstruction's differences between frames.
        mask_penalty_scale: The factor by which `Recipe.mask_penalty` is multiplied for this generator.
        frame_discriminator_weight: The weight, in the generator's loss, of a second discriminator that classifies
            single frames. A positive value adds that network.
        relativistic: Whether to use the relativistic loss, with the gradient penalty on generated clips too (R3GAN).
        mapping_layer_count: The number of hidden layers of a mapping network that transforms the latent vector.
        use_modulation: Whether the latent vector also scales and shifts the generator's last three blocks.
    """

    batch_norm: bool = True
    r1_weight: float = 0.0
    instance_noise_std: float = 0.0
    augment: bool = False
    reconstruction_weight: float = 0.0
    kl_weight: float = 0.0
    temporal_difference_weight: float = 0.0
    mask_penalty_scale: float = 1.0
    frame_discriminator_weight: float = 0.0
    relativistic: bool = False
    mapping_layer_count: int = 0
    use_modulation: bool = False

    def __post_init__(self) -> None:
        if self.r1_weight and self.batch_norm:
            raise ValueError(
                f"r1_weight={self.r1_weight} requires batch_norm=False: with batch norm, a clip's logit depends on the "
                "other clips of its batch."
            )
        for name in ("kl_weight", "temporal_difference_weight"):
            if getattr(self, name) and not self.reconstruction_weight:
                raise ValueError(
                    f"{name}={getattr(self, name)} requires reconstruction_weight > 0, which adds the encoder."
                )


@dataclass(frozen=True)
class FlowMatchingConfig:
    """The settings of latent flow matching.

    Args:
        latent_dim: The length of the autoencoder's latent vector, at most 100.
        latent_noise_std: The standard deviation of the noise added to latent vectors while the autoencoder trains.
        orthogonality_weight: The weight of the loss that spreads the latent vectors over all directions.
        adversarial_weight: The weight of the adversarial loss in the autoencoder's loss.
        label_dropout: The fraction of training examples whose class is hidden, for classifier-free guidance.
        guidance_scale: The default guidance scale of sampling. 1 is plain conditional sampling.
    """

    latent_dim: int = 32
    latent_noise_std: float = 0.1
    orthogonality_weight: float = 3.0
    adversarial_weight: float = 0.01
    label_dropout: float = 0.25
    guidance_scale: float = 1.5

    def __post_init__(self) -> None:
        if not 1 <= self.latent_dim <= LATENT_DIM:
            raise ValueError(f"latent_dim must be between 1 and {LATENT_DIM}, not {self.latent_dim}.")


@dataclass(frozen=True)
class Recipe:
    """The hyperparameters of a run. The defaults are the published training.

    Derive a variant with `dataclasses.replace`, under a new `name`.

    Args:
        name: The name that tables and messages show.
        batch_size: The number of clips in a step, summed over all processes.
        learning_rate: The initial learning rate of every stage except the joint one.
        halve_every: The number of steps after which `learning_rate` halves.
        joint_flow_learning_rate: The initial learning rate of the flow networks in the joint stage.
        joint_texture_learning_rate: The initial learning rate of the texture networks in the joint stage.
        joint_halve_every: The number of steps after which both joint learning rates halve.
        beta1: Adam's β1.
        beta2: Adam's β2.
        mask_penalty: The weight of the L1 penalty on each generator's mask.
        joint_weight: λ of eq. 6, the weight of the texture loss in the flow generator's joint loss.
        use_ema: Whether to sample from an exponential moving average (EMA) of each generator's weights.
        r1_every: The interval, in steps, of lazy R1 regularisation.
        flow: FlowGAN's regularisation settings.
        texture: TextureGAN's regularisation settings.
        vgan: VGAN's regularisation settings.
        warp_loss_weight: The weight of TextureGAN's warping loss, which penalises motion that differs from the flow.
        replicate_padding: Whether FTGAN's generators pad the time axis by repeating frames instead of with zeros.
        compress_flow: Whether the networks receive and generate flow with a compressed range, `v / sqrt(|v| + 0.01)`.
        flow_matching: The settings of latent flow matching.
    """

    name: str = "paper"
    batch_size: int = 32
    learning_rate: float = 2e-4
    halve_every: int = 10_000
    joint_flow_learning_rate: float = 1e-7
    joint_texture_learning_rate: float = 1e-6
    joint_halve_every: int = 2_000
    beta1: float = 0.5
    beta2: float = 0.999
    mask_penalty: float = 0.1
    joint_weight: float = 0.1
    use_ema: bool = False
    r1_every: int = 8
    flow: AdversarialConfig = AdversarialConfig()
    texture: AdversarialConfig = AdversarialConfig()
    vgan: AdversarialConfig = AdversarialConfig()
    warp_loss_weight: float = 0.0
    replicate_padding: bool = False
    compress_flow: bool = False
    flow_matching: FlowMatchingConfig = FlowMatchingConfig()

    def __post_init__(self) -> None:
        if self.batch_size < 2:
            raise ValueError(f"batch_size must be at least 2, not {self.batch_size}: batch norm needs two clips.")
        for name in ("halve_every", "joint_halve_every", "r1_every"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 1 step, not {getattr(self, name)}.")
        has_encoder = any(config.reconstruction_weight for config in self._get_adversarial_configs().values())
        if has_encoder and self.batch_size < 4:
            raise ValueError(
                f"batch_size must be at least 4, not {self.batch_size}: with reconstruction_weight > 0, an encoder "
                "with batch norm receives half of each batch."
            )

    def get_learning_rate(self, stage: str, network_name: str, step: int) -> float:
        """Return a network's learning rate, which does not depend on the run's total number of steps.

        Args:
            stage: A key of `STAGES`.
            network_name: One of the stage's `network_names`.
            step: The number of completed steps of `stage`.
        """
        if stage != "joint":
            return self.learning_rate * 0.5 ** (step // self.halve_every)
        is_flow_network = network_name.startswith("flow")
        initial_learning_rate = self.joint_flow_learning_rate if is_flow_network else self.joint_texture_learning_rate
        return initial_learning_rate * 0.5 ** (step // self.joint_halve_every)

    def apply_lazy_r1(self, step: int) -> "Recipe":
        """Return the recipe for `step`: R1 weights are multiplied by `r1_every` once in `r1_every` steps, else by 0."""
        multiplier = 0 if step % self.r1_every else self.r1_every
        scaled_configs: dict[str, Any] = {
            name: replace(config, r1_weight=config.r1_weight * multiplier)
            for name, config in self._get_adversarial_configs().items()
        }
        return replace(self, **scaled_configs)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Recipe":
        """Build a recipe from `fields`, the output of `dataclasses.asdict`."""
        parsed_fields = dict(fields)
        for name, value in fields.items():
            if isinstance(value, dict):
                config_type = FlowMatchingConfig if name == "flow_matching" else AdversarialConfig
                parsed_fields[name] = config_type(**value)
        return cls(**parsed_fields)

    def _get_adversarial_configs(self) -> dict[str, AdversarialConfig]:
        return {"flow": self.flow, "texture": self.texture, "vgan": self.vgan}


PAPER_RECIPE = Recipe()
TGAN_PAPER_RECIPE = Recipe(learning_rate=5e-5, halve_every=10**9, mask_penalty=0)
TUNED_RECIPE = Recipe(
    "tuned",
    batch_size=16,
    learning_rate=1e-3,
    halve_every=30_000,
    beta1=0.0,
    beta2=0.99,
    use_ema=True,
    flow=AdversarialConfig(batch_norm=False, r1_weight=2),
    texture=AdversarialConfig(
        batch_norm=False,
        r1_weight=0.5,
        reconstruction_weight=30,
        kl_weight=0.03,
        temporal_difference_weight=30,
        mask_penalty_scale=20,
    ),
    vgan=AdversarialConfig(batch_norm=False, r1_weight=1, reconstruction_weight=30, kl_weight=0.03),
)
FLOW_MATCHING_RECIPE = replace(
    TUNED_RECIPE,
    compress_flow=True,
    flow=AdversarialConfig(batch_norm=False, r1_weight=0.25, frame_discriminator_weight=1.0),
)
RECIPES = {"paper": PAPER_RECIPE, "tuned": TUNED_RECIPE}


def get_recipe(name: str, model: str = "ftgan") -> Recipe:
    """Return the recipe `name` for `model`. TGAN has only its own "paper", and flow matching only its own "tuned"."""
    if name not in RECIPES:
        raise ValueError(f"Unknown recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    if model == "tgan":
        if name != "paper":
            raise ValueError(f"TGAN has no recipe {name!r}: it is trained only as published. Omit the recipe.")
        return TGAN_PAPER_RECIPE
    if model == "flow-matching":
        if name != "tuned":
            raise ValueError(f"Flow matching has no recipe {name!r}: it is not in FTGAN's paper. Omit the recipe.")
        return FLOW_MATCHING_RECIPE
    return RECIPES[name]
