#!/usr/bin/env python3
"""CPU and memory of `gpufacts serve` with and without a history, at the same time. Needs a GPU."""

import argparse
import subprocess
import tempfile
import time
from contextlib import ExitStack

from monitor_cost import cpu_seconds, resident_mib

WARM_UP_SECONDS = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="build/gpufacts")
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".") as folder, ExitStack() as stack:
        cases = {"serve": [], "serve --owners": ["--owners"], "serve --history": ["--history", f"{folder}/history.db"]}
        pids = {}
        for name, words in cases.items():
            command = [arguments.binary, "serve", "--listen", "127.0.0.1:0", *words]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            pids[name] = process.pid
            # Servers that sample in step would wait for each other inside the driver.
            time.sleep(1 / len(cases))
        time.sleep(WARM_UP_SECONDS)
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(arguments.seconds)
        for name, pid in pids.items():
            share = (cpu_seconds(pid) - before[name]) / arguments.seconds
            print(f"{name:<18}{share:8.3%} of a core{resident_mib(pid):7.1f} MiB")


if __name__ == "__main__":
    main()
