"""What `profile` costs a GPT-2 training step, beside torch.profiler: profile_cost.py BINARY [SECONDS_BY_DEFAULT]."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable

# Batches and their lengths. The first keeps the GPU busy, and the second the host.
SHAPES = {"GPU-bound": (16, 1024), "host-bound": (1, 64)}
SECONDS_UNTRACED = 8
SECONDS_FULL = 8
SECONDS_UNDER_TORCH = 3


def training_step(kind: str) -> Callable[[], None]:
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    with torch.device("cuda"):
        model = GPT2LMHeadModel(GPT2Config(use_cache=False)).train()
        ids = torch.randint(50257, SHAPES[kind])
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(input_ids=ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def mean_step(step: Callable[[], None], seconds: float) -> float:
    import torch

    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        step()
        count += 1
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def train(kind: str, seconds: float, seconds_under_torch: float) -> None:
    import torch

    step = training_step(kind)
    for _ in range(3):
        step()
    means = [mean_step(step, seconds)]
    if seconds_under_torch > 0:
        torch.profiler.profile().start()
        step()
        means.append(mean_step(step, seconds_under_torch))
    print(json.dumps(means), flush=True)
    # Gathering torch.profiler's result takes long, and is not counted against it.
    os._exit(0)


def measure(prefix: list[str], kind: str, seconds: float, seconds_under_torch: float = 0) -> list[float]:
    command = [*prefix, sys.executable, __file__, "--train", kind, str(seconds), str(seconds_under_torch)]
    means: list[float] = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    return means


def main(binary: str, seconds_by_default: float) -> None:
    for kind in SHAPES:
        (before,) = measure([], kind, SECONDS_UNTRACED)
        (default,) = measure([binary, "profile", "--"], kind, seconds_by_default)
        (full,) = measure([binary, "profile", "--full", "--"], kind, SECONDS_FULL)
        after, under_torch = measure([], kind, SECONDS_UNTRACED, SECONDS_UNDER_TORCH)
        plain = (before + after) / 2
        print(f"{kind}: {1e3 * before:.2f} ms a step before the others, and {1e3 * after:.2f} ms after")
        for name, mean in [("profile", default), ("profile --full", full), ("torch.profiler", under_torch)]:
            print(f"  {name:16} {1e3 * mean:8.2f} ms  {100 * (mean / plain - 1):+6.2f}%", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--train":
        train(sys.argv[2], float(sys.argv[3]), float(sys.argv[4]))
    else:
        main(sys.argv[1], float(sys.argv[2]) if sys.argv[2:] else 60)
