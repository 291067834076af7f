"""One run of the binary, and what it left behind."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import tty
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from harness.host import BINARY, ROOT, Host

DATA = ROOT / "tests/data"
IS_SANITIZED = "GPUFACTS_SANITIZED" in os.environ
# It ends only a test that has already failed.
LONGEST_RUN = 120


def reference(name: str) -> Path:
    """A capture that other people made, and that is not ours to include. Without it the test skips."""
    path = Path(os.environ.get("GPUFACTS_SHARED", ROOT.parent / "shared")) / name
    if not path.exists():
        pytest.skip(f"{name} is in neither ../shared nor $GPUFACTS_SHARED")
    return path


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    assert len(members) == len(pairs), "gpufacts would refuse to read back a repeated key"
    return members


class Call(NamedTuple):
    function: str
    thread: int
    gpu: int  # -1 for none
    slot: int
    inputs: list[int]


@dataclass
class Result:
    code: int
    out: str
    err: str
    host: Host

    @cached_property
    def json(self) -> Any:
        return json.loads(
            self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"), object_pairs_hook=without_repeats
        )

    @property
    def gpus(self) -> list[dict[str, Any]]:
        return self.json["gpus"]

    @property
    def gpu(self) -> dict[str, Any]:
        (only,) = self.gpus
        return only

    @property
    def alarms(self) -> list[dict[str, Any]]:
        return [check for check in self.json["checks"] if check["result"] in ("warn", "fail")]

    @property
    def lines(self) -> list[str]:
        """Standard output with each run of spaces as one, so that tests do not pin the layout."""
        return [" ".join(line.split()) for line in self.out.splitlines()]

    @property
    def text(self) -> str:
        """The same as one line, for a sentence that a long path may wrap anywhere."""
        return " ".join(self.out.split())

    def line(self, *parts: str) -> str:
        """The first line that holds all these texts."""
        found = [line for line in self.lines if all(part in line for part in parts)]
        assert found, f"no line holds {parts}:\n{self.out}"
        return found[0]

    @property
    def width(self) -> int:
        return max(map(len, re.sub(r"\x1b\[[0-9;]*m", "", self.out).splitlines()))

    def calls(self, prefix: str = "") -> list[Call]:
        """The driver calls whose names start so."""
        rows = map(str.split, self.host.log.read_text().splitlines()) if self.host.log.exists() else []
        calls = (
            Call(name, int(thread), int(gpu), int(slot), [*map(int, rest)]) for name, thread, gpu, slot, *rest in rows
        )
        return [call for call in calls if call.function.startswith(prefix)]


def on_terminal(command: list[str], columns: int, **options: Any) -> subprocess.CompletedProcess[bytes]:
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def read_all() -> bytes:
        shown = b""
        with suppress(OSError):  # how a terminal says that it has ended
            while block := os.read(ours, 65536):
                shown += block
        os.close(ours)
        return shown

    with ThreadPoolExecutor() as pool:
        shown = pool.submit(read_all)
        try:
            done = subprocess.run(command, stdout=theirs, check=False, **options)
        finally:
            os.close(theirs)
        done.stdout = shown.result()
    return done


class Runner:
    """The `gpufacts` fixture. Runs start in the test's tmp_path, and inherit none of the caller's settings."""

    launcher: tuple[str, ...] = ()
    binary = BINARY
    scenario = "h100"

    def __init__(self, folder: Path, is_time_simulated: bool = False) -> None:
        self.folder = folder
        self.is_time_simulated = is_time_simulated
        self.hosts = 0

    def host(self, on: str | None = None, plus: str = "") -> Host:
        """For a test that starts the binary itself, with `env=host.environment`."""
        self.hosts += 1
        host = Host(f"include {on or self.scenario}\n[all]\n{plus}", self.folder / f".host{self.hosts}")
        if host.installed_libraries_that_it_lacks():
            pytest.skip("the scenario lacks a driver library that this machine has")
        host.environment |= {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        for options in ["ASAN_OPTIONS", "UBSAN_OPTIONS"]:
            host.environment[options] = f"{os.environ.get(options, '')}:exitcode=99"
        if self.is_time_simulated:
            if not Path("/proc/thread-self/children").exists():
                pytest.skip("simulated time needs a kernel that lists each thread's children")
            host.preload("time/libsimulated-time.so")
            host.environment["STANDIN_TIME"] = "simulated"
        return host

    def __call__(
        self,
        *arguments: str | Path,
        on: str | None = None,
        plus: str = "",
        code: int | None = 0,
        env: dict[str, str] | None = None,
        stdin: str | bytes = b"",
        terminal: int | None = None,
        program: Path | str | None = None,
    ) -> Result:
        """Runs on a scenario, plus more lines of one, and asserts the exit code. `terminal` is a width in columns."""
        host = self.host(on, plus)
        command = [*self.launcher, str(program or self.binary), *map(str, arguments)]
        options: dict[str, Any] = {
            "cwd": self.folder,
            "env": host.environment | (env or {}),
            "input": stdin.encode() if isinstance(stdin, str) else stdin,
            "stderr": subprocess.PIPE,
            "timeout": LONGEST_RUN,
        }
        if terminal is None:
            done = subprocess.run(command, stdout=subprocess.PIPE, check=False, **options)
        else:
            done = on_terminal(command, terminal, **options)
        # Decoding is strict: whatever the driver says, the output must be UTF-8.
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode(), host)
        assert result.code != 99, result.err
        assert code is None or result.code == code, f"exit {result.code}, not {code}:\n{result.err}"
        return result


def reason(record: dict[str, Any], name: str) -> Any:
    """Why the record lacks this field."""
    assert record[name] is None
    return record["unavailable"][name]
