#!/usr/bin/env python3
"""What attaching costs, beside py-spy: attach_cost.py BINARY PY_SPY [TURNS [RANKS]].

Some ranks train a small model that the host holds back. They work alone, under `profile --pid`, and under
`py-spy record --nonblocking` at the same rate, in turns of five seconds.
"""

import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SECONDS = 5
# That of `profile --pid`.
SAMPLES_A_SECOND = 46


def train(log: Path) -> None:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    layer = torch.nn.TransformerEncoderLayer(64, 4, 128, device=device, batch_first=True)
    model, x = torch.nn.TransformerEncoder(layer, 4), torch.ones(2, 8, 64, device=device)
    with log.open("w", buffering=1) as file:
        while True:
            model(x).sum().backward()
            print(time.monotonic(), file=file)


def cpu_seconds_of(commands: list[list[str]]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for process in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]:
        process.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(binary: str, py_spy: str, folder: Path, turns: int = 10, count: int = 2) -> None:
    logs = [folder / str(rank) for rank in range(count)]
    job = os.environ | {"MASTER_PORT": str(os.getpid()), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, __file__, "--train"]
    ranks = [subprocess.Popen([*command, log], env=job | {"RANK": log.name}) for log in logs]
    while not all(log.exists() and log.stat().st_size > 1000 for log in logs):
        time.sleep(0.1)
    spying = [py_spy, "record", "--nonblocking", "--idle", "-f", "raw", "-r", str(SAMPLES_A_SECOND), "-d", str(SECONDS)]
    watchers = {
        "none": [["sleep", str(SECONDS)]],
        "gpufacts": [[binary, "profile", "--pid", str(ranks[0].pid), "--for", str(SECONDS)]],
        "py-spy": [[*spying, "-o", f"{folder}/spy{rank.pid}", "-p", str(rank.pid)] for rank in ranks],
    }
    spans: dict[str, list[tuple[float, float, float]]] = {name: [] for name in watchers}
    for _ in range(turns):
        for name, commands in watchers.items():
            start = time.monotonic()
            spans[name].append((start, cpu_seconds_of(commands), time.monotonic()))
    for rank in ranks:
        rank.send_signal(signal.SIGKILL)
    ends = [float(word) for log in logs for word in log.read_text().split()]
    for name, its in spans.items():
        rates = [sum(start < one <= end for one in ends) / (end - start) for start, _, end in its]
        error = 100 * statistics.stdev(rates) / turns**0.5 / statistics.mean(rates)
        cpu = statistics.mean(seconds for _, seconds, _ in its)
        print(f"{name:9} {statistics.mean(rates):7.1f} steps/s ± {error:.1f}%; {1e3 * cpu:.0f} ms of CPU")


if __name__ == "__main__":
    if sys.argv[1] == "--train":
        train(Path(sys.argv[2]))
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], Path(scratch), *map(int, sys.argv[3:]))
