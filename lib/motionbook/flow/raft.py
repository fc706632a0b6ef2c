"""Flow estimation with torchvision's pretrained RAFT network (Teed and Deng 2020)."""

from functools import cache

import numpy as np
import torch
from torch.nn import functional as F
from torchvision.models.optical_flow import Raft_Large_Weights, raft_large

from motionbook.flow.transforms import resize


@cache
def _load_network() -> torch.nn.Module:
    """Load the pretrained network in evaluation mode, on CUDA if it is available."""
    weights = Raft_Large_Weights.DEFAULT
    try:
        network = raft_large(weights=weights)
    except OSError as error:
        raise OSError(
            f"Cannot download the RAFT weights ({error}). Copy {weights.url} to {torch.hub.get_dir()}/checkpoints."
        ) from error
    return network.eval().to("cuda" if torch.cuda.is_available() else "cpu")


@torch.inference_mode()
def estimate_raft(first_frame: np.ndarray, second_frame: np.ndarray) -> np.ndarray:
    """Estimate flow from the uint8 RGB `first_frame` to `second_frame`. The first call downloads 20 MB of weights."""
    network = _load_network()
    frame_size = first_frame.shape[:2]
    frames = torch.from_numpy(np.stack([first_frame, second_frame])).to(next(network.parameters()).device)
    frames = frames.permute(0, 3, 1, 2) / 127.5 - 1  # (2, H, W, 3) -> (2, 3, H, W), in [-1, 1]
    scale = max(1, 128 / min(frame_size))  # RAFT requires a height and width of at least 128, divisible by 8
    frames = F.interpolate(frames, [8 * round(length * scale / 8) for length in frame_size], mode="bilinear")
    flow = network(frames[:1].contiguous(), frames[1:].contiguous())[-1][0]  # final refinement iteration, (2, h, w)
    return resize(flow.permute(1, 2, 0).cpu().numpy(), *frame_size)
