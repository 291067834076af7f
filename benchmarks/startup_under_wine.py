#!/usr/bin/env python3
"""Times status under Wine beside a program that only makes its driver calls. Run `./run test windows` first."""

import os
import subprocess
import tempfile
from pathlib import Path

from startup import STATUS_CALLS_PROGRAM, compare

BUILD = Path(__file__).resolve().parents[1] / "build/windows"
ROUNDS = 41
AS_ON_LINUX = """
#include <windows.h>
#define dlopen(name, flags) LoadLibraryA("nvml.dll")
#define dlsym GetProcAddress
#define _exit(status) TerminateProcess(GetCurrentProcess(), status)
"""


def main(folder: Path) -> None:
    os.environ.update(WINEPREFIX=str(BUILD / "wine"), WINEDEBUG="-all", STANDIN_SCENARIO="real-rtx2080-super-windows")
    source = AS_ON_LINUX + "\n".join(line for line in STATUS_CALLS_PROGRAM.splitlines() if "#include" not in line)
    peer = folder / "calls.exe"
    subprocess.run(["x86_64-w64-mingw32-gcc-posix", "-O2", "-xc", "-", "-o", peer], input=source, text=True, check=True)
    # Otherwise each start would also be one of Wine's services.
    subprocess.run(["wineserver", "--persistent=30"], check=False)
    subprocess.run(["wineboot"], check=True)
    wine = subprocess.check_output(["which", "wine"], text=True).strip()
    ours, theirs = compare([wine, str(BUILD / "gpufacts.exe")], [wine, str(peer)], ROUNDS)
    print(f"status {ours:.1f} ms, bare NVML {theirs:.1f} ms, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
