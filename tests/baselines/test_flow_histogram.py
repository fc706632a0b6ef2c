import numpy as np

from motionbook import baselines, data

LEFTWARD_BIN = 4


def test_flow_histograms_peak_at_motion_direction(patch_recordings):
    (histogram,) = baselines.flow_histograms(patch_recordings[:1])
    assert histogram.reshape(16, 8).sum(axis=0).argmax() == LEFTWARD_BIN


def test_flow_histograms_with_mirrored_match_flipped_video(patch_recordings):
    recording = patch_recordings[0]
    flipped_recording = data.Recording.from_array(recording.frames()[:, :, ::-1])
    histogram, expected = baselines.flow_histograms([recording, flipped_recording])
    (actual,) = baselines.flow_histograms([recording], mirrored=True)
    assert np.abs(actual - expected).sum() < 0.2 * histogram.sum()
