"""A training run that ends out of memory, found again in a history."""

import json
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def recorded(binary, tmp_path_factory):
    """The history, and the PID of the run."""
    pytest.importorskip("transformers")
    path = tmp_path_factory.mktemp("history") / "oom.db"
    with subprocess.Popen([binary, "serve", "--listen", "127.0.0.1:0", "--history", path]) as serve:
        time.sleep(3)
        program = Path(__file__).parent / "programs/train_until_full.py"
        with subprocess.Popen([sys.executable, program], stderr=subprocess.PIPE, text=True) as training:
            errors = training.stderr.read()
        time.sleep(4)
        serve.terminate()
    assert "out of memory" in errors
    return path, training.pid


def test_the_events_lead_to_the_last_seconds_of_the_run(ours, recorded):
    path, pid = recorded
    events = {one["id"]: one for one in json.loads(ours("history", "--from", path, "--json"))["events"]}
    assert [events[name]["pid"] for name in ["process_start", "memory_full", "process_end"]] == [pid] * 3
    assert "the memory was full at its end" in events["process_end"]["message"]
    assert "not_recorded" not in events

    before = datetime.fromisoformat(events["process_end"]["time"].replace("Z", "+00:00")) - timedelta(seconds=10)
    lines = ours("top", "--from", path, "--at", before.isoformat(), "--json").splitlines()
    gpus = [json.loads(line)["gpus"][0] for line in lines]
    assert "train_until_full.py" in gpus[0]["processes"][0]["command"]
    assert max(gpu["memory.used"] for gpu in gpus) > 0.95 * gpus[0]["memory.total"]
    assert gpus[-1]["processes"] == []


def test_the_run_has_its_share_of_the_time_and_the_energy(ours, recorded):
    usage = json.loads(ours("usage", "--from", recorded[0], "--json"))
    user, nobody = usage["rows"]
    assert user["gpu_seconds"] + nobody["gpu_seconds"] == usage["gpu_seconds"]
    assert user["energy"] / user["gpu_seconds"] > 2 * nobody["energy"] / nobody["gpu_seconds"]
