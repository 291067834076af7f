#!/usr/bin/env python3
"""Size and speed of histories of 8 GPUs and 12 processes. Needs build/generate_history, and no GPU.

The real writer records the last 25 hours. Each day before is a copy of the minutes and events of a recorded one.
"""

import argparse
import os
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

HOUR, DAY = 3600, 86400
ROUNDS = 11
NODES = 32
# What each table's copy must shift: times by the days, and ids so that each day has jobs of its own.
SHIFTS = {
    "packed_host_minutes": {"time": "time - :seconds"},
    "packed_gpu_minutes": {"time": "time - :seconds"},
    "packed_process_minutes": {"time": "time - :seconds", "process": "process + :ids"},
    "usage": {"time": "time - :seconds", "holder": "holder + :ids"},
    "events": {"time": "time - :seconds"},
    "fact_values": {"time": "time - :seconds"},
    "processes": {"id": "id + :ids", "last_seen": "last_seen - :seconds", "began": "began - :seconds"},
    "holders": {"id": "id + :ids", "job": "job || '.' || :ids"},
}
IDS_IN_A_DAY = 1000
PLAIN_USAGE = "SELECT user, total(gpu_seconds) FROM usage JOIN holders ON id = holder WHERE span = 60 GROUP BY user"


def extend(path: Path, days: int) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        (first,) = database.execute("SELECT min(start) FROM recordings").fetchone()
        start = first - first % HOUR
        for table, shifts in SHIFTS.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            rows = f"time < {start + DAY}" if "time" in columns else "true"
            rows += " AND span > 1" if table == "usage" else ""
            database.execute(f"CREATE TEMP TABLE day_of_{table} AS SELECT * FROM {table} WHERE {rows}")
            shifted = ", ".join(shifts.get(name, f'"{name}"') for name in columns)
            for back in range(days - 1, 0, -1):
                values = {"seconds": back * DAY, "ids": back * IDS_IN_A_DAY}
                database.execute(f"INSERT OR IGNORE INTO {table} SELECT {shifted} FROM day_of_{table}", values)
        database.execute("UPDATE recordings SET start = start - ?", [(days - 1) * DAY])


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def plain_usage(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.execute(PLAIN_USAGE).fetchall()


def time_a_cluster(week: Path, build: Path) -> None:
    """In place of ssh, a shell runs each host's part on this machine, so the time is all gpufacts' own."""
    folder = week.parent
    paths = [folder / f"node{number:02}.db" for number in range(NODES)]
    for path in paths:
        with closing(sqlite3.connect(shutil.copy(week, path))) as database, database:
            name = "(SELECT id FROM fact_keys WHERE field = 'host.name')"
            database.execute(f"UPDATE fact_values SET value = ?, reason = NULL WHERE fact = {name}", [path.stem])
    (folder / "ssh").write_text("#!/bin/sh\nexec sh\n")
    (folder / "ssh").chmod(0o755)
    environment = os.environ | {"PATH": f"{folder}:{build.resolve()}:{os.environ['PATH']}"}
    sources: dict[str, list[str | Path]] = {
        "files": ["--from", *paths],
        "hosts": ["--hosts", f"node[1-{NODES}]", "--from", week],
    }
    for command in (["usage", "--by", "job"], ["history"]):
        for source, words in sources.items():
            run = partial(subprocess.run, [build / "gpufacts", *command, *words], env=environment, check=True)
            name = f"{' '.join(command)}, {NODES} {source}"
            print(f"  {name:<30}{milliseconds(partial(run, stdout=subprocess.DEVNULL)):8.1f} ms")
    for path in paths:
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", default="build", type=Path)
    build = parser.parse_args().build

    def gpufacts(*words: str | Path) -> None:
        subprocess.run([build / "gpufacts", *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)

    with tempfile.TemporaryDirectory() as folder:
        recorded, snapshot = Path(folder, "recorded.db"), Path(folder, "snapshot.json")
        subprocess.run([build / "generate_history", recorded, str(DAY + HOUR)], stdout=subprocess.DEVNULL, check=True)
        gpufacts("snapshot", "--from", recorded, "-o", snapshot)
        for days in (7, 9, 90):
            path = Path(shutil.copy(recorded, Path(folder, f"{days}.db")))
            extend(path, days)
            print(f"{days} days: {path.stat().st_size / 1e6:.1f} MB")
            cases: dict[str, Callable[[], object]] = {
                "usage --since 7d": partial(gpufacts, "usage", "--from", path, "--since", "7d"),
                "usage of it all": partial(gpufacts, "usage", "--from", path),
                "  peer: SQL over its minutes": partial(plain_usage, path),
                "--at 2h": partial(gpufacts, "--from", path, "--at", "2h"),
                "--at its first day": partial(gpufacts, "--from", path, "--at", f"{days - 1}d"),
                "  peer: --from a snapshot": partial(gpufacts, "--from", snapshot),
                "history --since 1d": partial(gpufacts, "history", "--from", path, "--since", "1d"),
            }
            for name, work in cases.items():
                print(f"  {name:<30}{milliseconds(work):8.1f} ms")
            if days == 7:
                time_a_cluster(path, build)
            path.unlink()


if __name__ == "__main__":
    main()
