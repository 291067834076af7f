"""Paths, and files that pass between the two systems."""

import json
import re
import sqlite3
import urllib.request
from contextlib import closing, contextmanager

import pytest

from harness.runner import DATA
from harness.tools import eventually
from harness.wine import DESKTOP, HELPER, windows_path

NAME = "Zoë 数据 😀"


def test_names_in_unicode(windows, tmp_path):
    (tmp_path / NAME).mkdir()
    windows("snapshot", "-o", f"{NAME}\\{NAME}.json")
    assert windows("--from", windows_path(tmp_path / NAME / f"{NAME}.json")).line("RTX 2080 SUPER")
    assert [file.name for file in (tmp_path / NAME).iterdir()] == [f"{NAME}.json"]
    assert "No such file" in windows("--from", f"{NAME}.txt", code=2).err


@pytest.mark.parametrize(
    ("path", "words"),
    [("none\\a.json", "No such file"), (".", "Is a directory"), ("a?.json", "Invalid"), ("at-12:30.json", "Invalid")],
)
def test_a_bad_output_is_named(windows, path, words):
    assert words in windows("snapshot", "-o", path, code=2).err


def test_an_output_replaces_a_longer_file_or_goes_nowhere(windows, tmp_path):
    (tmp_path / "a.json").write_text(10**6 * "x")
    windows("snapshot", "-o", "a.json")
    assert json.loads((tmp_path / "a.json").read_text())["format"] == "gpufacts.snapshot"
    assert windows("snapshot", "-o", "NUL").out == ""


def test_snapshots_and_runs_open_on_the_other_system(windows, linux, tmp_path):
    for writer, reader in [(windows, linux), (linux, windows)]:
        writer("snapshot", "-o", "a.json", on=DESKTOP)
        assert reader("snapshot", "--from", "a.json").json == json.loads((tmp_path / "a.json").read_text())
        writer("run", "--for", "0.5", "--json", "-o", "run.json", on=DESKTOP)
        assert (
            reader("profile", "--from", "run.json", "--json").json
            == writer("profile", "--from", "run.json", "--json").json
        )
    windows("snapshot", "-o", "b.json", on="t4")
    assert windows("diff", "a.json", "b.json", code=1).line("RTX 2080 SUPER", "T4")


@pytest.mark.parametrize(
    "name", ["bug-report.txt", "h100-smi.xml", "odd-machine.txt", "h200-smi-loop.txt.gz", "snapshot-v1.json"]
)
def test_a_saved_file_gets_the_same_verdict(windows, linux, name):
    ours, theirs = (
        one("check", "--from", "-", "--json", stdin=(DATA / name).read_bytes(), code=None) for one in (windows, linux)
    )
    assert (ours.code, ours.json) == (theirs.code, theirs.json)


@pytest.mark.parametrize("command", ["history", "usage"])
@pytest.mark.parametrize("name", ["history-v1.db", "history-h100.db"])
def test_a_history_from_linux_opens(windows, linux, command, name):
    assert (
        windows(command, "--from", DATA / name, "--json").json == linux(command, "--from", DATA / name, "--json").json
    )


def test_wildcards_are_expanded(windows):
    for name in "ab":
        windows("snapshot", "-o", f"{name}.json")
    assert windows("check", "--from", "*.json").line("2 machines")


@contextmanager
def serving(windows, *options, plus=""):
    with windows.running("serve", "--listen", "127.0.0.1:0", *options, plus=plus) as serve:
        yield int(re.findall(r":(\d+)/metrics", serve.stderr.readline())[0])


def recorded_seconds(windows, name):
    return windows("usage", "--from", name, "--json", code=None).out.count("gpu_seconds")


def test_serve_records_a_private_history_that_linux_reads(windows, linux, tmp_path):
    name = f"{NAME}.db"
    tmp_path.chmod(0o755)
    with serving(windows, "--history", name) as port:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
            assert "RTX 2080 SUPER" in answer.read().decode()
        eventually(lambda: recorded_seconds(windows, name))
        assert "another program" in windows("serve", "--listen", "127.0.0.1:0", "--history", name, code=2).err
        assert windows("serve", "--listen", f"127.0.0.1:{port}", code=None).code != 0
        windows("history", "--from", name, "--report", "page.html")
        windows("snapshot", "-o", "public.json")
        # Wine keeps a list as a mode, and so shows the system's own account in each.
        assert [
            file for file in [name, f"{name}-wal", "page.html", "public.json"] if ";WD)" in windows.access_list(file)
        ] == ["public.json"]
    assert linux("--from", name).line("RTX 2080 SUPER")


def test_ctrl_c_leaves_a_whole_history(windows, tmp_path):
    assert windows.interrupted("a.db-wal", "serve --listen 127.0.0.1:0 --history a.db") == "0"
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_truncated_history_starts_afresh(windows, tmp_path):
    with windows.running("serve", "--listen", "127.0.0.1:0", "--history", "a.db") as serve:
        eventually(lambda: recorded_seconds(windows, "a.db"))
        (tmp_path / "a.db").write_bytes(b"")
        assert any("a new history begins" in line for line in serve.stderr)
        eventually(lambda: recorded_seconds(windows, "a.db"))
    assert recorded_seconds(windows, "a.db")


def test_an_event_runs_a_command_of_the_shell(windows, tmp_path):
    lost = "[after loss]\nnvmlDevice* = error 15"
    with serving(windows, "--on-event", 'find "gpu" > "an event.json" & echo done> done', plus=lost):
        eventually(lambda: windows.last_host.count_of_calls("nvmlDeviceGetTemperature") > 2)
        windows.last_host.cue("loss")
        eventually((tmp_path / "done").exists)
        event = eventually((tmp_path / "an event.json").read_text, lambda text: "\n" in text)
    assert json.loads(event)["gpu"] == 0


def test_a_process_has_its_program_and_user_until_they_are_redacted(windows, tmp_path):
    with windows.running("wait", program=HELPER):
        eventually((tmp_path / "pid").exists)
        listed = f"graphics_processes =\ncompute_processes = {(tmp_path / 'pid').read_text()}:1000000000"
        (process,) = windows("snapshot", plus=listed).gpu["processes"]
        assert (process["name"], process["host_memory"] > 0, 0 < process["age"] < 600) == (HELPER, True, True)
        assert windows(plus=listed).line(process["user"], " helper.exe")
        redacted = windows("snapshot", "--redact", plus=listed).out
    assert "build" not in redacted
    assert f'"{process["user"]}"' not in redacted


def test_a_home_folder_in_a_message_is_redacted(windows, linux):
    snapshot = windows("snapshot", env={"WINEDLLOVERRIDES": "nvml,nvcuda=d"}, code=None).json
    snapshot["problems"][0]["message"] = "It cannot be loaded: C:\\Users\\Ada Lovelace\\nvml.dll: Bad image."
    for reader in (windows, linux):
        run = reader("snapshot", "--from", "-", "--redact", stdin=json.dumps(snapshot), code=None)
        assert "Bad image" in run.out
        assert not re.search("Ada|Lovelace", run.out + run.err)
