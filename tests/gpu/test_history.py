"""A training run that ends out of memory, found again in a history."""

import json
import os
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


WORKS_THEN_IDLES = """
import sys, time, torch
x, end = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16), time.time() + 8
while time.time() < end:
    (x @ x).sum().item()
print(flush=True)
sys.stdin.read()
"""
IDLE_SECONDS = 25
RECORDERS_LAG = 7


def test_a_job_that_works_and_then_idles(ours, binary, tmp_path):
    (root := tmp_path / "root").mkdir()
    for name in ["proc", "sys", "dev", "etc", "run", "tmp"]:
        (root / name).symlink_to(f"/{name}")
    (path := root / "var/lib/gpufacts/history.db").parent.mkdir(parents=True)
    # A job's tasks are the children of a process with this name and title.
    (step := tmp_path / "slurmstepd").write_text('#!/bin/sh\nSLURM_JOB_GPUS=0 "$PYTHON" -c "$PROGRAM"\nexit\n')
    step.chmod(0o755)
    job, pipe = os.environ | {"PYTHON": sys.executable, "PROGRAM": WORKS_THEN_IDLES}, subprocess.PIPE
    with (
        subprocess.Popen([binary, "serve", "--listen", "127.0.0.1:0", "--history", path]) as serve,
        subprocess.Popen([step, "[4711.batch]"], env=job, stdin=pipe, stdout=pipe) as holder,
    ):
        holder.stdout.readline()
        time.sleep(IDLE_SECONDS)
        with subprocess.Popen(
            [binary, "top", "--json"], env=os.environ | {"GPUFACTS_SYSROOT": root}, stdout=pipe
        ) as top:
            (process,) = json.loads(top.stdout.readline())["gpus"][0]["processes"]
            top.kill()
        serve.terminate()
    print(process, ours("usage", "--from", path, "--by", "job"), ours("history", "--from", path))
    assert process["seen_working"]
    assert IDLE_SECONDS - RECORDERS_LAG < process["idle"] < IDLE_SECONDS + 2
    row = json.loads(ours("usage", "--from", path, "--by", "job", "--json"))["rows"][0]
    assert (row["job"], row["gpu_count"]) == ("4711", 1)
    assert row["utilization.gpu"] == pytest.approx(100 * 8 / row["gpu_seconds"], rel=0.25)
