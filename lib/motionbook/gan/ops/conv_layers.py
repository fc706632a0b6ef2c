"""3D convolution layers that dispatch to `cpu_conv`, `cuda_conv` or the standard implementation.

Each optimisation has its own `_use_*` predicate, which `tests/benchmarks/optimisations.py` patches to time it alone.
"""

from torch import Tensor, nn

from motionbook.gan.ops import cpu_conv, cuda_conv


class StridedConv3d(nn.Conv3d):
    """An optimised `nn.Conv3d` with kernel size 4, stride 2 and padding 1."""

    def forward(self, input: Tensor) -> Tensor:
        """Convolve `input`, (N, C, T, H, W). The optimised paths require even T, H and W."""
        if _is_clip_batch(input) and not any(length % 2 for length in input.shape[2:]):
            if _use_cuda_conv(input, self.in_channels):
                return cuda_conv.convolve(input, self.weight, self.bias)
            if _use_cpu_conv(input):
                return cpu_conv.convolve(*cpu_conv.cast_operands(input, self.weight, self.bias))
        return super().forward(input)


class StridedConvTranspose3d(nn.ConvTranspose3d):
    """An optimised `nn.ConvTranspose3d` with kernel size 4, stride 2 and padding 1."""

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        """Apply the transposed convolution to `input`, (N, C, T, H, W). The optimised paths take no `output_size`."""
        if _is_clip_batch(input) and output_size is None:
            if _use_cuda_conv(input, self.out_channels):
                return cuda_conv.convolve_transposed(input, self.weight, self.bias)
            if _use_cpu_conv(input):
                return cpu_conv.convolve_transposed(*cpu_conv.cast_operands(input, self.weight, self.bias))
        return super().forward(input, output_size)


class ConvNormActivation(nn.Sequential):
    """A sequence of a 3D convolution, a norm and an activation, which is fused during training on CUDA."""

    def forward(self, input: Tensor) -> Tensor:
        """Apply the three layers to `input`, (N, C, T, H, W)."""
        if not _is_clip_batch(input):
            return super().forward(input)
        convolution, norm, activation = self
        if _use_cuda_fused_block(input) and isinstance(norm, nn.BatchNorm3d) and norm.training:
            return cuda_conv.apply_fused_block(convolution, norm, activation, input)
        return super().forward(input)


def _is_clip_batch(tensor: Tensor) -> bool:
    return tensor.ndim == 5


def _use_cpu_conv(clip: Tensor) -> bool:
    return clip.is_cpu


def _use_cuda_conv(clip: Tensor, fine_channels: int) -> bool:
    return clip.is_cuda and fine_channels < cuda_conv.TENSOR_CORE_CHANNELS


def _use_cuda_fused_block(clip: Tensor) -> bool:
    return clip.is_cuda
