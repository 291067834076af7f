#!/usr/bin/env python3
"""What `profile` costs a GPT-2 training step, beside torch.profiler: profile_cost.py BINARY [KIND [SECONDS]].

The processes work in turns of a second, so that the steps without a profiler lie close around the others.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

# Batches and their lengths. The first keeps the GPU busy, and the second the host.
SHAPES = {"GPU-bound": (16, 1024), "host-bound": (1, 64)}
SECONDS_BY_DEFAULT = 60
TURNS_OF_OTHERS = 2
TURNS_BETWEEN_PLAIN_ONES = 5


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
    """For each line of input, works for a second, and prints the time and the number of steps."""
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
        while time.perf_counter() - start < 1:
            step()
            count += 1
        torch.cuda.synchronize()
        print(time.perf_counter() - start, count, flush=True)
    # Gathering torch.profiler's result takes long, and is not counted against it.
    os._exit(0)


class Contender:
    def __init__(self, name: str, prefix: list[str], kind: str) -> None:
        command = [*prefix, sys.executable, __file__, "--train", kind, name]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
        self.name = name
        self.pid = 0
        self.turns: list[list[float]] = []

    def ask(self) -> list[float]:
        assert self.process.stdout is not None
        print(file=self.process.stdin, flush=True)
        return [float(word) for word in self.process.stdout.readline().split()]

    def work(self) -> None:
        self.pid = self.pid or int(self.ask()[0])
        self.turns.append(self.ask())

    def mean_step(self) -> float:
        return sum(seconds for seconds, _ in self.turns) / sum(count for _, count in self.turns)

    def report(self, plain: "Contender") -> None:
        memory = sum(map(peak_mebibytes, {self.pid, self.process.pid})) - peak_mebibytes(plain.pid)
        slowdown = 100 * (self.mean_step() / plain.mean_step() - 1)
        turns = " ".join(f"{1e3 * seconds / count:.1f}" for seconds, count in self.turns)
        print(f"  {self.name:15} {slowdown:+6.2f}% {memory:+5.0f} MiB; ms by turn: {turns}", flush=True)
        self.process.communicate()


def main(binary: str, kinds: list[str], seconds: int) -> None:
    for kind in kinds:
        print(kind, flush=True)
        plain = Contender("none", [], kind)
        contenders = [
            (Contender("profile", [binary, "profile", "--"], kind), seconds),
            (Contender("profile --full", [binary, "profile", "--full", "--"], kind), TURNS_OF_OTHERS),
            (Contender("torch.profiler", [], kind), TURNS_OF_OTHERS),
        ]
        # Its first second holds the warm-up of the GPU.
        plain.work()
        plain.turns.clear()
        for contender, turns in contenders:
            for turn in range(turns):
                contender.work()
                if turn % TURNS_BETWEEN_PLAIN_ONES == 0:
                    plain.work()
            contender.report(plain)
        plain.report(plain)


if __name__ == "__main__":
    if sys.argv[1] == "--train":
        train(sys.argv[2], sys.argv[3] == "torch.profiler")
    else:
        main(sys.argv[1], sys.argv[2:3] or list(SHAPES), int(sys.argv[3]) if sys.argv[3:] else SECONDS_BY_DEFAULT)
