"""Training on CUDA against eager execution and the CPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from motionbook import data, gan
from motionbook.gan import devices
from motionbook.gan.loader import BatchLoader
from motionbook.gan.step import TrainingStep

SIZE = gan.Size(16, 32, 4)
CUDA = torch.device("cuda")

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires CUDA")


def make_cuda_step(model_name, stage, recipe):
    model = gan.MODELS[model_name].build(SIZE, 0, recipe)
    devices.place(model, CUDA)
    return TrainingStep(model, stage, recipe)


def flatten_gradients(training_step, network_name):
    return torch.cat([parameter.grad.flatten() for parameter in training_step.parameters[network_name]])


@pytest.mark.parametrize("stage", gan.STAGES)
def test_cuda_graph_matches_eager_gradients(puppet_recordings, stage):
    model_name = gan.registry.get_model_name(stage)
    recipe = gan.recipes.get_recipe(gan.MODELS[model_name].default_recipe, model_name)
    recipe = replace(recipe, r1_every=2, learning_rate=0, joint_flow_learning_rate=0, joint_texture_learning_rate=0)
    loader = BatchLoader(data.Clips(puppet_recordings, SIZE), 1.0, CUDA)
    load_batch = loader.load_labelled_batch if gan.STAGES[stage].is_class_conditional else loader.load_batch
    graph_step = make_cuda_step(model_name, stage, recipe)
    eager_step = make_cuda_step(model_name, stage, recipe)
    for step in range(4):
        inputs = load_batch(8, np.random.default_rng(step))
        torch.manual_seed(step)
        graph_losses = graph_step(inputs, step)
        torch.manual_seed(step)
        eager_losses = eager_step.compute_gradients(inputs, recipe.apply_lazy_r1(step))
        torch.testing.assert_close(graph_losses, eager_losses, rtol=0.02, atol=1e-3)
        for name in graph_losses:
            graph_gradient = flatten_gradients(graph_step, name)
            assert torch.cosine_similarity(graph_gradient, flatten_gradients(eager_step, name), dim=0) > 0.99
    for graph_buffer, eager_buffer in zip(graph_step.model.buffers(), eager_step.model.buffers(), strict=True):
        torch.testing.assert_close(graph_buffer, eager_buffer, rtol=0.02, atol=1e-3)


@pytest.mark.parametrize("model", gan.MODELS)
@pytest.mark.parametrize("cuda_precision", ["bf16", "fp16"])
def test_train_resumes_between_cuda_and_cpu(puppet_recordings, tmp_path, model, cuda_precision):
    for steps, device, precision in ((10, "cuda", cuda_precision), (11, "cpu", "fp32"), (20, "cuda", cuda_precision)):
        run = gan.train(
            puppet_recordings, tmp_path, model=model, preset="ci", steps=steps, device=device, precision=precision
        )
    assert set(run.steps.values()) == {20}
    np.testing.assert_allclose(run.sample(2).video, gan.load(tmp_path, "cpu").sample(2).video.astype(int), atol=3)
