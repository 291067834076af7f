"""The CPU time of each command and library call, on a usual input and on one ten times as large.

It needs no GPU, but the build of `./run test` and its target library_calls:
    build/venv/bin/python benchmarks/scale [GROUP...]
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import histories
import libraries
import logs
import machines
import profiles
import serving
from costs import LARGE, USUAL, Row

GROUPS: dict[str, Callable[[int, Path], Iterator[Row]]] = {
    "live": machines.live,
    "saved": machines.saved,
    "hosts": machines.hosts,
    "logs": logs.rows,
    "history": histories.rows,
    "serve": serving.rows,
    "profile": profiles.rows,
    "libraries": libraries.rows,
}


def text_of(seconds: float) -> str:
    return f"{1e3 * seconds:,.{0 if seconds > 0.1 else 2}f} ms" if seconds >= 1e-4 else f"{1e6 * seconds:.2f} µs"


def rows_of(group: str, scale: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return list(GROUPS[group](scale, Path(folder)))


def main(groups: list[str]) -> None:
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"There is no group {min(unknown)}. These are: {' '.join(GROUPS)}")
    for group in groups or GROUPS:
        print(f"\n{GROUPS[group].__doc__}\n{'':44}{'Usual':>12}{'Large':>12}{'Growth':>8}  Peer, on the large one")
        for usual, large in zip(rows_of(group, USUAL), rows_of(group, LARGE), strict=True):
            peer = f"  {large.peer[0]}: {text_of(large.peer[1])}" if large.peer else ""
            costs = f"{text_of(usual.seconds):>12}{text_of(large.seconds):>12}{large.seconds / usual.seconds:8.1f}"
            print(f"  {usual.name:42}{costs}{peer}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
