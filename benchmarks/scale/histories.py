"""Histories of 8 GPUs and 12 processes.

The real writer records the last 25 hours. Each day before is a copy of the minutes and events of a recorded one.
"""

import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from costs import BINARY, BUILD, Row, cpu_seconds, shell_for_ssh

HOUR, DAY = 3600, 86400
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
PLAIN_EVENTS = "SELECT * FROM events ORDER BY time"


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


def copies_on_nodes(history: Path, count: int) -> list[Path]:
    paths = [history.with_name(f"node{number:02}.db") for number in range(count)]
    for path in paths:
        with closing(sqlite3.connect(shutil.copy(history, path))) as database, database:
            name = "(SELECT id FROM fact_keys WHERE field = 'host.name')"
            database.execute(f"UPDATE fact_values SET value = ?, reason = NULL WHERE fact = {name}", [path.stem])
    return paths


def rows(scale: int, folder: Path) -> Iterator[Row]:
    """A history of 9 and of 90 days, and a day of 3 and of 30 nodes."""
    day, days = folder / "day.db", 9 * scale
    subprocess.run([BUILD / "generate_history", day, str(DAY + HOUR)], stdout=subprocess.DEVNULL, check=True)
    path = Path(shutil.copy(day, folder / "days.db"))
    extend(path, days)
    for command, query in [("history", PLAIN_EVENTS), ("usage", PLAIN_USAGE)]:
        peer = ("the sqlite3 shell", cpu_seconds("sqlite3", path, query))
        yield Row(command, cpu_seconds(BINARY, command, "--from", path, codes=(0, 1)), peer)
    for words in ["history --json", "history --since 1d", f"history --report {folder}/report.html", "usage --by job"]:
        seconds = cpu_seconds(BINARY, *words.split(), "--from", path, codes=(0, 1))
        yield Row(words.removesuffix(f" {folder}/report.html"), seconds)
    yield Row("status --at the first day", cpu_seconds(BINARY, "--from", path, "--at", f"{days - 1}d"))

    nodes = copies_on_nodes(day, 3 * scale)
    on_hosts = ["--hosts", f"node[1-{len(nodes)}]", "--from", str(day)]
    for words in ["history", "usage --by job"]:
        yield Row(f"{words} of the nodes' files", cpu_seconds(BINARY, *words.split(), "--from", *nodes, codes=(0, 1)))
        seconds = cpu_seconds(BINARY, *words.split(), *on_hosts, environment=shell_for_ssh(folder), codes=(0, 1))
        yield Row(f"{words} --hosts", seconds)
