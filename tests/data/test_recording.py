import os
import pickle
from dataclasses import replace

import numpy as np
import psutil
import pytest

from motionbook import data, flow, video


def compute_median_u(recording):
    return np.median(recording.flow()[..., 0], axis=(1, 2))


def test_flow_is_cached_and_memory_mapped(make_translating_video, monkeypatch):
    frames = make_translating_video(seed=11)
    recording = data.Recording.from_array(frames)
    np.testing.assert_allclose(recording.flow(), flow.estimate(frames), atol=1e-5)
    monkeypatch.setattr(flow, "estimate", None)
    cached_flow = pickle.loads(pickle.dumps(recording)).flow()
    assert isinstance(cached_flow, np.memmap)
    assert not cached_flow.flags.writeable


def test_flow_is_cached_per_method(make_translating_video):
    recording = data.Recording.from_array(make_translating_video())
    assert not np.array_equal(recording.flow("dis"), recording.flow("farneback"))


def test_flow_is_recomputed_after_video_edit(tmp_path, make_translating_video):
    path = tmp_path / "a.mp4"
    video.write(path, make_translating_video(u=1))
    recording = data.Recording.from_file(path)
    original_status = path.stat()
    np.testing.assert_allclose(compute_median_u(recording), 1, atol=0.1)
    video.write(path, make_translating_video(u=-1))
    os.utime(path, ns=(original_status.st_atime_ns, original_status.st_mtime_ns))
    np.testing.assert_allclose(compute_median_u(recording), -1, atol=0.1)


@pytest.mark.parametrize("fps", [10, 25, 50])
def test_flow_is_independent_of_frame_rate(make_translating_video, fps):
    recording = data.Recording.from_array(make_translating_video(u=25 / fps), fps)
    np.testing.assert_allclose(compute_median_u(recording), 1, atol=0.1)


@pytest.mark.parametrize("frame_indices", [[0, 1, 2, 2, 4, 5, 6], [0, 0, 2, 2, 4, 4], [0, 1, 1, 1, 4, 5]])
def test_flow_is_interpolated_across_duplicated_frames(make_translating_video, frame_indices):
    recording = data.Recording.from_array(make_translating_video(7)[frame_indices])
    np.testing.assert_allclose(compute_median_u(recording), 1, atol=0.1)


def test_exact_flow_requires_synthetic_source(puppet_recordings, make_translating_video):
    np.testing.assert_allclose(puppet_recordings[0].flow(), puppet_recordings[0].truth().flow, atol=1e-5)
    with pytest.raises(ValueError, match="only puppets"):
        data.Recording.from_array(make_translating_video()).flow("exact")


def test_flow_raises_if_memory_is_insufficient(make_translating_video, monkeypatch):
    recording = replace(data.Recording.from_array(make_translating_video(seed=41)), method="dis")
    memory_status = psutil.virtual_memory()._replace(available=100_000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory_status)
    with pytest.raises(MemoryError, match="short_side"):
        recording.flow()
