"""The calls of the three libraries. Each program prints a name and seconds on each line."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from costs import BINARY, BUILD, ROOT, Row, machine_of


def rows(scale: int, folder: Path) -> Iterator[Row]:
    """One call, with 8 and 72 GPUs, and 1,000 and 10,000 regions."""
    environment, snapshot = machine_of(scale, folder), folder / "snapshot.json"
    subprocess.run([BINARY, "snapshot", "-o", snapshot], env=environment, check=True)
    environment |= {"PYTHONPATH": str(ROOT / "python"), "LD_LIBRARY_PATH": f"{BUILD}:{environment['LD_LIBRARY_PATH']}"}
    programs: list[list[str | Path]] = [
        [BUILD / "library_calls"],
        [sys.executable, ROOT / "benchmarks/library_calls.py"],
    ]
    for program in programs:
        output = subprocess.check_output([*program, snapshot, str(1000 * scale)], env=environment, text=True)
        for name, seconds in (line.split("\t") for line in output.splitlines()):
            yield Row(name, float(seconds))
