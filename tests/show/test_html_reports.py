import numpy as np
import pytest

from motionbook import show
from motionbook.experiments.preference_study import PreferenceStudy, save_key

STUDY = PreferenceStudy("abc", np.zeros((0, 2, 2, 16, 16, 3), np.uint8), 25, {"format": 1, "study": "abc"})


@pytest.mark.parametrize("name", ["clusters.csv", "primitives.html", "primitives.json", "vocabulary.npz"])
def test_write_groups_writes_nothing_beside_foreign_file(tmp_path, name):
    (tmp_path / name).write_text("labels")
    with pytest.raises(FileExistsError, match=name):
        show.write_groups(None, "title", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["labels"]


def test_write_study_writes_nothing_beside_foreign_page(tmp_path):
    (tmp_path / "study.html").write_text("notes")
    with pytest.raises(FileExistsError, match=r"study\.html"):
        show.write_study(STUDY, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["notes"]


def test_write_study_replaces_page_of_same_study_without_manifest(tmp_path):
    save_key(STUDY, tmp_path)
    (tmp_path / "study.html").write_text("written by 0.7.0")
    assert '"study": "abc"' in show.write_study(STUDY, tmp_path).read_text(encoding="utf-8")
