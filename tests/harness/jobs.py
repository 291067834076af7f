"""Jobs of several ranks that stand still, for `profile` to attach to."""

import os
import signal
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.host import ROOT
from harness.runner import Result, Runner
from harness.tools import eventually
from harness.tracing import PYTHON_PATH

TORCHRUN = ROOT / "tests/programs/torchrun"
SPINNING = "include parts/spinning\n"
# It is one line, so that a body starts at line 2. `loss.item()` never returns, as when its GPU waits for another rank.
# `ready()` lets any process read this one, and tells the test once the main thread has had the time to go on.
OPENING = (
    "import ctypes, os, signal, socket, subprocess, sys, threading, time, types; libc = ctypes.CDLL(None); "
    "rank = int(os.environ.get('RANK', 0)); import functools; "
    "loss = types.SimpleNamespace(item=functools.partial(libc.sem_wait, ctypes.create_string_buffer(64))); "
    "ready = lambda: (libc.prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0), open(f'{os.getpid()}.ready', 'w').close())\n"
)

LOCKED = """
    lock = threading.Lock()
    def save_metrics():
        lock.acquire()
        lock.acquire()
    ready()
    if rank == 1: save_metrics()
    loss.item()
"""


@dataclass
class Job:
    launcher: int
    pids: list[int]

    def on_gpu(self, state: str = SPINNING) -> str:
        """Lines of a scenario."""
        return f"{state}compute_processes = {' '.join(f'{pid}:1073741824' for pid in self.pids)}\n"


def script_in(folder: Path, body: str) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "train.py").write_text(OPENING + textwrap.dedent(body).lstrip("\n"))
    return folder / "train.py"


def is_asleep(pid: int) -> bool:
    with suppress(FileNotFoundError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[-1][0] != "R"
    return True


@contextmanager
def running(
    folder: Path,
    body: str,
    ranks: int = 3,
    *,
    busy: int = 0,
    python: str = sys.executable,
    launched: bool = True,
    **environment: str,
) -> Iterator[Job]:
    """Waits until so many processes have called `ready()`, and all but the busy ones sleep."""
    command = [python, *([str(TORCHRUN), str(ranks)] if launched else []), str(script_in(folder, body))]
    variables = {"PATH": os.environ["PATH"]} | PYTHON_PATH | environment
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    ) as launcher:
        try:
            files = eventually(lambda: list(folder.glob("*.ready")), lambda found: len(found) == ranks)
            pids = sorted(int(file.stem) for file in files)
            eventually(lambda: sum(map(is_asleep, pids)) >= ranks - busy)
            yield Job(launcher.pid, pids)
        finally:
            os.killpg(launcher.pid, signal.SIGKILL)


def attach(gpufacts: Runner, job: Job, *options: str, state: str = SPINNING) -> Result:
    return gpufacts("profile", "--pid", str(job.pids[0]), *options, plus=job.on_gpu(state))


def first_finding(gpufacts: Runner, folder: Path, body: str, state: str = SPINNING, **options: Any) -> Any:
    with running(folder, body, **options) as job:
        return attach(gpufacts, job, "--json", state=state).json["findings"][0]
