"""Record the experiments of Yang et al. (2013): one record per dataset, and one for the ablation."""

import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import typer
from record_writer import save_record

from motionbook import data, experiments, primitives
from motionbook.data import Recording
from motionbook.experiments.action_recognition import CUBOIDS, KERNEL_RIDGE, PREDICTED_SEGMENTS
from motionbook.experiments.records import RESULTS_DIRECTORY

SEEDS = range(5)
TUNED_STRING = "tuned, string"
HEADLINE_PROTOCOLS = ("1-shot", KERNEL_RIDGE)
WEIZMANN_CLASSES = ("jump", "pjump", "run", "side", "skip", "walk")  # those with more than one video in the subset
COMPOSITE_DATASETS = {"composite": "weizmann+kth", "puppet_composite": "puppets+puppet_gestures"}
# Overrides of the tuned recipe, by their key in the record.
ABLATIONS: dict[str, dict[str, Any]] = {
    "tuned": {},
    "Lucas-Kanade flow": {"flow": "lucas-kanade"},
    "camera not steadied": {"stabilise": False},
    "travel taken out": {"keep_box_velocity": False},
    "no evidence asked": {"min_photometric_gain": 0},
    "speed not compressed": {"speed_exponent": 1},
    "one label an instance": {"soft": False},
    "K = 10": {"components": 10},
}


def evaluate_dataset(videos: list[Recording], subject: str, splits: list[int] | None = None) -> dict[str, Any]:
    """Compute Table 1, Figure 7 and Table 2 for `videos`, and repeat the headline scores for each of `SEEDS`."""
    result = experiments.recognition(videos, experiments.both_recipes(subject), splits, shots=(1, 2, 4, 8), draws=20)
    seed_accuracies = [
        experiments.recognition(
            videos,
            {"tuned": primitives.model_for(subject, random_state=seed)},
            splits,
            shots=(1,),
            draws=20,
            representations=["string"],
            controls=False,
        ).compute_accuracy()[TUNED_STRING]
        for seed in SEEDS
    ]
    return {
        "tested": len(result.videos),
        "accuracy": result.compute_accuracy(),
        "lead over cuboids": result.compute_difference(TUNED_STRING, CUBOIDS, "1-shot"),
        "true": [video.label for video in result.videos],
        "named": result.predictions[TUNED_STRING],
        "by seed": {
            protocol: [accuracy[protocol].value for accuracy in seed_accuracies] for protocol in HEADLINE_PROTOCOLS
        },
        "clustering": experiments.compare_centring(videos, subject),
    }


def evaluate_transcription(videos: list[Recording]) -> dict[str, Any]:
    """Evaluate ChaLearn's task on `videos`, and repeat the tuned recipe's score for each of `SEEDS`."""
    scores = experiments.transcription(videos, experiments.both_recipes("gestures"))
    seed_scores = []
    for seed in SEEDS:
        models = {"tuned": primitives.model_for("gestures", random_state=seed)}
        seed_scores.append(experiments.transcription(videos, models)["tuned"][PREDICTED_SEGMENTS].value)
    return {"scores": scores, "by seed": seed_scores}


def run_ablation() -> dict[str, Any]:
    """Ablate the tuned recipe one setting at a time, by two-fold cross-validation on UCF101's groups 8 to 21."""
    videos = [
        replace(video, partitions=video.partitions[1:])
        for video in data.load("ucf101")
        if video.partitions[0] == "training"
    ]
    tuned_recipe = primitives.RECIPES["tuned"]
    models = {
        key: primitives.model_for("actions", replace(tuned_recipe, **overrides)) for key, overrides in ABLATIONS.items()
    }
    models["no centring"] = primitives.model_for("actions", centre=False)
    models["no mirror"] = primitives.model_for("anything")
    result = experiments.recognition(videos, models, shots=(1,), draws=20, representations=["string"], controls=False)
    return {
        key: {
            protocol: result.compute_difference(f"{key}, string", TUNED_STRING, protocol)
            for protocol in HEADLINE_PROTOCOLS
        }
        for key in models
        if key != "tuned"
    }


def evaluate_crops(crops_directory: Path) -> dict[str, Any]:
    """Evaluate the Weizmann crops in `crops_directory`, and save the vocabulary of their two waving classes."""
    videos = data.load(crops_directory)
    waves_by_label = {label: [video for video in videos if video.label == label] for label in ("wave1", "wave2")}
    model = primitives.MotionPrimitives().fit(waves_by_label["wave1"] + waves_by_label["wave2"])
    model.save(RESULTS_DIRECTORY / "waves_vocabulary.npz")
    mean_histograms = {label: model.transform(waves).mean(axis=0) for label, waves in waves_by_label.items()}
    return evaluate_dataset(videos, "actions") | {"waves": mean_histograms}


def run_part(part: str, crops_directory: Path) -> tuple[str, dict[str, Any]]:
    """Run the experiments of `part`; return a description of its data, and its results."""
    if part == "crops":
        return "weizmann-crops: 36 videos, leave one person out", evaluate_crops(crops_directory)
    if part == "ablation":
        return "ucf101: the subset's 412 videos of groups 8 to 21", run_ablation()
    videos = data.load(COMPOSITE_DATASETS.get(part, part))
    if part in ("chalearn", "puppet_sentences"):
        return repr(videos), evaluate_transcription(videos)
    if part == "composite":  # KTH's classes have too few videos for a test partition
        return repr(videos), {"clustering": experiments.compare_centring(videos, "actions")}
    if part == "weizmann":
        videos = data.Dataset("weizmann, six classes", [video for video in videos if video.label in WEIZMANN_CLASSES])
    subject = "actions" if part == "puppet_composite" else primitives.get_subject(part)
    return repr(videos), evaluate_dataset(videos, subject, [1] if part == "ucf101" else None)


def main(crops_directory: Path, parts: list[str]) -> None:
    """Record each of PARTS: crops, ablation, composite, puppet_composite or a dataset name.

    CROPS_DIRECTORY is the path of weizmann-crops.
    """
    for part in parts:
        start_time = time.perf_counter()
        data_description, results = run_part(part, crops_directory)
        save_record(
            f"primitives_{part}",
            command=f"python data_scripts/record_primitives.py CROPS {part}",
            settings={name: asdict(recipe) for name, recipe in primitives.RECIPES.items()},
            data=data_description,
            seeds=list(SEEDS) if "by seed" in results else [0],
            seconds=time.perf_counter() - start_time,
            results=results,
        )


if __name__ == "__main__":
    typer.run(main)
