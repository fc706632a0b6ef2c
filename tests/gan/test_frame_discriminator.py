import torch

from motionbook import gan
from motionbook.gan.frame_discriminator import FrameDiscriminator, sample_frames
from motionbook.gan.seeding import fork_rng


def test_sample_frames_takes_every_fourth_frame_from_any_offset():
    clip = torch.arange(16.0).view(1, 1, 16, 1, 1)
    with fork_rng(0):
        selections = {tuple(sample_frames(clip).flatten().tolist()) for _ in range(40)}
    assert selections == {tuple(range(offset, 16, 4)) for offset in range(4)}


def test_frame_discriminator_classifies_each_frame_separately():
    discriminator = FrameDiscriminator(gan.Size(16, 16, 4), in_channels=3)
    clip = torch.randn(2, 3, 4, 16, 16)
    torch.testing.assert_close(discriminator(clip).view(2, 4)[1, 2], discriminator(clip[1:, :, 2:3])[0])
