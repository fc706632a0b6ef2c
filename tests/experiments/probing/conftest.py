import pytest

from motionbook import gan


@pytest.fixture(scope="session")
def trained_run(patch_recordings, tmp_path_factory):
    """An FTGAN run of the `ci` preset, trained on the first two groups of `patch_recordings`."""
    return gan.train(patch_recordings[:6], tmp_path_factory.mktemp("run"), preset="ci", recipe="paper")
