"""`serve --history`: what it records."""

import shutil
from functools import partial

import pytest

from harness.exporter import serving, xids_again_and_again
from harness.history import SAMPLE, UTC, changed, recordings, rows, wait_for_event
from harness.tools import eventually


def events_in_a_copy(gpufacts, path, name, suffixes):
    for suffix in suffixes:
        shutil.copy(f"{path}{suffix}", path.with_name(f"{name}{suffix}"))
    return gpufacts("history", "--from", name, code=None).out


def test_it_records_what_happens_while_others_read(gpufacts, tmp_path):
    path = tmp_path / "history.db"
    host = gpufacts.host("busy", xids_again_and_again(31) + "\n!file /dev/kmsg = 5,0,0,-;Linux version 6.8.0")
    with serving(host, "--history", str(path)):
        wait_for_event(path, "id = 'xid'")
        assert path.stat().st_mode & 0o777 == (tmp_path / "history.db-wal").stat().st_mode & 0o777 == 0o600
        assert (
            "another program is writing" in gpufacts("serve", "--listen", "127.0.0.1:0", "--history", path, code=2).err
        )
        live, recorded = gpufacts("--json", on="busy").gpu, gpufacts("--json", "--from", path).gpu
        # Only status reads the kernel's log.
        for gpu in live, recorded:
            del gpu["unavailable"]["availability.warning"]
        assert {key: value for key, value in recorded.items() if key != "processes"} == {
            key: value for key, value in live.items() if key != "processes"
        }
        assert [one["command"] for one in recorded["processes"]] == [one["command"] for one in live["processes"]]
        assert gpufacts("diff", path, on="busy").line("No difference")
        # Copies of a file in use, as people make them, leave nothing beside themselves.
        # One that is made in the midst of a write may be torn.
        for name, suffixes in [("alone", [""]), ("logged", ["", "-wal"])]:
            eventually(
                partial(events_in_a_copy, gpufacts, path, name, suffixes),
                lambda events: "1251 (python train.py --epochs 3) of root" in events,
            )
            assert len(list(tmp_path.glob(f"{name}*"))) == len(suffixes)
    assert list(tmp_path.glob("history.db*")) == [path]
    root = gpufacts("usage", "--from", path, "--json").json["rows"][0]
    assert (root["user"], root["energy"] / root["gpu_seconds"]) == ("root", pytest.approx(642.5, rel=0.02))


def test_it_goes_on_in_a_file_of_the_first_version(gpufacts, tmp_path):
    path = changed(tmp_path)
    with serving(gpufacts.host("busy"), "--history", str(path)):
        eventually(lambda: len(recordings(path)) > 3)
    assert rows(path, "PRAGMA user_version") == [(2,)]
    for flags in [[], ["--redact"]]:
        old, now = (
            gpufacts("history", "--json", *flags, "--from", one, env=UTC).json["events"] for one in (SAMPLE, path)
        )
        # The file goes by its host's last name.
        assert [one | {"host": ""} for one in now[: len(old)]] == [one | {"host": ""} for one in old]
    assert "Process 1251 was already running" in [one["message"] for one in now]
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
