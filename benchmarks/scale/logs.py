"""Long logs, beside a regular expression that only counts their entries."""

import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from costs import BINARY, DATA, Row, cpu_seconds

START = datetime(2026, 3, 1, 9, tzinfo=UTC)
COUNT = "import re, sys; r = re.compile(sys.argv[1]); print(sum(1 for line in open(sys.argv[2]) if r.search(line)))"
XID = r"Xid \(PCI:[^)]+\): (\d+)"
XML = (DATA / "h100-smi.xml").read_text()
TABLE = (DATA / "cases/table-mig.txt").read_text()
OPENING_OF_A_REPORT = "".join((DATA / "bug-report.txt").read_text().partition("  /var/log/kern.log:\n")[:2])


def xid(number: int) -> str:
    time = START + timedelta(seconds=number // 10)
    return f"{time:%b %d %H:%M:%S} node1 kernel: NVRM: Xid (PCI:0000:3b:00): 13, pid={number}, name=python, Exception\n"


def reported_xid(number: int) -> str:
    return (OPENING_OF_A_REPORT if number == 0 else "") + xid(number)


def csv_rows(number: int) -> str:
    header = "timestamp, index, utilization.gpu [%], power.draw [W]\n" if number == 0 else ""
    time = START + timedelta(seconds=number)
    return header + "".join(f"{time:%Y/%m/%d %H:%M:%S}.000, {gpu}, 98 %, 642.00 W\n" for gpu in range(8))


LOGS: dict[str, tuple[Callable[[int], str], str]] = {
    "a kernel log of Xids": (xid, XID),
    "a bug report of Xids": (reported_xid, XID),
    "nvidia-smi -q -x -l": (lambda _: XML, "<nvidia_smi_log"),
    "nvidia-smi -l": (lambda _: TABLE, "NVIDIA-SMI"),
    "nvidia-smi --query-gpu -l": (csv_rows, r", 0, "),
}


def rows(scale: int, folder: Path) -> Iterator[Row]:
    """`check --from` logs of 5 and 50 MB."""
    path = folder / "log"
    for name, (entry, pattern) in LOGS.items():
        with path.open("w") as file:
            number = written = 0
            while written < 5e6 * scale:
                written += file.write(entry(number))
                number += 1
        peer = ("Python's count", cpu_seconds(sys.executable, "-c", COUNT, pattern, path))
        yield Row(name, cpu_seconds(BINARY, "check", "--from", path, codes=(0, 1)), peer)
        if entry is xid:
            since = f"--since={START + timedelta(minutes=30):%Y-%m-%dT%H:%M}"
            yield Row("the same with --since", cpu_seconds(BINARY, "check", "--from", path, since, codes=(0, 1)), peer)
