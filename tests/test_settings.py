import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import pytest
import torch
from synthetic_datasets import DATASET_WRITERS

from motionbook import data, gan, settings


@pytest.fixture
def mock_colab(monkeypatch, tmp_path):
    """Stub `google.colab` modules, which mount Google Drive as a temporary directory."""
    drive_module = SimpleNamespace(mount=lambda path: Path(path, "MyDrive").mkdir(parents=True, exist_ok=True))
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "google.colab.drive", drive_module)
    monkeypatch.setattr(settings, "DRIVE_MOUNT_POINT", tmp_path / "drive")
    monkeypatch.delenv("MOTIONBOOK_HOME")


@pytest.fixture
def default_directories(monkeypatch, tmp_path):
    """No MOTIONBOOK_HOME, and `data` and `cache` in `tmp_path` as the user's directories."""
    monkeypatch.delenv("MOTIONBOOK_HOME")
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *args, **kwargs: tmp_path / "data")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *args, **kwargs: tmp_path / "cache")


def test_choose_stores_only_recomputable_files_in_user_cache_directory(default_directories, tmp_path):
    book = settings.choose("ci")
    assert (book.home, book.runs) == (tmp_path / "data", tmp_path / "data/runs")
    data.load("puppets", home=book.home)[0].load_cached_windows(book.preset.size)
    assert {path.parent for path in tmp_path.rglob("*.npy")} == {tmp_path / "cache/cache"}


def test_get_cache_directory_is_inside_explicit_home(default_directories, monkeypatch, tmp_path):
    assert settings.get_cache_directory(tmp_path / "home") == tmp_path / "home/cache"
    monkeypatch.setenv("MOTIONBOOK_HOME", str(tmp_path / "data"))
    assert settings.get_cache_directory(settings.get_home_directory()) == tmp_path / "data/cache"


def test_get_run_directory_finds_run_in_user_cache_directory(default_directories, tmp_path):
    videos = SimpleNamespace(name="puppets", compute_fingerprint=lambda: "0")
    legacy_directory = tmp_path / "cache/runs/puppets-colab-0"
    legacy_directory.mkdir(parents=True)
    assert settings.choose().get_run_directory(videos) == legacy_directory
    assert settings.choose("ci").get_run_directory(videos) == tmp_path / "data/runs/puppets-ci-0"
    assert settings.choose("colab", home=tmp_path / "home").get_run_directory(videos).is_relative_to(tmp_path / "home")


def test_load_finds_dataset_in_user_cache_directory(default_directories, tmp_path):
    DATASET_WRITERS["weizmann"](tmp_path / "cache")
    assert data.load("weizmann")[0].home == tmp_path / "data"


def test_choose_prefers_environment_variables_to_arguments(monkeypatch, home_directory, capsys):
    monkeypatch.setenv("MOTIONBOOK_PRESET", "ci")
    monkeypatch.setenv("MOTIONBOOK_DATASET", "weizmann")
    book = settings.choose("full", "puppets", "other_home")
    assert (book.preset.name, book.dataset, book.home) == ("ci", "weizmann", home_directory)
    assert "weizmann" in capsys.readouterr().out


def test_choose_keeps_no_state_between_calls():
    assert [settings.choose(name).preset.name for name in ("full", "ci")] == ["full", "ci"]


def test_choose_rejects_drive_outside_colab():
    with pytest.raises(ValueError, match="only in a notebook on Colab"):
        settings.choose(runs="drive")


def test_choose_resumes_drive_run_on_new_runtime_without_gpu(mock_colab, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(settings.PRESETS, "colab", replace(settings.preset("ci"), name="colab"))

    def run_chapter(home_name, has_cuda, **train_options):
        with monkeypatch.context() as cuda_patch:
            cuda_patch.setattr(torch.cuda, "is_available", lambda: has_cuda)
            cuda_patch.setattr(torch.cuda, "get_device_name", lambda: "T4")
            book = settings.choose(home=tmp_path / home_name, runs="drive")
        videos = data.load("puppets:jack", home=book.home)
        reported_steps = []
        gan.train(
            videos[:2],
            book.get_run_directory(videos) / "ftgan",
            preset=book.preset,
            stages="flow",
            callback=lambda report: reported_steps.append(report.step),
            **train_options,
        )
        return reported_steps

    assert run_chapter("first", has_cuda=True, precision="fp16", steps=2) == [0, 2]
    assert "T4" in capsys.readouterr().out
    assert run_chapter("second", has_cuda=False, steps=4) == [2, 4]
    assert "began on a GPU" in capsys.readouterr().out
    assert not list(settings.DRIVE_MOUNT_POINT.rglob("*.npy"))
    assert list((tmp_path / "second/cache").glob("*.npy"))
    assert settings.choose("laptop", runs="drive").preset.name == "laptop"


def test_get_run_directory_warns_on_colab_outside_drive(mock_colab, tmp_path, capsys):
    settings.choose("ci", home=tmp_path).get_run_directory(data.load("puppets"))
    assert 'runs="drive"' in capsys.readouterr().out


@pytest.mark.parametrize(("has_cuda", "expected_name"), [(True, "colab"), (False, "laptop")])
def test_get_default_preset_depends_on_cuda_availability(monkeypatch, has_cuda, expected_name):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    assert settings.get_default_preset().name == expected_name


@pytest.mark.parametrize(("name", "expected_name"), [("ci", "ci"), (None, "full")])
def test_resolve_preset_prefers_argument_to_environment_variable(monkeypatch, name, expected_name):
    monkeypatch.setenv("MOTIONBOOK_PRESET", "full")
    assert settings.resolve_preset(name).name == expected_name


def test_full_preset_matches_paper_size_and_step_counts():
    preset = settings.preset("full")
    assert (preset.size.frames, preset.size.pixels, preset.size.resized_pixels) == (32, 64, 76)
    assert [preset.steps[stage] for stage in ("flow", "texture", "joint")] == [60_000, 60_000, 10_000]


def test_preset_lists_valid_names_for_unknown_name():
    with pytest.raises(ValueError, match="laptop"):
        settings.preset("lapotp")


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"frames": 24}, "frames=24.*multiples of 16"),
        ({"pixels": 0}, "pixels=0.*multiples of 16"),
        ({"channels": 3}, "channels=3"),
        ({"fps": 0}, "fps=0"),
    ],
)
def test_size_rejects_invalid_field(fields, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        settings.Size(**fields)
