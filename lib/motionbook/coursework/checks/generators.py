"""The checks of assignment 2 (FlowGAN and TextureGAN)."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from motionbook.coursework.tasks import (
    Answer,
    assert_close,
    assert_shape,
    assert_true,
    define_task,
    is_close,
    unpack_tuple,
)
from motionbook.gan import losses

OUTPUT_NAMES = ("video", "foreground", "mask", "background")
LOSS_FUNCTIONS = (
    "softplus",
    "log_sigmoid",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
)
MASK_PENALTY_WEIGHT = 0.1
STALE_GRADIENT = 7


def _sample_normal(rng: Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape, np.float32))


def _apply_transposed_convolution(clip: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Return the transposed 3D convolution of the one-channel `clip` with `kernel`, at stride 2 and padding 1."""
    inputs = torch.tensor(clip)[None, None]
    weight = torch.tensor(kernel.copy())[None, None]  # torch rejects the negative strides of a flipped array
    return F.conv_transpose3d(inputs, weight, stride=2, padding=1)[0, 0].numpy()


@define_task("stamp", marks=10, banned_functions=("conv_transpose3d", "convolution", "_convolution"))
def check_transposed_convolution(answer: Answer, rng: Generator) -> None:
    """Check `answer` against PyTorch's transposed 3D convolution."""
    clip = rng.normal(size=rng.permutation([2, 3, 4]))
    kernel = rng.normal(size=(4, 4, 4))
    expected = _apply_transposed_convolution(clip, kernel)
    overlap_counts = assert_shape(answer(np.ones_like(clip), np.ones_like(kernel)), expected.shape)
    assert_true(overlap_counts.max() != 1, "Each block overwrites the earlier ones. Sum them where they overlap.")
    assert_close(
        answer(clip, kernel),
        expected,
        "Input (t, y, x) should add its scaled kernel at offset (2t, 2y, 2x). Then crop one element from every side.",
        (_apply_transposed_convolution(clip, np.flip(kernel)), "Your kernel is flipped."),
    )


@define_task("gan_losses", marks=8, banned_functions=LOSS_FUNCTIONS)
def check_gan_losses(answer: Answer, rng: Generator) -> None:
    """Check the discriminator loss and the non-saturating generator loss from `answer`, on small and large logits."""
    for logit_std in (1, 500):
        real_logits = logit_std * _sample_normal(rng, 12)
        fake_logits = logit_std * _sample_normal(rng, 9)
        loss_d, loss_g = unpack_tuple(answer(real_logits, fake_logits), "discriminator loss", "generator loss")
        if logit_std > 1:
            assert_true(
                np.isfinite(np.array([loss_d, loss_g], float)).all(),
                "Logits in the hundreds give infinity. Avoid both exp(large) and log(0).",
            )
        assert_close(
            loss_d, float(losses.discriminator_loss(real_logits, fake_logits)), "The discriminator loss is incorrect."
        )
        assert_close(
            loss_g,
            float(F.softplus(-fake_logits).mean()),
            "The generator loss is incorrect.",
            (float(F.logsigmoid(-fake_logits).mean()), "That is log(1 − D), which saturates. Minimise −log D instead."),
        )


class _QuadraticDiscriminator(nn.Module):
    """A discriminator whose gradient with respect to its input x is `weight` * x."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)

    def forward(self, clips: Tensor) -> Tensor:
        return (self.weight * clips**2).flatten(1).sum(dim=1) / 2


def _compute_penalty_and_gradient(
    function: Callable, discriminator: _QuadraticDiscriminator, clips: Tensor
) -> tuple[Tensor, Tensor] | None:
    """Return the penalty from `function` and its gradient for `discriminator.weight`, which is 0 if it is detached."""
    penalty = function(discriminator, clips)
    if penalty is None:
        return None
    if not getattr(penalty, "requires_grad", False):
        return penalty, torch.zeros_like(discriminator.weight)
    return penalty, torch.autograd.grad(penalty.sum(), discriminator.weight, materialize_grads=True)[0]


@define_task("slope_penalty", marks=12)
def check_r1_penalty(answer: Answer, rng: Generator) -> None:
    """Check the value of the R1 penalty from `answer`, and its gradient for the discriminator's weight."""
    batch_size = int(rng.integers(3, 6))
    weight = _sample_normal(rng, 2, 2, 3, 3)
    clips = _sample_normal(rng, batch_size, 2, 2, 3, 3)
    result = answer(_QuadraticDiscriminator(weight), clips, adapter=_compute_penalty_and_gradient)
    actual_penalty, actual_gradient = unpack_tuple(result, "penalty", "gradient")
    expected_gradient = (weight * clips.square().mean(dim=0)).numpy()
    expected_penalty = float((weight.numpy() * expected_gradient).sum() / 2)
    assert_close(
        actual_penalty,
        expected_penalty,
        "It should be half the squared norm of each clip's gradient, averaged over the batch.",
        (2 * expected_penalty, "You omitted the factor 1/2."),
        (batch_size * expected_penalty, "You summed over the batch. Take the mean."),
        (
            expected_penalty / batch_size**2,
            "You differentiated the mean logit, which divides each gradient by the batch size. Differentiate the sum.",
        ),
        (expected_penalty / weight.numel(), "You averaged over a clip's elements. A squared norm sums them."),
    )
    assert_close(
        actual_gradient,
        expected_gradient,
        "The value is correct, but no gradient reaches the discriminator. See `create_graph`.",
    )


def _probe_generator(
    make_generator: Callable, z: Tensor, flow: Tensor
) -> tuple[list[torch.Size], list[list[Tensor]], list[str]]:
    """Run the network from `make_generator` on (`z`, `flow`), with each input changed, and with both scaled by 1e4.

    Return the output shapes, the outputs of the four calls at every fourth pixel, and the names of the parameters that
    receive no gradient.
    """
    generator = make_generator().eval()
    input_pairs = [(z, flow), (z.flip(0), flow), (z, flow.flip(0)), (1e4 * z, 1e4 * flow)]
    outputs_by_call = [generator(*inputs) for inputs in input_pairs]
    outputs_by_call[0][0].sum().backward()
    shapes = [output.shape for output in outputs_by_call[0]]
    subsampled_outputs = [[output[..., ::4, ::4] for output in outputs] for outputs in outputs_by_call]
    unused_parameters = [name for name, parameter in generator.named_parameters() if parameter.grad is None]
    return shapes, subsampled_outputs, unused_parameters


@define_task("Painter", marks=16)
def check_texture_generator(answer: Answer, rng: Generator) -> None:
    """Check the shapes, ranges, compositing and input dependencies of the texture generator class `answer`."""
    batch_size = int(rng.integers(2, 4))
    z = _sample_normal(rng, batch_size, 100)
    flow = _sample_normal(rng, batch_size, 2, 16, 32, 32)
    shapes, outputs_by_call, unused_parameters = answer(z, flow, adapter=_probe_generator)
    video_shape = (batch_size, 3, 16, 32, 32)
    expected_shapes = [video_shape, video_shape, (batch_size, 1, 16, 32, 32), (batch_size, 3, 32, 32)]
    actual_shapes = map(tuple, unpack_tuple(shapes, *OUTPUT_NAMES))
    for name, actual, expected in zip(OUTPUT_NAMES, actual_shapes, expected_shapes, strict=True):
        assert_true(actual == expected, f"The {name} has shape {actual}, expected {expected}.")

    baseline, with_other_z, with_other_flow, with_large_inputs = (
        dict(zip(OUTPUT_NAMES, map(np.array, outputs), strict=True)) for outputs in outputs_by_call
    )
    for name, lower_bound in (("mask", 0), ("foreground", -1), ("background", -1)):
        assert_true(
            lower_bound <= with_large_inputs[name].min() and with_large_inputs[name].max() <= 1,
            f"The {name} can leave the range [{lower_bound}, 1].",
        )
    video, foreground, mask, background = baseline.values()
    assert_true(
        is_close(video - mask * foreground, (1 - mask) * background[:, :, None]), "The video is not m f + (1 − m) b."
    )
    assert_true((background == with_other_flow["background"]).all(), "The background should depend on z alone.")
    for name in ("foreground", "background"):
        assert_true((baseline[name] != with_other_z[name]).any(), f"The {name} ignores z, the appearance latent.")
    for name in ("foreground", "mask"):
        assert_true((baseline[name] != with_other_flow[name]).any(), f"The {name} ignores the flow.")
    assert_true(
        not unused_parameters, f"No gradient reaches {', '.join(unused_parameters[:3])}. Is a layer unused or detached?"
    )


class _StubNetwork(nn.Module):
    """A three-parameter network: a generator when called with (z, flow), and a discriminator with (video, flow)."""

    def __init__(self, rng: Generator) -> None:
        super().__init__()
        self.weight = nn.Parameter(_sample_normal(rng, 3, 1, 1, 1))

    def forward(self, z_or_video: Tensor, flow: Tensor) -> Tensor | tuple[Tensor, ...]:
        if z_or_video.ndim > 2:
            return (self.weight * z_or_video * (1 + flow[:, :1])).flatten(1).mean(dim=1)
        video = (self.weight + z_or_video[:, :3, None, None, None] + flow[:, :1]).tanh()
        return video, video, video[:, :1].sigmoid(), video[:, :, 0]


def _collect_gradients(
    function: Callable, generator: _StubNetwork, discriminator: _StubNetwork, *batch: Tensor
) -> list[Tensor]:
    """Call `function` with stale gradients in both networks, and return the gradients that it leaves in them."""
    networks = (generator, discriminator)
    for network in networks:
        network.weight.grad = torch.full_like(network.weight, STALE_GRADIENT)
    function(generator, discriminator, *batch)
    return [torch.zeros(3) if network.weight.grad is None else network.weight.grad.ravel() for network in networks]


def _compute_gradient(loss: Tensor, network: _StubNetwork) -> np.ndarray:
    """Return the flattened gradient of `loss` with respect to `network.weight`."""
    return torch.autograd.grad(loss, network.weight, retain_graph=True, materialize_grads=True)[0].ravel().numpy()


@define_task("fill_gradients", marks=14, allowed_functions=("discriminator_loss", "generator_loss"))
def check_training_step_gradients(answer: Answer, rng: Generator) -> None:
    """Check that `answer` leaves in each network only the gradient of that network's loss."""
    generator = _StubNetwork(rng)
    discriminator = _StubNetwork(rng)
    batch_size = int(rng.integers(3, 6))
    z = _sample_normal(rng, batch_size, 100)
    real_video = _sample_normal(rng, batch_size, 3, 2, 2, 2)
    flow = _sample_normal(rng, batch_size, 2, 2, 2, 2)
    gradient_g, gradient_d = answer(generator, discriminator, z, real_video, flow, adapter=_collect_gradients)

    fake_video, _, mask, _ = generator(z, flow)
    fake_logits = discriminator(fake_video, flow)
    loss_d = losses.discriminator_loss(discriminator(real_video, flow), fake_logits)
    loss_g = losses.generator_loss(fake_logits, mask, MASK_PENALTY_WEIGHT)
    for name, network, loss, actual in (
        ("discriminator", discriminator, loss_d, gradient_d),
        ("generator", generator, loss_g, gradient_g),
    ):
        expected = _compute_gradient(loss, network)
        assert_close(
            actual,
            expected,
            f"The {name}'s gradient is not that of its own loss.",
            (expected + STALE_GRADIENT, f"The {name} still has its gradient from the previous step."),
            (
                _compute_gradient(loss_d + loss_g, network),
                f"The other network's loss also reaches the {name}. Stop that gradient.",
            ),
            (np.zeros(3), f"The {name} has no gradient. Did you detach too much, or zero it afterwards?"),
            (_compute_gradient(loss - MASK_PENALTY_WEIGHT * mask.mean(), network), "You omitted the mask penalty."),
        )
