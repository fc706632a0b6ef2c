import pytest

from motionbook import show
from motionbook.experiments.questions import Claim
from motionbook.show import markup


def test_tabulate_claims_escapes_every_field():
    assert "<i>" not in show.tabulate_claims([Claim(*["<i>"] * 5)]).markup


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("true_labels", "predicted_labels", "expected_counts"),
    [
        (["a", "a", "b"], ["a", "c", "a"], [[1, 0, 1], [1, 0, 0], [0, 0, 0]]),
        ([None, "a"], ["a", "a"], [[0, 1], [0, 1]]),
        (["a", "a"], ["a", "a"], [[2]]),
    ],
    ids=["class only predicted", "unlabelled video", "single class"],
)
def test_confusions_counts_true_classes_by_row(true_labels, predicted_labels, expected_counts, monkeypatch):
    monkeypatch.setattr(markup, "figure", lambda figure, caption: figure)
    (axis,) = show.confusions(true_labels, predicted_labels, "caption").axes
    assert axis.images[0].get_array().tolist() == expected_counts
