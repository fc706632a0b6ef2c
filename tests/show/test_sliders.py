import re

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter

from motionbook import show


@pytest.fixture
def slider_view():
    """A view whose caption contains the values of its two sliders."""
    return show.show_sliders(
        lambda digit, letter: show.render_images({"x": np.zeros((8, 8))}, f"{digit} and {letter}"),
        show.Slider("<a>", range(10), initial=4, prerender_count=3),
        show.Slider("b", ["p", "q"], initial="q"),
    )


def test_show_sliders_prerenders_every_combination_of_values(slider_view):
    captions = re.findall(r'<template>.*?alt="(.*?)"', slider_view._repr_html_())
    assert captions == [f"{digit} and {letter}" for digit in (0, 4, 9) for letter in "pq"]


def test_show_sliders_escapes_labels(slider_view):
    assert "<a>" not in slider_view._repr_html_()


def test_slider_widget_rerenders_when_a_value_changes(slider_view):
    digit_slider, _, output = slider_view.widget.children
    digit_slider.value = 7
    assert "7 and q" in output.value


def test_slider_view_has_html_and_widget_representations(slider_view):
    mime_bundle, _ = DisplayFormatter().format(slider_view)
    assert set(mime_bundle) >= {"text/html", "application/vnd.jupyter.widget-view+json"}
