"""Prints the CPU time of each call of the Python library, for benchmarks/scale: library_calls.py SNAPSHOT REGIONS."""

import sys
import time
from collections.abc import Callable

import gpufacts


def show(name: str, call: Callable[[], object], count: int = 1) -> None:
    start = time.process_time()
    for _ in range(count):
        call()
    print(f"Python: {name}\t{(time.process_time() - start) / count}")


def main(path: str, regions: int) -> None:
    show("snapshot", gpufacts.snapshot)
    show("load", lambda: gpufacts.load(path))
    machine = gpufacts.load(path)
    show("a field of the last GPU", lambda: machine.gpus[-1]["memory.used"], 1000)
    show("check", gpufacts.check)
    show("pick", lambda: gpufacts.pick(free="1G"))
    show("bench of one test", lambda: gpufacts.bench("fp32", gpus=0, force=True))
    show("opening and closing a tracker", lambda: gpufacts.Tracker(0).close())
    # The stand-in's CUDA events would take most of a region's time.
    with gpufacts.Tracker(0, timing="host") as tracker:
        region = tracker.region("step", flops=1e9)
        show("entering a region", region.__enter__, regions)
        show("leaving it while all are open", lambda: region.__exit__(None), regions)
        show("update", tracker.update, 1000)
        show("summary", lambda: tracker.summary("step"))
        show("take of them all", lambda: tracker.take("step"))
        show("reset", lambda: tracker.reset("step"))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
