"""The Windows build under Wine, with the stand-in driver in its System32."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.host import ROOT, Host
from harness.runner import LONGEST_RUN, Result

BUILD = ROOT / "build/windows"
PROGRAM = BUILD / "gpufacts.exe"
DESKTOP = "real-rtx2080-super-windows"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


HELPER = windows_path(BUILD / "helper.exe")


class Wine:
    """The `windows` fixture. It is called as the `gpufacts` fixture is, and shares its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.hosts = 0

    def host(self, on: str = DESKTOP, plus: str = "") -> Host:
        self.hosts += 1
        host = Host(f"include {on}\n[all]\n{plus}", self.folder / f".windows{self.hosts}")
        # Windows has no sysfs, and finds the driver by itself.
        for name in ["GPUFACTS_SYSROOT", "LD_LIBRARY_PATH"]:
            del host.environment[name]
        host.environment |= {name: value for name, value in os.environ.items() if name.startswith(("WINE", "HOME"))}
        host.environment |= {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        return host

    def __call__(
        self,
        *arguments: str | Path,
        on: str = DESKTOP,
        plus: str = "",
        code: int | None = 0,
        env: dict[str, str] | None = None,
        stdin: str | bytes = b"",
        program: Path | str = PROGRAM,
    ) -> Result:
        host = self.host(on, plus)
        done = subprocess.run(
            ["wine", program, *arguments],
            cwd=self.folder,
            env=host.environment | (env or {}),
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=LONGEST_RUN,
            check=False,
        )
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode(), host)
        assert code is None or result.code == code, f"exit {result.code}, not {code}:\n{result.err}"
        return result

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
