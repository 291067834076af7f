"""No trouble with its file, its disk or the clock stops `serve --history` for good, or stops its metrics.

What follows from the length of a trouble is tested in replayed time, in tests/unit/app/history_trouble_test.cpp.
"""

import os
import random
import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import pytest

from harness.exporter import serving, xids_again_and_again
from harness.history import SAMPLE, SAMPLE_2, changed, recorded_seconds, recordings, rows, wait_for_event
from harness.host import BINARY, STANDIN
from harness.runner import IS_SANITIZED, LONGEST_RUN
from harness.tools import eventually

MIB = 2**20


class Troubles:
    """See tests/standin/troubles.cpp."""

    def __init__(self, gpufacts, folder):
        self.gpufacts, self.folder = gpufacts, folder
        folder.mkdir()
        self.environment = {"LD_PRELOAD": str(STANDIN / "troubles/libtroubles.so"), "STANDIN_TROUBLES": str(folder)}

    def host(self, plus=""):
        host = self.gpufacts.host("busy", plus)
        host.environment |= self.environment
        return host

    def begin(self, name, value=""):
        (self.folder / "draft").write_text(str(value))
        (self.folder / "draft").replace(self.folder / name)

    def end(self, name):
        (self.folder / name).unlink(missing_ok=True)


@pytest.fixture
def troubles(gpufacts, tmp_path):
    if IS_SANITIZED:
        pytest.skip("a sanitizer must be the first library")
    return Troubles(gpufacts, tmp_path / "troubles")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk/history.db"


@contextmanager
def killed_in_the_end(host, path):
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--history", path]
    with subprocess.Popen(command, env=host.environment, stderr=subprocess.DEVNULL) as serve:
        try:
            yield
        finally:
            serve.kill()


def wait_until_told(exporter, words):
    watchdog = threading.Timer(LONGEST_RUN, exporter.process.terminate)
    watchdog.start()
    try:
        assert any(words in line for line in exporter.process.stderr), f"serve never said: {words}"
    finally:
        watchdog.cancel()


def assert_sampling_goes_on(exporter):
    before = eventually(lambda: exporter.scrape().values("gpufacts_energy_joules_total"))
    eventually(lambda: exporter.scrape().values("gpufacts_energy_joules_total"), lambda now: now > before)


def wait_for_a_write(path):
    before = recordings(path)[-1:]
    eventually(lambda: recordings(path)[-1:] not in ([], before))


def test_a_damaged_file_stops_no_metrics_and_a_new_one_follows_it(gpufacts, tmp_path, path):
    path.write_bytes(SAMPLE.read_bytes()[:100_000])
    with serving(gpufacts.host("busy"), "--history", str(path)) as exporter:
        wait_until_told(exporter, "move it away")
        assert_sampling_goes_on(exporter)
        assert path.rename(tmp_path / "damaged.db").read_bytes() == SAMPLE.read_bytes()[:100_000]
        eventually(lambda: recordings(path))


@pytest.mark.parametrize("way", ["truncated", "removed", "renamed"])
def test_a_new_history_begins_when_the_file_is_rotated(gpufacts, tmp_path, path, way):
    with serving(gpufacts.host("busy", xids_again_and_again(31)), "--history", str(path)) as exporter:
        first = eventually(lambda: recordings(path))[0]
        if way == "truncated":
            os.truncate(path, 0)
        elif way == "removed":
            path.unlink()
        else:
            path.rename(tmp_path / "history.db.1")
            path.touch()
        wait_until_told(exporter, "a new history begins")
        assert eventually(lambda: recordings(path))[0][0] >= first[1]
        assert gpufacts("--from", path).line("1251", "train.py")
    assert (rows(path, "PRAGMA integrity_check"), path.stat().st_mode & 0o777) == ([("ok",)], 0o600)
    assert way != "renamed" or recordings(tmp_path / "history.db.1")[-1][1] <= recordings(path)[0][0]


@pytest.mark.parametrize(
    ("name", "cause"), [("lock", "locked the file"), ("disk", "disk is full"), ("tight", "disk is full"), ("slow", "")]
)
def test_the_metrics_outlast_each_trouble_and_recording_follows_it(troubles, path, name, cause):
    # Under "tight", only a file that has to grow fails.
    crowd = "compute_processes = " + " ".join(f"{pid}:1048576" for pid in range(100))
    with serving(troubles.host(crowd), "--history", str(path)) as exporter:
        eventually(lambda: recordings(path))
        with closing(sqlite3.connect(path, timeout=LONGEST_RUN)) as other:
            other.execute("BEGIN EXCLUSIVE") if name == "lock" else troubles.begin(name)
            if cause:
                wait_until_told(exporter, cause)
            assert_sampling_goes_on(exporter)
        troubles.end(name)
        if cause:
            wait_until_told(exporter, "again")
        else:
            wait_for_a_write(path)
    assert rows(path, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("errors", [["1970", 0], [0, "1970", 0], [0, 3600]], ids=str)
def test_a_wrong_clock_adds_no_hours(gpufacts, troubles, path, errors):
    # A day back, so that nothing is recorded in the future.
    shifts = [60 - int(time.time()) if error == "1970" else error - 86400 for error in errors]
    troubles.begin("clock", shifts[0])
    start = time.monotonic()
    with serving(troubles.host(xids_again_and_again(31)), "--history", str(path)):
        for shift in shifts:
            troubles.begin("clock", shift)
            eventually(
                lambda: recordings(path)[-1:],
                lambda last, shift=shift: last and abs(last[0][1] - time.time() - shift) < 1800,
            )
    usage = gpufacts("usage", "--from", path, "--json").json
    assert recorded_seconds(path) <= usage["gpu_seconds"] <= time.monotonic() - start + 2 * len(errors)
    assert gpufacts("usage", "--from", path).line("the clock jumped over it")
    assert gpufacts("history", "--from", path).line("not_recorded", "The clock stepped forward")


def test_a_failure_is_kept_among_2400_processes_that_start_in_its_second(gpufacts, path):
    def crowd(gpu):
        return f"[gpu {gpu}]\ncompute_processes = " + " ".join(
            f"{pid}:1048576" for pid in range(10_000 + gpu, 12_400, 8)
        )

    host = gpufacts.host("nvswitch", "\n".join([*map(crowd, range(8)), xids_again_and_again(79)]))
    counted = "SELECT total(CASE id WHEN 'dropped' THEN count ELSE id = 'process_start' END) FROM events"
    with serving(host, "--history", str(path)):
        wait_for_event(path, "id = 'xid'")
        eventually(lambda: rows(path, counted)[0][0] >= 2400)
    assert gpufacts("history", "--from", path).line("Xid 79")


def fill_with_old_minutes(path, size):
    """Copies one of its rows to 8 GPUs, for as many earlier hours as it takes."""
    with closing(sqlite3.connect(path)) as database, database:
        ((start,),) = database.execute("SELECT min(time) FROM packed_host_minutes")
        columns = ", ".join(
            f'"{row[1]}"' for row in list(database.execute("PRAGMA table_info(packed_gpu_minutes)"))[2:]
        )
        database.execute(f"CREATE TEMP TABLE model AS SELECT {columns} FROM packed_gpu_minutes WHERE mig = -1 LIMIT 1")
        while database.execute("PRAGMA page_count").fetchone()[0] * 4096 < size:
            start -= 3600
            database.execute(
                "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 479) "
                "INSERT INTO packed_gpu_minutes SELECT ? + i / 8 * 60, i % 8, model.* FROM n, model",
                [start],
            )
        database.execute("UPDATE recordings SET start = ? WHERE id = 1", [start])


@pytest.mark.parametrize("sample", [SAMPLE, SAMPLE_2], ids=["version 1", "version 2"])
@pytest.mark.parametrize("limit", ["disk", "quota"])
def test_a_lower_cap_shrinks_a_file_on_a_tight_disk(troubles, path, sample, limit):
    changed(path.parent, sample=sample).rename(path)
    fill_with_old_minutes(path, 22 * MIB)
    failures = rows(path, "SELECT time, message FROM events WHERE severity = 'fail'")
    troubles.begin("capacity", path.stat().st_blocks * 512 + 300 * 1024)
    if limit == "quota":
        troubles.begin("quota")
    with serving(troubles.host(), "--history", str(path), "--history-size", "6M") as exporter:
        eventually(lambda: path.stat().st_size <= 6 * MIB)
        wait_for_event(path, "id = 'dropped' AND subject = 'samples'")
    assert limit == "quota" or not (troubles.folder / "filled").exists()
    assert [line for line in exporter.log if "cannot" in line] == []
    assert path.stat().st_size > 3 * MIB
    assert rows(path, "PRAGMA integrity_check") == [("ok",)]
    assert rows(path, "SELECT time, message FROM events WHERE severity = 'fail'") == failures


def test_a_file_that_is_moved_off_a_full_disk_is_whole_and_its_log_is_kept(troubles, tmp_path, path):
    crowd = "compute_processes = " + " ".join(f"{pid}:1048576" for pid in range(100))
    moved = tmp_path / "moved.db"
    with serving(troubles.host(crowd), "--history", str(path)) as exporter:
        eventually(lambda: recordings(path))
        troubles.begin("tight")
        wait_until_told(exporter, "disk is full")
        written = recordings(path)[-1][1]
        shutil.copy(path, moved)
        path.unlink()
        wait_until_told(exporter, "history.db.old-wal")
        troubles.end("tight")
        wait_for_event(path, "id = 'dropped' AND subject = 'log'")
    shutil.copy(moved, tmp_path / "alone.db")
    assert rows(tmp_path / "alone.db", "PRAGMA integrity_check") == [("ok",)]
    path.with_name("history.db.old-wal").rename(tmp_path / "moved.db-wal")
    assert recordings(moved)[-1][1] >= written


def test_recording_goes_on_in_another_history_that_is_copied_over_it(gpufacts, path):
    with serving(gpufacts.host("busy", xids_again_and_again(31)), "--history", str(path)) as exporter:
        eventually(lambda: recordings(path))
        # The lock keeps the copy from meeting a checkpoint.
        with closing(sqlite3.connect(path, timeout=LONGEST_RUN)) as other:
            other.execute("BEGIN EXCLUSIVE")
            wait_until_told(exporter, "locked the file")
            shutil.copyfile(SAMPLE, path)
            wait_until_told(exporter, "was overwritten")
    assert recordings(path)[:-1] == recordings(SAMPLE)
    assert rows(path, "PRAGMA integrity_check") == [("ok",)]


def test_each_write_is_flushed_though_a_reader_holds_a_transaction(troubles, path):
    with serving(troubles.host(xids_again_and_again(31)), "--history", str(path)):
        eventually(lambda: recordings(path))
        with closing(sqlite3.connect(path)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM recordings").fetchall()
            wait_for_a_write(path)
            troubles.begin("flushes")
            # The first of these may have been flushed already.
            for _ in range(4):
                wait_for_a_write(path)
            assert (troubles.folder / "flushes").stat().st_size >= 3


@pytest.mark.parametrize(("magic", "name"), [("6969", "NFS"), ("0bd00bd0", "Lustre"), ("65735546", "fuse.sshfs")])
def test_on_a_network_file_system_it_says_why_it_cannot_record(gpufacts, troubles, path, magic, name):
    troubles.begin("type", magic)
    device = path.parent.stat().st_dev
    mounts = (
        f"!file /proc/self/mountinfo = 36 35 {os.major(device)}:{os.minor(device)} / /mnt rw - fuse.sshfs ada@a: rw"
    )
    words = ["serve", "--listen", "127.0.0.1:0", "--history", path]
    refusal = gpufacts(*words, plus=mounts, env=troubles.environment, code=2).err
    assert f"a network file system ({name})" in refusal
    assert "choose a local disk" in refusal
    assert not path.exists()


def test_over_a_network_a_history_is_read_unless_it_is_being_recorded(gpufacts, troubles, path):
    troubles.begin("type", "6969")
    with killed_in_the_end(gpufacts.host("busy"), path):
        eventually(lambda: recordings(path))
        assert "over NFS" in gpufacts("history", "--from", path, env=troubles.environment, code=2).err
    assert gpufacts("history", "-v", "--from", path, env=troubles.environment).line("process_start", "1251")


def test_a_killed_serve_keeps_what_it_wrote_and_the_next_says_how_it_ended(troubles, path):
    with killed_in_the_end(troubles.host(), path):
        written = eventually(lambda: recordings(path))[0]
    troubles.begin("clock", 60)
    with serving(troubles.host(), "--history", str(path)):
        wait_for_event(path, "message LIKE '%without warning%'")
    assert recordings(path)[0] >= written


@pytest.mark.skipif(IS_SANITIZED, reason="it is slow, and runs no code that the others do not")
def test_a_writer_that_is_killed_at_any_moment_leaves_a_whole_file(tmp_path):
    """serve writes for a thousandth of its time, so this kills a program that does nothing else."""
    chance = random.Random(1)
    for number in range(300):
        # The first kill of each file comes while it is being made.
        path, is_new = tmp_path / f"{number // 10}.db", number % 10 == 0
        with subprocess.Popen(
            [BINARY.with_name("generate_history"), path, "86400", "2"], stdout=subprocess.PIPE
        ) as writer:
            written = [] if is_new else [writer.stdout.readline()]
            time.sleep(chance.uniform(0, 0.02))
            writer.kill()
            written += writer.stdout.readlines()
        assert writer.returncode == -9
        reader = subprocess.run([BINARY, "--from", path], capture_output=True, text=True, check=False)
        assert reader.returncode == 0 or (not written and "damaged" not in reader.stderr), reader.stderr
        if written:
            assert recordings(path)[-1][1] > int(written[-1])
            counts = "SELECT count(*) FROM gpu_seconds UNION ALL SELECT sum(seconds) FROM gpu_minutes"
            assert rows(path, counts) == [(8 * recorded_seconds(path),)] * 2
            assert rows(path, "PRAGMA quick_check") == [("ok",)]
