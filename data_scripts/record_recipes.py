"""Record the ablation of the `tuned` recipe, and the comparison of its convergence with the `paper` recipe's."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NotRequired, TypedDict

import joblib
import typer
from learning_curves import compute_learning_curve
from record_writer import describe_hardware, save_record
from step_timing import measure_step_seconds

from motionbook import data, experiments, gan, settings
from motionbook.experiments.metrics.evaluator import Scores
from motionbook.experiments.records import get_record_path
from motionbook.files import write_json

PAPER_RECIPE = gan.RECIPES["paper"]
TUNED_RECIPE = gan.RECIPES["tuned"]
SIZE = settings.preset("laptop").size
ABLATION_STEPS = {"flow": 1_500, "texture": 600, "vgan": 1_500}
# The record's keys for the two studies.
ABLATION_STUDY = "ablation"
CONVERGENCE_STUDY = "race"


class Job(NamedTuple):
    """One training run, and the steps at which it is evaluated."""

    study: str
    dataset: str
    stage: str
    variant: str
    recipe: gan.Recipe
    seed: int
    evaluation_steps: range

    @property
    def name(self) -> str:
        """The job's identifier in the record, in file names and for --only."""
        return f"{self.study} {self.dataset} {self.stage} {self.variant} {self.seed}"


class JobResult(TypedDict):
    """The learning curve of a job, as stored in its file and in the record."""

    recipe: dict[str, Any]
    steps: list[int]
    mmd: list[experiments.Estimate]
    scores: NotRequired[Scores]  # for the texture stage only
    hardware: str
    seconds: float


def make_variants(stage: str) -> dict[str, gan.Recipe]:
    """Return `tuned` and its variants for `stage`, each with one change. The keys identify the recorded jobs."""
    adversarial_config = getattr(TUNED_RECIPE, stage)

    def replace_config(**changes: Any) -> gan.Recipe:
        return replace(TUNED_RECIPE, **{stage: replace(adversarial_config, **changes)})

    variants = {"tuned": TUNED_RECIPE}
    if adversarial_config.reconstruction_weight:
        variants["no encoder"] = replace_config(reconstruction_weight=0, kl_weight=0, temporal_difference_weight=0)
    else:
        variants["add an encoder"] = replace_config(reconstruction_weight=30, kl_weight=0.03)
    if stage == "vgan":
        variants["add a dearer mask"] = replace_config(mask_penalty_scale=20)
        variants["add a price on change"] = replace_config(temporal_difference_weight=30)
        return variants
    if stage == "texture":
        variants["the paper's mask price"] = replace_config(mask_penalty_scale=1)
        variants["no price on change"] = replace_config(temporal_difference_weight=0)
    variants["batch norm, no R1"] = replace_config(batch_norm=True, r1_weight=0)
    variants["no averaging"] = replace(TUNED_RECIPE, use_ema=False)
    variants["the paper's Adam"] = replace(
        TUNED_RECIPE, learning_rate=PAPER_RECIPE.learning_rate, beta1=PAPER_RECIPE.beta1, beta2=PAPER_RECIPE.beta2
    )
    if stage == "flow":
        variants["no R1"] = replace_config(r1_weight=0)
        variants["add instance noise"] = replace_config(instance_noise_std=0.1)
        variants["add augmentation"] = replace_config(augment=True)
    return variants


def iterate_jobs() -> Iterator[Job]:
    """Yield the jobs of the ablation, and then those of the convergence comparison."""
    for stage, step_count in ABLATION_STEPS.items():
        evaluation_steps = range(step_count * 2 // 3, step_count + 1, step_count // 6)
        for variant, recipe in make_variants(stage).items():
            yield Job(ABLATION_STUDY, "puppets", stage, variant, recipe, 0, evaluation_steps)
    for dataset, stage, seed_count in (("puppets", "flow", 3), ("crops", "flow", 2), ("puppets", "texture", 1)):
        paper_steps = range(200, 6_001, 200)
        tuned_steps = range(100, 2_501 if stage == "flow" else 1_201, 100)
        for seed in range(seed_count):
            yield Job(CONVERGENCE_STUDY, dataset, stage, "paper", PAPER_RECIPE, seed, paper_steps)
            yield Job(CONVERGENCE_STUDY, dataset, stage, "tuned", TUNED_RECIPE, seed, tuned_steps)


def split_weizmann_crops(crops_directory: Path) -> tuple[list[data.Recording], list[data.Recording]]:
    """Split `crops_directory` into six training and three test people. One test person is too few for an MMD."""
    videos = data.load(crops_directory)
    test_videos = [video for split_number in (1, 5, 9) for video in data.split(videos, split_number)[1]]
    return [video for video in videos if video not in test_videos], test_videos


def split_job_videos(job: Job, crops_directory: Path) -> tuple[list[data.Recording], list[data.Recording]]:
    """Return the training and the held-out videos of `job`. The ablation uses a validation set, never the test set."""
    if job.dataset == "crops":
        return split_weizmann_crops(crops_directory)
    training_videos, test_videos = data.split(data.load("puppets"), 1)
    if job.study == CONVERGENCE_STUDY:
        return training_videos, test_videos
    validation_videos = data.split(data.load("puppets"), 2)[1]
    return [video for video in training_videos if video not in validation_videos], validation_videos


def normalise_recipe(recipe: gan.Recipe, job: Job) -> gan.Recipe:
    """Reset the fields of `recipe` that do not affect `job`, so that equivalent recipes compare equal."""
    unused_configs: dict[str, Any] = {
        stage: gan.AdversarialConfig() for stage in ("flow", "texture", "vgan") if stage != job.stage
    }
    return replace(
        recipe,
        halve_every=min(recipe.halve_every, job.evaluation_steps[-1]),
        joint_flow_learning_rate=0,
        joint_texture_learning_rate=0,
        **unused_configs,
    )


def load_job_result(job: Job, output_directory: Path) -> JobResult | None:
    """Return the result of `job` from `output_directory` or else the record. Return None if neither has its recipe."""
    stored_results: list[JobResult] = []
    result_path = output_directory / f"{job.name}.json"
    if result_path.exists():
        job_result = json.loads(result_path.read_bytes())
        job_result["recipe"] = gan.config.migrate_recipe_fields(job_result["recipe"])
        stored_results.append(job_result)
    if get_record_path("recipes").exists():
        recorded_results = experiments.load_record("recipes")["results"][job.study]
        stored_results += [result for result in recorded_results if result["name"] == job.name]
    expected_recipe = normalise_recipe(job.recipe, job)
    for result in stored_results:
        if normalise_recipe(gan.Recipe.from_dict(result["recipe"]), job) == expected_recipe:
            return result
    return None


def run_job(job: Job, output_directory: Path, crops_directory: Path) -> None:
    """Train and evaluate `job`, and write its result in `output_directory`."""
    start_time = time.process_time()
    training_videos, held_out_videos = split_job_videos(job, crops_directory)
    evaluator = experiments.Evaluator(training_videos, held_out_videos, SIZE)
    mmd_by_step, run = compute_learning_curve(
        training_videos, evaluator, job.stage, job.recipe, job.evaluation_steps, job.seed
    )
    result: JobResult = {
        "recipe": asdict(job.recipe),
        "steps": list(mmd_by_step),
        "mmd": list(mmd_by_step.values()),
        "hardware": describe_hardware(),
        "seconds": 0,
    }
    if job.stage == "texture":
        result["scores"] = evaluator.score(run.paint(evaluator.real.flow).video, conditioned_on_real=True)
    result["seconds"] = time.process_time() - start_time
    write_json(output_directory / f"{job.name}.json", result)
    print("Done:", job.name, flush=True)


def main(
    output_directory: Annotated[Path, typer.Argument(metavar="FOLDER")],
    crops_directory: Annotated[Path, typer.Argument(metavar="CROPS")],
    name_pattern: Annotated[str, typer.Option("--only", help="Run only the jobs whose names match this glob.")] = "*",
    process_count: Annotated[int, typer.Option("--processes", help="The number of jobs to run at once.")] = 1,
) -> None:
    """Run the unfinished jobs in FOLDER, and record all finished jobs. CROPS is the weizmann-crops directory."""
    pending_jobs = [
        job for job in iterate_jobs() if fnmatch(job.name, name_pattern) and not load_job_result(job, output_directory)
    ]
    joblib.Parallel(process_count)(
        joblib.delayed(run_job)(job, output_directory, crops_directory) for job in pending_jobs
    )

    results_by_study: dict[str, list[dict[str, object]]] = {ABLATION_STUDY: [], CONVERGENCE_STUDY: []}
    total_seconds = 0.0
    for job in iterate_jobs():
        result = load_job_result(job, output_directory)
        if result is None:
            continue
        job_fields = {
            "name": job.name,
            "stage": job.stage,
            "variant": job.variant,
            "seed": job.seed,
            "data": job.dataset.replace("crops", "weizmann-crops"),
        }
        results_by_study[job.study].append({**job_fields, **result})
        total_seconds += result["seconds"]
    step_seconds = {
        stage: measure_step_seconds({recipe.name: (stage, recipe) for recipe in (PAPER_RECIPE, TUNED_RECIPE)}, SIZE)
        for stage in ("flow", "texture")
    }
    save_record(
        "recipes",
        command="python data_scripts/record_recipes.py FOLDER CROPS",
        settings={"preset": "laptop", "tuned": asdict(TUNED_RECIPE)},
        data="puppets (ablation: 6 people to train on, 3 to score on; race: 9 and 3 others); weizmann-crops (6 and 3)",
        seeds=[0, 1, 2],
        seconds=total_seconds,
        results={**results_by_study, "step_seconds": step_seconds},
    )


if __name__ == "__main__":
    typer.run(main)
