import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from motionbook import experiments
from motionbook.experiments import questions


def make_arm_scores(motion_mmd=10, boundary_mmd=0, withheld_percentage=0, conditional_motion_mmd=10):
    """Return the scores of an arm with one seed and 16 frames."""
    mmd_curve = [boundary_mmd, *[0] * 13, boundary_mmd]
    run_scores = {
        "motion MMD": motion_mmd,
        "withheld pairs (%)": withheld_percentage,
        "painted: motion MMD": conditional_motion_mmd,
        "appearance by frame": mmd_curve,
        "flow by frame": mmd_curve,
        "ball drawn (%)": 70,
    }
    return [run_scores]


@given(st.lists(st.integers(-100, 100), min_size=2, max_size=8, unique=True))
def test_t_interval_and_verdict_match_one_sample_t_test(values):
    estimate = experiments.compute_t_interval(values)
    t_test = stats.ttest_1samp(values, 0)
    assert (estimate.low, estimate.high) == pytest.approx(t_test.confidence_interval(), abs=1e-6)
    assert (experiments.classify_effect(estimate) == "too small to tell") == (t_test.pvalue >= 0.05)


def test_primary_effects_are_positive_when_results_support_paper():
    results = {
        "FTGAN": make_arm_scores(boundary_mmd=9, withheld_percentage=50),
        "VGAN": make_arm_scores(motion_mmd=12, withheld_percentage=20),
        "repeated ends": make_arm_scores(boundary_mmd=2),
        "warping price": make_arm_scores(conditional_motion_mmd=6),
        "joint, at the paper's rates": make_arm_scores(motion_mmd=9),
        "FTGAN, 32 frames": make_arm_scores(),
        "VGAN, 32 frames": make_arm_scores(motion_mmd=17),
    }
    effects = {question: values.item() for question, values in questions.compute_primary_effects(results).items()}
    assert effects == {"ends": 9, "padding": 7, "length": 5, "warping": 4, "pairs": 30, "ball": 70, "joint": 1}
