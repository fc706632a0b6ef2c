"""Features of clips from a pretrained network, for the Fréchet distance, KID, precision and recall."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import interpolate

from motionbook.files import PathLike
from motionbook.gan.devices import choose_device

# Maps uint8 clips, (N, T, H, W, 3), to features, (N, D).
FeatureExtractor = Callable[[np.ndarray], np.ndarray]

DINOV2_MODEL = "facebook/dinov2-small"
DINOV2_IMAGE_SIZE = 112  # pixels: 8×8 patches
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
BATCH_SIZE = 32


class Dinov2Extractor:
    """A feature extractor that encodes one frame of each clip with DINOv2 (Oquab et al. 2024). It ignores motion.

    It requires the `metrics` extra. The default model's weights, 88 MB, are downloaded from Hugging Face on first use.

    Args:
        model: "dinov2" for DINOv2-small, or a directory that contains a DINOv2 model in Hugging Face's format.
        device: "cpu", "cuda", "cuda:N" or "mps". The default is the first available of CUDA, MPS and the CPU.
    """

    def __init__(self, model: PathLike = "dinov2", device: str | torch.device | None = None) -> None:
        if model != "dinov2" and not Path(model, "config.json").is_file():
            raise FileNotFoundError(
                f"Cannot load features from {model}: expected 'dinov2', or a model directory with a config.json."
            )
        try:
            from transformers import Dinov2Model
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                'DINOv2 features require the package transformers. Install it with: pip install -e ".[metrics]"'
            ) from error
        self.device = choose_device(device)
        self.network: nn.Module = Dinov2Model.from_pretrained(DINOV2_MODEL if model == "dinov2" else model)
        self.network.to(self.device, torch.float32).eval()

    @torch.no_grad()
    def __call__(self, videos: np.ndarray) -> np.ndarray:
        """Return the class token, (N, D), of frame i mod T of each clip i of `videos`, uint8 (N, T, H, W, 3)."""
        clip_indices = np.arange(len(videos))
        frames = torch.from_numpy(videos[clip_indices, clip_indices % videos.shape[1]])
        mean = torch.tensor(IMAGENET_MEAN, device=self.device)
        std = torch.tensor(IMAGENET_STD, device=self.device)
        features = []
        for batch in frames.split(BATCH_SIZE):
            images = ((batch.to(self.device) / 255 - mean) / std).movedim(-1, 1)
            images = interpolate(images, (DINOV2_IMAGE_SIZE, DINOV2_IMAGE_SIZE), mode="bicubic")
            features.append(self.network(pixel_values=images).pooler_output.cpu())
        return torch.cat(features).numpy()
