#!/usr/bin/env python3
"""Times whole runs of gpufacts beside their peers, in turns. Needs a GPU, nvidia-smi and a C compiler."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

EMPTY_PROGRAM = "int main(void) { return 0; }"
CUDA_START_PROGRAM = """
#include <dlfcn.h>
int main(void) { return ((int (*)(unsigned))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuInit"))(0); }
"""
# The driver calls behind the status view, and nothing else: the least that any tool could take.
STATUS_CALLS_PROGRAM = """
#include <dlfcn.h>
#include <unistd.h>
#define CALL(name, ...) ((int (*)())dlsym(nvml, "nvml" name))(__VA_ARGS__)
int main(void) {
  void *nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY), *gpu;
  unsigned out[64] = {0};
  if (CALL("Init_v2") || CALL("DeviceGetHandleByIndex_v2", 0, &gpu)) return 1;
  CALL("DeviceGetMemoryInfo", gpu, out);
  CALL("DeviceGetTemperature", gpu, 0, out);
  CALL("DeviceGetUtilizationRates", gpu, out);
  CALL("DeviceGetPowerUsage", gpu, out);
  CALL("DeviceGetEnforcedPowerLimit", gpu, out);
  CALL("DeviceGetClockInfo", gpu, 1, out);
  CALL("DeviceGetCurrentClocksThrottleReasons", gpu, out);
  _exit(0);
}
"""


def compile_program(source: str, path: Path) -> str:
    subprocess.run(["cc", "-O2", "-std=gnu11", "-x", "c", "-", "-o", path, "-ldl"], input=source, text=True, check=True)
    return str(path)


def milliseconds(command: list[str]) -> float:
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=silence), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return 1e3 * elapsed


def compare(ours: list[str], peer: list[str], rounds: int) -> tuple[float, float]:
    """Each goes first in every other round, as a run can slow the next one down."""
    times: tuple[list[float], list[float]] = ([], [])
    for turn in range(rounds):
        for side in (0, 1) if turn % 2 else (1, 0):
            times[side].append(milliseconds((ours, peer)[side]))
    return statistics.median(times[0]), statistics.median(times[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="build/gpufacts")
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    smi = shutil.which("nvidia-smi") or parser.error("nvidia-smi is not on the PATH")
    query = ["--query-gpu=memory.used", "--format=csv"]
    with tempfile.TemporaryDirectory() as folder:
        empty = compile_program(EMPTY_PROGRAM, Path(folder, "empty"))
        cuda_start = compile_program(CUDA_START_PROGRAM, Path(folder, "cuInit"))
        status_calls = compile_program(STATUS_CALLS_PROGRAM, Path(folder, "bare NVML"))
        cases = [
            ([], [smi], 3),
            ([], [status_calls], 3),
            (["pick", "--free", "1M"], [arguments.binary], 3),
            (["fetch"], [cuda_start], 1),
            (["info"], [cuda_start], 1),
            (query, [smi, *query], 3),
            (["--version"], [empty], 10),
        ]
        print(f"{'gpufacts':<26}{'ms':>8}  {'peer':<12}{'ms':>8}{'ratio':>8}")
        for words, peer, weight in cases:
            ours, theirs = compare([arguments.binary, *words], peer, weight * arguments.rounds)
            name = words[0] if words else "(status)"
            print(f"{name:<26}{ours:8.2f}  {Path(peer[0]).name:<12}{theirs:8.2f}{ours / theirs:8.3f}")


if __name__ == "__main__":
    main()
