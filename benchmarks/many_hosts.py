#!/usr/bin/env python3
"""Times `gpufacts --hosts` on stand-in hosts behind one sshd on loopback. Needs the build of `./run test`, and no GPU.

Run it with build/venv/bin/python. Each host has 8 GPUs, and waits from 0.2 to 1 s as if it were far away or loaded.
"""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HOSTS = 50
ROUNDS = 5


def timed(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """Seconds, and seconds of CPU with those of its ssh processes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    host, sshd = (importlib.import_module(f"harness.{name}") for name in ["host", "sshd"])
    # Each real host has an sshd of its own, so this one must not drop logins that come at once.
    room = f"MaxStartups {2 * HOSTS}"
    with tempfile.TemporaryDirectory() as folder, sshd.cluster_in(Path(folder, "cluster"), room) as cluster:
        machine = host.Host("include shared", Path(folder, "machine")).environment
        del machine["STANDIN_LOG"]
        # Recorded once, since real hosts do not read their GPUs on our cores.
        answer = Path(folder, "answer.json")
        answer.write_bytes(subprocess.check_output([host.BINARY, "--json"], env=machine))
        for number in range(1, HOSTS + 1):
            cluster.add(f"node{number}", {}, first=f"sleep {0.2 + 0.8 * number / HOSTS}", gpufacts=f"cat {answer}")
        environment = {"PATH": f"{cluster.bin}:{os.environ['PATH']}"}
        commands = {
            "the slowest host alone": [str(host.BINARY), "--hosts", f"node{HOSTS}"],
            f"{HOSTS} hosts": [str(host.BINARY), "--hosts", f"node[1-{HOSTS}]"],
            "ssh under xargs -P": ["sh", "-c", f"seq {HOSTS} | xargs -P {HOSTS} -I N ssh -n nodeN gpufacts"],
        }
        rounds = [[timed(command, environment) for command in commands.values()] for _ in range(ROUNDS)]
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds, cpu = (statistics.median(column) for column in zip(*runs, strict=True))
        print(f"{name:<26}{seconds:6.2f} s{cpu:6.2f} s of CPU")


if __name__ == "__main__":
    main()
