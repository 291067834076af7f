"""`serve` and `top` while they run."""

import http.client
import http.server
import multiprocessing
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from costs import BINARY, Environment, Row, machine_of, stand_in

SCRAPES = 500
SECONDS_TO_SETTLE, WATCHED_SECONDS = 12, 8


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    # As gpufacts does: keep the connection, and send at once.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def static_file(content: bytes, folder: Path) -> Iterator[tuple[int, int]]:
    """Gives its port and PID. As another process, it does not share the client's interpreter lock."""
    (folder / "metrics").write_bytes(content)
    with http.server.HTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=str(folder))) as server:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        process.start()
        try:
            assert process.pid is not None
            yield server.server_port, process.pid
        finally:
            process.terminate()
            process.join()


@contextmanager
def running(machine: Environment, *words: str | Path) -> Iterator[subprocess.Popen[str]]:
    command = [BINARY, *words]
    with subprocess.Popen(
        command, env=machine, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def cpu_seconds_of(pid: int) -> float:
    """From the process's own clock, since /proc counts only whole ticks."""
    return time.clock_gettime((~pid << 3) | 2)


def cpu_in_a_second(process: subprocess.Popen[str]) -> float:
    time.sleep(SECONDS_TO_SETTLE)
    before = cpu_seconds_of(process.pid)
    time.sleep(WATCHED_SECONDS)
    return (cpu_seconds_of(process.pid) - before) / WATCHED_SECONDS


def scrape(connection: http.client.HTTPConnection) -> bytes:
    connection.request("GET", "/metrics")
    response = connection.getresponse()
    if response.status != 200 or response.will_close:
        raise SystemExit(f"a scrape gave status {response.status}, or did not keep the connection")
    return response.read()


def cpu_of_a_scrape(connection: http.client.HTTPConnection, server: int) -> float:
    before = cpu_seconds_of(server)
    scrape(connection)
    # The server's clock is up to date once it sleeps again.
    time.sleep(0.002)
    return cpu_seconds_of(server) - before


def scrapes(name: str, machine: Environment, folder: Path) -> Row:
    with running(machine, "serve", "--listen", "127.0.0.1:0") as serve:
        assert serve.stderr is not None
        port = next(int(found[1]) for line in serve.stderr if (found := re.search(r":(\d+)/metrics", line)))
        time.sleep(SECONDS_TO_SETTLE)
        with (
            closing(http.client.HTTPConnection("127.0.0.1", port)) as ours,
            static_file(scrape(ours), folder) as (peers_port, peers_pid),
            closing(http.client.HTTPConnection("127.0.0.1", peers_port)) as peer,
        ):
            turns = [(cpu_of_a_scrape(ours, serve.pid), cpu_of_a_scrape(peer, peers_pid)) for _ in range(SCRAPES)]
    seconds, peers_seconds = map(statistics.median, zip(*turns, strict=True))
    return Row(name, seconds, ("a file from http.server", peers_seconds))


def rows(scale: int, folder: Path) -> Iterator[Row]:
    """Each second of watching 8 GPUs with 100 and 1,000 idle processes, and a scrape."""
    idle = "[all]\nprocess_work =\nnvmlDeviceGetUtilizationRates = 0 0\ngpm(1-2) = 0"
    crowded = stand_in(8, 100 * scale, folder / "crowded", idle)
    serve: list[str | Path] = ["serve", "--listen", "127.0.0.1:0"]
    commands: dict[str, list[str | Path]] = {
        "serve": serve,
        "serve --history, with idle holders": [*serve, "--history", folder / "history.db", "--idle-after", "10s"],
        "top --json": ["top", "--json"],
    }
    for name, words in commands.items():
        with running(crowded, *words) as process:
            yield Row(name, cpu_in_a_second(process))
    yield scrapes("a scrape of 8 GPUs", crowded, folder)
    yield scrapes("a scrape of 8 and of 72 GPUs", machine_of(scale, folder / "machine"), folder)
