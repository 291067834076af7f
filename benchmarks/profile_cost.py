#!/usr/bin/env python3
"""What `profile` costs a GPT-2 training step, beside torch.profiler: profile_cost.py BINARY [KIND [SECONDS]].

All processes start and warm up first, and then work in turns, so that the runs without a profiler lie close around
the others.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

# Batches and their lengths. The first keeps the GPU busy, and the second the host.
SHAPES = {"GPU-bound": (16, 1024), "host-bound": (1, 64)}
SECONDS_BY_DEFAULT = 60
SECONDS_OF_OTHERS = 3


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


def train(kind: str, seconds: int, is_under_torch: bool) -> None:
    """Prints the time and the number of steps of each second."""
    import torch

    step = training_step(kind)
    input()
    step()
    torch.cuda.empty_cache()
    print("ready", flush=True)
    input()
    if is_under_torch:
        torch.profiler.profile().start()
    step()
    parts = []
    for _ in range(seconds):
        torch.cuda.synchronize()
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < 1:
            step()
            count += 1
        torch.cuda.synchronize()
        parts.append((time.perf_counter() - start, count))
    print(json.dumps(parts), flush=True)
    # Gathering torch.profiler's result takes long, and is not counted against it.
    os._exit(0)


@dataclass
class Contender:
    name: str
    process: "subprocess.Popen[str]"

    @classmethod
    def start(cls, name: str, prefix: list[str], kind: str, seconds: int = SECONDS_OF_OTHERS) -> "Contender":
        command = [*prefix, sys.executable, __file__, "--train", kind, str(seconds), name]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
        return cls(name, process)

    def warm_up(self) -> None:
        assert self.process.stdout is not None
        print(file=self.process.stdin, flush=True)
        self.process.stdout.readline()

    def mean_step(self) -> float:
        parts = json.loads(self.process.communicate("\n")[0])
        mean: float = sum(seconds for seconds, _ in parts) / sum(count for _, count in parts)
        each_second = " ".join(f"{1e3 * seconds / count:.1f}" for seconds, count in parts)
        print(f"  {self.name:16} {1e3 * mean:7.2f} ms; by second: {each_second}", flush=True)
        return mean


def compare(contenders: list[Contender]) -> None:
    means: dict[str, list[float]] = {}
    for contender in contenders:
        means.setdefault(contender.name, []).append(contender.mean_step())
    plain = statistics.mean(means.pop("none"))
    for name, its_means in means.items():
        print(f"{name:18} {100 * (statistics.mean(its_means) / plain - 1):+6.2f}%", flush=True)


def main(binary: str, kinds: list[str], seconds: int) -> None:
    for kind in kinds:
        print(kind)
        contenders = []
        for name, prefix in [
            ("none", []),
            ("profile", [binary, "profile", "--"]),
            ("none", []),
            ("profile --full", [binary, "profile", "--full", "--"]),
            ("torch.profiler", []),
            ("none", []),
        ]:
            contenders.append(Contender.start(name, prefix, kind, seconds if name == "profile" else SECONDS_OF_OTHERS))
        # One after another, since the first step takes much of the GPU's memory.
        for contender in contenders:
            contender.warm_up()
        compare(contenders)


if __name__ == "__main__":
    if sys.argv[1] == "--train":
        train(sys.argv[2], int(sys.argv[3]), sys.argv[4] == "torch.profiler")
    else:
        main(sys.argv[1], sys.argv[2:3] or list(SHAPES), int(sys.argv[3]) if sys.argv[3:] else SECONDS_BY_DEFAULT)
