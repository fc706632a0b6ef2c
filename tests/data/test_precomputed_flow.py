import numpy as np
import pytest

from motionbook import data, flow, gan, settings, video

SIZE = settings.preset("ci").size


@pytest.fixture
def load_flo_dataset(tmp_path, make_translating_video):
    """A loader of one 50 fps video whose half-resolution .flo files alternate between u = 0.5 and u = 1.5."""
    video.write(tmp_path / "videos/wave/a.mp4", make_translating_video(41, 32, 48), fps=50)
    for t in range(40):
        flow.write_flo(tmp_path / f"flo/wave/a/{t}.flo", np.full((16, 24, 2), (0.5 + t % 2, 0)))
    return lambda: data.load(tmp_path / "videos", framing="squash", method=f"flo:{tmp_path / 'flo'}")


def test_precomputed_flow_is_rescaled_and_composed_across_skipped_frames(load_flo_dataset):
    assert load_flo_dataset()[0].flow()[:2, 5, 5].tolist() == [[2, 0], [6, 0]]  # 2 × resolution, and 2 × frame rate
    clip_flow = data.Clips(load_flo_dataset(), SIZE).one_each().flow
    assert np.allclose(clip_flow, (4 * SIZE.resized_pixels / 48, 0), atol=0.01)


def test_precomputed_flow_edit_invalidates_cache_and_run(load_flo_dataset, tmp_path):
    gan.train(load_flo_dataset(), tmp_path / "run", preset="ci", stages="flow", steps=1)
    original_flow = np.array(load_flo_dataset()[0].load_cached_windows(SIZE)["flow"])
    flow.write_flo(tmp_path / "flo/wave/a/0.flo", np.full((16, 24, 2), np.nan))
    edited_flow = load_flo_dataset()[0].load_cached_windows(SIZE)["flow"]
    assert edited_flow[0, 0, ..., 0] == pytest.approx(0.75 * original_flow[0, 0, ..., 0], abs=0.01)
    with pytest.raises(ValueError, match="new or modified"):
        gan.train(load_flo_dataset(), tmp_path / "run")


@pytest.mark.parametrize(
    ("corrupt_file", "expected_message"),
    [
        (lambda path: path.unlink(), "41 frames"),
        (lambda path: path.write_text("text"), "PIEH"),
        (lambda path: flow.write_flo(path, np.zeros((24, 16, 2))), r"orientation \(16×24\)"),
    ],
)
def test_precomputed_flow_rejects_invalid_files(load_flo_dataset, tmp_path, corrupt_file, expected_message):
    corrupt_file(tmp_path / "flo/wave/a/3.flo")
    with pytest.raises(ValueError, match=expected_message):
        data.Clips(load_flo_dataset(), SIZE)
