"""Loading and downloading of datasets, by catalogue name or by directory."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from motionbook import settings
from motionbook.data import precomputed_flow
from motionbook.data.copies import find_copies
from motionbook.data.dataset import Dataset, count_whole_videos, format_names
from motionbook.data.datasets import REAL_DATASETS
from motionbook.data.datasets.detection import detect_and_load_directory, load_real_dataset
from motionbook.data.datasets.directory import find_videos
from motionbook.data.datasets.puppets import PUPPET_DATASETS
from motionbook.data.recording import Recording
from motionbook.data.splits import merge_groups_of_copies
from motionbook.files import PathLike

DOWNLOADABLE_DATASETS = {name: spec for name, spec in REAL_DATASETS.items() if spec.archives}
DATASET_NAMES = (*PUPPET_DATASETS, *REAL_DATASETS)
SAME_ACTION = {  # a dataset's label -> the canonical label in a composite dataset
    "walking": "walk",
    "running": "run",
    "handwaving": "wave2",
    "JumpingJack": "jack",
    "Run": "run",
    "Walk": "walk",
    "jumping_jacks": "jack",
    "Diving": "diving",
    "JumpRope": "jump_rope",
    "GolfSwing": "golf_swing",
    "Golf-Swing": "golf_swing",
    "BenchPress": "bench_press",
    "HorseRiding": "horse_riding",
    "Riding-Horse": "horse_riding",
    "PushUps": "pushup",
    "PullUps": "pullup",
    "BodyWeightSquats": "squat",
    "CleanAndJerk": "clean_and_jerk",
    "BaseballPitch": "baseball_pitch",
    "Bowling": "bowl",
    "Basketball": "basketball",
    "Biking": "biking",
    "SoccerJuggling": "soccer_juggling",
    "Swing": "swing",
    "TennisSwing": "tennis_swing",
    "TrampolineJumping": "trampoline_jumping",
    "VolleyballSpiking": "volleyball_spiking",
    "WalkingWithDog": "walk_dog",
}


def load(
    dataset: PathLike = "puppets",
    *,
    home: PathLike | None = None,
    framing: str | None = None,
    method: str | None = None,
) -> Dataset:
    """Load a catalogue dataset, or a directory whose subdirectories are classes, without decoding or downloading.

    Args:
        dataset: One of `DATASET_NAMES`, or a directory. "weizmann+kth" is a composite dataset with one label per
            action, and "ucf101:PushUps,PullUps" keeps only the listed classes.
        home: The directory that contains the catalogue's datasets and the flow cache. Defaults to MOTIONBOOK_HOME.
        framing: "motion" or "squash", to override the dataset's default.
        method: A flow method, to override the dataset's default.

    Returns:
        A list of recordings.
    """
    home = _resolve_home(home)
    method = method and precomputed_flow.resolve_method(method)
    name, classes = _parse_dataset_name(dataset) if isinstance(dataset, str) else (str(dataset), [])
    if isinstance(dataset, str) and name in DATASET_NAMES:
        loaded_dataset = _load_catalogue_dataset(name, home)
    elif isinstance(dataset, str) and _is_catalogue_name(name):
        loaded_dataset = _merge_datasets([_load_catalogue_dataset(component, home) for component in name.split("+")])
    else:
        directory = Path(dataset).expanduser()
        if not (name and directory.is_dir()):
            raise FileNotFoundError(
                f"Cannot load {name}: it is neither a directory nor one of {', '.join(DATASET_NAMES)}."
            )
        loaded_dataset = detect_and_load_directory(directory)
    videos = list(loaded_dataset)
    if classes:
        _check_classes(name, classes, {recording.label for recording in videos})
        videos = [recording for recording in videos if recording.label in classes]
    copy_sets = find_copies(videos)
    if copy_sets:
        copy_names = [f"{copy.name} = {original.name}" for original, *copies in copy_sets for copy in copies]
        loaded_dataset.notes.append(f"Copies are never tested against each other: {format_names(copy_names)}.")
    loaded_dataset[:] = [
        replace(recording, home=home, framing=framing or recording.framing, method=method or recording.method)
        for recording in merge_groups_of_copies(videos, copy_sets)
    ]
    return loaded_dataset


def download(name: str, *, home: PathLike | None = None, log: Callable[[str], object] = print) -> Path:
    """Download the missing archives of a dataset from its authors. No other function downloads data.

    Args:
        name: A catalogue name. "kth:boxing,running" downloads only the listed classes, if the dataset has one
            archive per class.
        home: The directory that contains the catalogue's datasets. Defaults to MOTIONBOOK_HOME.
        log: Called with status messages. The total size is logged before the download starts.

    Returns:
        The dataset's directory.
    """
    name, classes = _parse_dataset_name(name)
    home = _resolve_home(home)
    if name in PUPPET_DATASETS:
        raise ValueError(f"Cannot download {name!r}. Puppets need no download.")
    if name not in REAL_DATASETS:
        raise ValueError(f"Cannot download {name!r}. Choose from {', '.join(DOWNLOADABLE_DATASETS)}.")
    spec = REAL_DATASETS[name]
    if not spec.archives:
        raise ValueError(f"Cannot download {name!r}. {_format_download_instructions(name, home)}")
    from motionbook.data.datasets.download import download_archives  # slow to import

    directory = settings.find_stored_path(home / "data" / name)
    archive_labels = {archive.label for archive in spec.archives} - {None}
    if archive_labels:
        _check_classes(name, classes, archive_labels)
    elif classes:
        log(f"{name} has no per-class archives, so every class is downloaded.")
    if count_whole_videos(_find_recordings(name, directory)) < spec.video_count:
        selected_labels = classes or archive_labels
        archives = [archive for archive in spec.archives if archive.label is None or archive.label in selected_labels]
    else:  # all videos are present, possibly copied manually in another layout
        archives = [
            archive for archive in spec.archives if archive.is_text_file and not any(directory.rglob(archive.target))
        ]
    download_archives(archives, directory, log)
    return directory


def _is_catalogue_name(name: str) -> bool:
    """Return whether `name` is one catalogue name, or several joined by "+"."""
    return set(name.split("+")) <= set(DATASET_NAMES)


def _parse_dataset_name(text: str) -> tuple[str, list[str]]:
    """Split `text` into a catalogue name and the classes after its colon. Return any other `text` with no classes."""
    name, _, class_list = text.partition(":")
    if not _is_catalogue_name(name):
        return text, []
    return name, [label.strip() for label in class_list.split(",") if label.strip()]


def _check_classes(name: str, requested_classes: Collection[str], available_classes: Collection[str | None]) -> None:
    unknown_classes = set(requested_classes) - set(available_classes)
    if unknown_classes:
        class_list = ", ".join(sorted(filter(None, available_classes)))
        raise ValueError(f"{name} has no class {min(unknown_classes)!r}. Choose from {class_list}.")


def _find_recordings(name: str, directory: Path) -> Dataset:
    return load_real_dataset(name, directory, find_videos(directory)) if directory.is_dir() else Dataset(name, [])


def _load_catalogue_dataset(name: str, home: Path) -> Dataset:
    if name in PUPPET_DATASETS:
        return Dataset(name, PUPPET_DATASETS[name]())
    directory = settings.find_stored_path(home / "data" / name)
    videos = _find_recordings(name, directory)
    if not videos:
        raise FileNotFoundError(
            f"Cannot load {name}: {directory} contains none of its videos. {_format_download_instructions(name, home)} "
            f"To load a local directory with that name, write ./{name}."
        )
    return videos


def _format_download_instructions(name: str, home: Path) -> str:
    if name in DOWNLOADABLE_DATASETS:
        return f'Run data.download("{name}") or `motionbook download {name}`, or copy the dataset there.'
    return f"Obtain {REAL_DATASETS[name].manual_source}, and extract it to {home / 'data' / name}."


def _merge_datasets(datasets: list[Dataset]) -> Dataset:
    """Concatenate `datasets` with canonical labels, and drop their official splits, which are incompatible."""
    has_mixed_methods = len({videos[0].method for videos in datasets}) > 1

    def convert_recording(recording: Recording) -> Recording:
        if has_mixed_methods:  # preprocess puppets in the same way as the real videos
            recording = replace(recording, framing=Recording.framing, method=Recording.method)
        label = recording.label and SAME_ACTION.get(recording.label, recording.label)
        segments = tuple(
            segment._replace(label=SAME_ACTION.get(segment.label, segment.label)) for segment in recording.segments
        )
        return replace(recording, label=label, segments=segments, partitions=())

    videos_by_name = {recording.name: convert_recording(recording) for videos in datasets for recording in videos}
    name = "+".join(videos.name for videos in datasets)
    return Dataset(name, videos_by_name.values(), notes=[note for videos in datasets for note in videos.notes])


def _resolve_home(home: PathLike | None) -> Path:
    return settings.get_home_directory() if home is None else Path(home).expanduser().absolute()
