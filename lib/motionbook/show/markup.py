"""HTML for videos, images and source code. Media is embedded in data URLs, so it needs no kernel or network."""

import base64
import html
import inspect
import io
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from motionbook import video
from motionbook.show import video_grid

if TYPE_CHECKING:  # the library must import without Jupyter
    from IPython.display import Markdown

ClipCollection = Mapping[str, np.ndarray] | Sequence[np.ndarray] | np.ndarray

_RESPONSIVE_STYLE = "max-width:100%"
_BUTTON_STYLE = (
    "font:inherit;color:inherit;background:none;border:1px solid #8888;border-radius:4px;cursor:pointer;"
    "min-height:24px;padding:0 .6em"
)

# The player's JavaScript is all in event attributes, which run even where a front end ignores <script> elements.
_QUERY_ELEMENTS_JS = (
    "const player=this.closest('.player'),video=player.querySelector('video'),"
    "slider=player.querySelector('input'),fps=player.dataset.fps;"
)
_FRAME_INDEX_JS = "Math.min(slider.max,Math.floor(video.currentTime*fps+.01))"
_TOGGLE_PLAYBACK_JS = f"{_QUERY_ELEMENTS_JS}video.paused?video.play():video.pause()"
_UPDATE_CONTROLS_JS = (
    f"{_QUERY_ELEMENTS_JS}slider.value={_FRAME_INDEX_JS};player.querySelector('.frame').textContent=slider.value;"
    "player.querySelector('button').textContent=video.paused?'Play':'Pause'"
)
_APPLY_REDUCED_MOTION_JS = (
    "if(matchMedia('(prefers-reduced-motion: reduce)').matches){this.autoplay=false;this.pause()};"
    + _UPDATE_CONTROLS_JS
)


class Html:
    """HTML that a notebook renders when it is a cell's last expression, or is passed to `display`.

    Args:
        markup: The HTML source.
        text: The plain-text fallback, returned by `repr`.
    """

    def __init__(self, markup: str, text: str) -> None:
        self.markup = markup
        self.text = text

    def _repr_html_(self) -> str:
        return self.markup

    def __repr__(self) -> str:
        return self.text


def play(
    clips: ClipCollection,
    caption: str,
    fps: float = video.STANDARD_FPS,
    columns: int | None = None,
    limit: float | None = None,
) -> Html:
    """Play a grid of synchronised clips in a loop.

    Args:
        clips: A mapping from title to clip, or a sequence or array of clips. A clip is a video (T, H, W, 3), flow
            (T, H, W, 2) or a mask (T, H, W).
        caption: Text below the player.
        fps: Playback rate, in frames per second.
        columns: Number of clips in a row. The default is all of them, up to 8.
        limit: Flow speed at full saturation, in pixels per frame, shared by all clips. The default is estimated.

    Returns:
        The video player, with a colour legend if any clip is flow.
    """
    titles = list(clips) if isinstance(clips, Mapping) else []
    clip_arrays = list(clips.values() if isinstance(clips, Mapping) else clips)
    limit = video_grid.resolve_flow_limit(clip_arrays, limit)
    frames = video_grid.make_video_grid(clip_arrays, columns or min(len(clip_arrays), 8), titles, limit)
    return play_frames(frames, caption, fps, make_flow_legend(limit))


def play_rows(
    rows: video_grid.ClipRows, caption: str, fps: float = video.STANDARD_FPS, limit: float | None = None
) -> Html:
    """Play titled rows of synchronised clips in a loop.

    Args:
        rows: Mapping from a row's title to its clips, as for `play`. All rows must have the same length.
        caption: Text below the player.
        fps: Playback rate, in frames per second.
        limit: Flow speed at full saturation, in pixels per frame, shared by all clips. The default is estimated.

    Returns:
        The video player, with a colour legend if any clip is flow.
    """
    limit = video_grid.resolve_flow_limit([clip for row in rows.values() for clip in row], limit)
    return play_frames(video_grid.make_row_grid(rows, limit), caption, fps, make_flow_legend(limit))


def play_file(path: Path, caption: str, limit: float | None = None) -> Html:
    """Play an MP4 file in a loop, without re-encoding it.

    Args:
        path: The MP4 file.
        caption: Text below the player.
        limit: If the file shows flow, its speed at full saturation, in pixels per frame, for the legend.

    Returns:
        The video player.
    """
    timestamps = video.read_timestamps(path)
    fps = (len(timestamps) - 1) / timestamps[-1] if len(timestamps) > 1 else 1
    player = _make_player(path.read_bytes(), len(timestamps), fps, caption)
    return wrap_in_figure(player, caption, make_flow_legend(limit))


def play_frames(frames: np.ndarray, caption: str, fps: float, legend: str = "") -> Html:
    """Play uint8 `frames` (T, H, W, 3) without rescaling. `legend` is HTML to append to `caption`."""
    return wrap_in_figure(_make_player(encode_mp4(frames, fps), len(frames), fps, caption), caption, legend)


def render_images(images: Mapping[str, np.ndarray], caption: str, limit: float | None = None) -> Html:
    """Render a row of titled images without Matplotlib, which is fast enough for a slider's callback.

    Args:
        images: Mapping from title to an RGB image (H, W, 3), a flow field (H, W, 2) or a greyscale image (H, W).
        caption: Text below the images.
        limit: Flow speed at full saturation, in pixels per frame. The default is estimated.

    Returns:
        One JPEG image with its caption.
    """
    clips = [np.asarray(image)[None] for image in images.values()]
    limit = video_grid.resolve_flow_limit(clips, limit)
    grid = video_grid.make_video_grid(clips, len(clips), list(images), limit)[0]
    return wrap_in_figure(_make_jpeg_tag(grid, caption), caption, make_flow_legend(limit))


def figure(plot: Figure, caption: str, legend: str = "") -> Html:
    """Render a Matplotlib figure as a captioned PNG image.

    Args:
        plot: The figure, such as one from `axes`.
        caption: Text below the image, and its alternative text.
        legend: HTML to append to the caption.

    Returns:
        The image with its caption.
    """
    buffer = io.BytesIO()
    plot.savefig(buffer, format="png", dpi=130, facecolor="white")
    return wrap_in_figure(_make_image_tag(buffer.getvalue(), "image/png", caption), caption, legend)


def source(*definitions: Callable[..., object]) -> "Markdown":
    """Display the library's source code, so that a chapter's listing cannot diverge from it.

    Args:
        *definitions: The functions or classes to display.

    Returns:
        One Markdown code block.
    """
    from IPython.display import Markdown

    code = "\n\n".join(inspect.cleandoc("\n" + inspect.getsource(definition)) for definition in definitions)
    return Markdown(f"```python\n{code}\n```")


def make_flow_legend(limit: float | None) -> str:
    """Return the HTML of a colour wheel that saturates at `limit` pixels per frame, or "" if `limit` is None."""
    if limit is None:
        return ""
    return f"{_make_wheel_tag()} Flow: hue is direction, white is still, and full colour is {limit:.2g} px a frame."


def make_direction_legend() -> str:
    """Return the HTML of a colour wheel for images that encode direction but share no speed scale."""
    return f"{_make_wheel_tag()} Hue is the direction of motion."


def wrap_in_figure(content: str, caption: str, legend: str = "") -> Html:
    """Wrap the HTML `content` in a <figure>, above the escaped `caption` and the HTML `legend`."""
    caption_style = "font-size:.9em;text-align:left;margin:.3em 0"
    caption_tag = f'<figcaption style="{caption_style}">{html.escape(caption)}{legend}</figcaption>'
    figure_tag = f'<figure class="tex2jax_ignore mathjax_ignore" style="margin:.5em 0">{content}{caption_tag}</figure>'
    return Html(figure_tag, caption)


def encode_mp4(frames: np.ndarray, fps: float) -> bytes:
    """Encode uint8 `frames` (T, H, W, 3) as an H.264 MP4 at `fps` frames per second."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "clip.mp4")
        video.write(path, frames, fps)
        return path.read_bytes()


def make_data_url(content: bytes, mime_type: str) -> str:
    """Return a base64 data URL that embeds `content` with `mime_type`."""
    return f"data:{mime_type};base64,{base64.b64encode(content).decode()}"


def _make_wheel_tag() -> str:
    style = "width:2.2em;height:2.2em;border-radius:50%;vertical-align:middle;display:inline;margin:0 .3em"
    return "<br>" + _make_jpeg_tag(video_grid.make_colour_wheel(64), "Colour wheel for flow", style)


def _make_jpeg_tag(image: np.ndarray, alt_text: str, style: str = _RESPONSIVE_STYLE) -> str:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "jpeg", quality=88, subsampling=0)
    return _make_image_tag(buffer.getvalue(), "image/jpeg", alt_text, style)


def _make_image_tag(content: bytes, mime_type: str, alt_text: str, style: str = _RESPONSIVE_STYLE) -> str:
    return f'<img src="{make_data_url(content, mime_type)}" alt="{html.escape(alt_text)}" style="{style}">'


def _make_player(mp4_bytes: bytes, frame_count: int, fps: float, label: str) -> str:
    """Return the HTML of a player that loops `mp4_bytes`, with pause and step buttons and a frame slider.

    A browser's native controls would cover a row of small clips, and cannot step by one frame.
    """

    def make_seek_script(frame_expression: str) -> str:
        # Seek to the middle of the frame's interval, so that rounding cannot select an adjacent frame.
        return f"{_QUERY_ELEMENTS_JS}const index={frame_expression};video.pause();video.currentTime=(index+.5)/fps"

    def make_step_button(offset: int, title: str, symbol: str) -> str:
        script = make_seek_script(f"({_FRAME_INDEX_JS}+{offset + frame_count})%{frame_count}")
        attributes = f'aria-label="{title}" title="{title}" style="{_BUTTON_STYLE}" onclick="{script}"'
        return f"<button {attributes}>{symbol}</button>"

    return (
        f'<div class="player" data-fps="{fps:g}" style="display:inline-block;max-width:100%">'
        f'<video src="{make_data_url(mp4_bytes, "video/mp4")}" aria-label="{html.escape(label)}" '
        'autoplay loop muted playsinline style="display:block;max-width:100%;cursor:pointer" '
        f'onclick="{_TOGGLE_PLAYBACK_JS}" onloadedmetadata="{_APPLY_REDUCED_MOTION_JS}" '
        f'ontimeupdate="{_UPDATE_CONTROLS_JS}" onplay="{_UPDATE_CONTROLS_JS}" onpause="{_UPDATE_CONTROLS_JS}"></video>'
        '<div style="display:flex;flex-wrap:wrap;gap:4px;align-items:center;font-size:12px;margin-top:4px">'
        f'<button style="{_BUTTON_STYLE};width:4.4em" onclick="{_TOGGLE_PLAYBACK_JS}">Pause</button>'
        f"{make_step_button(-1, 'Previous frame', '‹')}{make_step_button(1, 'Next frame', '›')}"
        f'<input type="range" aria-label="Frame" min="0" max="{frame_count - 1}" value="0" '
        f'oninput="{make_seek_script("+slider.value")}" style="flex:1;width:4em;max-width:16em;accent-color:grey">'
        '<span style="min-width:5.2em">frame <span class="frame">0</span></span></div></div>'
    )
