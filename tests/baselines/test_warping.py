import numpy as np

from motionbook import baselines, data, experiments


def test_warp_first_frame_reproduces_constant_translation_without_blur(make_translating_video):
    frames = make_translating_video(9, u=1.5, v=-1)
    warped_frames = baselines.warp_first_frame(frames[0], np.full((9, 48, 64, 2), (1.5, -1), np.float32))
    assert np.abs(warped_frames.astype(int) - frames)[:, :-10, 14:].mean() < 1


def test_warp_first_frame_tracks_puppet_with_accumulating_error():
    rendered_video = data.puppets.Performance("walk", 3).render(12.5, 64)
    frames = rendered_video.frames[:16]
    flow_fields = rendered_video.flow[:16]
    warped_frames = baselines.warp_first_frame(frames[0], flow_fields)
    warped_errors = np.abs(warped_frames.astype(int) - frames).mean((1, 2, 3))
    static_errors = np.abs(frames[:1].astype(int) - frames).mean((1, 2, 3))
    assert warped_errors[0] == 0
    assert warped_errors[3] < 0.7 * static_errors[3]
    assert warped_errors[15] > 2 * warped_errors[1]
    assert experiments.flow_mismatch(warped_frames[None], flow_fields[None]) < 0.7
