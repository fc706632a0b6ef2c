"""The variants of the ablation. Each is the baseline with the changes that its name lists."""

from dataclasses import replace
from typing import Any, NamedTuple

from motionbook import gan

TEXTURE_STEPS = {"texture": 4_000}
FLOW_STEPS = {"flow": 6_000}
FLOW_MATCHING_STEPS = {"autoencoder": 5_000, "velocity": 5_000}
VGAN_STEPS = {"vgan": 6_000}

# The paper's networks, with R1, an EMA, a higher learning rate, and an encoder for TextureGAN and VGAN.
BASELINE = gan.Recipe(
    "baseline",
    batch_size=16,
    learning_rate=1e-3,
    halve_every=30_000,
    beta1=0.0,
    beta2=0.99,
    use_ema=True,
    flow=gan.AdversarialConfig(batch_norm=False, r1_weight=2),
    texture=gan.AdversarialConfig(
        batch_norm=False,
        r1_weight=0.5,
        reconstruction_weight=30,
        kl_weight=0.03,
        temporal_difference_weight=30,
        mask_penalty_scale=20,
    ),
    vgan=gan.AdversarialConfig(batch_norm=False, r1_weight=1, reconstruction_weight=30, kl_weight=0.03),
)


class Variant(NamedTuple):
    """One run of the ablation."""

    name: str
    model: str
    recipe: gan.Recipe
    steps: dict[str, int]


def make_variant(stage: str, label: str, **changes: Any) -> Variant:
    """Return the baseline of the GAN stage `stage` with `changes` to its config. Changes imply compressed flow."""
    configs = {stage: replace(getattr(BASELINE, stage), **changes)}
    recipe = replace(BASELINE, compress_flow=bool(changes), **configs)
    steps = {"flow": FLOW_STEPS, "texture": TEXTURE_STEPS, "vgan": VGAN_STEPS}[stage]
    return Variant(f"{stage}: {label}", "vgan" if stage == "vgan" else "ftgan", recipe, steps)


def make_flow_matching_variant(label: str, **changes: Any) -> Variant:
    """Return latent flow matching with `changes` to its `FlowMatchingConfig`."""
    recipe = make_variant("flow", label, **FRAMES, r1_weight=0.25).recipe
    recipe = replace(recipe, flow_matching=gan.FlowMatchingConfig(**changes))
    return Variant(f"flow matching: {label}", "flow-matching", recipe, FLOW_MATCHING_STEPS)


FRAMES: dict[str, Any] = {"frame_discriminator_weight": 1.0}
MAPPING = FRAMES | {"mapping_layer_count": 2}
MODULATION = MAPPING | {"use_modulation": True}
WEAK_PENALTIES = MODULATION | {"mask_penalty_scale": 3, "r1_weight": 0.1}
WEAK_RECONSTRUCTION = WEAK_PENALTIES | {"reconstruction_weight": 10, "kl_weight": 0.01}
NO_ENCODER = WEAK_PENALTIES | {"reconstruction_weight": 0, "kl_weight": 0, "temporal_difference_weight": 0}

VARIANTS = [
    make_variant("texture", "A, baseline"),
    make_variant("texture", "B, A + compression, frame discriminator", **FRAMES),
    make_variant("texture", "C, B + mapping, modulation", **MODULATION),
    make_variant("texture", "D, C + weaker R1 and mask penalty", **WEAK_PENALTIES),
    make_variant("texture", "E, D + weaker reconstruction", **WEAK_RECONSTRUCTION),
    make_variant("texture", "F, D without the encoder", **NO_ENCODER),
    make_variant(
        "texture", "G, E + relativistic loss", **WEAK_RECONSTRUCTION | {"r1_weight": 0.05, "relativistic": True}
    ),
    make_flow_matching_variant("A, adversarial weight 0.01", adversarial_weight=0.01),
    make_flow_matching_variant("B, adversarial weight 0.05", adversarial_weight=0.05),
    make_flow_matching_variant("C, no adversarial loss", adversarial_weight=0.0),
    make_variant("flow", "A, baseline"),
    make_variant("flow", "B, A + compression, frame discriminator", **FRAMES, r1_weight=1),
    make_variant("flow", "C, B + mapping", **MAPPING, r1_weight=1),
    make_variant("flow", "D, C + weaker R1", **MAPPING, r1_weight=0.15),
    make_variant("flow", "E, C + relativistic loss", **MAPPING, r1_weight=0.25, relativistic=True),
    make_variant("flow", "F, D + modulation", **MODULATION, r1_weight=0.15),
]
