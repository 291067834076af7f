"""The Windows build under Wine, with the stand-in driver in its System32."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.host import ROOT, Host
from harness.runner import Runner

BUILD = ROOT / "build/windows"
PROGRAM = BUILD / "gpufacts.exe"
DESKTOP = "real-rtx2080-super-windows"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


HELPER = windows_path(BUILD / "helper.exe")


class Wine(Runner):
    """The `windows` fixture. It shares its folder with the `linux` fixture."""

    launcher = ("wine",)
    binary = PROGRAM
    scenario = DESKTOP

    def host(self, on: str | None = None, plus: str = "") -> Host:
        self.hosts += 1
        host = Host(f"include {on or self.scenario}\n[all]\n{plus}", self.folder / f".windows{self.hosts}")
        # Windows has no sysfs, and finds the driver by itself.
        for name in ["GPUFACTS_SYSROOT", "LD_LIBRARY_PATH"]:
            del host.environment[name]
        host.environment |= {name: value for name, value in os.environ.items() if name.startswith(("WINE", "HOME"))}
        host.environment |= {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        return host

    @contextmanager
    def running(
        self, *arguments: str, plus: str = "", program: Path | str = PROGRAM
    ) -> Iterator[subprocess.Popen[str]]:
        """It is killed at the end."""
        self.last_host = self.host(plus=plus)
        command, pipe = ["wine", program, *arguments], subprocess.PIPE
        with subprocess.Popen(
            command, cwd=self.folder, env=self.last_host.environment, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def interrupted(self, awaited_file: str, command_line: str) -> str:
        """Presses Ctrl-C once the file is there, and gives gpufacts' exit code in hexadecimal."""
        self("interrupt", awaited_file, f"{windows_path(PROGRAM)} {command_line}", program=HELPER)
        return (self.folder / "exit_code").read_text()

    def access_list(self, name: str) -> str:
        return self("who_may_read", name, program=HELPER).out.strip()
