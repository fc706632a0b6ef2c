import base64
import re

import numpy as np

from motionbook import show, video


def test_play_embeds_its_video_and_escapes_the_caption(make_translating_video, tmp_path):
    clips = {
        "$a^$ video": make_translating_video(),
        "flow": np.ones((5, 48, 64, 2)),
        "mask": np.ones((6, 48, 64), bool),
    }
    markup = show.play(clips, '<script>"x"</script>', limit=2)._repr_html_()
    assert "<script>" not in markup
    assert "&lt;script&gt;" in markup
    assert "2 px a frame" in markup

    video_path = tmp_path / "embedded.mp4"
    video_path.write_bytes(base64.b64decode(re.search(r'video/mp4;base64,([^"]+)', markup)[1]))
    assert len(video.read(video_path)) == 6
