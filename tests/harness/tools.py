"""Other programs that tests drive, and waiting for them."""

import os
import shutil
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pytest

from harness.host import BINARY, ROOT, Host
from harness.runner import LONGEST_RUN

T = TypeVar("T")
UNPACKED = f"{ROOT}/build/prometheus/usr/bin:{ROOT}/build/sshd/usr/sbin"


def tool(name: str) -> str:
    """`./run test` provides each on Debian and Ubuntu. Elsewhere the test skips without it."""
    path = shutil.which(name, path=f"{UNPACKED}:{os.environ['PATH']}:/usr/sbin")
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def free_port() -> int:
    """For a server that cannot choose its own."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def environment_for(host: Host, library_folder: Path = BINARY.parent) -> dict[str, str]:
    """For a program that uses the shared library or the Python package."""
    path = f"{host.environment['LD_LIBRARY_PATH']}:{library_folder}"
    python = {"PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    return host.environment | python | {"LD_LIBRARY_PATH": path}


def eventually(look: Callable[[], T], holds: Callable[[T], object] = bool) -> T:
    """Looks until what it sees is right, so that no test depends on the machine's speed."""
    deadline = time.monotonic() + LONGEST_RUN / 2
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"it stayed at:\n{seen}"
        time.sleep(0.05)
    return seen
