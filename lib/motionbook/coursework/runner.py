"""Run a submission in a worker process and a working directory of its own, with time and memory limits.

This is not a sandbox: the worker has the user's permissions.
"""

import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from motionbook.coursework.tasks import CheckFailedError

MAX_MEMORY_BYTES = 4 * 10**9  # resident, for the worker and all its descendants
MAX_RESPONSE_BYTES = 50 * 10**6
STARTUP_TIMEOUT = 300  # seconds
POLL_INTERVAL = 0.05  # seconds
WORKER_ENVIRONMENT = {
    "MOTIONBOOK_PRESET": "ci",
    "MOTIONBOOK_DATASET": "puppets",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "MPLBACKEND": "agg",
    "PIP_DRY_RUN": "1",  # a `%pip install` in a submission must not modify the grader's environment
    "PIP_NO_INDEX": "1",
}


class WorkerTerminatedError(CheckFailedError):
    """The worker process crashed, or was killed for exceeding its timeout or memory limit."""


class SubmissionRunner:
    """Maintains a worker process in which `cell_sources` have been executed.

    If a cell or a call terminates the worker, the next call restarts it, without that cell. The whole submission has
    `timeout` seconds, and each cell or call at most half of the remaining time.
    """

    def __init__(self, cell_sources: list[str], working_directory: Path, timeout: float) -> None:
        self.cell_sources = cell_sources
        self.working_directory = working_directory
        self.timeout = timeout
        self.cell_errors: dict[int, str] = {}  # messages by 1-based cell index
        self._skipped_cell_indices: set[int] = set()
        self._worker: subprocess.Popen[bytes] | None = None
        self._process_tree: set[psutil.Process] = set()
        self._deadline: float | None = None

    def call_function(self, task_name: str, *arguments: object, adapter: Callable | None = None) -> Any:
        """Run `checking.call_answer` in the worker, on the notebook's function `task_name`."""
        while self._worker is None:
            self._start_worker()
        return self._send_request({"task_name": task_name, "arguments": arguments, "adapter": adapter})

    def close(self) -> None:
        """Kill the worker and its descendants."""
        if self._worker is None:
            return
        self._update_process_tree()
        for process in self._process_tree:
            with suppress(psutil.Error):
                process.kill()
        self._worker.wait()
        self._worker = None
        self._process_tree = set()

    def _start_worker(self) -> None:
        """Start a worker and execute the cells. If a cell terminates it, `_worker` is None on return."""
        if self._deadline is not None and self._deadline - time.monotonic() < self.timeout / 20:
            raise WorkerTerminatedError(f"It was not run: the notebook reached its {self.timeout:g}-second timeout.")
        directory_variables = {
            name: str(self.working_directory / name) for name in ("MOTIONBOOK_HOME", "MOTIONBOOK_RUNS", "IPYTHONDIR")
        }
        self._worker = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.working_directory,
            env=os.environ | WORKER_ENVIRONMENT | directory_variables,
        )
        self._process_tree = {psutil.Process(self._worker.pid)}
        try:
            self._send_request({}, STARTUP_TIMEOUT)  # the first start-up does not count toward the submission's timeout
        except WorkerTerminatedError as error:
            raise OSError(f"Cannot grade: the worker process did not start. {error}") from error
        self._deadline = self._deadline or time.monotonic() + self.timeout
        for cell_index, cell_source in enumerate(self.cell_sources, start=1):
            if cell_index in self._skipped_cell_indices:
                continue
            try:
                self._send_request({"cell_source": cell_source})
            except CheckFailedError as error:
                self.cell_errors[cell_index] = str(error)
                if self._worker is None:
                    self._skipped_cell_indices.add(cell_index)
                    return

    def _send_request(self, request: dict[str, object], timeout: float | None = None) -> object:
        """Send `request` to the worker, and return its result. `timeout` defaults to half of the remaining seconds."""
        start_time = time.monotonic()
        if timeout is None:
            timeout = max(0.0, (self._deadline or start_time) - start_time) / 2
        assert self._worker is not None
        executor = ThreadPoolExecutor(1)  # pipe I/O blocks, and this thread has to poll the limits
        future = executor.submit(_exchange_messages, self._worker, request)
        executor.shutdown(wait=False)
        termination_reason = None
        while not termination_reason and not wait([future], timeout=POLL_INTERVAL).done:
            if time.monotonic() - start_time > timeout:
                termination_reason = f"It timed out after {timeout:.0f} seconds."
            elif self._measure_memory_bytes() > MAX_MEMORY_BYTES:
                termination_reason = f"It exceeded the memory limit of {MAX_MEMORY_BYTES / 1e9:g} GB."
        if termination_reason or future.exception():
            self.close()
            raise WorkerTerminatedError(
                termination_reason or f"It crashed Python, or returned over {MAX_RESPONSE_BYTES // 10**6} MB."
            )
        response = future.result()
        if "error_message" in response:
            raise CheckFailedError(response["error_message"])
        return response["result"]

    def _update_process_tree(self) -> None:
        """Add new descendants to `_process_tree`. They stay in it after their parent exits, so `close` kills them."""
        for process in list(self._process_tree):
            with suppress(psutil.Error):
                self._process_tree.update(process.children(recursive=True))

    def _measure_memory_bytes(self) -> int:
        """Return the total resident set size of the worker and its descendants."""
        self._update_process_tree()
        total_bytes = 0
        for process in self._process_tree:
            with suppress(psutil.Error):
                total_bytes += process.memory_info().rss
        return total_bytes


def _exchange_messages(worker: subprocess.Popen[bytes], request: dict[str, object]) -> dict[str, object]:
    """Write `request` to the stdin of `worker`, and block until its response arrives."""
    assert worker.stdin is not None and worker.stdout is not None
    pickle.dump(request, worker.stdin)
    worker.stdin.flush()
    return json.loads(worker.stdout.readline(MAX_RESPONSE_BYTES))
