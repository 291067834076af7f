"""What the groups share."""

import importlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
USUAL, LARGE = 1, 10
ROUNDS = 3

sys.path.append(str(ROOT / "tests"))
harness: Any = importlib.import_module("harness.host")
BINARY: Path = harness.BINARY
BUILD = ROOT / "build"

Environment = dict[str, str]


class Row(NamedTuple):
    name: str
    seconds: float
    peer: tuple[str, float] | None = None


def cpu_seconds(*command: str | Path, environment: Environment | None = None, codes: tuple[int, ...] = (0,)) -> float:
    """The least of a few runs, with the time of its children."""
    times = []
    for _ in range(ROUNDS):
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            assert process.stderr is not None
            errors = process.stderr.read().decode()
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in codes:
            sys.exit(f"{command[:3]} exited with {os.waitstatus_to_exitcode(status)}: {errors}")
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


def stand_in(gpus: int, processes: int, folder: Path, scenario: str = "") -> Environment:
    """A machine of NVSwitches whose processes share the GPUs evenly, and do nothing."""
    lines = ["include nvswitch", "[all]", f"gpus = {gpus}", "!file /proc/uptime = 400000.00 5.00"]
    pids = range(10_000, 10_000 + processes)
    for pid in pids:
        lines += [f"!process {pid} = 0 python -u serve.py --port {pid}", f"!use {pid} = 130000 900 6200"]
    for gpu in range(gpus):
        lines += [f"[gpu {gpu}]", "compute_processes = " + " ".join(f"{pid}:419430400" for pid in pids[gpu::gpus])]
    environment: Environment = harness.Host("\n".join([*lines, scenario]), folder).environment
    # The stand-in would log each call, and spend its time on the lines that are only for the folder.
    del environment["STANDIN_LOG"]
    rules = (line for line in environment["STANDIN_SCENARIO"].splitlines() if not line.startswith("!"))
    return environment | {"STANDIN_SCENARIO": "\n".join(rules), "PATH": os.environ["PATH"]}


def machine_of(scale: int, folder: Path) -> Environment:
    return stand_in(8 if scale == USUAL else 72, 100 * scale, folder)


def shell_for_ssh(folder: Path, script: str = "exec sh") -> Environment:
    """Each host's part then runs on this machine, and no connection is made."""
    (folder / "ssh").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "ssh").chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{BINARY.parent}:{os.environ['PATH']}"}
