"""The training step against the reference step, and batch loading against the fastest training step."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
from harness import BASELINE, OPTIMISED, Benchmark, Workload
from reference_training import ReferenceTrainingStep, build_reference_model

from motionbook import data, gan, settings
from motionbook.gan import devices
from motionbook.gan.loader import BatchLoader
from motionbook.gan.losses import StepInputs
from motionbook.gan.step import TrainingStep

FLOW_SCALE = 2.0  # pixels per frame; it does not affect the timing


def list_benchmarks():
    """Return a benchmark for each stage and for batch loading, at the `full` and `laptop` presets."""
    if devices.choose_device().type == "cpu":
        full_benchmarks = list_preset_benchmarks("full", round_count=3, step_count=1, batch_divisor=4)
    else:
        full_benchmarks = list_preset_benchmarks("full", round_count=3, step_count=4)
    # The tuned recipe computes the R1 penalty once in 8 steps.
    return full_benchmarks + list_preset_benchmarks("laptop", round_count=5, step_count=8)


def list_preset_benchmarks(preset_name, round_count, step_count, batch_divisor=1):
    """Return the benchmarks of `preset_name`, with `step_count` steps a round and 1/`batch_divisor` of the batch."""
    benchmarks = []
    for stage in gan.STAGES:
        # `full` is the paper's training, and `laptop` is the chapters'. TGAN has only the paper's recipe.
        recipe_name = "paper" if preset_name == "full" or stage == "tgan" else "tuned"
        recipe = gan.recipes.get_recipe(recipe_name, gan.registry.get_model_name(stage))
        recipe = replace(recipe, batch_size=recipe.batch_size // batch_divisor)
        size_label = f"{preset_name}, {recipe.name}, batch {recipe.batch_size}"
        workload_factories = {f"{stage} step": partial(make_step_workload, preset_name, stage, recipe, step_count)}
        if stage == "flow":
            workload_factories["feeding"] = partial(make_loading_workload, preset_name, recipe, step_count)
        for name, make_workload in workload_factories.items():
            benchmarks.append(Benchmark(name, size_label, make_workload, round_count, iteration_count=step_count))
    return benchmarks


def make_step_workload(preset_name, stage, recipe, step_count, implementation):
    """Return a workload that runs `step_count` training steps of `stage` on one fixed batch."""
    size = settings.preset(preset_name).size
    model_name = gan.registry.get_model_name(stage)
    device = devices.choose_device()
    inputs = make_loader(size).load_batch(recipe.batch_size, np.random.default_rng(0))
    if implementation == BASELINE:
        model = build_reference_model(size, model_name, recipe).to(device)  # devices.place would optimise its layers
        training_step = ReferenceTrainingStep(model, stage, recipe)
        inputs = StepInputs(*(tensor.contiguous() for tensor in inputs))
    else:
        model = gan.MODELS[model_name].build(size, 0, recipe)
        devices.place(model, device)
        is_limited_to_avx2 = os.environ.get("ATEN_CPU_CAPABILITY") == "avx2"
        precision = "fp32" if is_limited_to_avx2 else devices.choose_precision(device)
        training_step = TrainingStep(model, stage, recipe, precision)
    return Workload(lambda: [training_step(inputs, step) for step in range(step_count)])


def make_loading_workload(preset_name, recipe, step_count, implementation):
    """Return a workload that loads `step_count` batches. Its baseline is as many optimised steps of the flow stage."""
    if implementation == BASELINE:
        return make_step_workload(preset_name, "flow", recipe, step_count, OPTIMISED)
    loader = make_loader(settings.preset(preset_name).size)
    rng = np.random.default_rng(0)
    # len() releases each batch, so that they do not accumulate in the peak memory.
    return Workload(lambda: [len(loader.load_batch(recipe.batch_size, rng)) for _ in range(step_count)])


def make_loader(size):
    """Return a loader of clips of `size` from 20 puppet videos."""
    return BatchLoader(data.Clips(data.load("puppets")[:20], size, jobs=1), FLOW_SCALE, devices.choose_device())
