from dataclasses import replace

import pytest
import reference_training
import torch

from motionbook import data, gan
from motionbook.gan import devices, tensors
from motionbook.gan.losses import StepInputs
from motionbook.gan.step import TrainingStep

SIZE = gan.Size(16, 32, 4)
PAPER_RECIPE = gan.RECIPES["paper"]
TUNED_RECIPE = gan.RECIPES["tuned"]
CPU = torch.device("cpu")
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="requires CUDA")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="requires MPS")),
]
GRADIENT_TOLERANCES = {"cpu": 2e-3, "cuda": 2e-2, "mps": 5e-2}


@pytest.fixture(scope="module")
def inputs(puppet_recordings):
    return tensors.make_inputs(data.Clips(puppet_recordings, SIZE).batch(6), 1.0, 0, CPU)


def flatten_tensors(tensor_list):
    return torch.cat([tensor.flatten().cpu() for tensor in tensor_list])


def compute_step_gradients(stage, inputs, recipe=PAPER_RECIPE, precision="fp32", device=CPU):
    """Return the unscaled gradient vector of each network that the optimised step gives a gradient."""
    model = gan.FTGAN(SIZE, 0, recipe)
    devices.place(model, device)
    training_step = TrainingStep(model, stage, recipe, precision)
    assert reference_training.list_optimised_layers(training_step.model)
    training_step.compute_gradients(StepInputs(*(tensor.to(device) for tensor in inputs)))
    return {
        name: flatten_tensors(parameter.grad for parameter in network.parameters()) / training_step.scaler.get_scale()
        for name, network in training_step.model.named_children()
        if any(parameter.grad is not None for parameter in network.parameters())
    }


def compute_relative_error(actual, expected):
    return ((actual - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("stage", gan.MODELS["ftgan"].stages)
def test_step_gradients_match_reference_implementation(inputs, stage, device, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)  # its rounding error would mask a small bug
    contiguous_inputs = StepInputs(*(tensor.contiguous() for tensor in inputs))
    reference_model = reference_training.build_reference_model(SIZE)
    expected = reference_training.compute_gradients(reference_model, stage, contiguous_inputs, PAPER_RECIPE)
    actual = compute_step_gradients(stage, inputs, device=torch.device(device))
    assert actual.keys() == expected.keys()
    for name in expected:
        assert compute_relative_error(actual[name], flatten_tensors(expected[name])) < GRADIENT_TOLERANCES[device], name


@pytest.mark.parametrize("stage", ["flow", "texture", "joint", "vgan", "tgan"])
def test_step_optimises_layers_and_reference_step_does_not(inputs, stage):
    model_name = gan.registry.get_model_name(stage)
    recipe = gan.recipes.get_recipe(gan.MODELS[model_name].default_recipe, model_name)
    model = reference_training.build_reference_model(SIZE, model_name, recipe)
    reference_training.ReferenceTrainingStep(model, stage, recipe)(inputs, 0)
    assert all(type(layer).__module__.startswith("torch.") for layer in model.modules() if not list(layer.children()))
    assert not reference_training.list_optimised_layers(model)
    training_step = TrainingStep(model, stage, recipe)
    for network in (*model.children(), *training_step.model.children()):
        has_3d_layers = not isinstance(network, gan.baselines.TGANGenerator)
        assert bool(reference_training.list_optimised_layers(network)) == has_3d_layers


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_gradients_align_with_fp32(inputs, precision):
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    fp32_gradients = compute_step_gradients("flow", inputs, device=device)
    half_gradients = compute_step_gradients("flow", inputs, precision=precision, device=device)
    for name in fp32_gradients:
        assert torch.cosine_similarity(fp32_gradients[name], half_gradients[name], dim=0) > 0.95


def test_joint_weight_affects_only_flow_generator_gradient(inputs):
    coupled = compute_step_gradients("joint", inputs, replace(PAPER_RECIPE, joint_weight=0.1))
    uncoupled = compute_step_gradients("joint", inputs, replace(PAPER_RECIPE, joint_weight=0))
    assert {name for name in coupled if not torch.equal(coupled[name], uncoupled[name])} == {"flow_generator"}
    for name, gradient in compute_step_gradients("flow", inputs).items():
        assert compute_relative_error(uncoupled[name], gradient) < 1e-4


@pytest.mark.parametrize(
    ("field_name", "expected_network"),
    [
        ("r1_weight", "texture_discriminator"),
        ("reconstruction_weight", "texture_generator"),
        ("temporal_difference_weight", "texture_generator"),
        ("mask_penalty_scale", "texture_generator"),
    ],
)
def test_loss_weight_affects_only_one_network_gradient(inputs, field_name, expected_network):
    def compute_gradients_with(value):
        recipe = replace(TUNED_RECIPE, texture=replace(TUNED_RECIPE.texture, **{field_name: value}))
        return compute_step_gradients("texture", inputs, recipe)

    low_weight_gradients = compute_gradients_with(1)
    high_weight_gradients = compute_gradients_with(50)
    affected_networks = [
        name
        for name, gradient in low_weight_gradients.items()
        if not torch.equal(gradient, high_weight_gradients[name])
    ]
    assert affected_networks == [expected_network]


@pytest.mark.parametrize(
    ("stage", "step", "flow_learning_rate", "texture_learning_rate"),
    [
        ("flow", 0, 2e-4, 0),
        ("flow", 9_999, 2e-4, 0),
        ("flow", 10_000, 1e-4, 0),
        ("texture", 59_999, 0, 2e-4 / 32),
        ("joint", 1_999, 1e-7, 1e-6),
        ("joint", 2_000, 5e-8, 5e-7),
    ],
)
def test_step_applies_scheduled_learning_rates(inputs, stage, step, flow_learning_rate, texture_learning_rate):
    """The magnitude of Adam's first update equals the learning rate, regardless of the gradient."""
    model = gan.FTGAN(SIZE)
    initial_model = gan.FTGAN(SIZE)
    training_step = TrainingStep(model, stage, PAPER_RECIPE)
    training_step(inputs, step)
    assert training_step.optimiser.defaults["betas"] == (0.5, 0.999)
    assert training_step.optimiser.defaults["weight_decay"] == 0
    for (name, network), initial_network in zip(model.named_children(), initial_model.children(), strict=True):
        update = flatten_tensors(network.parameters()) - flatten_tensors(initial_network.parameters())
        expected = flow_learning_rate if name.startswith("flow") else texture_learning_rate
        assert update.abs().quantile(0.7).item() == pytest.approx(expected, rel=0.05), name


def test_ema_weights_average_online_generator_weights(inputs):
    model = gan.FTGAN(SIZE, 0, TUNED_RECIPE)
    training_step = TrainingStep(model, "flow", TUNED_RECIPE)
    online_weight = training_step.model.flow_generator.heads.weight
    expected = 0
    for step in range(4):
        training_step(inputs, step)
        expected = expected + (online_weight.detach() - expected) / (1 + step / 10)
    torch.testing.assert_close(model.flow_generator.heads.weight.detach(), expected)
    assert not torch.equal(expected, online_weight)
    assert training_step.model.flow_discriminator is model.flow_discriminator
