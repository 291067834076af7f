#!/usr/bin/env python3
"""What `profile` costs a GPT-2 training step, beside torch.profiler: profile_cost.py BINARY [KIND [SECONDS]].

A shared host's speed changes by a third within seconds, so each process takes short turns with an unprofiled one.
"""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

# Batches and their lengths. The first keeps the GPU busy, and the second the host.
SHAPES = {"GPU-bound": (16, 1024), "host-bound": (1, 64)}
SECONDS_BY_DEFAULT = 60
SECONDS_OF_OTHERS = 4
LEAST_SECONDS_OF_A_TURN = 0.05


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


def peak_mebibytes(pid: int) -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) / 1024


def train(kind: str, is_under_torch: bool) -> None:
    """For each line of input, works for a turn, and prints its mean step."""
    import torch

    step = training_step(kind)
    input()
    step()
    if is_under_torch:
        torch.profiler.profile(with_stack=True, record_shapes=True).start()
    print(os.getpid(), flush=True)
    for _ in sys.stdin:
        torch.cuda.synchronize()
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < LEAST_SECONDS_OF_A_TURN:
            step()
            count += 1
        torch.cuda.synchronize()
        print((time.perf_counter() - start) / count, flush=True)
    # Gathering torch.profiler's result takes long, and is not counted against it.
    os._exit(0)


class Contender:
    def __init__(self, name: str, prefix: list[str], kind: str) -> None:
        command = [*prefix, sys.executable, __file__, "--train", kind, name]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
        self.name = name

    def ask(self) -> float:
        assert self.process.stdout is not None
        print(file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def compare(self, plain: "Contender", seconds: float) -> None:
        pid = int(self.ask())
        pairs, end = [], time.perf_counter() + seconds
        while time.perf_counter() < end:
            pairs.append((self.ask(), plain.ask()))
        usual = statistics.mean(theirs for _, theirs in pairs)
        slowdowns = [100 * (ours - theirs) / usual for ours, theirs in pairs]
        error = statistics.stdev(slowdowns) / len(pairs) ** 0.5
        memory = sum(map(peak_mebibytes, {pid, self.process.pid})) - peak_mebibytes(plain.process.pid)
        figures = f"{statistics.mean(slowdowns):+6.2f}% ± {error:.2f} of {1e3 * usual:.1f} ms, {memory:+.0f} MiB"
        print(f"  {self.name:15} {figures}", flush=True)
        self.process.communicate()


def main(binary: str, kinds: list[str], seconds: int) -> None:
    for kind in kinds:
        print(kind, flush=True)
        plain = Contender("none", [], kind)
        contenders = [
            (Contender("torch.profiler", [], kind), SECONDS_OF_OTHERS),
            (Contender("profile --full", [binary, "profile", "--full", "--"], kind), SECONDS_OF_OTHERS),
            (Contender("profile", [binary, "profile", "--"], kind), seconds),
        ]
        # Its first answer is its PID, and its first turn warms the GPU up.
        plain.ask()
        plain.ask()
        for contender, its_seconds in contenders:
            contender.compare(plain, its_seconds)
        plain.process.communicate()


if __name__ == "__main__":
    if sys.argv[1] == "--train":
        train(sys.argv[2], sys.argv[3] == "torch.profiler")
    else:
        main(sys.argv[1], sys.argv[2:3] or list(SHAPES), int(sys.argv[3]) if sys.argv[3:] else SECONDS_BY_DEFAULT)
