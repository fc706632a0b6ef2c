"""Make `pytest --nbmake book` use the `ci` preset and a temporary MOTIONBOOK_HOME."""

import os
import tempfile

import pytest


def pytest_configure(config: pytest.Config) -> None:
    os.environ.setdefault("MOTIONBOOK_PRESET", "ci")
    # A dataset that MOTIONBOOK_DATASET names may be stored in the default home.
    if not os.environ.keys() & {"MOTIONBOOK_HOME", "MOTIONBOOK_DATASET"}:
        home_directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        config.add_cleanup(home_directory.cleanup)
        os.environ["MOTIONBOOK_HOME"] = home_directory.name
