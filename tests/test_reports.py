"""Tests of the modules in book/_ext that generate the reproduction report and the Speed page."""

import json

import pytest
import report
import speed_report

from motionbook.experiments import records
from motionbook.experiments.questions import analysis


def get_generation_verdict(location):
    return next(claim.verdict for claim in report.collect_sections()["generation"] if claim.location == location)


def make_measurement(*round_seconds):
    return {"seconds": round_seconds, "bytes": 1e6, "score": None}


def test_claim_verdict_changes_with_its_record(monkeypatch):
    original_verdict = get_generation_verdict("Figure 5")
    swapped_record = records.load_record("shipped_scores")
    scores = swapped_record["results"]["scores"]
    scores.update(FTGAN=scores["VGAN"], VGAN=scores["FTGAN"])

    def load_swapped_record(name):
        return swapped_record if name == "shipped_scores" else records.load_record(name)

    monkeypatch.setattr(analysis, "load_record", load_swapped_record)
    assert {original_verdict, get_generation_verdict("Figure 5")} == {"differs", "reduced scale"}


@pytest.mark.parametrize(
    ("seed_effects", "expected_verdict"),
    [([4, 5, 6], "reduced scale"), ([-4, -5, -6], "differs"), ([-1, 5, 9], "too small to tell")],
)
def test_conjecture_verdict_requires_an_interval_that_excludes_zero(seed_effects, expected_verdict, monkeypatch):
    compute_effects = analysis.compute_primary_effects
    monkeypatch.setattr(
        analysis, "compute_primary_effects", lambda results: compute_effects(results) | {"ends": seed_effects}
    )
    assert report.collect_sections()["conjectures"][0].verdict == expected_verdict


def test_gpu_speedup_table_checks_targets_and_projects_training_time(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "RESULTS_DIRECTORY", tmp_path)
    baseline = make_measurement(0.04, 0.05, 0.09)
    optimised = make_measurement(0.02, 0.02, 0.02)
    rows = [
        {"work": f"{stage} step", "size": "full", "plain": baseline, "ours": optimised}
        for stage in ("flow", "texture", "joint")
    ]
    (tmp_path / "speed_cuda.json").write_text(json.dumps({"hardware": "a GPU", "results": {"rows": rows}}))

    assert speed_report.compute_speedups("cuda")["flow step: full"] == pytest.approx((2.5, 2, 4.5, 3))
    table = speed_report.tabulate_gpu_speedups()
    assert table["target"].iloc[0] == "3, missed"
    assert table["seconds"].iloc[-1] == "2,600"
