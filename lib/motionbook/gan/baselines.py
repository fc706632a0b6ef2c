"""The baseline models, VGAN and TGAN. Shape comments and attribute names follow the conventions of `networks`."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from motionbook.gan.encoders import Encoder
from motionbook.gan.layers import (
    BATCH_NORM_EPS,
    LATENT_DIM,
    initialise_weights,
    make_latent_projection,
    make_output_layer,
    make_up_block,
    make_up_block_2d,
)
from motionbook.gan.modulation import add_latent_conditioning
from motionbook.gan.networks import (
    DiscriminatorBase,
    GeneratorBase,
    GeneratorOutput,
    ModelBase,
    SingleInputDiscriminator,
    composite_layers,
    make_background_generator,
)
from motionbook.gan.recipes import PAPER_RECIPE, Recipe
from motionbook.gan.seeding import fork_rng
from motionbook.settings import Size


def make_conv_projection(out_channels: int, shape: tuple[int, int] | tuple[int, int, int]) -> nn.Sequential:
    """Build VGAN's first block: a transposed convolution from z, as one pixel, to `shape`, (H, W) or (T, H, W)."""
    conv_layers: tuple[nn.Module, nn.Module]
    if len(shape) == 3:
        conv_layers = nn.ConvTranspose3d(LATENT_DIM, out_channels, shape), nn.BatchNorm3d(out_channels, BATCH_NORM_EPS)
    else:
        conv_layers = nn.ConvTranspose2d(LATENT_DIM, out_channels, shape), nn.BatchNorm2d(out_channels, BATCH_NORM_EPS)
    return nn.Sequential(nn.Unflatten(1, (LATENT_DIM, *[1] * len(shape))), *conv_layers, nn.ReLU())


class VGANGenerator(GeneratorBase):
    """A moving foreground over a static background (Vondrick et al. 2016).

    Args:
        size: The clip shape and the network width.
        encoder: The encoder for a reconstruction loss, if the recipe has one.
    """

    def __init__(self, size: Size, encoder: Encoder | None = None) -> None:
        super().__init__()
        c = size.channels
        t, h, w = size.bottleneck_shape
        self.seed = make_conv_projection(8 * c, (t, h, w))  # (512, 2, 4, 4)
        self.grow = nn.Sequential(
            make_up_block(8 * c, 4 * c),  # (256, 4, 8, 8)
            make_up_block(4 * c, 2 * c),  # (128, 8, 16, 16)
            make_up_block(2 * c, c),  # (64, 16, 32, 32)
        )
        self.heads = make_output_layer(c, 3 + 1)  # (4, 32, 64, 64): RGB, mask
        projection = make_conv_projection(8 * c, (h, w))  # (512, 4, 4)
        self.background = make_background_generator(projection, c)  # (3, 64, 64)
        self.encoder = encoder

    def forward(self, z: Tensor) -> GeneratorOutput:
        """Map `z`, (N, 100), to a video in [-1, 1], (N, 3, T, H, W)."""
        features = self.grow(self.seed(z))
        colour_logits, mask_logits = self.heads(features).split([3, 1], dim=1)
        foreground = colour_logits.tanh()
        mask = mask_logits.sigmoid()
        background = self.background(z).tanh()
        video = composite_layers(foreground, mask, background)  # FTGAN's eq. 2
        return GeneratorOutput(video, foreground, mask, background)


class TGANGenerator(GeneratorBase):
    """A temporal generator of one latent vector per frame, and an image generator (Saito et al. 2017)."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        c = size.channels
        t, h, w = size.bottleneck_shape
        self.temporal = nn.Sequential(nn.Unflatten(1, (LATENT_DIM, 1)), nn.ConvTranspose1d(LATENT_DIM, 8 * c, t))
        for in_channels, out_channels in pairwise([8 * c, 4 * c, 2 * c, 2 * c, LATENT_DIM]):  # each block doubles T
            self.temporal.append(nn.BatchNorm1d(in_channels, BATCH_NORM_EPS))
            self.temporal.append(nn.ReLU())
            self.temporal.append(nn.ConvTranspose1d(in_channels, out_channels, kernel_size=4, stride=2, padding=1))
        self.temporal.append(nn.Tanh())  # (100, 32)
        self.slow = make_latent_projection((4 * c, h, w), nn.ReLU())  # of the clip's latent vector: (256, 4, 4)
        self.fast = make_latent_projection((4 * c, h, w), nn.ReLU())  # of a frame's latent vector: (256, 4, 4)
        self.draw = nn.Sequential(  # the image generator
            make_up_block_2d(8 * c, 4 * c),
            make_up_block_2d(4 * c, 2 * c),
            make_up_block_2d(2 * c, c),
            make_up_block_2d(c, c // 2),
            nn.Conv2d(c // 2, 3, kernel_size=3, padding=1),  # (3, 64, 64)
        )
        self.encoder = None

    def forward(self, z: Tensor) -> GeneratorOutput:
        """Generate each frame from `z` and that frame's latent vector.

        Args:
            z: Standard normal latent vectors, shape (N, 100).

        Returns:
            The video in [-1, 1], shape (N, 3, T, H, W), with a mask of ones.
        """
        z = torch.erf(z / 2**0.5)  # TGAN's prior is uniform on [-1, 1]
        frame_latents = self.temporal(z).transpose(1, 2)  # (N, T, 100)
        clip_count, frame_count, _ = frame_latents.shape
        clip_features = self.slow(z).repeat_interleave(frame_count, dim=0)
        frame_features = self.fast(frame_latents.flatten(0, 1))
        features = torch.cat([clip_features, frame_features], dim=1)
        features = features.contiguous(memory_format=torch.channels_last)
        frames = self.draw(features).tanh()  # (N × T, 3, H, W)
        video = frames.unflatten(0, (clip_count, frame_count)).transpose(1, 2)
        return GeneratorOutput(video, video, torch.ones_like(video[:, :1]))


class VideoDiscriminator(SingleInputDiscriminator):
    """The discriminator of VGAN and TGAN, from a video, (N, 3, T, H, W), to logits, (N,)."""

    input_names = ("video",)
    in_channels = 3


class BaselineModel(ModelBase):
    """The base class of models with one unconditional video generator and one discriminator."""

    generator: GeneratorBase
    discriminator: VideoDiscriminator

    def get_discriminators(self) -> dict[str, DiscriminatorBase]:
        """Return the discriminator of the "video" stream."""
        return {"video": self.discriminator}


class VGAN(BaselineModel):
    """VGAN's generator and discriminator, untrained, with weights drawn from N(0, 0.01²).

    Args:
        size: The clip shape and the network width.
        seed: The seed of the initial weights. The global RNG state is left unchanged.
        recipe: Its `vgan` field selects the encoder, and batch norm in the discriminator.
    """

    def __init__(self, size: Size, seed: int = 0, recipe: Recipe = PAPER_RECIPE) -> None:
        super().__init__()
        with fork_rng(seed):
            encoder = Encoder(size, 3) if recipe.vgan.reconstruction_weight else None
            generator = VGANGenerator(size, encoder)
            add_latent_conditioning(generator, list(generator.grow), size, recipe.vgan)
            self.generator = generator
            self.discriminator = VideoDiscriminator.from_config(size, recipe.vgan)
            initialise_weights(self, lambda weight: nn.init.normal_(weight, std=0.01))
            self.discriminator.apply_he_initialisation()


class TGAN(BaselineModel):
    """TGAN's generator and discriminator, untrained, with weights drawn uniformly from [-0.01, 0.01].

    Args:
        size: The clip shape and the network width.
        seed: The seed of the initial weights. The global RNG state is left unchanged.
        recipe: Ignored, because TGAN's architecture has no options.
    """

    def __init__(self, size: Size, seed: int = 0, recipe: Recipe = PAPER_RECIPE) -> None:
        super().__init__()
        with fork_rng(seed):
            self.generator = TGANGenerator(size)
            self.discriminator = VideoDiscriminator(size)
            initialise_weights(self, lambda weight: nn.init.uniform_(weight, -0.01, 0.01))


@torch.no_grad()
def clip_singular_values(discriminator: nn.Module) -> None:
    """Clip each layer's singular values to 1, as the Wasserstein loss requires.

    Args:
        discriminator: The network whose weights are modified in place.
    """
    for layer in discriminator.modules():
        if isinstance(layer, nn.Conv3d | nn.Linear):
            matrix = layer.weight.flatten(1)
            # The eigenvalues are the squared singular values: faster than an SVD.
            eigenvalues, eigenvectors = torch.linalg.eigh(matrix @ matrix.T)
            scale_factors = eigenvalues.clamp(min=1).rsqrt()
            clipped_matrix = eigenvectors * scale_factors @ eigenvectors.T @ matrix
            layer.weight.copy_(clipped_matrix.view_as(layer.weight))
        elif isinstance(layer, nn.BatchNorm3d):  # its gain is weight / running_std
            assert layer.running_var is not None
            running_std = (layer.running_var + layer.eps).sqrt()
            layer.weight.clamp_(0.01 * running_std, running_std)
