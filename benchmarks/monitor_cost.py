#!/usr/bin/env python3
"""CPU and memory of `gpufacts top` and `serve`, at the same time as nvitop. Needs a GPU, tmux and nvitop."""

import subprocess
import sys
import time
import urllib.request
from pathlib import Path

SECONDS = 30
ADDRESS = "127.0.0.1:19400"
TMUX = ["tmux", "-L", "gpufacts-benchmark"]


def start(*command: str) -> int:
    """In a terminal of its own; gives the PID."""
    window = ["new-session", "-d", "-x", "120", "-y", "40", "-P", "-F", "#{pane_pid}"]
    return int(subprocess.check_output([*TMUX, *window, *command]))


def cpu_seconds(pid: int) -> float:
    """From the process's own clock, since /proc counts only whole ticks."""
    return time.clock_gettime((~pid << 3) | 2)


def resident_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "build/gpufacts"
    try:
        pids = {
            "gpufacts top": start(binary, "top"),
            "gpufacts serve": start(binary, "serve", "--dcgm", "--owners", "--listen", ADDRESS),
            "nvitop": start(sys.executable, "-m", "nvitop", "--interval", "1"),
        }
        time.sleep(3)
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        for _ in range(SECONDS // 5):
            urllib.request.urlopen(f"http://{ADDRESS}/metrics").read()
            time.sleep(5)
        for name, pid in pids.items():
            print(f"{name:<16}{(cpu_seconds(pid) - before[name]) / SECONDS:7.2%} of a core{resident_mib(pid):7.1f} MiB")
    finally:
        subprocess.run([*TMUX, "kill-server"], check=False)


if __name__ == "__main__":
    main()
