"""Data-parallel training under `torchrun --nproc-per-node N ranks.py CASE`, with real NCCL even on one GPU.

CASE is `healthy`; `straggler`, where rank 1 spends 150 ms a step in `augment`; `long_batches`, where rank 1 has three
times the data; `hang`, where after 3 s rank 1 waits for a lock in `save_metrics`; or `mismatch`, where rank 1 calls one
all-reduce too many.
"""

import os
import sys
import threading
import time

import torch
import torch.distributed as dist

rank, case = int(os.environ["RANK"]), sys.argv[1]
metrics_lock = threading.Lock()


def augment(x):
    until = time.time() + (0.15 if case == "straggler" and rank == 1 else 0)
    while time.time() < until:
        pass
    return x


def save_metrics():
    with metrics_lock:
        metrics_lock.acquire()


def tell_ready():
    if "READY" in os.environ:
        open(os.environ["READY"], "w").close()


def main():
    # NCCL refuses two ranks on one GPU of one host. With a host id each, they talk through sockets on loopback.
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    dist.init_process_group("nccl")
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.TransformerEncoder(layer, 2).cuda().bfloat16())
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    x = torch.randn(384 if case == "long_batches" and rank == 1 else 128, 2048, 256, device="cuda").bfloat16()
    if case == "mismatch":
        metrics_group, total = dist.new_group(), torch.ones(1, device="cuda")
        dist.all_reduce(total, group=metrics_group)
    start = time.time()
    for number in range(int(os.environ.get("STEPS", 60 if case != "hang" else 10**9)) + 3):
        if number == 3:
            start = time.time()
        if number == 3 and case != "hang":
            tell_ready()
        if case == "mismatch" and rank == 1 and number == 3:
            dist.all_reduce(total, group=metrics_group)
        if case == "hang" and rank == 1 and number > 3 and time.time() - start > 3:
            tell_ready()
            save_metrics()
        loss = model(augment(x)).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
    if rank == 0:
        print(f"{number - 2} steps; {(time.time() - start) / (number - 2) * 1e3:.1f} ms/step")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
