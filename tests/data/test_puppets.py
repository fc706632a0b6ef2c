import cv2
import numpy as np
import pytest

from motionbook import data, flow
from motionbook.data.puppets import ACTIONS, EXPRESSIONS, GESTURES, Expression, Performance, Signalling


def compute_warping_errors(rendered_video, min_speed):
    """Return the median warping error where speed exceeds `min_speed`, for the flow scaled by 1, 0, 0.7 and 1.3."""
    frames = rendered_video.frames.astype(np.float32)
    is_moving = np.linalg.norm(rendered_video.flow, axis=-1) > min_speed
    return [
        np.median(np.abs(flow.warp(frames[1:], scale * rendered_video.flow) - frames[:-1])[is_moving])
        for scale in (1, 0, 0.7, 1.3)
    ]


@pytest.mark.parametrize(("person", "action"), list(enumerate(ACTIONS)), ids=list(ACTIONS))
def test_performance_flow_and_masks_are_exact(person, action):
    rendered_video = Performance(action, person).render()
    frames = rendered_video.frames
    masks = rendered_video.masks
    assert not rendered_video.flow[~masks[:-1]].any()
    is_background = cv2.dilate(masks.any(axis=0).astype(np.uint8), np.ones((5, 5))) == 0
    assert (frames[:, is_background] == frames[0, is_background]).all()

    exact_error, *scaled_errors = compute_warping_errors(rendered_video, min_speed=0.5)
    assert exact_error < 4
    assert exact_error < min(scaled_errors)
    assert masks.any(axis=2).mean(axis=1).max() > 0.55  # tall enough to recognise at 32×32
    assert not masks[:, [0, -1]].any()
    interior_areas = masks[:, :, 3:-3].sum(axis=(1, 2))
    assert interior_areas.min() > 0.5 * masks.sum(axis=(1, 2)).max()  # most of the puppet stays in the frame


def test_render_output_matches_renderer_version():
    """Detect a change to the rendered pixels, which requires incrementing RENDERER_VERSION to invalidate caches."""
    rendered_video = Performance("jack", 3).render()
    assert rendered_video.frames.mean() == pytest.approx(185.883, abs=0.02)
    assert np.abs(rendered_video.flow).mean() == pytest.approx(0.0748, rel=0.005)
    assert Signalling(("wave",), 3).render().frames.mean() == pytest.approx(185.142, abs=0.02)
    assert Expression("fear", 3).render().frames.mean() == pytest.approx(179.304, abs=0.02)


def test_puppets_dataset_is_balanced_over_people_and_backgrounds():
    videos = data.load("puppets")
    assert len({(recording.label, recording.group) for recording in videos}) == len(videos) == 120
    assert len({(recording.label, recording.source.scene) for recording in videos}) == 10 * len(data.puppets.SCENES)


def test_render_is_consistent_under_subsampling_and_downscaling():
    full_masks = Performance("run", 1).render().masks
    reduced_masks = Performance("run", 1).render(fps=12.5, short_side=64).masks
    assert np.abs(full_masks[::2, ::2, ::2] ^ reduced_masks).mean() < 0.02


@pytest.mark.parametrize(
    "source",
    [Signalling((gesture,), person) for person, gesture in enumerate(GESTURES)][::3]
    + [Expression(expression, person) for person, expression in enumerate(EXPRESSIONS)],
    ids=repr,
)
def test_gesture_and_expression_flow_is_exact(source):
    rendered_video = source.render(fps=5)
    exact_error, *scaled_errors = compute_warping_errors(rendered_video, min_speed=0.4)
    assert exact_error < 4
    assert exact_error < min(scaled_errors)
    assert not rendered_video.flow[~rendered_video.masks[:-1]].any()


def test_expression_moves_mouth_and_brows_in_expected_direction():
    def compute_upward_speed(expression, selected_labels):
        """Return the mean upward speed of the parts `selected_labels`, relative to the head."""
        rendered_video = Expression(expression, 2).render(fps=5)
        upward_flow = -rendered_video.flow[..., 1]
        part_labels = rendered_video.part_labels[:-1]
        return upward_flow[np.isin(part_labels, selected_labels)].mean() - upward_flow[part_labels == 1].mean()

    assert compute_upward_speed("happiness", [6]) > 0 > compute_upward_speed("sadness", [6])
    assert compute_upward_speed("surprise", [2, 3]) > 0 > compute_upward_speed("anger", [2, 3])


def test_gesture_sequence_is_nearly_static_between_segments():
    recording = next(recording for recording in data.load("puppet_sentences") if len(recording.sequence) == 3)
    max_speeds = np.linalg.norm(recording.truth().flow, axis=-1).max(axis=(1, 2))
    is_in_segment = np.zeros(len(max_speeds), bool)
    for start, stop, _ in recording.segments:
        is_in_segment[start : stop - 1] = True
        assert max_speeds[start : stop - 1].max() > 2
    assert 0 < max_speeds[~is_in_segment].max() < 0.5
    assert recording.label is None
    assert tuple(segment.label for segment in recording.segments) == recording.sequence
