import numpy as np

from motionbook import show


def test_plot_frames_does_not_parse_titles_as_mathtext(make_translating_video):
    clips = {
        "$a^$ video": make_translating_video(),
        "flow": np.ones((5, 48, 64, 2)),
        "mask": np.ones((6, 48, 64), bool),
    }
    assert "<img" in show.plot_frames(clips, "The first title is invalid mathtext.")._repr_html_()
