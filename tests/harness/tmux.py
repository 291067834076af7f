"""A real terminal: tmux, with a server and a socket of its own."""

import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from harness.runner import LONGEST_RUN
from harness.tools import eventually, tool


class Terminal:
    def __init__(self, folder: str, environment: dict[str, str]) -> None:
        self.command = [tool("tmux"), "-u", "-f", "/dev/null", "-S", f"{folder}/socket"]
        self.environment = environment | {"HOME": folder}

    def tmux(self, *arguments: str) -> str:
        return subprocess.check_output([*self.command, *arguments], env=self.environment, timeout=LONGEST_RUN).decode()

    def press(self, *keys: str) -> None:
        """Names of keys, or text."""
        self.tmux("send-keys", "--", *keys)

    def text(self, *flags: str) -> str:
        return self.tmux("capture-pane", "-p", *flags)

    def shows(self, *parts: str, without: str | None = None) -> str:
        return eventually(
            self.text, lambda text: all(part in text for part in parts) and (without is None or without not in text)
        )

    def resize(self, columns: int, lines: int) -> None:
        self.tmux("resize-window", "-x", str(columns), "-y", str(lines))

    def variable(self, name: str) -> str:
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()


@contextmanager
def terminal_running(command: list[str], environment: dict[str, str]) -> Iterator[Terminal]:
    """80 by 24."""
    # A test's own folder can be too long a path for a socket.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        terminal = Terminal(folder, environment | {"SHELL": "/bin/sh"})
        start = ["new-session", "-d", "-x", "80", "-y", "24", "exec " + shlex.join(command)]
        terminal.tmux("set-option", "-g", "status", "off", ";", *start)
        try:
            yield terminal
        finally:
            terminal.tmux("kill-server")
