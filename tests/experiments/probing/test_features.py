import numpy as np
import pytest
import torch

from motionbook import data, gan
from motionbook.experiments import probing
from motionbook.gan import tensors


def test_flatten_last_layer_returns_input_of_output_layer(trained_run, patch_recordings):
    (batch,) = data.windows(patch_recordings[0], trained_run.config.size)
    video = tensors.from_video(batch.video, trained_run.device)
    flow = tensors.from_flow(batch.flow, 1, trained_run.device)
    ftgan_discriminators = probing.discriminators(trained_run)
    cases = [
        (ftgan_discriminators["flow"], (flow,)),
        (ftgan_discriminators["texture"], (video, flow)),
        (gan.baselines.VideoDiscriminator(trained_run.config.size).eval(), (video,)),
    ]
    for discriminator, inputs in cases:
        features = probing.flatten_last_layer(probing.compute_hidden_layers(discriminator, video, flow))
        assert torch.equal(discriminator.score(features)[:, 0], discriminator(*inputs))


def test_describe_preserves_network_state_and_is_batch_independent(trained_run, patch_recordings):
    discriminator = probing.discriminators(trained_run)["texture"].train()
    initial_state = {key: tensor.clone() for key, tensor in discriminator.state_dict().items()}
    batch_features = probing.describe(discriminator, trained_run, patch_recordings)
    single_features = probing.describe(discriminator, trained_run, patch_recordings[3:4])
    assert discriminator.training
    discriminator.eval()
    assert all(torch.equal(initial_state[key], tensor) for key, tensor in discriminator.state_dict().items())
    assert np.array_equal(batch_features[3], single_features[0])
    zero_flow_features = probing.describe(discriminator, trained_run, patch_recordings, zero_flow=True)
    assert not np.allclose(batch_features, zero_flow_features)


def test_describe_rejects_empty_video_list(trained_run):
    with pytest.raises(ValueError, match="`videos` is empty"):
        probing.describe(probing.discriminators(trained_run)["flow"], trained_run, [])


def test_discriminators_returns_initial_weights_when_not_trained(trained_run):
    config = trained_run.config
    initial_weight = gan.FTGAN(config.size, config.seed, config.recipe).flow_discriminator.down2[0].weight
    assert torch.equal(probing.discriminators(trained_run, trained=False)["flow"].down2[0].weight, initial_weight)
    assert not torch.equal(probing.discriminators(trained_run)["flow"].down2[0].weight, initial_weight)
