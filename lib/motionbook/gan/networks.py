"""FTGAN's four networks, and the base classes of all models.

Shape comments give (C, T, H, W) at the paper's size. `c` is the base channel count, `Size.channels`. The attribute
names of every module are the keys of stored checkpoints, and their order fixes the order of weight initialisation.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn

from motionbook.gan.encoders import Encoder
from motionbook.gan.frame_discriminator import FrameDiscriminator
from motionbook.gan.layers import (
    LEAKY_RELU_SLOPE,
    initialise_weights,
    make_conv_block,
    make_down_block,
    make_latent_projection,
    make_output_layer,
    make_up_block,
    make_up_block_2d,
)
from motionbook.gan.modulation import add_latent_conditioning
from motionbook.gan.padding import use_replicate_padding
from motionbook.gan.recipes import PAPER_RECIPE, AdversarialConfig, Recipe
from motionbook.gan.seeding import fork_rng
from motionbook.settings import Size


class GeneratorOutput(NamedTuple):
    """A generated clip, and the layers that it was composited from."""

    clip: Tensor  # (N, C, T, H, W), in [-1, 1]
    foreground: Tensor  # (N, C, T, H, W), in [-1, 1]
    mask: Tensor  # (N, 1, T, H, W), in [0, 1]
    background: Tensor | None = None  # (N, C, H, W), in [-1, 1]


class GeneratorBase(nn.Module):
    """The base class of generators, whose `forward` maps a latent vector and any conditions to a `GeneratorOutput`."""

    encoder: Encoder | None  # a submodule, because the generator's loss trains it


class DiscriminatorBase(nn.Module, ABC):
    """The base class of discriminators: three downsampling blocks and a linear layer, after a subclass's first block.

    Args:
        size: The clip shape and the network width.
        batch_norm: Whether the blocks after the first use batch norm.
    """

    input_names: ClassVar[tuple[str, ...]]  # the arguments of `forward`: "video", "flow" or both
    frame_discriminator: FrameDiscriminator | None  # a submodule, because this network's loss trains it

    def __init__(self, size: Size, batch_norm: bool) -> None:
        super().__init__()
        c = size.channels
        self.batch_norm = batch_norm
        self.down2 = make_down_block(c, 2 * c, batch_norm)  # (128, 8, 16, 16)
        self.down3 = make_down_block(2 * c, 4 * c, batch_norm)  # (256, 4, 8, 8)
        self.down4 = make_down_block(4 * c, 8 * c, batch_norm)  # (512, 2, 4, 4)
        self.score = nn.Linear(8 * c * math.prod(size.bottleneck_shape), 1)
        self.frame_discriminator = None

    @classmethod
    def from_config(cls, size: Size, config: AdversarialConfig) -> Self:
        """Build the discriminator of `size` with the batch norm and the frame discriminator that `config` selects."""
        discriminator = cls(size, config.batch_norm)
        if config.frame_discriminator_weight:
            discriminator.frame_discriminator = FrameDiscriminator(size, 3 if "video" in cls.input_names else 2)
        return discriminator

    @abstractmethod
    def _apply_first_block(self, clips: tuple[Tensor, ...]) -> Tensor:
        """Return the first hidden layer for `clips`, the arguments of `forward`."""

    def select_inputs(self, video: Tensor, flow: Tensor) -> tuple[Tensor, ...]:
        """Return those of `video` and `flow` that `forward` takes, in its order."""
        clips_by_name = {"video": video, "flow": flow}
        return tuple(clips_by_name[name] for name in self.input_names)

    def forward_features(self, *clips: Tensor) -> list[Tensor]:
        """Return the four hidden layers, (N, C, T, H, W), for `forward`'s `clips`."""
        hidden_layers = [self._apply_first_block(clips)]
        for block in (self.down2, self.down3, self.down4):
            hidden_layers.append(block(hidden_layers[-1]))
        return hidden_layers

    def compute_logits(self, last_hidden_layer: Tensor) -> Tensor:
        """Map `last_hidden_layer`, (N, C, T, H, W), to logits, (N,)."""
        return self.score(last_hidden_layer.flatten(1)).squeeze(1)

    def apply_he_initialisation(self) -> None:
        """Reinitialise the weights as in He et al. (2015) if there is no batch norm to preserve the variance."""
        network = self.frame_discriminator if self.batch_norm else self
        if network is not None:
            initialise_weights(network, lambda weight: nn.init.kaiming_normal_(weight, a=LEAKY_RELU_SLOPE))


class SingleInputDiscriminator(DiscriminatorBase):
    """The base class of discriminators that take one clip with `in_channels` channels."""

    in_channels: ClassVar[int]

    def __init__(self, size: Size, batch_norm: bool = True) -> None:
        super().__init__(size, batch_norm)
        self.down1 = make_down_block(self.in_channels, size.channels, batch_norm=False)  # (64, 16, 32, 32)

    def _apply_first_block(self, clips: tuple[Tensor, ...]) -> Tensor:
        (clip,) = clips
        return self.down1(clip)

    def forward(self, clip: Tensor) -> Tensor:
        """Return logits, (N,), for `clip`, (N, `in_channels`, T, H, W). A positive logit means real."""
        return self.compute_logits(self.forward_features(clip)[-1])


class ModelBase(nn.Module, ABC):
    """The base class of models: containers whose children are the networks that the training stages name."""

    @abstractmethod
    def get_discriminators(self) -> dict[str, DiscriminatorBase]:
        """Return the discriminators, keyed by stream name: "flow", "texture" or "video"."""


def composite_layers(foreground: Tensor, mask: Tensor, background: Tensor) -> Tensor:
    """Alpha-composite a moving foreground over a static background (eq. 4).

    Args:
        foreground: Shape (N, 3, T, H, W).
        mask: The foreground's opacity in [0, 1], shape (N, 1, T, H, W).
        background: One image for each clip, shape (N, 3, H, W).

    Returns:
        The video, shape (N, 3, T, H, W).
    """
    static_background = background[:, :, None]  # broadcasts over time
    return mask * foreground + (1 - mask) * static_background


def make_background_generator(latent_projection: nn.Module, base_channels: int) -> nn.Sequential:
    """Build a 2D generator that upsamples the output of `latent_projection` to an RGB image, before its tanh."""
    c = base_channels
    return nn.Sequential(
        latent_projection,  # (512, 4, 4)
        make_up_block_2d(8 * c, 4 * c),  # (256, 8, 8)
        make_up_block_2d(4 * c, 2 * c),  # (128, 16, 16)
        make_up_block_2d(2 * c, c),  # (64, 32, 32)
        nn.ConvTranspose2d(c, 3, kernel_size=4, stride=2, padding=1),  # (3, 64, 64)
    )


class FlowGenerator(GeneratorBase):
    """FlowGAN's generator, from a latent vector to a clip of optical flow.

    Args:
        size: The clip shape and the network width.
        encoder: The encoder for a reconstruction loss, if the recipe has one.
    """

    def __init__(self, size: Size, encoder: Encoder | None = None) -> None:
        super().__init__()
        c = size.channels
        bottleneck = (8 * c, *size.bottleneck_shape)  # (512, 2, 4, 4)
        self.seed = make_latent_projection(bottleneck, nn.ReLU())
        self.up1 = make_up_block(8 * c, 4 * c)  # (256, 4, 8, 8)
        self.up2 = make_up_block(4 * c, 2 * c)  # (128, 8, 16, 16)
        self.up3 = make_up_block(2 * c, c)  # (64, 16, 32, 32)
        self.heads = make_output_layer(c, 2 + 1)  # (3, 32, 64, 64): u, v, mask
        self.encoder = encoder

    def forward(self, z: Tensor) -> GeneratorOutput:
        """Map `z`, (N, 100), to normalised flow in [-1, 1], (N, 2, T, H, W)."""
        features = self.up3(self.up2(self.up1(self.seed(z))))
        motion_logits, mask_logits = self.heads(features).split([2, 1], dim=1)
        motion = motion_logits.tanh()
        mask = mask_logits.sigmoid()
        return GeneratorOutput(mask * motion, motion, mask)  # eq. 3


class TextureGenerator(GeneratorBase):
    """TextureGAN's generator: a U-net foreground conditioned on optical flow, over a static background.

    Args:
        size: The clip shape and the network width.
        encoder: The encoder for a reconstruction loss, if the recipe has one.
    """

    def __init__(self, size: Size, encoder: Encoder | None = None) -> None:
        super().__init__()
        c = size.channels
        t, h, w = size.bottleneck_shape
        background_projection = make_latent_projection((8 * c, h, w), nn.LeakyReLU(LEAKY_RELU_SLOPE))
        self.background = make_background_generator(background_projection, c)
        self.look = nn.Sequential(  # appearance features from z
            make_latent_projection((4 * c, t, h, w), nn.LeakyReLU(LEAKY_RELU_SLOPE)),
            make_up_block(4 * c, 2 * c),
            make_up_block(2 * c, c),
        )
        # The U-net's contracting path.
        self.e1 = make_down_block(2, c // 2, batch_norm=False)
        self.e2 = make_down_block(c // 2, c)
        self.e3 = make_conv_block(2 * c, 2 * c)
        self.e4 = make_down_block(2 * c, 4 * c)
        self.e5 = make_down_block(4 * c, 8 * c)
        # Its expanding path. The input channels of u2 to u4 include a skip connection.
        self.u1 = make_up_block(8 * c, 4 * c)
        self.u2 = make_up_block(8 * c, 2 * c)
        self.u3 = make_up_block(4 * c, c)
        self.u4 = make_up_block(c + c // 2, c // 2)
        self.foreground = nn.Conv3d(c // 2, 3, kernel_size=3, padding=1)
        self.mask = make_output_layer(c, 1)
        self.encoder = encoder

    def forward(self, z: Tensor, flow: Tensor) -> GeneratorOutput:
        """Generate a video that is conditioned on `flow`.

        Args:
            z: Appearance latent vectors, shape (N, 100).
            flow: Normalised optical flow in [-1, 1], shape (N, 2, T, H, W).

        Returns:
            The video in [-1, 1], shape (N, 3, T, H, W), with its layers.
        """
        e1 = self.e1(flow)  # (32, 16, 32, 32)
        e2 = self.e2(e1)  # (64, 8, 16, 16)
        e3 = self.e3(torch.cat([e2, self.look(z)], dim=1))  # (128, 8, 16, 16)
        e4 = self.e4(e3)  # (256, 4, 8, 8)
        e5 = self.e5(e4)  # (512, 2, 4, 4)
        u1 = self.u1(e5)  # (256, 4, 8, 8)
        u2 = self.u2(torch.cat([u1, e4], dim=1))  # (128, 8, 16, 16)
        u3 = self.u3(torch.cat([u2, e3], dim=1))  # (64, 16, 32, 32)
        u4 = self.u4(torch.cat([u3, e1], dim=1))  # (32, 32, 64, 64)
        foreground = self.foreground(u4).tanh()  # (3, 32, 64, 64)
        mask = self.mask(u3).sigmoid()  # (1, 32, 64, 64)
        background = self.background(z).tanh()  # (3, 64, 64)
        video = composite_layers(foreground, mask, background)  # eq. 4
        return GeneratorOutput(video, foreground, mask, background)


class FlowDiscriminator(SingleInputDiscriminator):
    """FlowGAN's discriminator, from normalised flow, (N, 2, T, H, W), to logits, (N,).

    Args:
        size: The clip shape and the network width.
        batch_norm: Whether the blocks after the first use batch norm.
    """

    input_names = ("flow",)
    in_channels = 2


class TextureDiscriminator(DiscriminatorBase):
    """TextureGAN's conditional discriminator, which classifies pairs of a video and its optical flow.

    Args:
        size: The clip shape and the network width.
        batch_norm: Whether the blocks after the first use batch norm.
    """

    input_names = ("video", "flow")

    def __init__(self, size: Size, batch_norm: bool = True) -> None:
        super().__init__(size, batch_norm)
        self.video = make_down_block(3, size.channels // 2, batch_norm=False)  # (32, 16, 32, 32)
        self.flow = make_down_block(2, size.channels // 2, batch_norm=False)  # (32, 16, 32, 32)

    def _apply_first_block(self, clips: tuple[Tensor, ...]) -> Tensor:
        video, flow = clips
        return torch.cat([self.video(video), self.flow(flow)], dim=1)

    def forward(self, video: Tensor, flow: Tensor) -> Tensor:
        """Classify each pair of a video and its flow as real or generated.

        Args:
            video: Pixels in [-1, 1], shape (N, 3, T, H, W).
            flow: Normalised optical flow in [-1, 1], shape (N, 2, T, H, W).

        Returns:
            Logits, shape (N,): positive for a real video that is consistent with `flow`.
        """
        return self.compute_logits(self.forward_features(video, flow)[-1])


class TwoStageModel(ModelBase):
    """The base class of models that generate optical flow, and then a video from it with TextureGAN."""

    flow_discriminator: FlowDiscriminator

    def add_texture_networks(self, size: Size, recipe: Recipe) -> None:
        """Build `texture_generator` and `texture_discriminator` of `size`, with the options of `recipe`."""
        config = recipe.texture
        encoder = Encoder(size, 3, first_frame_only=True) if config.reconstruction_weight else None
        generator = TextureGenerator(size, encoder)
        add_latent_conditioning(generator, [generator.u2, generator.u3, generator.u4], size, config)
        self.texture_generator = generator
        self.texture_discriminator = TextureDiscriminator.from_config(size, config)
        if recipe.replicate_padding:
            _pad_generator_by_replication(self.texture_generator)

    def initialise_gan_weights(self) -> None:
        """Draw all weights from N(0, 0.02²), except those of discriminators without batch norm."""
        initialise_weights(self, lambda weight: nn.init.normal_(weight, std=0.02))
        self.flow_discriminator.apply_he_initialisation()
        self.texture_discriminator.apply_he_initialisation()

    def get_discriminators(self) -> dict[str, DiscriminatorBase]:
        """Return the discriminators of the "flow" and "texture" streams."""
        return {"flow": self.flow_discriminator, "texture": self.texture_discriminator}


class FTGAN(TwoStageModel):
    """FTGAN's four networks, untrained, with weights drawn from N(0, 0.02²).

    Args:
        size: The clip shape and the network width.
        seed: The seed of the initial weights. The global RNG state is left unchanged.
        recipe: Selects the encoders, the padding, and batch norm in the discriminators.
    """

    def __init__(self, size: Size, seed: int = 0, recipe: Recipe = PAPER_RECIPE) -> None:
        super().__init__()
        with fork_rng(seed):
            flow_encoder = Encoder(size, 2) if recipe.flow.reconstruction_weight else None
            generator = FlowGenerator(size, flow_encoder)
            add_latent_conditioning(generator, [generator.up1, generator.up2, generator.up3], size, recipe.flow)
            self.flow_generator = generator
            self.flow_discriminator = FlowDiscriminator.from_config(size, recipe.flow)
            self.add_texture_networks(size, recipe)
            self.initialise_gan_weights()
        if recipe.replicate_padding:
            _pad_generator_by_replication(self.flow_generator)


def _pad_generator_by_replication(generator: GeneratorBase) -> None:
    """Make every block of `generator`, except its encoder, pad the time axis by repeating frames."""
    for block in generator.children():
        if not isinstance(block, Encoder):
            use_replicate_padding(block)
