"""Compression of the dynamic range of optical flow, so that slow limbs are as visible to a network as fast ones."""

from torch import Tensor

COMPRESSION_OFFSET = 0.01  # in normalised flow; bounds the gain near zero at 10


def compress_flow(flow: Tensor) -> Tensor:
    """Map each component v of normalised `flow`, in [-1, 1], to v / sqrt(|v| + 0.01), also in [-1, 1]."""
    return flow * (flow.abs() + COMPRESSION_OFFSET).rsqrt()


def expand_flow(compressed_flow: Tensor) -> Tensor:
    """Invert `compress_flow`, in float32."""
    c = compressed_flow.float()
    return c * (c.abs() + (c.square() + 4 * COMPRESSION_OFFSET).sqrt()) / 2
