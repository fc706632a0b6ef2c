"""The peak memory of `motionbook primitives` on ten minutes of 1080p. It takes about five minutes."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kilobytes only on Linux")
def test_primitives_processes_ten_minutes_of_1080p_within_1_gb(tmp_path):
    script = "import pathlib, sys, record_scale; record_scale.write_long_video(pathlib.Path(sys.argv[1]))"
    scripts_directory = Path(__file__).parents[2] / "data_scripts"
    subprocess.run([sys.executable, "-c", script, tmp_path / "videos/long.mp4"], cwd=scripts_directory, check=True)
    command = [sys.executable, "-m", "motionbook", "primitives", tmp_path / "videos", "--out", tmp_path / "out"]
    # A child inherits the peak memory of its parent, so a small process starts the command and measures it.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, *command], text=True)
    assert "1 clusters of sizes 1" in output
    assert int(output.split()[-1]) * 1024 < 1e9
