#!/usr/bin/env python3
"""Time and peak memory of `gpufacts diff` on a fleet, beside Python's json.load of the same files. Needs no GPU.

For a snapshot of 8 GPUs: tests/play nvswitch snapshot -o node.json
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PEER = "import json, sys\nfor path in sys.argv[1:]:\n    with open(path) as file:\n        json.load(file)"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def write_fleet(snapshot: Path, count: int, folder: Path) -> list[str]:
    """Each machine has identifiers and readings of its own, and the last has another VBIOS."""
    machine = json.loads(snapshot.read_text())
    paths = []
    for number in range(count):
        machine["system"]["host.name"] = f"node{number}"
        for gpu in machine["gpus"]:
            gpu["uuid"] = f"GPU-{number:08x}-{gpu['index']:04x}-4000-8000-000000000000"
            gpu["temperature.gpu"] = 30 + number % 50
        if number == count - 1:
            machine["gpus"][0]["vbios_version"] = "odd"
        path = folder / f"node{number}.json"
        path.write_text(json.dumps(machine, indent=2))
        paths.append(str(path))
    return paths


def cost_of(command: list[str], output: Path, exit_code: int) -> Cost:
    redirect = [(os.POSIX_SPAWN_OPEN, 1, str(output), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=redirect), 0)
    seconds = time.perf_counter() - start
    if os.waitstatus_to_exitcode(status) != exit_code:
        sys.exit(f"{command[0]} exited {os.waitstatus_to_exitcode(status)}, not {exit_code}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the path of gpufacts")
    parser.add_argument("snapshot", type=Path, help="the snapshot to multiply")
    parser.add_argument("--machines", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        paths = write_fleet(options.snapshot, options.machines, Path(folder))
        print(f"{len(paths)} snapshots, {sum(map(os.path.getsize, paths)) / 2**20:.0f} MiB; best of {options.rounds}")
        output = Path(folder, "output")
        ours, peer = [], []
        for _ in range(options.rounds):
            peer.append(cost_of([sys.executable, "-c", PEER, *paths], output, 0))
            ours.append(cost_of([options.binary, "diff", "--json", *paths], output, 1))
            if [group["machines"] for group in json.loads(output.read_text())["groups"]] != [paths[:-1], paths[-1:]]:
                sys.exit("diff did not find the odd machine")
    for name, cost in [("gpufacts diff", min(ours)), ("json.load alone", min(peer))]:
        print(f"{name:16} {cost.seconds:6.2f} s {cost.cpu_seconds:6.2f} s of CPU {cost.mebibytes:6.0f} MiB at most")


if __name__ == "__main__":
    main()
