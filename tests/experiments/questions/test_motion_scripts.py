import numpy as np
import pytest

from motionbook import data, gan
from motionbook.experiments import questions
from motionbook.experiments.questions.motion_scripts import encode_flow_clips, render_soft_string

SIZE = gan.Size(16, 32, 4, fps=12.5, jitter=False)


@pytest.fixture(scope="module")
def vocabulary():
    """Motion primitives of puppets that jump in place."""
    return questions.learn_vocabulary([video for video in data.load("puppets")[:40] if video.label == "pjump"], SIZE)


def test_draw_script_follows_symbol_order_and_round_trips_through_soft_string(vocabulary):
    mean_v = [np.average(primitive.means[:, 3], weights=primitive.weights) for primitive in vocabulary.primitives_]
    script = [{int(np.argmin(mean_v))}, set(), {int(np.argmax(mean_v))}, set()]  # up, pause, down, pause
    flow = questions.draw_script(vocabulary, script, SIZE)
    assert np.sign(flow[..., 1].sum(axis=(1, 2))).tolist() == [-1] * 4 + [0] * 4 + [1] * 4 + [0] * 4
    (activations,) = encode_flow_clips(vocabulary, flow[None], SIZE.fps).activations
    reconstructed_flow = render_soft_string(vocabulary, activations, SIZE)
    assert reconstructed_flow[1, ..., 1].sum() < 0 < reconstructed_flow[9, ..., 1].sum()


@pytest.mark.parametrize(("script", "expected_message"), [([{99}], "primitive indices from 0 to"), ([], "is empty")])
def test_draw_script_rejects_invalid_script(vocabulary, script, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        questions.draw_script(vocabulary, script, SIZE)
