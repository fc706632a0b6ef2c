"""Data-parallel training, with two CPU processes under torchrun."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from motionbook import gan
from motionbook.gan.distributed import DistributedContext

WORKER_SCRIPT = """
import os
import torch
from motionbook import data, gan
from motionbook.cli import app
from motionbook.gan.step import TrainingStep

rank = os.environ["RANK"]
recorded_inputs = []
original_call = TrainingStep.__call__

def record_inputs(self, inputs, step):
    recorded_inputs.append(inputs)
    return original_call(self, inputs, step)

TrainingStep.__call__ = record_inputs
videos = data.load("puppets")[:4]
results = {}
jobs = [("uninterrupted", "ftgan", 3), ("resumed", "ftgan", 2), ("resumed", "ftgan", 3), ("tgan", "tgan", 5)]
for name, model, steps in jobs:
    results[name] = gan.train(videos, name, model=model, preset="ci", steps=steps, device="cpu").networks.state_dict()
try:
    gan.train(videos, f"unshared{rank}", preset="ci", device="cpu")
except FileNotFoundError as error:
    results["error"] = str(error)
torch.save(results | {"first_inputs": tuple(recorded_inputs[0])}, f"{rank}.pt")
app("train videos --out command --preset ci --steps 1 --split 0 --device cpu".split())
"""
TORCHRUN_OPTIONS = [
    "--nnodes=1",
    "--nproc-per-node=2",
    "--rdzv-backend=c10d",
    "--rdzv-endpoint=127.0.0.1:0",
    "--local-addr=127.0.0.1",
]


def is_same_state(first_state, second_state):
    return first_state.keys() == second_state.keys() and all(
        torch.equal(tensor, second_state[key]) for key, tensor in first_state.items()
    )


def test_torchrun_ranks_use_different_data_keep_equal_weights_and_resume(video_directory, tmp_path):
    (tmp_path / "worker.py").write_text(WORKER_SCRIPT)
    command = [sys.executable, "-m", "torch.distributed.run", *TORCHRUN_OPTIONS, "worker.py"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
    rank_0 = torch.load(tmp_path / "0.pt")
    rank_1 = torch.load(tmp_path / "1.pt")

    for rank_0_input, rank_1_input in zip(rank_0["first_inputs"], rank_1["first_inputs"], strict=True):
        assert len(rank_0_input) == 8
        assert not torch.equal(rank_0_input, rank_1_input)
    assert is_same_state(rank_0["uninterrupted"], rank_1["uninterrupted"])
    assert is_same_state(rank_0["tgan"], rank_1["tgan"])
    assert is_same_state(rank_0["uninterrupted"], rank_0["resumed"])
    assert is_same_state(rank_0["uninterrupted"], rank_1["resumed"])
    assert is_same_state(rank_0["uninterrupted"], gan.load(tmp_path / "uninterrupted", "cpu").networks.state_dict())
    assert all("contents differ between ranks" in results["error"] for results in (rank_0, rank_1))
    assert process.stdout.count("Steps done: flow 1, texture 1, joint 1") == 1


@pytest.mark.parametrize(
    ("world_size", "expected_message"), [(3, "divisible by world_size=3"), (8, "at least 4, not 2")]
)
def test_get_local_batch_size_rejects_invalid_division(world_size, expected_message):
    context = DistributedContext(rank=0, world_size=world_size)
    with pytest.raises(ValueError, match=expected_message):
        context.get_local_batch_size(gan.RECIPES["tuned"])
    assert context.get_local_batch_size(replace(gan.RECIPES["tuned"], batch_size=24 * world_size)) == 24
