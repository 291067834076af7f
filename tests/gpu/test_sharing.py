"""Who works, who idles, and who gets the GPU."""

import json
import subprocess
import sys
import time

import pytest

WORKER = """
import torch
x = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
print("ready", flush=True)
while True:
    (x @ x).sum().item()
"""


@pytest.fixture
def worker():
    pytest.importorskip("torch")
    with subprocess.Popen([sys.executable, "-c", WORKER], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process
        process.kill()


def first_gpu_once(ours, availability):
    for _ in range(30):
        gpu = json.loads(ours("--json"))["gpus"][0]
        if gpu["availability"] == availability:
            break
        time.sleep(0.5)
    assert gpu["availability"] == availability
    return gpu


def test_the_working_process_is_told_from_the_idle_one(ours, memory_holder, worker):
    time.sleep(3)
    processes = {one["pid"]: one for one in first_gpu_once(ours, "busy")["processes"]}
    working, idle = processes[worker.pid], processes[memory_holder.pid]
    assert (working["utilization.sm"] > 80, idle["utilization.sm"]) == (True, 0)
    assert working["utilization.cpu"] > 3 * idle["utilization.cpu"]
    assert working["host_memory"] > idle["host_memory"] > 2**20

    worker.kill()
    (left,) = first_gpu_once(ours, "held")["processes"]
    assert left["pid"] == memory_holder.pid


def test_a_pick_holds_the_gpu_before_its_command_touches_it(ours, binary):
    uuids = ours("--query-gpu=uuid", "--format=csv,noheader").split()
    first_gpu_once(ours, "free")
    command = [binary, "pick", "-n", str(len(uuids)), "--", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline().strip().split(",") == uuids
        assert ours("pick", status=1) == ""
        gpu = first_gpu_once(ours, "held")
        assert (gpu["claim.pid"], gpu["processes"]) == (holder.pid, [])
    assert ours("pick").strip() in uuids


def test_a_gpu_that_is_held_is_picked_only_for_its_room(ours, memory_holder):
    count = str(len(ours("-L").splitlines()))
    assert ours("pick", "-n", count, status=1) == ""
    assert ours("pick", "-n", count, "--free", "1G").startswith("GPU-")


def test_a_pick_inside_a_pick_gets_its_parents_gpu(ours, binary):
    first_gpu_once(ours, "free")
    inner = [binary, "pick", "--wait", "--", "sh", "-c", "echo $OUTER $CUDA_VISIBLE_DEVICES"]
    outer, own = ours("pick", "--", "sh", "-c", 'OUTER=$CUDA_VISIBLE_DEVICES exec "$@"', "sh", *inner).split()
    assert own == outer
