"""Histories: the samples, and looking into one that is being written."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from harness.runner import DATA
from harness.tools import eventually

# The scenario mig on 27 February 2026, of which only minutes are left; then eventful, and shared, on 2 March.
SAMPLE = DATA / "history-v1.db"
# When that sample loses a GPU.
LOST = "2026-03-02 03:12:01"
# The scenario eventful on 2 March, in version 2. Then the clock steps forward by an hour, and events are dropped.
SAMPLE_2 = DATA / "history-v2.db"
# An H100 on which tests/gpu/programs/train_until_full.py ran out of memory.
OUT_OF_MEMORY = DATA / "history-h100.db"
UNITS_HISTORY = "var/lib/gpufacts/history.db"
UTC = {"TZ": "UTC"}


def rows(path: Path, sql: str) -> list[Any]:
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(sql).fetchall()


def changed(folder: Path, *statements: str, sample: Path = SAMPLE) -> Path:
    """A copy of a sample."""
    path = folder / "changed.db"
    shutil.copyfile(sample, path)
    with closing(sqlite3.connect(path)) as database, database:
        for statement in statements:
            database.execute(statement)
    return path


def recordings(path: Path) -> list[tuple[int, int]]:
    """Each unbroken run's start and stop; none while the file cannot be read."""
    try:
        return rows(path, "SELECT start, stop FROM recordings ORDER BY id")
    except sqlite3.DatabaseError:
        return []


def recorded_seconds(path: Path) -> int:
    return sum(stop - start for start, stop in recordings(path))


def wait_for_event(path: Path, condition: str) -> None:
    eventually(lambda: recordings(path) and rows(path, f"SELECT * FROM events WHERE {condition}"))
