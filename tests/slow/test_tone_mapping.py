"""FFmpeg takes several seconds to initialise the tone mapping of each transfer function."""

import numpy as np
import pytest
from synthetic_video_files import encode_video

from motionbook import video


# The BT.2020 code values of sRGB (200, 70, 60), whose saturation is 0.7, with white at 203 cd/m².
@pytest.mark.parametrize(("transfer", "code_values"), [(16, (123, 91, 79)), (18, (157, 82, 62))], ids=["PQ", "HLG"])
def test_read_tone_maps_hdr(tmp_path, transfer, code_values):
    def set_hdr_tags(stream):
        stream.codec_context.color_trc = transfer
        stream.codec_context.color_primaries = 9

    frames = np.full((2, 32, 32, 3), code_values, np.uint8)
    path = encode_video(tmp_path / "a.mp4", frames, pix_fmt="yuv420p10le", configure_stream=set_hdr_tags)
    colour = video.read(path)[0, 16, 16]
    assert colour.argmax() == 0
    assert np.ptp(colour) / colour.max() == pytest.approx(0.7, abs=0.08)
