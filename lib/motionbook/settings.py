"""Model sizes, presets, and the environment variables MOTIONBOOK_PRESET, _DATASET, _HOME and _RUNS."""

import os
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol

import platformdirs

from motionbook.files import PathLike

__all__ = [
    "PRESETS",
    "ChapterSettings",
    "Preset",
    "Size",
    "choose",
    "find_stored_path",
    "get_cache_directory",
    "get_default_preset",
    "get_home_directory",
    "get_runs_directory",
    "preset",
    "resolve_preset",
]

DRIVE_MOUNT_POINT = Path("/content/drive")  # of Google Drive, on Colab


# The class name and the fields are stored in run.json and in cache keys.
@dataclass(frozen=True)
class Size:
    """The shape of a clip and the width of the networks. The defaults are the paper's.

    Attributes:
        frames: Clip length in frames, a multiple of 16.
        pixels: Frame height and width in pixels, a multiple of 16.
        channels: Output channels of a discriminator's first layer. All other layer widths scale with it.
        fps: Target frame rate. Videos are subsampled to approximately this many frames per second.
        jitter: Whether training clips are cropped at random offsets. Without it, the generator has far fewer
            spatial translations to model.
    """

    frames: int = 32
    pixels: int = 64
    channels: int = 64
    fps: float = 25.0
    jitter: bool = True

    def __post_init__(self) -> None:
        for name, length in (("frames", self.frames), ("pixels", self.pixels)):
            if length < 16 or length % 16:
                raise ValueError(
                    f"{name}={length} is invalid: clip dimensions must be positive multiples of 16, "
                    "because the networks downsample by 2 four times."
                )
        if self.channels < 2 or self.channels % 2:
            raise ValueError(f"channels={self.channels} must be a positive even number.")
        if not self.fps > 0:
            raise ValueError(f"fps={self.fps} must be positive.")

    @property
    def resized_pixels(self) -> int:
        """The frame height and width before the random crop: 76 for the paper's `pixels=64`."""
        return self.pixels * 76 // 64

    @property
    def bottleneck_shape(self) -> tuple[int, int, int]:
        """The (T, H, W) of the smallest feature map, after four stride-2 layers."""
        return self.frames // 16, self.pixels // 16, self.pixels // 16


@dataclass(frozen=True)
class Preset:
    """A named model size and training schedule.

    Attributes:
        name: The preset's name, which is part of the names of run directories.
        size: The clip shape and the network width.
        steps: The number of training steps, by stage name.
        max_videos: The maximum number of videos on which a chapter fits motion primitives.
        contrastive_steps: The number of steps of Table 2's contrastive training.
        supervised_steps: The number of training steps of each supervised network in Table 2.
    """

    name: str
    size: Size
    steps: dict[str, int]
    max_videos: int = 2000
    contrastive_steps: int = 3_000
    supervised_steps: int = 1_500


# VGAN's step count is set to match the training time of FTGAN's three stages together.
PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            name="ci",
            size=Size(frames=16, pixels=16, channels=4),
            steps={"flow": 4, "texture": 4, "joint": 2, "vgan": 4, "tgan": 5, "autoencoder": 4, "velocity": 4},
            max_videos=9,
            contrastive_steps=2,
            supervised_steps=2,
        ),
        Preset(
            name="laptop",
            size=Size(frames=16, pixels=32, channels=16, fps=12.5),
            steps={
                "flow": 2_000,
                "texture": 1_000,
                "joint": 100,
                "vgan": 4_000,
                "tgan": 500,
                "autoencoder": 1_500,
                "velocity": 2_000,
            },
            max_videos=60,
        ),
        Preset(
            name="colab",
            size=Size(frames=32, pixels=64, channels=16),
            steps={
                "flow": 3_000,
                "texture": 1_500,
                "joint": 200,
                "vgan": 6_000,
                "tgan": 1_500,
                "autoencoder": 3_000,
                "velocity": 4_000,
            },
            max_videos=240,
        ),
        Preset(
            name="full",
            size=Size(),
            steps={
                "flow": 60_000,
                "texture": 60_000,
                "joint": 10_000,
                "vgan": 200_000,
                "tgan": 100_000,
                "autoencoder": 60_000,
                "velocity": 60_000,
            },
            contrastive_steps=60_000,
            supervised_steps=30_000,
        ),
    )
}


def preset(name: str) -> Preset:
    """Look up a preset by name.

    Args:
        name: "ci", "laptop", "colab" or "full".

    Returns:
        The entry of `PRESETS`.
    """
    if name not in PRESETS:
        raise ValueError(f"Unknown preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name]


def get_default_preset(fallback: str | None = None) -> Preset:
    """Return the preset that MOTIONBOOK_PRESET names.

    Args:
        fallback: The preset name to use if the variable is unset.

    Returns:
        The named preset. If neither names one, `colab` with CUDA and `laptop` without.
    """
    name = os.environ.get("MOTIONBOOK_PRESET") or fallback
    if name:
        return preset(name)
    import torch  # imported lazily, because it is slow to import

    return PRESETS["colab" if torch.cuda.is_available() else "laptop"]


def resolve_preset(name: str | None) -> Preset:
    """Return the preset for a command-line option, which takes precedence over MOTIONBOOK_PRESET.

    Args:
        name: A preset name, or None if the option was omitted.

    Returns:
        The named preset, or `get_default_preset()` if `name` is None.
    """
    return preset(name) if name else get_default_preset()


def get_home_directory(fallback: PathLike | None = None) -> Path:
    """Return the root directory of datasets, runs and studies.

    Args:
        fallback: The directory to use if MOTIONBOOK_HOME is unset. Defaults to `motionbook` in the user's data
            directory.

    Returns:
        An absolute path, which need not exist.
    """
    home = os.environ.get("MOTIONBOOK_HOME") or fallback or _get_user_data_directory()
    return Path(home).expanduser().absolute()


def get_cache_directory(home: Path) -> Path:
    """Return the directory of the files that can be recomputed, such as optical flow.

    Args:
        home: A home directory, as from `get_home_directory`.

    Returns:
        `cache` in `home`. For the default home, it is in the user's cache directory instead, which may be emptied.
    """
    is_default_home = home == _get_user_data_directory() and not os.environ.get("MOTIONBOOK_HOME")
    return (_get_user_cache_directory() if is_default_home else home) / "cache"


def find_stored_path(path: Path) -> Path:
    """Return the location of a dataset, run or study, which releases before 0.8 stored in the user's cache directory.

    Args:
        path: Its path in the home directory, such as `home / "data" / "kth"`. It need not exist.

    Returns:
        The corresponding path in the user's cache directory if only that one exists, and otherwise `path`.
    """
    legacy_path = _get_legacy_path(path)
    return legacy_path if legacy_path.exists() and not path.exists() else path


def get_runs_directory(fallback: PathLike | None = None, home: PathLike | None = None) -> Path:
    """Return the root directory of training runs.

    Args:
        fallback: The directory to use if MOTIONBOOK_RUNS is unset. Defaults to `runs` in the home directory. On
            Colab, the value "drive" mounts Google Drive and selects a directory on it.
        home: The `fallback` of `get_home_directory`.

    Returns:
        An absolute path, which need not exist.
    """
    runs = os.environ.get("MOTIONBOOK_RUNS") or fallback or get_home_directory(home) / "runs"
    if runs != "drive":
        return Path(runs).expanduser().absolute()
    if not _is_colab():
        raise ValueError('runs="drive" is supported only in a notebook on Colab. Pass a directory, or None.')
    import_module("google.colab.drive").mount(str(DRIVE_MOUNT_POINT))
    return DRIVE_MOUNT_POINT / "MyDrive" / "motionbook" / "runs"


def is_on_drive(path: Path) -> bool:
    """Return whether `path` is on Colab's mount of Google Drive, directly or through a symbolic link."""
    return DRIVE_MOUNT_POINT.resolve() in path.resolve().parents


class DatasetIdentity(Protocol):
    """The members of `data.Dataset` that determine the name of a run directory."""

    name: str

    def compute_fingerprint(self) -> str:
        """Return a hash of the dataset's contents."""


@dataclass(frozen=True)
class ChapterSettings:
    """The resolved settings of a chapter, as returned by `choose`.

    Attributes:
        preset: The model size and training schedule.
        dataset: A dataset name or a directory path, for `data.load`.
        home: The root directory of datasets and studies, which also determines the cache directory.
        runs: The root directory of training runs.
    """

    preset: Preset
    dataset: str
    home: Path
    runs: Path

    def get_run_directory(self, videos: DatasetIdentity) -> Path:
        """Return the directory for the chapter's runs. On Colab, print a warning if it is not on Google Drive.

        Args:
            videos: The training dataset.

        Returns:
            A subdirectory of `runs`, specific to the dataset's name and contents and to the preset.
        """
        if _is_colab() and not is_on_drive(self.runs):
            print('Checkpoints are lost if Colab disconnects. To keep them, set runs="drive" in the first cell.')
        return find_stored_path(self.runs / f"{videos.name}-{self.preset.name}-{videos.compute_fingerprint()}")


def choose(
    preset: str | None = None, dataset: PathLike = "puppets", home: PathLike | None = None, runs: PathLike | None = None
) -> ChapterSettings:
    """Resolve and print a chapter's settings. Each environment variable overrides the corresponding argument.

    Args:
        preset: A preset name. Defaults to `colab` with CUDA and `laptop` without. If `runs` contains runs of the
            `colab` preset, that remains the default without CUDA, so that they resume.
        dataset: A dataset name, or the path of a directory of videos.
        home: The root directory of datasets, studies and caches. See `get_home_directory` for the default.
        runs: The root directory of training runs. Defaults to `runs` in `home`. On Colab, "drive" selects Google Drive.

    Returns:
        The preset, the dataset and the two directories.
    """
    import torch

    has_cuda = torch.cuda.is_available()
    home_directory = get_home_directory(home)
    runs_directory = get_runs_directory(runs, home_directory)
    has_explicit_preset = bool(preset or os.environ.get("MOTIONBOOK_PRESET"))
    has_colab_runs = any([*runs_directory.glob("*-colab-*"), *_get_legacy_path(runs_directory).glob("*-colab-*")])
    is_resuming_without_cuda = not has_cuda and not has_explicit_preset and has_colab_runs
    chapter_settings = ChapterSettings(
        preset=get_default_preset("colab" if is_resuming_without_cuda else preset),
        dataset=os.environ.get("MOTIONBOOK_DATASET") or str(dataset),
        home=home_directory,
        runs=runs_directory,
    )
    _print_settings(chapter_settings)
    if is_resuming_without_cuda:
        print(
            'Your runs began on a GPU, and will resume slowly without one. For smaller, new runs, set preset="laptop".'
        )
    return chapter_settings


def _get_user_data_directory() -> Path:
    return platformdirs.user_data_path("motionbook", appauthor=False)


def _get_user_cache_directory() -> Path:
    return platformdirs.user_cache_path("motionbook", appauthor=False)


def _get_legacy_path(path: Path) -> Path:
    """Map `path` from the default home to the user's cache directory. Return any other `path` unchanged."""
    default_home = _get_user_data_directory()
    if os.environ.get("MOTIONBOOK_HOME") or not path.is_relative_to(default_home):
        return path
    return _get_user_cache_directory() / path.relative_to(default_home)


def _print_settings(chapter_settings: ChapterSettings) -> None:
    """Print `chapter_settings` and the device, abbreviating the user's home directory to `~`."""
    size = chapter_settings.preset.size
    rows = {
        "Preset": f"{chapter_settings.preset.name} (clips of {size.frames}×{size.pixels}×{size.pixels})",
        "Device": _get_device_name(),
        "Data": chapter_settings.dataset,
        "Home": chapter_settings.home,
        "Runs": chapter_settings.runs,
    }
    for label, value in rows.items():
        print(f"{label + ':':8}{str(value).replace(str(Path.home()), '~', 1)}")


def _get_device_name() -> str:
    """Return the display name of the default compute device."""
    import torch

    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    return "Apple GPU" if torch.backends.mps.is_available() else "CPU"


def _is_colab() -> bool:
    """Return whether this process is a Colab kernel."""
    return "google.colab" in sys.modules
