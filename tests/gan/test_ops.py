"""Each optimised layer against the standard layer that it replaces, mostly in double precision."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference_training import list_optimised_layers
from torch import nn

from motionbook import gan
from motionbook.gan import layers, ops, padding
from motionbook.gan.ops import conv_layers, cpu_conv
from motionbook.gan.ops.conv_layers import StridedConv3d, StridedConvTranspose3d

COARSE_SHAPES = st.tuples(*[st.integers(1, 3)] * 4)  # (N, T, H, W)
STRIDED_CONV_TYPES = [StridedConv3d, StridedConvTranspose3d]
BLOCK_FACTORIES = [layers.make_down_block, layers.make_conv_block, layers.make_up_block]


def make_strided_layer(layer_type, in_channels, out_channels):
    return layer_type(in_channels, out_channels, kernel_size=4, stride=2, padding=1)


def make_fine_clip(coarse_shape, channel_count):
    clip_count, *coarse_size = coarse_shape
    return torch.randn(clip_count, channel_count, *(2 * length for length in coarse_size))


def compute_output_and_two_derivatives(forward, layer, clip):
    """Return the output of `forward`, its gradients, and the gradients of a gradient penalty such as R1."""
    output = forward(layer, clip)
    operands = (clip, layer.weight, layer.bias)
    gradients = torch.autograd.grad(output.sin().sum(), operands, create_graph=True)
    penalty = sum(gradient.square().sum() for gradient in gradients)
    return output, *gradients, *torch.autograd.grad(penalty, operands)


def collect_output_gradients_and_buffers(output, module, module_input):
    gradients = torch.autograd.grad(output.sin().sum(), (module_input, *module.parameters()))
    return [output, *gradients, *module.buffers()]


def force_cuda_conv(patch):
    """Make CPU tensors take the CUDA convolution path, and make the CPU path unusable."""
    patch.setattr(conv_layers, "_use_cuda_conv", lambda clip, channels: channels < ops.cuda_conv.TENSOR_CORE_CHANNELS)
    patch.setattr(conv_layers, "cpu_conv", None)


@pytest.mark.parametrize("use_matmul", [False, True])
@pytest.mark.parametrize("fine_channels", [1, 3, 8, 20])  # planar subpixel, channels-last subpixel, and neither
@pytest.mark.parametrize("layer_type", STRIDED_CONV_TYPES)
@given(COARSE_SHAPES, st.integers(1, 5), st.booleans())
def test_cpu_conv_matches_standard_layer_to_second_derivative(
    layer_type, fine_channels, use_matmul, shape, coarse_channels, is_planar
):
    torch.manual_seed(0)
    if layer_type is StridedConv3d:
        layer = make_strided_layer(layer_type, fine_channels, coarse_channels)
        clip = make_fine_clip(shape, fine_channels)
    else:
        layer = make_strided_layer(layer_type, coarse_channels, fine_channels)
        clip = torch.randn(shape[0], coarse_channels, *shape[1:])
    clip = (clip if is_planar else cpu_conv.to_channels_last(clip)).double().requires_grad_()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cpu_conv, "_is_weight_dominated", lambda *_: use_matmul)
        patch.setattr(cpu_conv, "_is_half_precision", lambda _: use_matmul)
        actual = compute_output_and_two_derivatives(layer_type.forward, layer.double(), clip)
    torch.testing.assert_close(actual, compute_output_and_two_derivatives(layer_type.__base__.forward, layer, clip))


@given(st.sampled_from(STRIDED_CONV_TYPES), COARSE_SHAPES, st.integers(1, 7), st.integers(1, 7))
def test_cuda_conv_matches_standard_layer_to_second_derivative(layer_type, shape, in_channels, out_channels):
    torch.manual_seed(0)
    layer = make_strided_layer(layer_type, in_channels, out_channels).double()
    clip = make_fine_clip(shape, in_channels).double().requires_grad_()
    with pytest.MonkeyPatch.context() as patch:
        force_cuda_conv(patch)
        actual = compute_output_and_two_derivatives(layer_type.forward, layer, clip)
    torch.testing.assert_close(actual, compute_output_and_two_derivatives(layer_type.__base__.forward, layer, clip))


@given(st.sampled_from(BLOCK_FACTORIES), COARSE_SHAPES, st.integers(1, 9), st.booleans())
def test_cuda_fused_block_matches_standard_block_when_called_twice(make_block, shape, channel_count, replicate_padding):
    torch.manual_seed(0)
    standard_block = make_block(channel_count, channel_count).double()
    if replicate_padding:
        padding.use_replicate_padding(standard_block)
    fused_block = copy.deepcopy(standard_block)
    ops.optimise_layers(fused_block)
    assert isinstance(fused_block, conv_layers.ConvNormActivation)
    clips = torch.randn(2, 2, channel_count, *(2 * length for length in shape[1:])).double().requires_grad_()
    with pytest.MonkeyPatch.context() as patch:
        force_cuda_conv(patch)
        patch.setattr(conv_layers, "_use_cpu_conv", lambda clip: False)
        patch.setattr(conv_layers, "_use_cuda_fused_block", lambda clip: True)
        fused_output = fused_block(clips[0]) + fused_block(clips[1])
    standard_output = standard_block(clips[0]) + standard_block(clips[1])
    torch.testing.assert_close(
        collect_output_gradients_and_buffers(fused_output, fused_block, clips),
        collect_output_gradients_and_buffers(standard_output, standard_block, clips),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("in_channels", "out_channels"), [(8, 3), (8, 8), (64, 32)])
def test_cpu_conv_follows_autocast_dtype(dtype, in_channels, out_channels):
    torch.manual_seed(0)
    layer = make_strided_layer(StridedConvTranspose3d, in_channels, out_channels)
    clip = torch.randn(2, in_channels, 2, 3, 4)
    with torch.autocast("cpu", dtype, enabled=dtype != torch.float32):
        actual = layer(clip)
    assert actual.dtype == dtype
    expected = nn.ConvTranspose3d.forward(layer, clip)
    torch.testing.assert_close(actual.float(), expected, rtol=0, atol=30 * torch.finfo(dtype).eps)


def test_strided_conv_falls_back_for_odd_dimensions():
    layer = make_strided_layer(StridedConv3d, 2, 4)
    clip = torch.randn(1, 2, 5, 6, 7)
    torch.testing.assert_close(layer(clip), nn.Conv3d.forward(layer, clip))


def test_cpu_conv_skips_unrequested_weight_gradient(monkeypatch):
    monkeypatch.setattr(cpu_conv, "_compute_weight_gradient", None)
    clip = torch.randn(1, 2, 4, 4, 4, requires_grad=True)
    make_strided_layer(StridedConv3d, 2, 4)(clip).sum().backward(inputs=[clip])
    assert clip.grad.abs().sum() > 0


def test_optimise_layers_preserves_parameters_and_is_idempotent():
    model = gan.FTGAN(gan.Size(16, 16, 4), 0, gan.RECIPES["tuned"])
    original_state = model.state_dict(keep_vars=True)
    ops.optimise_layers(model)
    layer_types = [type(layer) for layer in model.modules()]
    assert set(ops.OPTIMISED_LAYER_TYPES) <= set(layer_types)
    assert list(model.state_dict()) == list(original_state)
    assert all(tensor is original_state[key] for key, tensor in model.state_dict(keep_vars=True).items())
    ops.optimise_layers(model)
    assert [type(layer) for layer in model.modules()] == layer_types


@pytest.mark.parametrize(
    ("layer_type", "overrides"),
    [
        (nn.Conv3d, {"bias": False}),
        (nn.Conv3d, {"groups": 2}),
        (nn.Conv3d, {"dilation": 2}),
        (nn.Conv3d, {"padding_mode": "replicate"}),
        (nn.Conv3d, {"stride": (1, 2, 2)}),
        (nn.ConvTranspose3d, {"output_padding": 1}),
    ],
)
def test_optimise_layers_skips_unsupported_convolutions(layer_type, overrides):
    options = {"kernel_size": 4, "stride": 2, "padding": 1} | overrides
    block = nn.Sequential(layer_type(2, 4, **options), nn.BatchNorm3d(4), nn.ReLU())
    ops.optimise_layers(block)
    assert not list_optimised_layers(block)
