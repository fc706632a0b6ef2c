from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionbook import data, flow, settings, video

SIZE = settings.Size(16, 32, 4)
CI_SIZE = settings.preset("ci").size


def make_squash_recording(frames, fps=25):
    return replace(data.Recording.from_array(frames, fps), framing="squash")


def make_frame_index_recording(frame_count):
    """Return a recording of `frame_count` frames in which frame t has the grey level t."""
    frames = np.broadcast_to(np.arange(frame_count, dtype=np.uint8)[:, None, None, None], (frame_count, 24, 24, 3))
    return replace(make_squash_recording(frames.copy()), method="farneback")


def test_batch_flow_matches_frames_with_and_without_flip(make_translating_video):
    batch = data.Clips([make_squash_recording(make_translating_video(20, 38, 76, u=2, v=1))], SIZE).batch(24)
    assert batch.video.shape == (24, 16, 32, 32, 3)
    assert batch.flow.shape == (24, 16, 32, 32, 2)
    u, v = np.median(batch.flow, axis=(1, 2, 3)).T
    np.testing.assert_allclose([np.abs(u), v], 1, atol=0.1)  # halving the width halves u
    assert u.min() < 0 < u.max()
    warped_frames = flow.warp(batch.video[:, 1:], batch.flow[:, :-1]).astype(int)
    assert np.abs(warped_frames - batch.video[:, :-1])[:, :, 2:-2, 2:-2].mean() < 2


def test_batch_samples_every_crop_offset_and_start_frame():
    t, y, x = np.indices((19, 38, 38), dtype=np.uint8)
    clips = data.Clips([make_squash_recording(np.stack([t, y, x], axis=-1))], SIZE)
    starts, tops, lefts = clips.batch(200).video.min(axis=(1, 2, 3)).T
    assert set(starts) == {0, 1, 2}
    assert set(tops) == set(lefts) == set(range(7))
    assert (clips.batch(9, augment=False).video[:, 0, 0, 0, 1:] == 3).all()


def test_clips_subsamples_high_frame_rate_to_clip_fps(make_translating_video):
    recording = make_squash_recording(make_translating_video(40, 38, 38, u=0.5), fps=50)
    batch = data.Clips([recording], SIZE).batch(2, augment=False)
    assert np.median(batch.flow[..., 0]) == pytest.approx(1, abs=0.1)


def test_clips_drops_and_reports_short_and_unreadable_videos(video_directory, make_translating_video):
    video.write(video_directory / "left/sixteen.mp4", make_translating_video(16))
    video.write(video_directory / "left/seventeen.mp4", make_translating_video(17))
    video.write(video_directory / "left/one.mp4", make_translating_video(1))
    (video_directory / "right/empty.mp4").touch()
    clips = data.Clips(data.load(video_directory), SIZE)
    assert len(clips.videos) == 5
    assert clips.too_short == ["left/one.mp4", "left/sixteen.mp4"]
    assert list(clips.unreadable) == ["right/empty.mp4"]
    assert "Using 5 of 8" in str(clips)
    assert "the file is empty" in str(clips)


def test_with_clips_filters_short_videos(make_translating_video):
    short_recording = make_squash_recording(make_translating_video(5))
    long_recording = make_squash_recording(make_translating_video(17))
    assert data.with_clips([short_recording, long_recording], SIZE) == [long_recording]
    assert data.with_clips([short_recording], SIZE) == []


def test_clips_raises_if_no_video_is_usable(make_translating_video):
    with pytest.raises(ValueError, match=r"(?s)No video.*1 as too short.*17 frames"):
        data.Clips([make_squash_recording(make_translating_video(5))], SIZE)


def test_flow_scale_excludes_static_pixels(puppet_recordings):
    clips = data.Clips(puppet_recordings, SIZE)
    magnitudes = np.abs(clips.batch(64).flow)
    assert 0.002 < (magnitudes[magnitudes > 0.05] > clips.flow_scale()).mean() < 0.03


def test_sample_indices_never_flips_if_mirror_is_false(make_patch_recording):
    assert not data.Clips([make_patch_recording()], CI_SIZE, mirror=False).sample_indices(50)[:, 5].any()
    assert data.Clips([make_patch_recording()], CI_SIZE).sample_indices(50)[:, 5].any()


@given(st.integers(1, 70))
def test_windows_overlap_by_half_and_cover_all_frames(frame_count):
    batches = data.windows(make_frame_index_recording(frame_count), CI_SIZE)
    frame_indices = np.concatenate([batch.video[:, :, 0, 0, 0] for batch in batches])
    last_index = max(frame_count - 2, 0)  # the final frame has no flow
    assert set(frame_indices.ravel()) == set(range(last_index + 1))
    assert frame_indices[-1, -1] == last_index
    assert np.all(np.diff(frame_indices[:-1, 0]) == CI_SIZE.frames // 2)
    assert len(set(frame_indices[:, 0])) == len(frame_indices)


@pytest.mark.parametrize("framing", ["squash", "motion"])
def test_windows_pads_short_video_with_last_frame_and_zero_flow(make_patch_recording, framing):
    short_recording = replace(make_patch_recording(frame_count=9), framing=framing)
    (batch,) = data.windows(short_recording, CI_SIZE)
    assert batch.video.shape == (1, 16, 16, 16, 3)
    assert np.all(batch.video[0, 7:] == batch.video[0, 7])
    assert batch.flow[0, :8, ..., 0].max(axis=(1, 2)).min() > 0.1
    assert not batch.flow[0, 8:].any()
    assert len(short_recording.load_cached_windows(CI_SIZE)) == 0  # padded clips are never training data


def test_windows_mirror_flips_frames_and_flow(make_patch_recording):
    original_batch, flipped_batch = data.windows(make_patch_recording(), CI_SIZE, mirror=True)
    assert np.array_equal(flipped_batch.video, original_batch.video[..., ::-1, :])
    assert np.array_equal(flipped_batch.flow, flow.flip(original_batch.flow))


def test_windows_limits_batch_size():
    long_recording = make_squash_recording(np.zeros((330, 24, 24, 3), np.uint8))
    assert [len(batch.video) for batch in data.windows(long_recording, CI_SIZE)] == [32, 9]
