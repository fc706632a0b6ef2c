import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from motionbook import installing


@pytest.fixture
def pip_commands(monkeypatch):
    """The argument lists passed to a stub of `subprocess.run`."""
    commands = []

    def record_command(command, **kwargs):
        commands.append(command)
        return SimpleNamespace(returncode=0)

    monkeypatch.setattr(subprocess, "run", record_command)
    return commands


def test_install_missing_skips_pip_when_requirements_are_installed(pip_commands):
    installing.install_missing()
    assert pip_commands == []


def test_install_missing_installs_only_absent_packages_and_accepts_any_opencv(pip_commands, monkeypatch):
    requirements = ["absent>=2", "opencv-of-another-name>=4", "numpy>=2.0", "pandas>=2", "other; extra == 'book'"]
    monkeypatch.setattr(installing.metadata, "requires", lambda _: requirements)
    installing.install_missing()
    (command,) = pip_commands
    specifiers = command[4:]  # after `python -m pip install`
    assert specifiers[:2] == ["absent>=2", f"numpy=={np.__version__}"]
    assert len(specifiers) == 3
    assert specifiers[2].startswith("torch==")
