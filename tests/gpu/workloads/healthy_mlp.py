"""Healthy: a wide network trained in BF16."""

import os
import time

import torch
import torch._dynamo  # torch.optim imports this on first use
import torch.nn.functional as F
from torch import nn

SECONDS = float(os.environ.get("SECONDS_OF_WORK", 5))
BATCH = 32768
FEATURES = 1024
WIDTH = 8192


def main():
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = nn.Sequential(
            nn.Linear(FEATURES, WIDTH, bias=False),
            nn.ReLU(inplace=True),
            nn.Linear(WIDTH, WIDTH, bias=False),
            nn.ReLU(inplace=True),
            nn.Linear(WIDTH, WIDTH, bias=False),
            nn.ReLU(inplace=True),
            nn.Linear(WIDTH, FEATURES, bias=False),
        )
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    shards = []
    for _ in range(3):
        shard = torch.empty(BATCH, FEATURES, dtype=torch.bfloat16, pin_memory=True)
        shards.append(shard.copy_(torch.randn(BATCH, FEATURES, dtype=torch.bfloat16, device="cuda")))
    side = torch.cuda.Stream()

    def fetch(index):
        with torch.cuda.stream(side):
            return shards[index % len(shards)].to("cuda", non_blocking=True)

    upcoming = fetch(0)

    def step(index):
        nonlocal upcoming
        current = torch.cuda.current_stream()
        current.wait_stream(side)
        x = upcoming
        x.record_stream(current)
        side.wait_stream(current)
        upcoming = fetch(index + 1)
        with torch.autocast("cuda", dtype=torch.bfloat16):
            output = model(x)
        loss = F.mse_loss(output, x)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    for i in range(3):
        step(i)
    torch.cuda.synchronize()
    steps = 0
    start = time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        step(steps)
        steps += 1
        if steps % 10 == 0:
            torch.cuda.synchronize()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    print(f"{steps} steps; {1000 * elapsed / steps:.3f} ms/step")


if __name__ == "__main__":
    main()
