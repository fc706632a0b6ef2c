"""Synthetic videos of articulated figures and faces, with ground-truth flow and masks."""

from motionbook.data.puppets.actions import ACTIONS
from motionbook.data.puppets.faces import EXPRESSIONS, Expression
from motionbook.data.puppets.gestures import GESTURES, Signalling
from motionbook.data.puppets.performance import Carrying, Performance, handheld
from motionbook.data.puppets.renderer import RenderedVideo, SyntheticSource
from motionbook.data.puppets.scenery import SCENES

__all__ = [
    "ACTIONS",
    "EXPRESSIONS",
    "GESTURES",
    "SCENES",
    "Carrying",
    "Expression",
    "Performance",
    "RenderedVideo",
    "Signalling",
    "SyntheticSource",
    "handheld",
]
