"""Output controlled by sliders: a live widget with a kernel, and prerendered HTML on a static page."""

import html
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from motionbook.show.markup import Html

if TYPE_CHECKING:  # the library must import without Jupyter
    from ipywidgets import VBox

RenderFunction = Callable[..., Html]

_UPDATE_VIEW_JS = (
    "const group=this.closest('.slider-group'),sliders=[...group.querySelectorAll('.slider-row input')];"
    "this.nextSibling.textContent=this.ariaValueText=this.dataset.labels.split('|')[this.value];"
    "const index=sliders.reduce((offset,slider)=>offset*(+slider.max+1)+ +slider.value,0);"  # row-major
    "const view=group.querySelector('.view');view.style.minHeight=view.offsetHeight+'px';"  # prevents layout shift
    "view.replaceChildren(document.importNode(group.querySelectorAll('template')[index].content,true))"
)


class Slider(NamedTuple):
    """The specification of one slider, for `show_sliders`.

    Args:
        label: Text beside the slider.
        values: The selectable values, in order.
        initial: The value selected at first. It must be in `values`.
        prerender_count: Number of evenly spaced values that a static page offers, including `initial`.
    """

    label: str
    values: Sequence[Hashable]
    initial: Hashable
    prerender_count: int = 4


class SliderView(Html):
    """Output with two representations: `widget` for a live notebook, and `markup` for a static page."""

    def __init__(self, markup: str, text: str, widget: "VBox") -> None:
        super().__init__(markup, text)
        self.widget = widget

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        widget_view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return {"application/vnd.jupyter.widget-view+json": widget_view}


def show_sliders(render: RenderFunction, *sliders: Slider) -> SliderView:
    """Display the output of a function, with a slider for each of its arguments.

    Args:
        render: Called with one value per slider. Its results are cached, and it is called in advance for every
            combination of prerendered values.
        *sliders: One slider per positional argument of `render`.

    Returns:
        A widget in a live notebook, and prerendered HTML on a static page.
    """
    render = cache(render)
    initial_view = render(*(slider.initial for slider in sliders))
    static_markup = _make_static_markup(render, sliders, initial_view)
    return SliderView(static_markup, initial_view.text, _make_widget(render, sliders, initial_view))


def _select_prerendered_values(slider: Slider) -> list[Hashable]:
    """Return evenly spaced values of `slider`, with `slider.initial` replacing the nearest of them."""
    indices = np.unique(np.linspace(0, len(slider.values) - 1, slider.prerender_count).round().astype(int))
    initial_index = list(slider.values).index(slider.initial)
    indices[np.abs(indices - initial_index).argmin()] = initial_index
    return [slider.values[index] for index in indices]


def _make_static_markup(render: RenderFunction, sliders: Sequence[Slider], initial_view: Html) -> str:
    """Return HTML range inputs for `sliders`, and a <template> for each combination of prerendered values."""
    values_by_slider = [_select_prerendered_values(slider) for slider in sliders]
    slider_rows = "".join(
        '<label class="slider-row" style="display:flex;gap:.6em;align-items:center;margin:.3em 0;font-size:14px">'
        f'<span style="flex:0 0 9em">{html.escape(slider.label)}</span>'
        f'<input type="range" autocomplete="off" max="{len(values) - 1}" value="{values.index(slider.initial)}" '
        f'data-labels="{html.escape("|".join(map(str, values)))}" oninput="{_UPDATE_VIEW_JS}" '
        f'style="flex:0 1 16em;min-width:4em"><b>{html.escape(str(slider.initial))}</b></label>'
        for slider, values in zip(sliders, values_by_slider, strict=True)
    )
    templates = "".join(f"<template>{render(*values).markup}</template>" for values in product(*values_by_slider))
    return f'<div class="slider-group">{slider_rows}<div class="view">{initial_view.markup}</div>{templates}</div>'


def _make_widget(render: RenderFunction, sliders: Sequence[Slider], initial_view: Html) -> "VBox":
    """Return an ipywidgets box that calls `render` when one of `sliders` changes."""
    import ipywidgets

    view = ipywidgets.HTML(initial_view.markup)
    controls = [
        ipywidgets.SelectionSlider(
            options=list(slider.values),
            value=slider.initial,
            description=slider.label,
            continuous_update=False,
            style={"description_width": "9em"},
            layout={"width": "30em", "max_width": "100%"},
        )
        for slider in sliders
    ]

    def update_view(_change: object) -> None:
        view.value = render(*(control.value for control in controls)).markup

    for control in controls:
        control.observe(update_view, "value")
    return ipywidgets.VBox([*controls, view])
