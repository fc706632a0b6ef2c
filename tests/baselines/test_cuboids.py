import numpy as np

from motionbook import baselines, data
from motionbook.baselines.cuboids import extract_cuboids


def test_detect_interest_points_locates_temporal_intensity_change():
    grey_frames = np.full((30, 40, 40), 100, np.uint8)
    assert len(baselines.detect_interest_points(grey_frames)) == 0
    grey_frames[12:15, 8:13, 28:33] = 220
    np.testing.assert_allclose(baselines.detect_interest_points(grey_frames)[0], [13, 10, 30], atol=1)


def test_cuboid_words_transform_counts_each_interest_point_once(patch_recordings):
    moving_recording = patch_recordings[0]
    static_recording = data.Recording.from_array(moving_recording.frames()[:1])
    model = baselines.CuboidWords(patch_recordings[:3], vocabulary_size=5)
    histograms = model.transform([moving_recording, static_recording])
    assert histograms.shape == (2, 5)
    assert histograms.sum(axis=1).tolist() == [len(extract_cuboids(moving_recording)), 0]


def test_extract_cuboids_in_chunks_matches_windows_of_entire_video(make_patch_recording, monkeypatch):
    recording = make_patch_recording(u=1, frame_count=40)
    grey_frames, _ = recording.read_grey_frames(25, 120)
    padded_frames = np.pad(grey_frames, [(9, 9), (6, 6), (6, 6)], "symmetric")
    interest_points = baselines.detect_interest_points(grey_frames)
    assert len(set(interest_points[:, 0] // 12)) > 2
    expected = [padded_frames[t : t + 19, y : y + 13, x : x + 13] for t, y, x in interest_points]
    monkeypatch.setattr("motionbook.baselines.cuboids.CHUNK_FRAMES", 12)
    np.testing.assert_array_equal(extract_cuboids(recording), expected)
