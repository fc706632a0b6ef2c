"""The catalogue's synthetic datasets. A performer has the same group in all of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from motionbook.data.puppets import ACTIONS, EXPRESSIONS, GESTURES, Expression, Performance, Signalling, SyntheticSource
from motionbook.data.recording import Recording, Segment

PERSON_COUNT = 12


def _make_recording(person: int, name: str, source: SyntheticSource, label: str | None) -> Recording:
    group = f"puppet{person:02}"
    return Recording(f"{group}_{name}", source, label, group, framing="squash", method="exact")


def _make_gesture_recording(
    person: int, name: str, gestures: tuple[str, ...], take: int = 0, partitions: tuple[str, ...] = ()
) -> Recording:
    source = Signalling(gestures, person, take)
    recording = _make_recording(person, name, source, gestures[0] if len(gestures) == 1 else None)
    segments = tuple(
        Segment(start, stop, gesture) for (start, stop), gesture in zip(source.frame_ranges, gestures, strict=True)
    )
    return replace(recording, partitions=partitions, sequence=gestures, segments=segments)


def _make_action_dataset(person_count: int) -> list[Recording]:
    return [
        _make_recording(person, action, Performance(action, person), action)
        for person in range(person_count)
        for action in ACTIONS
    ]


def _make_expression_dataset() -> list[Recording]:
    return [
        _make_recording(person, expression, Expression(expression, person), expression)
        for person in range(PERSON_COUNT)
        for expression in EXPRESSIONS
    ]


def _make_gesture_dataset() -> list[Recording]:
    return [
        _make_gesture_recording(person, gesture, (gesture,)) for person in range(PERSON_COUNT) for gesture in GESTURES
    ]


def _make_sentence_dataset() -> list[Recording]:
    """Follow ChaLearn's protocol: per person, one training example per gesture, and test sequences of 1 to 5."""
    gesture_names = list(GESTURES)
    videos = []
    for person in range(PERSON_COUNT):
        rng = np.random.default_rng([6, person])
        for gesture in gesture_names:
            videos.append(_make_gesture_recording(person, gesture, (gesture,), partitions=("training",)))
        for take in range(1, 6):
            gestures = tuple(gesture_names[index] for index in rng.integers(len(gesture_names), size=take))
            videos.append(_make_gesture_recording(person, f"sentence{take}", gestures, take, partitions=("test",)))
    return videos


PUPPET_DATASETS: dict[str, Callable[[], list[Recording]]] = {
    "puppets": partial(_make_action_dataset, PERSON_COUNT),
    "puppet_crowd": partial(_make_action_dataset, 10 * PERSON_COUNT),
    "puppet_gestures": _make_gesture_dataset,
    "puppet_sentences": _make_sentence_dataset,
    "puppet_faces": _make_expression_dataset,
}
