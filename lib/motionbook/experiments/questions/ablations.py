"""The arms of the ablation study, their dataset and their training. An arm changes one factor of FTGAN or VGAN."""

import shutil
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from motionbook import data, gan, settings
from motionbook.data.puppets import ACTIONS, Carrying, Performance

SceneActionPair = tuple[str, str]  # a scene, and an action or a motion type

WITHHELD_PAIRS = {("pagoda", "travels"), ("bricks", "stays")}  # (scene, motion type), absent from the training set
BASE_RECIPE = gan.RECIPES["tuned"]
VARIANT_RECIPE = replace(BASE_RECIPE, name="varied")

# Arm names are stored, in the records and as directory names. They are keys: do not reword them.
FTGAN_ARM = "FTGAN"
VGAN_ARM = "VGAN"
REPLICATE_PADDING_ARM = "repeated ends"
WARP_LOSS_ARM = "warping price"
JOINT_ZERO_LR_ARM = "joint, at rates of 0"
JOINT_PAPER_LR_ARM = "joint, at the paper's rates"
JOINT_HIGH_LR_ARM = "joint, at 100 times those"
LENGTH_ARMS = {  # {frame count: (FTGAN arm, VGAN arm)}
    frame_count: (f"FTGAN, {frame_count} frames", f"VGAN, {frame_count} frames") for frame_count in (16, 32, 48)
}


class AblationVariant(NamedTuple):
    """The training configuration of one arm."""

    model_name: str = "ftgan"
    recipe: gan.Recipe = BASE_RECIPE
    stages: tuple[str, ...] = ("flow", "texture")
    inherited_stages: tuple[str, ...] = ()  # their checkpoints are copied from the FTGAN arm with the same seed
    frame_count: int | None = None  # overrides the preset's clip length


def _make_joint_variant(learning_rate_scale: float) -> AblationVariant:
    recipe = replace(
        VARIANT_RECIPE,
        joint_flow_learning_rate=learning_rate_scale * BASE_RECIPE.joint_flow_learning_rate,
        joint_texture_learning_rate=learning_rate_scale * BASE_RECIPE.joint_texture_learning_rate,
    )
    return AblationVariant(recipe=recipe, stages=("joint",), inherited_stages=("flow", "texture"))


def _make_variants() -> dict[str, AblationVariant]:
    variants = {
        FTGAN_ARM: AblationVariant(),
        VGAN_ARM: AblationVariant("vgan", stages=("vgan",)),
        REPLICATE_PADDING_ARM: AblationVariant(recipe=replace(VARIANT_RECIPE, replicate_padding=True)),
        WARP_LOSS_ARM: AblationVariant(recipe=replace(VARIANT_RECIPE, warp_loss_weight=30), inherited_stages=("flow",)),
        JOINT_ZERO_LR_ARM: _make_joint_variant(0),
        JOINT_PAPER_LR_ARM: _make_joint_variant(1),
        JOINT_HIGH_LR_ARM: _make_joint_variant(100),
    }
    for frame_count, (ftgan_arm, vgan_arm) in LENGTH_ARMS.items():
        variants[ftgan_arm] = variants[FTGAN_ARM]._replace(frame_count=frame_count)
        variants[vgan_arm] = variants[VGAN_ARM]._replace(frame_count=frame_count)
    return variants


ARMS = _make_variants()


@dataclass(frozen=True)
class Lab:
    """The size, dataset and output directory of an ablation study.

    Args:
        output_directory: Holds one resumable run per arm and seed.
        preset: The clip size and the step counts.
        person_count: The number of people to take from `puppet_crowd`.
        clip_count: The number of clips that each run is scored on.
        home: The root of the data cache.
    """

    output_directory: Path
    preset: settings.Preset
    person_count: int = 120
    clip_count: int = 240
    home: Path = field(default_factory=settings.get_home_directory)

    @cached_property
    def _partitions(self) -> tuple[list[data.Recording], list[data.Recording]]:
        return data.split(load_ablation_videos(self.person_count, self.home))

    @property
    def unfiltered_train_videos(self) -> list[data.Recording]:
        """All videos of the training people, including the withheld (scene, motion type) pairs."""
        return self._partitions[0]

    @property
    def train_videos(self) -> list[data.Recording]:
        """The videos that every arm trains on: those of the training people, without the withheld pairs."""
        return [video for video in self.unfiltered_train_videos if not is_withheld(video)]

    @property
    def test_videos(self) -> list[data.Recording]:
        """All videos of the held-out people."""
        return self._partitions[1]

    def get_size(self, arm: str) -> gan.Size:
        """Return the preset's size, with the clip length of `arm`."""
        return replace(self.preset.size, frames=ARMS[arm].frame_count or self.preset.size.frames)

    def train_arm(self, arm: str, seed: int) -> gan.Run:
        """Train or resume one run. If another process holds its lock, wait for that process.

        Args:
            arm: A key of `ARMS`.
            seed: The seed of the initial weights and the batches.

        Returns:
            The finished run.
        """
        variant = ARMS[arm]
        run_directory = self.output_directory / f"{arm}, seed {seed}"
        run_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(run_directory / ".turn"):
            if variant.inherited_stages and not (run_directory / gan.config.CONFIG_FILE_NAME).exists():
                control_run = self.train_arm(FTGAN_ARM, seed)
                for stage in variant.inherited_stages:
                    shutil.copy(gan.checkpoints.get_checkpoint_path(control_run.directory, stage), run_directory)
                gan.config.write_config(run_directory, replace(control_run.config, recipe=variant.recipe))
            return gan.train(
                self.train_videos,
                run_directory,
                model=variant.model_name,
                preset=replace(self.preset, size=self.get_size(arm)),
                recipe=variant.recipe,
                stages=variant.stages,
                seed=seed,
            )


def load_ablation_videos(person_count: int, home: Path | None = None) -> list[data.Recording]:
    """Load the videos of the first `person_count` people of `puppet_crowd`, and add a ball to every third video."""
    videos = data.load("puppet_crowd", home=home)[: person_count * len(ACTIONS)]
    return [make_ball_variant(video, has_ball=True) if index % 3 == 0 else video for index, video in enumerate(videos)]


def make_ball_variant(video: data.Recording, has_ball: bool) -> data.Recording:
    """Return `video` with a carried ball if `has_ball`, or without one. All other pixels are identical."""
    source_class = Carrying if has_ball else Performance
    return replace(video, source=source_class(**asdict(get_performance(video))))


def get_performance(video: data.Recording) -> Performance:
    """Return the rendering parameters of the puppet `video`."""
    assert isinstance(video.source, Performance)
    return video.source


def get_scene_and_motion_type(video: data.Recording) -> SceneActionPair:
    """Return the scene of `video`, and "travels" if the puppet translates across it or "stays" if it does not."""
    performance = get_performance(video)
    motion_type = "travels" if ACTIONS[performance.action].stride else "stays"
    return performance.scene, motion_type


def is_withheld(video: data.Recording) -> bool:
    """Return whether the (scene, motion type) of `video` is excluded from training."""
    return get_scene_and_motion_type(video) in WITHHELD_PAIRS
