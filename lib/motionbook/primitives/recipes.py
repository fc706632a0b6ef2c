"""The hyperparameters of primitive discovery, and the `paper` and `tuned` recipes."""

from dataclasses import dataclass

from motionbook.flow.estimators import check_method

FPS = 25  # every video is resampled to this frame rate, so that its native rate cannot leak its class
CLIP_FRAMES = 3

_POSITIVE_FIELDS = ("pixels", "components", "speed_exponent", "velocity_scale", "link_threshold", "merge_threshold")


@dataclass(frozen=True)
class Recipe:
    """The hyperparameters of primitive discovery.

    Lengths are in widths of the actor's bounding box, and speeds in box widths per second.

    Args:
        name: An identifier. It does not affect the result.
        stabilise: Whether to compensate for camera motion.
        flow: The optical flow method, one of `motionbook.flow.METHODS`.
        pixels: The resolution to which the box is resampled, in pixels per box width.
        keep_box_velocity: Whether the flow includes the velocity of the box. The paper's centring subtracts it.
        min_photometric_gain: The reduction in photometric error, in grey levels, that a flow vector must exceed.
            0 disables this threshold.
        min_speed: The absolute speed threshold.
        relative_speed_threshold: A second speed threshold, as a fraction of the peak speed in nearby frames.
        speed_exponent: The exponent that compresses speeds. 1 leaves them linear.
        velocity_scale: The length to which a speed of 0.5 box widths per second is mapped.
        components: The maximum number of Gaussian components per clip (the paper's K).
        link_threshold: The squared Mahalanobis distance below which components of consecutive clips are linked.
        merge_threshold: The mean log(1 + symmetric KL divergence) up to which instances merge into one primitive.
        soft: Whether to assign components softly to the primitives' Gaussians. If False, each instance gets one label.
    """

    name: str
    stabilise: bool = True
    flow: str = "dis"
    pixels: int = 64
    keep_box_velocity: bool = True
    min_photometric_gain: float = 1.0
    min_speed: float = 0.02
    relative_speed_threshold: float = 0.4
    speed_exponent: float = 1 / 3
    velocity_scale: float = 0.25
    components: int = 50
    link_threshold: float = 14.0
    merge_threshold: float = 2.1
    soft: bool = True

    def __post_init__(self) -> None:
        check_method(self.flow)
        for field_name in _POSITIVE_FIELDS:
            value = getattr(self, field_name)
            if not value > 0:  # also rejects NaN
                raise ValueError(f"Recipe.{field_name} must be positive, not {value}.")


RECIPES = {
    "tuned": Recipe("tuned"),
    # The paper's project page specifies the steps and K. The other values scored best on development data.
    "paper": Recipe(
        "paper",
        flow="lucas-kanade",
        keep_box_velocity=False,
        min_photometric_gain=0,
        min_speed=0.3,
        relative_speed_threshold=0,
        speed_exponent=1,
        velocity_scale=0.09,
        link_threshold=3,
        merge_threshold=1.5,
        soft=False,
    ),
}


def resolve_recipe(recipe: str | Recipe) -> Recipe:
    """Return `RECIPES[recipe]` if `recipe` is a name, and otherwise `recipe` itself."""
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise ValueError(f"Unknown recipe {recipe!r}. Choose from {', '.join(RECIPES)}.")
    return RECIPES[recipe]
