"""A rank that crashes under PyTorch's own launchers."""

import json
import subprocess
import sys

import pytest

PROGRAM = """import ctypes, os, time, torch
def train(rank):
    os.environ |= {"RANK": str(rank), "WORLD_SIZE": "2"}
    x, end = torch.ones(2048, 2048, device="cuda"), time.monotonic() + 2
    while rank == 0 or time.monotonic() < end: (x @ x).sum().item()
    time.sleep(1); ctypes.string_at(0)
if __name__ == "__main__":
    train(int(os.environ["RANK"])) if "RANK" in os.environ else torch.multiprocessing.spawn(train, nprocs=2)
"""
LINE_OF_THE_CRASH = 6


@pytest.mark.parametrize("command", ["run", "profile"])
@pytest.mark.parametrize(
    "launcher", [["torchrun", "--standalone", "--nproc-per-node", "2"], [sys.executable]], ids=["torchrun", "spawn"]
)
def test_a_ranks_crash_is_the_first_finding(binary, tmp_path, command, launcher):
    (tmp_path / "train.py").write_text(PROGRAM)
    words = [binary, command, "--json", "-o", "result.json", "--", *launcher, "train.py"]
    assert subprocess.run(words, cwd=tmp_path, capture_output=True, check=False, timeout=120).returncode == 1
    findings = json.loads((tmp_path / "result.json").read_text())["findings"]
    assert [(one["id"], one.get("line")) for one in findings[:1]] == [("crashed", LINE_OF_THE_CRASH)]
