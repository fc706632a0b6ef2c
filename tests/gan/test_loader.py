from dataclasses import replace

import numpy as np
import pytest
import torch

from motionbook import data, gan
from motionbook.gan.loader import BatchLoader

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires CUDA")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=requires_cuda)])
@pytest.mark.parametrize("framing", ["squash", "motion"])
def test_batch_loader_output_is_independent_of_preloading(puppet_recordings, device, framing):
    clips = data.Clips([replace(video, framing=framing) for video in puppet_recordings], gan.Size(16, 16, 4))

    def load_inputs(preload):
        return BatchLoader(clips, 0.7, torch.device(device), preload).load_batch(24, np.random.default_rng(0))

    for actual, expected in zip(load_inputs(preload=True), load_inputs(preload=False), strict=True):
        assert torch.equal(actual, expected)
        assert actual.stride() == expected.stride()
