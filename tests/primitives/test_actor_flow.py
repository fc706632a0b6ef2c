import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from motionbook import data, primitives
from motionbook.data import frame_store
from motionbook.primitives import actor_flow, preprocessing
from motionbook.primitives.components import find_points_in_blocks

RECIPE = replace(primitives.RECIPES["tuned"], pixels=32, keep_box_velocity=False)


@pytest.mark.parametrize(("fps", "repeat_count"), [(30, 1), (25, 2), (10, 3)])
def test_measure_blocks_matches_single_block(make_patch_recording, monkeypatch, fps, repeat_count):
    frames = np.concatenate([make_patch_recording(u=u).frames() for u in (2, -1, 1, -2, 2)])
    video = data.Recording.from_array(frames[: 96 // repeat_count].repeat(repeat_count, axis=0), fps)
    expected_flow = primitives.measure(video, RECIPE, centre=True)
    expected_points = primitives.find_points(expected_flow, RECIPE)
    assert len(expected_points.values) > 0

    monkeypatch.setattr(frame_store, "MAX_MEMORY_BYTES", 1)
    for module in (actor_flow, preprocessing):
        monkeypatch.setattr(module, "BLOCK_SIZE", 33)  # the smallest that covers the filter in `moving`
    blocks = list(actor_flow.measure_blocks(video, RECIPE, centre=True))
    assert len(blocks) >= 3
    np.testing.assert_array_equal(np.concatenate([block.flow for block in blocks]), expected_flow.flow)
    np.testing.assert_array_equal(np.concatenate([block.crops for block in blocks]), expected_flow.crops)
    np.testing.assert_equal(find_points_in_blocks(blocks, RECIPE), expected_points)


def test_extraction_memory_is_less_than_flow_of_entire_video(patch_recordings):
    video = data.Recording.from_array(patch_recordings[0].frames()[[0, 0]], fps=1 / 300)
    tracemalloc.start()
    try:
        assert primitives.MotionPrimitives(n_jobs=1).unreadable([video]) == {}
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 300 * primitives.FPS * np.empty((32, 32, 2), np.float32).nbytes
