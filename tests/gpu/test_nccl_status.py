"""NCCL's own status service names the rank that the stacks cannot. It takes over a minute."""

import json
import os
import subprocess
import sys
import time

# Rank 1 reduces in another group than the rest, and then all wait at one line.
JOB = """
import os, torch, torch.distributed as dist
rank = int(os.environ["RANK"])
os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
dist.init_process_group("nccl")
x, groups = torch.ones(1, device="cuda"), [dist.group.WORLD, dist.new_group()]
for group in groups:
    dist.all_reduce(x, group=group)
x.item()
open("ready", "w").close()
dist.all_reduce(x, group=groups[rank == 1])
x.item()
"""


def test_it_names_the_rank_and_the_job_lives_on(ours, tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    environment = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29531", "WORLD_SIZE": "3"}
    command = [sys.executable, "job.py"]
    ranks = [subprocess.Popen(command, cwd=tmp_path, env=environment | {"RANK": str(rank)}) for rank in range(3)]
    try:
        while not (tmp_path / "ready").exists():
            assert all(rank.poll() is None for rank in ranks)
            time.sleep(0.1)
        time.sleep(1)
        finding = json.loads(ours("profile", "--pid", str(ranks[0].pid), "--for", "60", "--json"))["findings"][0]
        print(finding["evidence"])
        assert (finding["id"], finding["rank"], finding["pid"]) == ("hung", 1, ranks[1].pid)
        assert all(rank.poll() is None for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
            rank.wait()
