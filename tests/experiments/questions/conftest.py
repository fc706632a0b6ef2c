from dataclasses import replace

import pytest

from motionbook import gan, settings
from motionbook.experiments import questions


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """An ablation study of two people, with two steps per stage."""
    preset = replace(settings.preset("ci"), steps=dict.fromkeys(gan.STAGES, 2))
    return questions.Lab(tmp_path_factory.mktemp("lab"), preset, person_count=2, clip_count=8)
