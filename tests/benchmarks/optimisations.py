"""Time each optimisation of the training step alone, and print the results as JSON.

For each stage, a step with all optimisations is interleaved with steps that have one disabled. `speedup` is the median
over rounds of the time without an optimisation divided by the time with it. Steps with and without the R1 penalty are
timed separately, and weighted by their frequency.

    python tests/benchmarks/optimisations.py --device cuda --precision bf16 --preset full
    python tests/benchmarks/optimisations.py --device cpu --precision fp32 --threads 1 --clock cpu

It runs from a checkout, with only torch, numpy, opencv, safetensors, platformdirs, filelock, joblib, natsort, tqdm and
psutil installed.
"""

import argparse
import json
import statistics
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "lib"))

# `motionbook.data` imports Pillow and SciPy, which this script never calls, so they are stubbed if they are absent.
STUB_MODULES = [name for name in ("PIL", "scipy", "scipy.ndimage") if not find_spec(name.partition(".")[0])]
sys.modules.update(dict.fromkeys(STUB_MODULES, mock.Mock(Image=mock.Mock(Image=object))))

from motionbook import data, gan, settings  # noqa: E402
from motionbook.gan.ops import conv_layers  # noqa: E402

for module_name in STUB_MODULES:  # PyTorch must not mistake a stub for an installed package
    del sys.modules[module_name]

ALL_ENABLED = "all enabled"
CUDA_GRAPH = "cuda_graph"
# For each optimisation of a layer, the module and the name of the predicate that enables it.
PREDICATES = {
    "cpu_conv": (conv_layers, "_use_cpu_conv"),
    "cuda_conv": (conv_layers, "_use_cuda_conv"),
    "cuda_fused_block": (conv_layers, "_use_cuda_fused_block"),
}
OPTIMISATIONS = [*PREDICATES, CUDA_GRAPH]  # each name starts with the device type that it applies to
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
CUDA_STEPS_PER_SAMPLE = 8  # consecutive steps, so that kernel launches overlap with execution as in training


def disable_layer_optimisation(name):
    """Return a context in which the predicate of the optimisation `name`, if it has one, is always false."""
    return mock.patch.object(*PREDICATES[name], lambda *_: False) if name in PREDICATES else nullcontext()


def make_random_inputs(size, batch_size, device):
    """Build step inputs of `size` from random values, which do not affect the timing."""
    rng = np.random.default_rng(0)
    shape = (batch_size, size.frames, size.pixels, size.pixels)
    batch = data.Batch(rng.integers(256, size=(*shape, 3), dtype=np.uint8), rng.random((*shape, 2), np.float32))
    return gan.tensors.make_inputs(batch, 1.0, rng, device)


def make_training_step(variant, stage, size, recipe, device, precision):
    """Build a new model and its step for `variant`, which is `ALL_ENABLED` or the optimisation to disable."""
    model = gan.MODELS[gan.registry.get_model_name(stage)].build(size, 0, recipe)
    gan.devices.place(model, device)
    training_step = gan.step.TrainingStep(model, stage, recipe, precision)
    if variant == CUDA_GRAPH:
        training_step.use_cuda_graph = False
    return training_step


def measure_step_seconds(training_step, inputs, step, clock):
    """Return the duration, by `clock`, of one call of `training_step` with the step index `step`."""
    is_cuda = training_step.device.type == "cuda"
    repeat_count = CUDA_STEPS_PER_SAMPLE if is_cuda else 1
    start_time = clock()
    for _ in range(repeat_count):
        training_step(inputs, step)
    if is_cuda:
        torch.cuda.synchronize(training_step.device)
    return (clock() - start_time) / repeat_count


def get_step_frequencies(stage, recipe):
    """Map a representative index of each distinct type of step to the fraction of steps of that type."""
    if stage == "tgan":
        interval = gan.registry.SINGULAR_VALUE_CLIP_INTERVAL
        return {0: 1 - 1 / interval, interval - 1: 1 / interval}
    if recipe.apply_lazy_r1(0) == recipe.apply_lazy_r1(1):
        return {0: 1.0}
    return {0: 1 / recipe.r1_every, 1: 1 - 1 / recipe.r1_every}


def benchmark_stage(stage, arguments, device, precision, deadline):
    """Time `stage` in rounds until `deadline`, a value of `time.monotonic`, and summarise each optimisation."""
    size = settings.preset(arguments.preset).size
    default_recipe_name = "paper" if arguments.preset == "full" else "tuned"
    recipe_name = "paper" if stage == "tgan" else arguments.recipe or default_recipe_name
    recipe = gan.recipes.get_recipe(recipe_name, gan.registry.get_model_name(stage))
    recipe = replace(recipe, batch_size=arguments.batch_size or recipe.batch_size)
    inputs = make_random_inputs(size, recipe.batch_size, device)
    step_frequencies = get_step_frequencies(stage, recipe)
    optimisations = [name for name in arguments.only if name.startswith(device.type)]
    variants = [ALL_ENABLED, *optimisations]
    training_steps = {name: make_training_step(name, stage, size, recipe, device, precision) for name in variants}
    clock = CLOCKS[arguments.clock]

    def measure_variant(variant):
        with disable_layer_optimisation(variant):
            return sum(
                frequency * measure_step_seconds(training_steps[variant], inputs, step, clock)
                for step, frequency in step_frequencies.items()
            )

    for variant in variants:  # the warm-up selects kernels and captures CUDA graphs
        measure_variant(variant)
    rounds = []
    round_seconds = 0.0
    while len(rounds) < arguments.min_rounds or time.monotonic() + round_seconds < deadline:
        round_start = time.monotonic()
        order = variants[::-1] if len(rounds) % 2 else variants  # alternating cancels a drift in speed
        rounds.append({variant: measure_variant(variant) for variant in order})
        round_seconds = time.monotonic() - round_start
    return {
        "recipe": recipe.name,
        "batch_size": recipe.batch_size,
        "round_count": len(rounds),
        "step_ms": compute_median_milliseconds(rounds, ALL_ENABLED),
        "optimisations": {name: summarise_optimisation(rounds, name) for name in optimisations},
    }


def compute_median_milliseconds(rounds, variant):
    """Return the median step time of `variant` over `rounds`, in milliseconds."""
    return round(1000 * statistics.median(seconds[variant] for seconds in rounds), 2)


def summarise_optimisation(rounds, name):
    """Return the step time without the optimisation `name`, and the median and range of its speedup over `rounds`."""
    speedups = [seconds[name] / seconds[ALL_ENABLED] for seconds in rounds]
    return {
        "disabled_step_ms": compute_median_milliseconds(rounds, name),
        "speedup": round(statistics.median(speedups), 3),
        "min_speedup": round(min(speedups), 3),
        "max_speedup": round(max(speedups), 3),
    }


def parse_arguments():
    """Parse the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", help="cpu, cuda or cuda:N. Default: CUDA if it is available.")
    parser.add_argument("--precision", choices=gan.devices.AUTOCAST_DTYPES, help="Default: the device's fastest.")
    parser.add_argument("--preset", choices=settings.PRESETS, default="laptop")
    parser.add_argument("--recipe", choices=gan.RECIPES, help="Default: paper with the full preset, otherwise tuned.")
    parser.add_argument("--stages", nargs="+", choices=gan.STAGES, default=["flow", "texture"])
    parser.add_argument("--only", nargs="+", choices=OPTIMISATIONS, default=OPTIMISATIONS, help="Default: all.")
    parser.add_argument("--batch-size", type=int, help="Default: the recipe's.")
    parser.add_argument("--seconds", type=float, default=45, help="The total time budget. Default: 45.")
    parser.add_argument("--min-rounds", type=int, default=3, help="Per stage, even beyond the time budget.")
    parser.add_argument("--threads", type=int, help="PyTorch's CPU threads.")
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu is process time, for a busy machine.")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    device = gan.devices.choose_device(arguments.device)
    if device.type not in ("cpu", "cuda"):
        sys.exit(f"The optimisations apply only to cpu and cuda, not to {device.type}.")
    precision = gan.devices.choose_precision(device, arguments.precision)
    torch.backends.cudnn.benchmark = True  # as in graph capture, so that disabling the graph changes nothing else
    end_time = time.monotonic() + arguments.seconds
    stage_results = {}
    for index, stage in enumerate(arguments.stages):
        stage_seconds = (end_time - time.monotonic()) / (len(arguments.stages) - index)
        stage_results[stage] = benchmark_stage(stage, arguments, device, precision, time.monotonic() + stage_seconds)
    report = {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "cpu_capability": torch.backends.cpu.get_cpu_capability(),
        "torch": torch.__version__,
        "threads": torch.get_num_threads(),
        "clock": arguments.clock,
        "precision": precision,
        "preset": arguments.preset,
        "stages": stage_results,
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
