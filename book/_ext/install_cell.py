# Install missing packages (needed on Colab). The notebook's settings are below.
import importlib.util
import subprocess
import sys
from pathlib import Path

INSTALL_URL = ""  # published notebooks have the repository's URL here
if not importlib.util.find_spec("motionbook"):
    requirement = max(Path().glob("motionbook-*.whl"), default=INSTALL_URL)
    if not requirement:
        raise ModuleNotFoundError(
            "This notebook needs motionbook. Upload its wheel, motionbook-*.whl, "
            "to the notebook's directory (on Colab, in the Files pane), and run this "
            "cell again. `make wheel`, in a copy of the repository, builds it."
        )
    pip_command = [sys.executable, "-m", "pip", "install", "--no-deps", requirement]
    pip_result = subprocess.run(pip_command, capture_output=True, text=True)
    if pip_result.returncode:
        raise OSError(f"Cannot install {requirement}. pip failed:\n{pip_result.stderr}")
    importlib.invalidate_caches()
importlib.import_module("motionbook.installing").install_missing()
