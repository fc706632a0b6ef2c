"""CPU implementations of the 3D convolution with kernel size 4, stride 2 and padding 1, and of its gradients.

Three tensors take part: a `fine` clip (N, F, 2T, 2H, 2W), a `coarse` clip (N, C, T, H, W) and a `weight`
(C, F, 4, 4, 4). The convolution, the transposed convolution and the weight gradient each compute one of them from the
other two. The gradients of each operation are given by the other two, so R1's double backward is optimised too.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

SIMD_CHANNELS = 16  # channels per vector instruction; with fewer, the standard kernels leave lanes unused
MAX_PLANAR_CHANNELS = 4  # up to this many output channels are channels-first, where tanh and masking are faster
PAIR_DTYPES = {2: torch.int32, 4: torch.int64, 8: torch.complex128}  # element size in bytes -> a dtype twice as wide

GradientFunction = Callable[[Tensor], Tensor]  # from the gradient of the output to the gradient of one operand


def to_channels_last(clip: Tensor) -> Tensor:
    """Return `clip` in the channels-last memory format."""
    return clip.contiguous(memory_format=torch.channels_last_3d)


def cast_operands(clip: Tensor, weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
    """Cast the operands to the autocast dtype, or else to that of `clip`, and make `clip` channels-last."""
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else clip.dtype
    return to_channels_last(clip.to(dtype)), weight.to(dtype), None if bias is None else bias.to(dtype)


def convolve(fine: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `conv3d` of `fine` with `weight` and `bias`, differentiably."""
    return _apply_with_gradients(
        _compute_coarse,
        (fine, lambda gradient: convolve_transposed(gradient, weight)),
        (weight, lambda gradient: _correlate_clips(fine, gradient)),
        (bias, _compute_bias_gradient),
    )


def convolve_transposed(coarse: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `conv_transpose3d` of `coarse` with `weight` and `bias`, differentiably."""
    return _apply_with_gradients(
        _compute_fine,
        (coarse, lambda gradient: convolve(gradient, weight)),
        (weight, lambda gradient: _correlate_clips(gradient, coarse)),
        (bias, _compute_bias_gradient),
    )


def _correlate_clips(fine: Tensor, coarse: Tensor) -> Tensor:
    """Compute the weight gradient from `fine` and `coarse`, differentiably."""
    return _apply_with_gradients(
        _compute_weight_gradient,
        (fine, lambda gradient: convolve_transposed(coarse, gradient)),
        (coarse, lambda gradient: convolve(fine, gradient)),
    )


def _compute_bias_gradient(output_gradient: Tensor) -> Tensor:
    """Sum `output_gradient` over all but its channel axis. Summing whole pixel rows first fills the SIMD lanes."""
    return output_gradient.movedim(1, -1).flatten(0, 2).sum(0).sum(0)


# Autograd


def _apply_with_gradients(kernel: Callable[..., Tensor], *operands: tuple[Tensor | None, GradientFunction]) -> Tensor:
    """Apply `kernel` to the tensors of `operands`, each of which is paired with its gradient function.

    Each gradient function becomes a separate autograd node, so `backward(inputs=...)` runs only the required ones.
    """
    with torch.no_grad():
        output = kernel(*(tensor for tensor, _ in operands)).detach()
    if not torch.is_grad_enabled():
        return output
    placeholders = [
        _OperandGradient.apply(tensor, gradient_fn, output.shape)
        for tensor, gradient_fn in operands
        if tensor is not None and tensor.requires_grad
    ]
    return _AttachGradients.apply([output], *placeholders) if placeholders else output


class _OperandGradient(torch.autograd.Function):
    """An autograd node that computes the gradient of one operand. Its output is a placeholder that is never read."""

    @staticmethod
    def forward(ctx: Any, operand: Tensor, gradient_fn: GradientFunction, output_shape: torch.Size) -> Tensor:
        ctx.gradient_fn = gradient_fn
        return operand.new_empty(()).expand(output_shape)

    @staticmethod
    def backward(ctx: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.gradient_fn(output_gradient), None, None


class _AttachGradients(torch.autograd.Function):
    """An autograd node that returns a precomputed output, and passes its gradient to each operand's placeholder."""

    @staticmethod
    def forward(ctx: Any, wrapped_output: list[Tensor], *placeholders: Tensor) -> Tensor:
        return wrapped_output[0]  # in a list, so that autograd does not treat the result as a view of an input

    @staticmethod
    def backward(ctx: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        placeholder_count = len(ctx.needs_input_grad) - 1
        return None, *[to_channels_last(output_gradient)] * placeholder_count


# Kernels


def _compute_coarse(fine: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute `conv3d` of `fine`, without autograd."""
    if _is_half_precision(fine):
        subsampled = fine[..., ::2, ::2, ::2]  # has the output's T, H and W
        if _is_weight_dominated(subsampled, weight):
            pixel_rows = F.linear(_extract_patches(fine), _flatten_weight(weight), bias)
            return pixel_rows.view(len(fine), *subsampled.shape[2:], -1).movedim(-1, 1)
    return F.conv3d(to_channels_last(fine), weight, bias, stride=2, padding=1)


def _compute_fine(coarse: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute `conv_transpose3d` of `coarse`, without autograd."""
    max_subpixel_channels = SIMD_CHANNELS if _is_half_precision(coarse) else SIMD_CHANNELS // 2
    if weight.shape[1] <= max_subpixel_channels:
        return _compute_fine_by_subpixel_conv(coarse, weight, bias)
    if _is_half_precision(coarse) and _is_weight_dominated(coarse, weight):
        return _compute_fine_by_col2im(coarse, weight, bias)
    return F.conv_transpose3d(to_channels_last(coarse), weight, bias, stride=2, padding=1)


def _compute_weight_gradient(fine: Tensor, coarse: Tensor) -> Tensor:
    """Compute the weight gradient, where one of `fine` and `coarse` is the input and the other the output gradient."""
    weight_gradient = fine.new_empty(coarse.shape[1], 4, 4, 4, fine.shape[1]).movedim(-1, 1)
    if _is_weight_dominated(coarse, weight_gradient):
        torch.mm(_flatten_pixels(coarse).T, _extract_patches(fine), out=_flatten_weight(weight_gradient))
        return weight_gradient
    _, weight_gradient, _ = torch.ops.aten.convolution_backward(
        grad_output=to_channels_last(coarse),
        input=to_channels_last(fine),
        weight=weight_gradient,  # only its shape and memory format are used
        bias_sizes=None,
        stride=[2] * 3,
        padding=[1] * 3,
        dilation=[1] * 3,
        transposed=False,
        output_padding=[0] * 3,
        groups=1,
        output_mask=[False, True, False],
    )
    return weight_gradient


def _is_half_precision(clip: Tensor) -> bool:
    """Return whether `clip` is bf16 or fp16. In fp32, the standard forward kernels are as fast as a matrix product."""
    return clip.itemsize == 2


def _is_weight_dominated(coarse: Tensor, weight: Tensor) -> bool:
    """Return whether `coarse` has so few pixels that reordering `weight` would dominate a standard convolution."""
    return coarse[:, 0].numel() <= 8 * len(weight)


def _flatten_pixels(clip: Tensor) -> Tensor:
    """Reshape `clip` to (N × T × H × W, C)."""
    return clip.movedim(1, -1).reshape(-1, clip.shape[1])


def _flatten_weight(weight: Tensor) -> Tensor:
    """Reshape `weight` to (C, 64 × F)."""
    return weight.movedim(1, -1).reshape(len(weight), -1)


def _extract_patches(fine: Tensor) -> Tensor:
    """Return the im2col matrix of `fine`: the 4×4×4 receptive field of each coarse pixel, (N × T × H × W, 64 × F)."""
    padded = F.pad(fine.movedim(1, -1), (0, 0, *[1] * 6))
    return padded.unfold(1, 4, 2).unfold(2, 4, 2).unfold(3, 4, 2).movedim(4, -1).reshape(-1, 64 * fine.shape[1])


def _compute_fine_by_col2im(coarse: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute a 4×4×4 patch for each pixel of `coarse` by a matrix product, and sum the patches where they overlap."""
    n, _, t, h, w = coarse.shape
    patch_elements = (_flatten_pixels(coarse) @ _flatten_weight(weight)).view(-1, weight.shape[1])
    element_indices, pixel_offsets = _make_col2im_indices(n, t, h, w)
    fine = F.embedding_bag(element_indices, patch_elements, pixel_offsets, mode="sum")
    if bias is not None:
        fine.add_(bias)
    return fine.view(n, 2 * t, 2 * h, 2 * w, -1).movedim(-1, 1)


@lru_cache(maxsize=32)
def _make_col2im_indices(n: int, t: int, h: int, w: int) -> tuple[Tensor, Tensor]:
    """Return the indices of all patch elements, sorted by fine pixel, and the offset of each pixel's first element."""
    pixel_ids = torch.arange(1, n * 8 * t * h * w + 1)  # 0 marks the padding
    patch_pixel_ids = _extract_patches(pixel_ids.view(n, 1, 2 * t, 2 * h, 2 * w)).flatten()
    sorted_pixel_ids, element_indices = patch_pixel_ids.sort(stable=True)
    pixel_offsets = torch.searchsorted(sorted_pixel_ids, pixel_ids)
    return element_indices[pixel_offsets[0] :], pixel_offsets - pixel_offsets[0]


def _compute_fine_by_subpixel_conv(coarse: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute the transposed convolution of `coarse` as a stride-1 convolution followed by a pixel shuffle.

    Each of the 2×2×2 subpixel phases uses its own 2×2×2 taps of `weight`, so the convolution has 8 × F output channels.
    """
    n, in_channels, t, h, w = coarse.shape
    out_channels = weight.shape[1]
    is_planar = out_channels <= MAX_PLANAR_CHANNELS
    taps = weight.reshape(in_channels, out_channels, *[2] * 6).flip(2, 4, 6)  # each axis splits into (tap, phase)
    output_axes = (1, 3, 5, 7) if is_planar else (3, 5, 7, 1)
    taps = taps.permute(*output_axes, 2, 4, 6, 0).reshape(-1, 2, 2, 2, in_channels)
    if bias is not None:
        bias = bias.repeat_interleave(8) if is_planar else bias.repeat(8)
    subpixels = F.conv3d(to_channels_last(coarse), taps.movedim(-1, 1), bias, padding=1).movedim(1, -1).contiguous()
    if not is_planar:
        fine = subpixels.view(-1, out_channels).index_select(0, _make_pixel_shuffle_indices(n, t, h, w))
        return fine.view(n, 2 * t, 2 * h, 2 * w, out_channels).movedim(-1, 1)
    # Horizontally adjacent pixels are copied as one element of a wider dtype.
    pixel_pairs = subpixels.view(PAIR_DTYPES[subpixels.itemsize]).view(n, t + 1, h + 1, w + 1, out_channels, 2, 2)
    padded = pixel_pairs.permute(0, 4, 1, 5, 2, 6, 3).contiguous().view(subpixels.dtype)
    return padded.view(n, out_channels, 2 * t + 2, 2 * h + 2, 2 * w + 2)[..., 1:-1, 1:-1, 1:-1].contiguous()


@lru_cache(maxsize=32)
def _make_pixel_shuffle_indices(n: int, t: int, h: int, w: int) -> Tensor:
    """Return the index of each fine pixel in the output of the subpixel convolution of an (n, t, h, w) clip."""
    indices = torch.arange(n * 8 * (t + 1) * (h + 1) * (w + 1), dtype=torch.int32).view(n, t + 1, h + 1, w + 1, 2, 2, 2)
    padded = indices.permute(0, 1, 4, 2, 5, 3, 6).reshape(n, 2 * t + 2, 2 * h + 2, 2 * w + 2)
    return padded[:, 1:-1, 1:-1, 1:-1].flatten()
