import numpy as np
import pytest

from motionbook.data import frame_store


@pytest.mark.parametrize("max_memory_bytes", [1, 10**6], ids=["file", "memory"])
def test_grey_frame_store_slices_like_array(monkeypatch, max_memory_bytes):
    monkeypatch.setattr(frame_store, "MAX_MEMORY_BYTES", max_memory_bytes)
    expected = np.arange(5 * 3 * 4, dtype=np.uint8).reshape(5, 3, 4)
    with frame_store.store_grey_frames(expected[..., None].repeat(3, axis=-1)) as frames:
        assert len(frames) == 5
        for frame_slice in np.s_[3:9, :2, 1:4:2, 4:2, :]:
            np.testing.assert_array_equal(frames[frame_slice], expected[frame_slice], strict=True)
