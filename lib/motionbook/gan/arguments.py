"""Resolution of the arguments of `train` into a run configuration."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from motionbook import data, settings
from motionbook.gan.config import Config, VideoRecord
from motionbook.gan.flow_matching.rectified_flow import MAX_CLASS_COUNT
from motionbook.gan.recipes import RECIPES, Recipe, get_recipe
from motionbook.gan.registry import DEFAULT_MODEL, MODELS, STAGES
from motionbook.gan.run import Run

DEFAULT_PRESET = "laptop"
MAX_STEP_COUNT = 2_000_000  # per stage: ten times the longest of any preset


def resolve_config(
    stored_config: Config | None,
    parent_run: Run | None,
    videos: list[data.Recording],
    model: str | None,
    preset: str | settings.Preset | None,
    recipe: str | Recipe | None,
    seed: int | None,
    split: int,
) -> Config:
    """Build the configuration. An argument that is None falls back to `stored_config`, `parent_run` or its default."""
    if not videos:
        raise ValueError("Cannot train: there are no videos.")
    if seed is not None and not 0 <= seed < 2**63:
        raise ValueError(f"seed must be between 0 and 2**63 - 1, not {seed}.")
    previous_config = stored_config or (parent_run.config if parent_run else None)
    model = model or (previous_config.model if previous_config else DEFAULT_MODEL)
    recipe = _resolve_recipe(recipe, model, previous_config)
    resolved_preset = preset if isinstance(preset, settings.Preset) else settings.preset(preset or DEFAULT_PRESET)
    base_config = stored_config or Config(
        model=model,
        size=resolved_preset.size,
        recipe=recipe,
        seed=0,
        split=split,
        framing="",
        flow_method="",
        videos=(),
        steps={stage: count for stage, count in resolved_preset.steps.items() if stage in MODELS[model].stages},
    )
    config = replace(
        base_config,
        model=model,
        size=resolved_preset.size if preset and not base_config.origin else base_config.size,
        recipe=recipe,
        seed=base_config.seed if seed is None else int(seed),
        split=int(split),
        framing=videos[0].framing,
        flow_method=videos[0].method,
        videos=tuple(VideoRecord(video.name, video.group, video.compute_fingerprint()) for video in videos),
    )
    if any(STAGES[stage].is_class_conditional for stage in MODELS[model].stages):
        config = replace(config, class_names=_list_class_names(videos, previous_config))
    return _inherit_from_parent(config, parent_run) if parent_run else config


def resolve_stages(stages: str | Sequence[str] | None, model: str) -> list[str]:
    """Return `stages` and their prerequisites in training order. The default is every stage of `model`."""
    model_stages = MODELS[model].stages
    if stages is None:
        return list(model_stages)
    requested_stages = {stages} if isinstance(stages, str) else set(stages)
    if not requested_stages or not requested_stages <= set(model_stages):
        raise ValueError(f"Cannot train the stages {stages!r}. Choose from {', '.join(model_stages)}.")
    required_stages = requested_stages.union(*(STAGES[stage].prerequisites for stage in requested_stages))
    return [stage for stage in model_stages if stage in required_stages]


def resolve_step_counts(steps: int | Mapping[str, int] | None, stages: list[str], model: str) -> dict[str, int]:
    """Return the target step count of each stage that `steps` sets. An integer applies to all of `stages`."""
    if steps is None:
        return {}
    step_counts = dict(steps) if isinstance(steps, Mapping) else dict.fromkeys(stages, steps)
    model_stages = MODELS[model].stages
    for stage, step_count in step_counts.items():
        if stage not in model_stages:
            raise ValueError(f"steps has the unknown stage {stage!r}. Choose from {', '.join(model_stages)}.")
        if step_count > MAX_STEP_COUNT:
            raise ValueError(f"steps must be at most {MAX_STEP_COUNT:,}, not {step_count:,}, for the {stage} stage.")
        if step_count < 1 or step_count != int(step_count):
            raise ValueError(f"steps must be a positive integer, not {step_count}, for the {stage} stage.")
    return {stage: int(step_count) for stage, step_count in step_counts.items()}


def _resolve_recipe(recipe: str | Recipe | None, model: str, previous_config: Config | None) -> Recipe:
    """Return `recipe` as a `Recipe`. None selects that of `previous_config`, or else the default of `model`."""
    if recipe is None:
        recipe = previous_config.recipe if previous_config else MODELS[model].default_recipe
    elif isinstance(recipe, Recipe) and recipe in RECIPES.values():
        recipe = recipe.name  # looked up again, because TGAN and flow matching have their own recipes
    return get_recipe(recipe, model) if isinstance(recipe, str) else recipe


def _list_class_names(videos: list[data.Recording], previous_config: Config | None) -> tuple[str, ...]:
    """Return the class names of `previous_config`, which keep their indices, and then the new labels of `videos`."""
    previous_names = previous_config.class_names if previous_config else ()
    labels = {video.label for video in videos if video.label is not None}
    class_names = (*previous_names, *sorted(labels - set(previous_names)))
    if len(class_names) > MAX_CLASS_COUNT:
        raise ValueError(f"Cannot train on {len(class_names)} classes: the maximum is {MAX_CLASS_COUNT}.")
    return class_names


def _inherit_from_parent(config: Config, parent_run: Run) -> Config:
    """Return `config` with the size, the weight hash and the training videos of `parent_run`."""
    parent_state = parent_run.networks.state_dict()
    parent_config = parent_run.config
    model = MODELS[config.model].build(parent_config.size, 0, config.recipe)
    if model.state_dict().keys() != parent_state.keys():
        raise ValueError(
            f"Cannot start from {parent_run.directory}: its {parent_config.recipe.name} recipe has different layers "
            f"from the {config.recipe.name} recipe. Omit the recipe."
        )
    weight_hash = hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in parent_state.values()))
    return replace(
        config,
        size=parent_config.size,
        origin=weight_hash.hexdigest()[:16],
        inherited=parent_config.inherited + parent_config.videos,
    )
