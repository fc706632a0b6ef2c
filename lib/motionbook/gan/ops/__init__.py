"""Optimised implementations of standard layers, and `optimise_layers`, which substitutes them into a model.

Each optimised layer subclasses the `torch.nn` layer that it replaces, has the same parameters, and computes the same
function up to rounding. It falls back to the standard implementation on inputs that it does not support.
"""

from torch import nn

from motionbook.gan.ops.conv_layers import ConvNormActivation, StridedConv3d, StridedConvTranspose3d

__all__ = ["OPTIMISED_LAYER_TYPES", "optimise_layers"]

OPTIMISED_LAYER_TYPES = (StridedConv3d, StridedConvTranspose3d, ConvNormActivation)

_STRIDED_CONV_TYPES: dict[type, type[nn.Module]] = {
    nn.Conv3d: StridedConv3d,
    nn.ConvTranspose3d: StridedConvTranspose3d,
}


def optimise_layers(model: nn.Module) -> None:
    """Replace the supported standard layers of `model` with optimised subclasses, in place.

    Only each layer's class changes, so parameters, hooks and state-dict keys are preserved. Subclasses of standard
    layers are not replaced, so a second call has no effect.
    """
    for module in model.modules():
        if _is_conv_block(module):
            module.__class__ = ConvNormActivation
        elif type(module) in _STRIDED_CONV_TYPES and _is_supported_conv(module, kernel_size=4, stride=2):
            module.__class__ = _STRIDED_CONV_TYPES[type(module)]


def _is_supported_conv(layer: nn.Module, kernel_size: int, stride: int) -> bool:
    """Return whether `layer` is a dense convolution with a bias, `kernel_size`, `stride` and a zero padding of 1."""
    return (
        isinstance(layer, nn.modules.conv._ConvNd)
        and set(layer.kernel_size) == {kernel_size}
        and set(layer.stride) == {stride}
        and set(layer.padding) == set(layer.dilation) == {1}
        and not any(layer.output_padding)
        and layer.padding_mode == "zeros"
        and layer.groups == 1
        and layer.bias is not None
    )


def _is_supported_norm(layer: nn.Module) -> bool:
    """Return whether `layer` is the identity, or an affine batch norm with exponential running statistics."""
    if isinstance(layer, nn.BatchNorm3d):
        return layer.affine and layer.track_running_stats and layer.momentum is not None
    return isinstance(layer, nn.Identity)


def _is_conv_block(module: nn.Module) -> bool:
    """Return whether `module` is a sequence of a supported 3D convolution, a supported norm and a (leaky) ReLU."""
    if type(module) is not nn.Sequential or len(module) != 3:
        return False
    convolution, norm, activation = module
    return (
        isinstance(convolution, nn.Conv3d | nn.ConvTranspose3d)
        and (_is_supported_conv(convolution, 4, 2) or _is_supported_conv(convolution, 3, 1))
        and _is_supported_norm(norm)
        and isinstance(activation, nn.ReLU | nn.LeakyReLU)
    )
