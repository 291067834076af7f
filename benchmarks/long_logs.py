#!/usr/bin/env python3
"""Reads long logs, beside a regular expression that only counts their entries: long_logs.py BINARY [MIB]."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

DATA = Path(__file__).parents[1] / "tests/data"
START = datetime(2026, 3, 2, tzinfo=UTC)
COUNT = "import re, sys; r = re.compile(sys.argv[1]); print(sum(1 for line in open(sys.argv[2]) if r.search(line)))"
XML = (DATA / "h100-smi.xml").read_text()
TABLE = (DATA / "cases/table-mig.txt").read_text()


def xid(number: int) -> str:
    time = START + timedelta(seconds=number // 10)
    return f"{time:%b %d %H:%M:%S} node1 kernel: NVRM: Xid (PCI:0000:3b:00): 13, pid={number}, name=python, Exception\n"


def rows(number: int) -> str:
    header = "timestamp, index, utilization.gpu [%], power.draw [W]\n" if number == 0 else ""
    time = START + timedelta(seconds=number)
    return header + "".join(f"{time:%Y/%m/%d %H:%M:%S}.000, {gpu}, 98 %, 642.00 W\n" for gpu in range(8))


LOGS: dict[str, tuple[Callable[[int], str], str]] = {
    "A storm of Xids": (xid, r"Xid \(PCI:[^)]+\): (\d+)"),
    "nvidia-smi -q -x -l": (lambda _: XML, "<nvidia_smi_log"),
    "nvidia-smi -l": (lambda _: TABLE, "NVIDIA-SMI"),
    "nvidia-smi --query-gpu -l": (rows, r", 0, "),
}


def cost_of(*command: str | Path) -> str:
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], capture_output=True, text=True, check=False)
    user, system, kibibytes = map(float, done.stderr.splitlines()[-1].split())
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return f"{user + system:5.2f} s, {kibibytes / 1024:3.0f} MiB"


def main(binary: str, mebibytes: str = "200") -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        for name, (entry, pattern) in LOGS.items():
            with path.open("w") as file:
                number = written = 0
                while written < int(mebibytes) << 20:
                    written += file.write(entry(number))
                    number += 1
            ours = cost_of(binary, "check", "--from", path)
            print(f"{name:26} gpufacts {ours}   Python {cost_of(sys.executable, '-c', COUNT, pattern, path)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
