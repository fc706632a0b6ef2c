import numpy as np
import pytest
import torch

from motionbook import data, flow, video


@pytest.mark.parametrize("method", flow.CLASSICAL)
def test_estimate_returns_u_rightwards_and_v_downwards(make_translating_video, method):
    flow_fields = flow.estimate(make_translating_video(3, u=2, v=-1), method)
    assert (flow_fields.shape, flow_fields.dtype) == ((2, 48, 64, 2), np.float32)
    np.testing.assert_allclose(np.median(flow_fields, axis=(0, 1, 2)), [2, -1], atol=0.1)


@pytest.mark.parametrize("method", flow.CLASSICAL)
@pytest.mark.parametrize("frame_shape", [(12, 40), (1, 1), (40, 5), (32, 700)])
def test_estimate_returns_finite_flow_for_small_frames(method, frame_shape):
    frames = np.random.default_rng(0).integers(256, size=(2, *frame_shape, 3), dtype=np.uint8)
    flow_fields = flow.estimate(frames, method)
    assert flow_fields.shape == (1, *frame_shape, 2)
    assert np.isfinite(flow_fields).all()


def test_estimate_treats_greyscale_as_three_equal_channels(make_translating_video):
    grey_frames = make_translating_video(2)[..., 0]
    np.testing.assert_array_equal(flow.estimate(grey_frames), flow.estimate(np.stack([grey_frames] * 3, axis=-1)))


@pytest.mark.parametrize("method", flow.CLASSICAL)
def test_estimate_with_stride_equals_subsampled_dense_flow(make_translating_video, method):
    frames = make_translating_video(2, 21, 37)
    np.testing.assert_array_equal(flow.estimate(frames, method, stride=2), flow.estimate(frames, method)[:, ::2, ::2])


def test_estimate_rejects_single_frame_float_dtype_and_unknown_method(make_translating_video):
    with pytest.raises(ValueError, match="too short"):
        flow.estimate(make_translating_video(1))
    with pytest.raises(ValueError, match="uint8"):
        flow.estimate(make_translating_video() / 255)
    with pytest.raises(ValueError, match="variational"):
        flow.estimate(make_translating_video(), "epic")


def test_variational_has_lowest_classical_endpoint_error_on_puppets():
    rendered_videos = [recording.truth() for recording in data.load("puppets")[::11]]

    def compute_mean_error(method):
        errors = [
            flow.endpoint_error(flow.estimate(rendered_video.frames[20:23], method), rendered_video.flow[20:22])
            for rendered_video in rendered_videos
        ]
        return np.mean(errors)

    assert min(flow.CLASSICAL, key=compute_mean_error) == "variational"


def test_default_method_meets_endpoint_error_bound_on_middlebury(find_real_dataset):
    dataset_directory = find_real_dataset("middlebury")
    errors = []
    for flo_path in dataset_directory.glob("other-gt-flow/*/flow10.flo"):
        frames = video.read(dataset_directory / "other-data" / flo_path.parent.name)
        errors.append(flow.endpoint_error(flow.estimate(frames)[0], flow.read_flo(flo_path)))
    assert np.mean(errors) <= 0.22


def test_raft_normalises_input_and_rescales_output(monkeypatch, make_translating_video):
    from motionbook.flow import raft

    network = raft.raft_large(weights=None).eval()  # untrained, because the pretrained weights require a download
    network_inputs = []

    def replace_output(_module, inputs, outputs):
        """Record the first input frame, and return a constant flow of 10 % of its width and height."""
        network_inputs.append(inputs[0])
        return [torch.ones_like(outputs[-1]) * torch.tensor(inputs[0].shape[:1:-1]).view(1, 2, 1, 1) / 10]

    network.register_forward_hook(replace_output)
    monkeypatch.setattr(raft, "_load_network", lambda: network)
    flow_fields = flow.estimate(make_translating_video(2, 50, 70), "raft")
    np.testing.assert_allclose(flow_fields, np.full((1, 50, 70, 2), [7, 5]), rtol=1e-5)
    assert -1 <= network_inputs[0].min() < -0.3
    assert 0.3 < network_inputs[0].max() <= 1
