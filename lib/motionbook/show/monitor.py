"""A training callback that shows a progress bar, sample previews and loss curves."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from motionbook import video
from motionbook.files import write_atomically
from motionbook.show import markup, plots, video_grid

if TYPE_CHECKING:  # `show` must import without torch or Jupyter
    from IPython.display import DisplayHandle

    from motionbook.gan import Report

PREVIEWS_PER_STAGE = 5
MAX_PREVIEW_INTERVAL = 120  # seconds
PREVIEW_SAMPLE_COUNT = 8


class Monitor:
    """A callback for `gan.train` that shows a progress bar with the remaining time.

    Five times per stage, and at least every two minutes, it writes `losses.png` and `previews/<stage>-<step>.gif` to
    the run's directory. In a notebook it also displays both, until the stage ends.
    """

    _progress_bar: tqdm  # created for each stage

    def __init__(self) -> None:
        self._is_notebook = _is_notebook_kernel()
        self._initial_report: Report | None = None  # of the current stage
        self._preview_handle: DisplayHandle | None = None
        self._last_preview_index = 0
        self._last_preview_time = 0.0

    def __call__(self, report: Report) -> None:
        """Update the progress bar from `report`, and write a preview if one is due."""
        if self._initial_report is None or self._initial_report.run is not report.run:  # each stage has a new Run
            self._start_stage(report)
            return
        self._progress_bar.set_postfix_str(_format_recent_losses(report), refresh=False)
        self._progress_bar.update(report.step - self._progress_bar.n)
        is_overdue = time.monotonic() > self._last_preview_time + MAX_PREVIEW_INTERVAL
        if is_overdue or _get_preview_index(report) > self._last_preview_index:
            self._write_preview(report)
            self._reset_preview_timer(report)
        if report.step == report.total_steps:
            self._progress_bar.close()
            if self._preview_handle:
                self._preview_handle.update(markup.Html("", ""))

    def _start_stage(self, report: Report) -> None:
        """Create the progress bar for `report.stage`, and print a summary of the clips if they have changed."""
        if self._initial_report is None or self._initial_report.clips is not report.clips:
            print(report.clips, flush=True)
        self._initial_report = report
        self._reset_preview_timer(report)
        self._progress_bar = tqdm(
            desc=f"{report.stage} stage",
            initial=report.step,
            total=report.total_steps,
            file=_ProgressStream() if self._is_notebook else sys.stderr,
            mininterval=1 if self._is_notebook or sys.stderr.isatty() else 15,
            bar_format="{desc}: step {n}/{total}, {elapsed} gone, {remaining} left{postfix}",
        )
        self._preview_handle = _create_display_handle() if self._is_notebook else None

    def _reset_preview_timer(self, report: Report) -> None:
        self._last_preview_index = _get_preview_index(report)
        self._last_preview_time = time.monotonic()

    def _write_preview(self, report: Report) -> None:
        """Write samples and loss curves to the directory of `report.run`, and display them in a notebook."""
        run = report.run
        rows = _sample_preview_rows(report)
        fps = run.config.size.fps
        flow_limit = run.config.flow_scale
        preview_path = run.directory / "previews" / f"{report.stage}-{report.step:06}.gif"
        video.write(preview_path, video_grid.make_row_grid(rows, flow_limit), fps)
        loss_figure = plots.make_loss_figure(run.losses)
        with write_atomically(run.directory / "losses.png") as temporary_path:
            loss_figure.savefig(temporary_path, dpi=110)
        if self._preview_handle and report.step < report.total_steps:  # the last step clears the display
            caption = f"Preview at step {report.step} (seed 0)."
            player = markup.play_rows(rows, caption, fps, flow_limit)
            loss_plot = markup.figure(loss_figure, "The losses so far.")
            self._preview_handle.update(markup.Html(player.markup + loss_plot.markup, caption))


def _is_notebook_kernel() -> bool:
    """Return whether this process is a Jupyter kernel. A notebook client also imports ipykernel, but has no shell."""
    if "ipykernel" not in sys.modules:
        return False
    from IPython import get_ipython

    return get_ipython() is not None


def _get_preview_index(report: Report) -> int:
    """Return how many of the stage's `PREVIEWS_PER_STAGE` equal intervals are complete at `report.step`."""
    return report.step * PREVIEWS_PER_STAGE // report.total_steps


def _sample_preview_rows(report: Report) -> dict[str, np.ndarray]:
    """Return samples of `report.stage` from fixed latent vectors, by row title."""
    if report.stage == "autoencoder":
        real_flow = report.clips.batch(PREVIEW_SAMPLE_COUNT, augment=False).flow
        return {"real flow": real_flow, "reconstruction": report.run.reconstruct_flow(real_flow)}
    if report.stage in ("flow", "velocity"):
        return {"generated flow": report.run.sample_flow(PREVIEW_SAMPLE_COUNT)}
    if report.stage == "texture":
        flow_title = "real flow"
        samples = report.run.paint(report.clips.batch(PREVIEW_SAMPLE_COUNT, augment=False).flow)
    else:
        flow_title = "generated flow"
        samples = report.run.sample(PREVIEW_SAMPLE_COUNT)
    flow_row = {} if samples.flow is None else {flow_title: samples.flow}
    return flow_row | {"generated video": samples.video}


def _format_recent_losses(report: Report) -> str:
    """Format the generator and discriminator losses of `report.stage`, averaged over the last 10 steps."""
    mean_losses = [f"{values[-10:].mean():.2f}" for values in report.run.losses[report.stage].values()]
    if len(mean_losses) == 1:  # a stage without a discriminator
        return f"loss {mean_losses[0]}"
    return f"losses G {'/'.join(mean_losses[::2])}, D {'/'.join(mean_losses[1::2])}"  # the joint stage has two pairs


def _create_display_handle() -> DisplayHandle:
    """Create an empty notebook output, and return the handle that updates it."""
    from IPython.display import display

    return display(markup.Html("", ""), display_id=True)


class _ProgressStream:
    """A text stream for tqdm that overwrites one notebook output, so that a saved notebook has only the last line."""

    def __init__(self) -> None:
        self._display_handle = _create_display_handle()

    def write(self, text: str) -> None:
        """Replace the output with `text`, unless it is only whitespace."""
        if text.strip():
            self._display_handle.update({"text/plain": text.strip()}, raw=True)

    def flush(self) -> None:
        """Do nothing, because writes are unbuffered."""
