"""The MMD of one stage's samples as a function of the training step."""

import tempfile
from collections.abc import Collection, Sequence

from motionbook import data, gan, settings
from motionbook.experiments import Estimate, Evaluator


def compute_stage_mmd(run: gan.Run, stage: str, evaluator: Evaluator) -> Estimate:
    """Compute the motion MMD of generated flow if `stage` is "flow", and otherwise the appearance MMD of video."""
    if stage == "flow":
        return evaluator.compute_flow_mmd(run.sample_flow(evaluator.count))
    if stage == "texture":
        return evaluator.compute_appearance_mmd(run.paint(evaluator.real.flow).video, evaluator.real.sources)
    return evaluator.compute_appearance_mmd(run.sample(evaluator.count).video)


def compute_learning_curve(
    training_videos: Sequence[data.Recording],
    evaluator: Evaluator,
    stage: str,
    recipe: gan.Recipe,
    evaluation_steps: Collection[int],
    seed: int = 0,
) -> tuple[dict[int, Estimate], gan.Run]:
    """Train `stage` from scratch in a temporary directory, and return its MMD at each step, and the run.

    `evaluation_steps` must be multiples of `gan.training.REPORT_INTERVAL`.
    """
    mmd_by_step = {}

    def record_mmd(report: gan.Report) -> None:
        if report.stage == stage and report.step in evaluation_steps:
            mmd_by_step[report.step] = compute_stage_mmd(report.run, stage, evaluator)

    preset = settings.Preset("curve", evaluator.test_clips.size, dict.fromkeys(gan.STAGES, max(evaluation_steps)))
    with tempfile.TemporaryDirectory() as run_directory:
        run = gan.train(
            training_videos,
            run_directory,
            model=gan.registry.get_model_name(stage),
            preset=preset,
            recipe=recipe,
            stages=stage,
            seed=seed,
            callback=record_mmd,
        )
    return mmd_by_step, run
