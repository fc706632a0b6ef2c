import pytest
import torch

from motionbook import data, gan
from motionbook.gan import tensors
from motionbook.gan.step import TrainingStep

SIZE = gan.Size(32, 16, 4)


def test_vgan_composites_foreground_over_static_background():
    model = gan.VGAN(SIZE)
    output = model.generator(torch.randn(3, 100))
    assert output.clip.shape == (3, 3, 32, 16, 16)
    assert output.background.shape == (3, 3, 16, 16)
    expected = output.mask * output.foreground + (1 - output.mask) * output.background[:, :, None]
    torch.testing.assert_close(output.clip, expected)
    assert model.discriminator.down4[0].weight.std().item() == pytest.approx(0.01, rel=0.03)


def test_tgan_frame_latent_affects_only_its_frame():
    generator = gan.TGAN(SIZE).generator.train()
    z = torch.randn(2, 100)
    for _ in range(50):  # adapts the running statistics to the small initial weights
        generator(z)
    original_video = generator.eval()(z).clip
    perturbation = torch.zeros(2, 1, 32)
    perturbation[1, :, 5] = 1  # frame 5 of clip 1
    generator.temporal.register_forward_hook(lambda layer, inputs, output: output + perturbation)
    is_frame_changed = (generator(z).clip != original_video).any(dim=(1, 3, 4))
    assert is_frame_changed.nonzero().tolist() == [[1, 5]]


def test_tgan_step_clips_singular_values_every_fifth_step(puppet_recordings):
    model = gan.TGAN(SIZE)
    training_step = TrainingStep(model, "tgan", gan.recipes.get_recipe("paper", "tgan"))
    weight = model.discriminator.down3[0].weight
    weight.data *= torch.linspace(1, 50, len(weight)).view(-1, 1, 1, 1, 1)
    initial_singular_values = torch.linalg.svdvals(weight.detach().flatten(1))
    inputs = tensors.make_inputs(data.Clips(puppet_recordings, SIZE).batch(4), 1.0, 0, torch.device("cpu"))
    training_step(inputs, 3)
    assert torch.linalg.matrix_norm(weight.flatten(1), 2) > 2
    assert initial_singular_values.min() < 0.5
    training_step(inputs, 4)
    singular_values = torch.linalg.svdvals(weight.detach().flatten(1))
    torch.testing.assert_close(singular_values, initial_singular_values.clamp(max=1), atol=0.02, rtol=0)
    assert isinstance(training_step.optimiser, torch.optim.RMSprop)
    assert training_step.optimiser.param_groups[0]["lr"] == 5e-5


@pytest.mark.parametrize("variance", [0.25, 1e-8])
def test_clip_singular_values_limits_batch_norm_to_unit_gain(variance):
    norm = gan.TGAN(SIZE).discriminator.down2[1].eval()
    norm.running_var.fill_(variance)
    gan.baselines.clip_singular_values(norm)
    ones = torch.ones(1, 8, 1, 1, 1)
    torch.testing.assert_close(norm(ones), ones)


def test_train_rejects_tuned_recipe_for_tgan(puppet_recordings, tmp_path):
    with pytest.raises(ValueError, match="only as published"):
        gan.train(puppet_recordings, tmp_path, model="tgan", recipe="tuned")
