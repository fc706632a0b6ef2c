"""Students hold the worksheets of release 0.7.0, so those must keep running against the current library.

`worksheets_0_7_0/` has their code cells, filled in with the solutions of that release. Never update these fixtures.
tests/slow/test_released_worksheets.py runs their experiment cells in full.
"""

import ast
import csv
import inspect
import pkgutil
import re
from operator import attrgetter
from pathlib import Path

import nbformat
import pytest
from typer.testing import CliRunner

from motionbook import data, gan, primitives, settings
from motionbook.cli import app
from motionbook.primitives import hmm

WORKSHEET_PATHS = sorted(Path(__file__).with_name("worksheets_0_7_0").glob("*.txt"))


def find_library_references(source):
    """Yield (dotted name, call or None) for each attribute chain in `source` that starts at a motionbook import."""
    nodes = list(ast.walk(ast.parse(source)))
    module_by_alias = {
        alias.name: f"{node.module}.{alias.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("motionbook")
        for alias in node.names
    }
    call_by_callee = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and re.fullmatch(r"[\w.]+", ast.unparse(node)):
            alias, _, attribute_path = ast.unparse(node).partition(".")
            if alias in module_by_alias:
                yield f"{module_by_alias[alias]}:{attribute_path}", call_by_callee.get(node)


def assert_has_attributes(instance, *attribute_paths):
    """Raise AttributeError unless `instance` has each of the dotted `attribute_paths`."""
    attrgetter(*attribute_paths)(instance)


def test_grade_command_gives_released_solutions_full_marks(tmp_path):
    for path in WORKSHEET_PATHS:
        cells = [nbformat.v4.new_code_cell(source) for source in path.read_text("utf-8").split("# %%\n")[1:]]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / f"{path.stem}.ipynb")
    result = CliRunner().invoke(app, ["grade", str(tmp_path), "--seed", "7"])
    assert result.exit_code == 0, result.output
    with (tmp_path / "marks/marks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["assignment"], row["marks"], row["notes"]) for row in csv.DictReader(file)]
    assert rows == [(assignment, "60", "") for assignment in ("flow", "generators", "evaluation", "primitives")]


@pytest.mark.parametrize("path", WORKSHEET_PATHS, ids=lambda path: path.stem)
def test_library_resolves_names_and_accepts_arguments_of_released_worksheet(path):
    references = list(find_library_references(path.read_text("utf-8")))
    assert len(references) > 10
    for dotted_name, call in references:
        target = pkgutil.resolve_name(dotted_name)
        if call is not None:
            inspect.signature(target).bind(*call.args, **{keyword.arg: keyword for keyword in call.keywords})


def test_library_resolves_names_that_released_worksheets_mention_in_prose():
    assert_has_attributes(gan, "losses.discriminator_loss", "losses.generator_loss", "Run.paint")
    assert callable(pkgutil.resolve_name("motionbook.flow:warp"))


def test_data_objects_have_attributes_used_by_released_worksheets():
    assert_has_attributes(settings.choose(preset=None, home=None), "home", "preset.steps")
    assert_has_attributes(settings.preset("laptop"), "size.fps")
    assert_has_attributes(data.puppets.Performance("side", person=2).render(), "frames", "flow", "masks")
    clips = data.Clips(data.load("puppets")[:1], settings.preset("ci").size)
    assert_has_attributes(clips, "flow_scale", "batch", "from_videos")
    assert_has_attributes(clips.one_each(), "video", "flow")
    assert_has_attributes(clips.videos[0], "group", "label", "frames")


def test_gan_objects_have_attributes_used_by_released_worksheets():
    run = gan.load()
    assert_has_attributes(run, "config.size.fps")
    assert_has_attributes(run.sample(1, seed=3), "video")


def test_primitives_objects_have_attributes_used_by_released_worksheets():
    recording = data.Recording("flap 0", data.puppets.Signalling(("flap",), 0), "flap")
    recipe = primitives.RECIPES["tuned"]
    assert_has_attributes(
        primitives.find_points(primitives.measure(recording, recipe, centre=False), recipe), "by_clip"
    )
    model = primitives.model_for("gestures").fit([recording])
    assert_has_attributes(model, "describe")
    assert_has_attributes(primitives.Recogniser(model, False), "fit", "predict")
    assert_has_attributes(hmm.fit_hmm(model.read([recording]).strings), "startprob_", "transmat_", "emissionprob_")
