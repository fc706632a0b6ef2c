"""Block diagrams of the networks and methods. Tensor shapes are traced from the networks."""

from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from motionbook.settings import Size
from motionbook.show import markup, video_grid
from motionbook.show.plots import CHARCOAL

MOTION_FILL = "#cfe3f7"
APPEARANCE_FILL = "#fde0c2"
DISCRIMINATOR_FILL = "#e3dcf2"
DEFAULT_FILL = "#f1f2f4"

Point = tuple[float, float]


def trace_output_shapes(size: Size) -> dict[str, str]:
    """Return each layer's output shape in `FTGAN(size)`, by module name, formatted as "64 × 16×32×32" (C × T×H×W)."""
    import torch

    from motionbook.gan import FTGAN

    outputs: dict[str, object] = {}

    def store_output(name: str, _module: object, _inputs: object, output: object) -> None:
        outputs[name] = output

    with torch.device("meta"):  # meta tensors have shapes but no data, so any size is cheap
        model = FTGAN(size)
        for name, module in model.named_modules():
            module.register_forward_hook(partial(store_output, name))
        z = torch.zeros(2, 100)
        flow = model.flow_generator(z).clip
        video = model.texture_generator(z, flow).clip
        model.flow_discriminator(flow)
        model.texture_discriminator(video, flow)
    outputs.update(flow=flow, video=video)
    return {
        name: f"{output.shape[1]} × {'×'.join(map(str, output.shape[2:]))}".rstrip(" ×")
        for name, output in outputs.items()
        if isinstance(output, torch.Tensor) and output.ndim > 1
    }


class _Diagram:
    """A figure of named boxes joined by arrows. Coordinates are in inches, from the top left."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure(figsize=(width, height))
        self.axis = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0), frame_on=False)
        self.axis.set_axis_off()
        self.centres: dict[str, Point] = {}
        self.patches: dict[str, FancyBboxPatch] = {}

    def add_box(
        self,
        name: str,
        centre: Point,
        title: str,
        subtitle: str = "",
        fill: str = DEFAULT_FILL,
        size: Point = (1.1, 0.5),
    ) -> None:
        """Add a box of `size` (width, height) at `centre`. `name` identifies it in `add_arrows`."""
        x, y = centre
        width, height = size
        corner = (x - width / 2, y - height / 2)
        patch = FancyBboxPatch(corner, width, height, "round,pad=0,rounding_size=0.06", fc=fill, ec=CHARCOAL, lw=0.7)
        self.axis.add_patch(patch)
        self.centres[name] = centre
        self.patches[name] = patch
        self.add_text((x, y - 0.1 if subtitle else y), title, 10)
        self.add_text((x, y + 0.12), subtitle, 8)

    def add_image(self, name: str, centre: Point, image: np.ndarray, title: str, subtitle: str) -> None:
        """Add a square box at `centre` that shows `image`, with `title` and `subtitle` above it."""
        x, y = centre
        self.add_box(name, centre, "", fill="none", size=(1.1, 1.1))
        image_artist = self.axis.imshow(image, extent=(x - 0.55, x + 0.55, y + 0.55, y - 0.55), aspect="auto")
        image_artist.set_clip_path(self.patches[name])
        self.add_text((x, y - 0.85), title, 10)
        self.add_text((x, y - 0.66), subtitle, 8)

    def add_text(self, centre: Point, text: str, font_size: float) -> None:
        """Add `text` at `centre`, with `font_size` in points."""
        self.axis.text(*centre, text, ha="center", va="center", fontsize=font_size, color=CHARCOAL)

    def add_arrows(self, *names: str, dashed: bool = False) -> None:
        """Add an arrow from each box in `names` to the next."""
        for source, target in pairwise(names):
            arrow = FancyArrowPatch(
                self.centres[source],
                self.centres[target],
                patchA=self.patches[source],
                patchB=self.patches[target],
                shrinkA=1,
                shrinkB=1,
                arrowstyle="-|>",
                mutation_scale=10,
                color=CHARCOAL,
                lw=0.9,
                ls="--" if dashed else "-",
            )
            self.axis.add_patch(arrow)


def draw_ftgan_pipeline(size: Size, frame: np.ndarray, flow_field: np.ndarray) -> markup.Html:
    """Draw FTGAN's generators and discriminators (Ohnishi et al. 2018, Figure 1).

    Args:
        size: The model size, which sets the tensor shapes.
        frame: An image to illustrate the video, uint8, shape (H, W, 3).
        flow_field: A flow field to illustrate the flow, shape (H, W, 2).

    Returns:
        The captioned diagram.
    """
    shapes = trace_output_shapes(size)
    flow_image = video_grid.convert_to_rgb(flow_field[None])[0]
    diagram = _Diagram(8, 3.3)
    diagram.add_box("z_flow", (0.5, 1.1), r"$z_\mathrm{flow}$", "100", size=(0.7, 0.5))
    diagram.add_box("G_flow", (1.85, 1.1), r"$G_\mathrm{flow}$", "flow generator", MOTION_FILL, (1.3, 0.6))
    diagram.add_image("flow", (3.55, 1.1), flow_image, "flow: how it moves", shapes["flow"])
    diagram.add_box("z_tex", (5.3, 0.3), r"$z_\mathrm{tex}$", "100", size=(0.7, 0.45))
    diagram.add_box("G_tex", (5.3, 1.1), r"$G_\mathrm{tex}$", "texture generator", APPEARANCE_FILL, (1.3, 0.6))
    diagram.add_image("video", (7.1, 1.1), frame, "video: how it looks", shapes["video"])
    diagram.add_box("D_flow", (2.6, 2.45), r"$D_\mathrm{flow}$", "is this motion real?", DISCRIMINATOR_FILL, (1.5, 0.6))
    subtitle = "is this video real, and true to its flow?"
    diagram.add_box("D_tex", (5.9, 2.45), r"$D_\mathrm{tex}$", subtitle, DISCRIMINATOR_FILL, (2.4, 0.6))
    diagram.add_arrows("z_flow", "G_flow", "flow", "G_tex", "video")
    diagram.add_arrows("z_tex", "G_tex")
    for generator_output, discriminator in (("flow", "D_flow"), ("flow", "D_tex"), ("video", "D_tex")):
        diagram.add_arrows(generator_output, discriminator, dashed=True)
    footnote = "Dashed arrows are used only in training, where the discriminators also see real clips."
    diagram.add_text((4, 3.05), footnote, 8.5)
    caption = (
        "FTGAN, after Figure 1 of the paper. Shapes are channels × frames×height×width. "
        "The two pictures are from the data, not generated."
    )
    return markup.figure(diagram.figure, caption)


def draw_linear_probe(size: Size) -> markup.Html:
    """Draw a linear probe on a frozen discriminator, the protocol of FTGAN's Table 2.

    Args:
        size: The model size, which sets the tensor shapes.

    Returns:
        The captioned diagram.
    """
    feature_shape = trace_output_shapes(size)["flow_discriminator.down4"]
    x = [0.65 + 1.66 * column for column in range(5)]
    diagram = _Diagram(8, 1.9)
    diagram.add_box("video", (x[0], 0.5), "a video", "of any length")
    diagram.add_box("windows", (x[1], 0.5), "windows", f"{size.frames} frames each")
    diagram.add_box("layers", (x[2], 0.5), "four layers", feature_shape, DISCRIMINATOR_FILL, (1.3, 0.5))
    diagram.add_box("mean", (x[3], 0.5), "mean", "over windows")
    diagram.add_box("svm", (x[4], 0.5), "linear SVM", "which action?", APPEARANCE_FILL)
    diagram.add_box("logit", (x[2], 1.45), "real or fake?", "thrown away")
    diagram.add_box("labels", (x[4], 1.45), "labels", "enter only here")
    diagram.add_arrows("video", "windows", "layers", "mean", "svm")
    diagram.add_arrows("layers", "logit", dashed=True)
    diagram.add_arrows("labels", "svm")
    return markup.figure(diagram.figure, "A linear probe. The discriminator's layers are frozen: only the SVM learns.")


def draw_network(size: Size, network_name: str) -> markup.Html:
    """Draw the layers of one of FTGAN's sequential networks, with their output shapes.

    Args:
        size: The model size, which sets the tensor shapes.
        network_name: "flow_generator", "flow_discriminator" or "texture_discriminator".

    Returns:
        The captioned diagram.
    """
    shapes = trace_output_shapes(size)
    # An input branch is (input title, input shape, first layer's name, first layer's title).
    input_branches = {
        "flow_generator": [(r"$z_\mathrm{flow}$", "100", "seed", "linear")],
        "flow_discriminator": [("flow", shapes["flow"], "down1", "down")],
        "texture_discriminator": [(stream, shapes[stream], stream, "down") for stream in ("video", "flow")],
    }[network_name]
    if network_name == "flow_generator":
        layer_titles = {"up1": "up", "up2": "up", "up3": "up", "heads": "up: $f$ and $m$"}
        fill = MOTION_FILL
    else:
        layer_titles = {"down2": "down", "down3": "down", "down4": "down", "score": "linear"}
        fill = DISCRIMINATOR_FILL

    diagram = _Diagram(8, 0.25 + 0.65 * len(input_branches))
    for column, (layer_name, title) in enumerate(layer_titles.items(), start=2):
        centre = (0.65 + 1.34 * column, 0.125 + 0.325 * len(input_branches))
        diagram.add_box(layer_name, centre, title, shapes[f"{network_name}.{layer_name}"], fill)
    diagram.add_arrows(*layer_titles)
    for row, (input_title, input_shape, layer_name, title) in enumerate(input_branches):
        y = 0.45 + 0.65 * row
        diagram.add_box("input", (0.65, y), input_title, input_shape)
        diagram.add_box("input_layer", (1.99, y), title, shapes[f"{network_name}.{layer_name}"], fill)
        diagram.add_arrows("input", "input_layer", next(iter(layer_titles)))
    caption = f"The {network_name.replace('_', ' ')}. Each box gives its output, as channels × frames×height×width."
    return markup.figure(diagram.figure, caption)


def draw_texture_generator(size: Size) -> markup.Html:
    """Draw the texture generator's foreground U-net and static background (Ohnishi et al. 2018, Figure 2).

    Args:
        size: The model size, which sets the tensor shapes.

    Returns:
        The captioned diagram.
    """
    shapes = {name.removeprefix("texture_generator."): shape for name, shape in trace_output_shapes(size).items()}
    diagram = _Diagram(8, 6.3)
    diagram.add_box("flow", (2.6, 1.2), "flow $c$", shapes["flow"])
    diagram.add_box("z", (0.8, 0.4), r"$z_\mathrm{tex}$", "100")
    diagram.add_box("appearance", (0.8, 3.7), "linear, up, up", shapes["look"], APPEARANCE_FILL)
    background_title = "linear, 4 × 2D up: background $b$"
    diagram.add_box("background", (3.55, 0.4), background_title, shapes["background"], APPEARANCE_FILL, (2.7, 0.5))
    for name, block_type, y in (("e1", "down", 2.1), ("e2", "down", 2.9), ("e3", "same", 3.7), ("e4", "down", 4.7)):
        diagram.add_box(name, (2.6, y), f"{name.upper()}: {block_type}", shapes[name], MOTION_FILL)
    diagram.add_box("e5", (3.8, 5.7), "E5: down", shapes["e5"], MOTION_FILL)
    for name, y in (("u1", 5.7), ("u2", 4.7), ("u3", 3.7), ("u4", 2.1)):
        diagram.add_box(name, (5.3, y), f"{name.upper()}: up", shapes[name], APPEARANCE_FILL)
    diagram.add_box("foreground", (5.3, 1.2), "same: foreground $f$", shapes["foreground"], APPEARANCE_FILL, (1.6, 0.5))
    diagram.add_box("mask", (7.05, 3.7), "up: mask $m$", shapes["mask"], APPEARANCE_FILL)
    diagram.add_box("video", (7.05, 0.4), r"$m f + (1 - m)\,b$", f"video: {shapes['video']}", size=(1.6, 0.5))
    diagram.add_arrows("flow", "e1", "e2", "e3", "e4", "e5", "u1", "u2", "u3", "u4", "foreground", "video")
    diagram.add_arrows("z", "appearance", "e3")
    diagram.add_arrows("z", "background", "video")
    diagram.add_arrows("u3", "mask", "video")
    for encoder_layer, decoder_layer, y in (("e1", "u4", 2.1), ("e3", "u3", 3.7), ("e4", "u2", 4.7)):
        diagram.add_arrows(encoder_layer, decoder_layer, dashed=True)
        diagram.add_text((3.95, y - 0.12), "skip", 8.5)
    caption = (
        "The texture generator, after Figure 2 of the paper. Each box gives its output, as channels × "
        "frames×height×width. Two inputs to one box are stacked along channels."
    )
    return markup.figure(diagram.figure, caption)


def draw_generator_comparison() -> markup.Html:
    """Draw how the generators of VGAN, TGAN and FTGAN each factorise a video.

    Returns:
        The captioned diagram.
    """
    network_size = (2.0, 0.55)
    latent_size = (0.7, 0.45)
    diagram = _Diagram(8, 5.1)
    for model_name, y in (("VGAN", 0.85), ("TGAN", 2.55), ("FTGAN", 4.25)):
        diagram.axis.text(0.05, y - 0.55, model_name, fontsize=11, fontweight="bold", color=CHARCOAL)
        diagram.add_box(f"{model_name} video", (7.4, y), "video", size=(0.9, 0.5))

    diagram.add_box("z", (1.1, 0.85), "$z$", size=latent_size)
    diagram.add_box(
        "foreground", (3.1, 0.48), "3D convolutions", "foreground $f$ and mask $m$", MOTION_FILL, network_size
    )
    diagram.add_box("background", (3.1, 1.22), "2D convolutions", "one background $b$", APPEARANCE_FILL, network_size)
    diagram.add_box("composite", (5.6, 0.85), r"$m f + (1 - m)\,b$", size=(1.6, 0.5))
    diagram.add_arrows("z", "foreground", "composite", "VGAN video")
    diagram.add_arrows("z", "background", "composite")

    diagram.add_box("z0", (1.1, 2.8), "$z$", size=latent_size)
    diagram.add_box("G_temporal", (3.1, 2.25), "1D convolutions", "a code for each frame", MOTION_FILL, network_size)
    diagram.add_box("G_image", (5.6, 2.8), "2D convolutions", "each frame by itself", APPEARANCE_FILL, network_size)
    diagram.add_arrows("z0", "G_temporal", "G_image", "TGAN video")
    diagram.add_arrows("z0", "G_image")

    diagram.add_box("z_flow", (1.1, 4.05), r"$z_\mathrm{flow}$", size=latent_size)
    diagram.add_box("z_tex", (1.1, 4.7), r"$z_\mathrm{tex}$", size=latent_size)
    diagram.add_box(
        "G_flow", (3.1, 4.05), "3D convolutions", "optical flow, judged by itself", MOTION_FILL, network_size
    )
    diagram.add_box("G_tex", (5.6, 4.55), "a U-net", "paints on the flow", APPEARANCE_FILL, network_size)
    diagram.add_arrows("z_flow", "G_flow", "G_tex", "FTGAN video")
    diagram.add_arrows("z_tex", "G_tex")
    return markup.figure(diagram.figure, "Three video generators. Blue parts decide what changes with time.")


def draw_discovery_pipeline() -> markup.Html:
    """Draw the steps from video to motion primitives, and their three uses (Yang et al. 2013, Figure 2).

    Returns:
        The captioned diagram.
    """
    box_size = (1.36, 0.62)
    step_subtitles = {
        "video": "centred on the actor",
        "flow": "points (x, y, u, v)",
        "components": "k-means in each clip",
        "instances": "chains through time",
        "primitives": "merged by KL",
    }
    task_subtitles = {"clustering": "no labels", "one-shot": "one label a class", "supervised": "many labels"}
    diagram = _Diagram(8, 3.2)
    for column, (step, subtitle) in enumerate(step_subtitles.items()):
        fill = APPEARANCE_FILL if step == "primitives" else MOTION_FILL
        diagram.add_box(step, (0.76 + 1.62 * column, 0.45), step, subtitle, fill, box_size)
    diagram.add_box("labels", (5.62, 1.6), "labels", "by least KL", APPEARANCE_FILL, box_size)
    diagram.add_box(
        "descriptors", (3.2, 1.6), "descriptions", "histogram, string or HMM", DISCRIMINATOR_FILL, (1.8, 0.62)
    )
    diagram.add_arrows(*step_subtitles, "labels", "descriptors")
    diagram.add_arrows("instances", "labels")
    for column, (task, subtitle) in enumerate(task_subtitles.items()):
        diagram.add_box(task, (1.4 + 1.8 * column, 2.75), task, subtitle, size=box_size)
        diagram.add_arrows("descriptors", task)
    caption = "The whole method. The blue steps see one video at a time, and the top row needs no labels."
    return markup.figure(diagram.figure, caption)
