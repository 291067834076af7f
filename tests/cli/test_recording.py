"""`serve --history`: what it records, and that no trouble with the file stops the metrics or loses the past."""

import random
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness.exporter import serving, xids_again_and_again
from harness.history import SAMPLE, recordings, rows, wait_for_event
from harness.host import BINARY, STANDIN
from harness.runner import IS_SANITIZED
from harness.tools import eventually

# These wait for many seconds or preload a library, and run no code that the others do not.
only_in_the_release_build = pytest.mark.skipif(
    IS_SANITIZED, reason="it is slow, or a sanitizer must be the first library"
)


def assert_metrics_are_fresh(exporter):
    eventually(exporter.scrape, lambda now: now.values("gpufacts_sample_age_seconds")[0] < 2)


def with_troubles(gpufacts, folder):
    host = gpufacts.host("busy")
    folder.mkdir()
    host.environment |= {"LD_PRELOAD": str(STANDIN / "troubles/libtroubles.so"), "STANDIN_TROUBLES": str(folder)}
    return host


def test_it_records_what_happens_while_others_read(gpufacts, tmp_path):
    path = tmp_path / "history.db"
    host = gpufacts.host("busy", xids_again_and_again(31) + "\n!file /dev/kmsg = 5,0,0,-;Linux version 6.8.0")
    with serving(host, "--history", str(path)) as exporter:
        wait_for_event(path, "id = 'xid'")
        assert path.stat().st_mode & 0o777 == (tmp_path / "history.db-wal").stat().st_mode & 0o777 == 0o600
        assert (
            "another program is writing" in gpufacts("serve", "--listen", "127.0.0.1:0", "--history", path, code=2).err
        )
        live, recorded = gpufacts("--json", on="busy").gpu, gpufacts("--json", "--from", path, "--at", "now").gpu
        assert {key: value for key, value in recorded.items() if key != "processes"} == {
            key: value for key, value in live.items() if key != "processes"
        }
        assert [one["command"] for one in recorded["processes"]] == [one["command"] for one in live["processes"]]
        assert gpufacts("diff", path, on="busy").line("No difference")
        # Copies of a file in use, as people make them, leave nothing beside themselves.
        for name, suffixes in [("alone", [""]), ("logged", ["", "-wal"])]:
            for suffix in suffixes:
                shutil.copy(f"{path}{suffix}", tmp_path / f"{name}{suffix}")
            assert gpufacts("history", "--from", name).line(
                "process_start", "1251 (python train.py --epochs 3) of root"
            )
            assert len(list(tmp_path.glob(f"{name}*"))) == len(suffixes)
        assert_metrics_are_fresh(exporter)
    assert list(tmp_path.glob("history.db*")) == [path]
    root = gpufacts("usage", "--from", path, "--json").json["rows"][0]
    assert (root["user"], root["energy"] / root["gpu_seconds"]) == ("root", pytest.approx(642.5, rel=0.02))


def test_it_goes_on_in_a_file_of_the_first_version(gpufacts, tmp_path):
    path = shutil.copy(SAMPLE, tmp_path / "old.db")
    with serving(gpufacts.host("busy"), "--history", str(path)):
        eventually(lambda: len(recordings(path)) == 4)
    assert gpufacts("--from", path, "--at", "2026-03-02T03:12:02Z", "-i", "6").line("5100", "train.py")
    assert gpufacts("--from", path, "--json").gpu["processes"][0]["pid"] == 1251


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--history", "no/such/folder.db"], "No such file"),
        (["--history", "."], "a regular file"),
        (["--history", "new.db", "--history-size", "100"], "a size of 4M or more"),
        (["--history", "new.db", "--idle-after", "5"], "10s or more"),
        (["--history-size", "1G"], "needs --history"),
        (["--on-event", " "], "takes a command"),
    ],
)
def test_bad_options_are_refused_and_leave_no_file(gpufacts, tmp_path, words, message):
    assert message in gpufacts("serve", "--listen", "127.0.0.1:0", *words, code=2).err
    assert not (tmp_path / "new.db").exists()


def test_a_damaged_file_stops_no_metrics_and_a_new_one_follows_it(gpufacts, tmp_path):
    path = tmp_path / "history.db"
    path.write_bytes(SAMPLE.read_bytes()[:100_000])
    with serving(gpufacts.host("busy"), "--history", str(path)) as exporter:
        assert "move it away" in exporter.process.stderr.readline()
        assert_metrics_are_fresh(exporter)
        assert path.rename(tmp_path / "damaged.db").read_bytes() == SAMPLE.read_bytes()[:100_000]
        eventually(lambda: recordings(path))
        path.rename(tmp_path / "moved.db")
        eventually(lambda: recordings(path))
    assert recordings(path)[0][0] - recordings(tmp_path / "moved.db")[-1][1] in range(3)


@only_in_the_release_build
def test_each_trouble_leaves_a_gap_with_its_cause_and_the_metrics_go_on(gpufacts, tmp_path):
    def in_trouble(name, host):
        path, troubles = tmp_path / f"{name}.db", tmp_path / name
        with serving(host, "--history", str(path)) as exporter, closing(sqlite3.connect(path)) as other:
            eventually(lambda: recordings(path))
            if name == "lock":
                other.execute("BEGIN EXCLUSIVE")
            elif name in {"forward", "back"}:
                time.sleep(2)
                (troubles / "clock").write_text("3600" if name == "forward" else "-3")
            else:
                (troubles / name).touch()
            for _ in range(13):
                time.sleep(1)
                assert_metrics_are_fresh(exporter)
            other.rollback()
            (troubles / name).unlink(missing_ok=True)
        assert rows(path, "PRAGMA integrity_check") == [("ok",)]
        assert recordings(path)[-1][1] - recordings(path)[0][0] > 10
        return [message for (message,) in rows(path, "SELECT message FROM events WHERE id = 'not_recorded'")]

    expected = {
        "lock": "locked the file",
        "disk": "the disk is full",
        "forward": "stepped forward",
        "back": "went back",
    }
    with ThreadPoolExecutor(6) as pool:
        gaps = {
            name: pool.submit(in_trouble, name, with_troubles(gpufacts, tmp_path / name))
            for name in [*expected, "slow", "tight"]
        }
    for name, cause in expected.items():
        assert any(cause in message for message in gaps[name].result()), gaps[name].result()
    # These two lose nothing. A busy machine may still hold serve up for a second.
    for name in ["slow", "tight"]:
        assert all("held up" in message for message in gaps[name].result()), gaps[name].result()


@only_in_the_release_build
def test_a_killed_serve_loses_at_most_ten_seconds(gpufacts, tmp_path):
    def lost_seconds(number, host):
        path = tmp_path / f"{number}.db"
        command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--history", path]
        with subprocess.Popen(command, env=host.environment, stderr=subprocess.DEVNULL) as serve:
            eventually(lambda: recordings(path))
            time.sleep(number * 1.3)
            serve.kill()
            killed = time.time()
        return killed - recordings(path)[-1][1]

    with ThreadPoolExecutor(10) as pool:
        assert max(pool.map(lost_seconds, range(10), [gpufacts.host("busy") for _ in range(10)])) <= 10
    with serving(gpufacts.host("busy"), "--history", str(tmp_path / "0.db")):
        wait_for_event(tmp_path / "0.db", "message LIKE '%serve ended without warning%'")


@only_in_the_release_build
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
            runs = recordings(path)
            assert runs[-1][1] > int(written[-1])
            seconds = sum(stop - start for start, stop in runs)
            counts = "SELECT count(*) FROM gpu_seconds UNION ALL SELECT sum(seconds) FROM gpu_minutes"
            assert rows(path, counts) == [(8 * seconds,)] * 2
            assert rows(path, "PRAGMA quick_check") == [("ok",)]
