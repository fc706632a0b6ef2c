import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import sync_playwright

REPOSITORY_ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def browser():
    """A headless Chromium."""
    with sync_playwright() as playwright:
        executable_path = shutil.which("chromium") or shutil.which("google-chrome")
        assert executable_path, "These tests require chromium or google-chrome on PATH."
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture(scope="module")
def serve_directory():
    """A function that serves `directory` over HTTP on a free local port, and returns the base URL."""
    with ExitStack() as stack:

        def start_server(directory):
            handler = partial(SimpleHTTPRequestHandler, directory=directory)
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}/"

        yield start_server


@pytest.fixture(scope="session")
def wheel_path(tmp_path_factory):
    """The path of a wheel built from the working tree."""
    output_directory = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", output_directory, REPOSITORY_ROOT]
    subprocess.run(command, check=True)
    return next(output_directory.glob("*.whl"))


@pytest.fixture(scope="session")
def run_notebook():
    """A function that executes a copy of a notebook in `directory` on `python_path`, and returns the process."""

    def execute_copy(notebook_path, python_path, directory):
        kernel_spec_path = directory / ".jupyter/kernels/isolated/kernel.json"
        kernel_spec_path.parent.mkdir(parents=True, exist_ok=True)
        argv = [str(python_path), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        kernel_spec_path.write_text(json.dumps({"argv": argv, "display_name": "isolated", "language": "python"}))
        copy_path = shutil.copy(notebook_path, directory)
        command = [sys.executable, "-m", "jupyter", "execute", "--kernel_name=isolated", copy_path]
        environment = os.environ | {"JUPYTER_PATH": str(directory / ".jupyter"), "MOTIONBOOK_PRESET": "ci"}
        return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)

    return execute_copy
