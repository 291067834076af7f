"""What is made from a history is as private as that history, and an old history gives up no secret."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.exporter import serving
from harness.history import LOST, SAMPLE, SAMPLE_2, UTC, changed, recordings, rows
from harness.host import BINARY, ROOT
from harness.runner import LONGEST_RUN
from harness.tmux import terminal_running
from harness.tools import eventually, tool

OUTPUTS = [["history", "--report"], ["check", "--report"], ["snapshot", "-o"], ["--query-gpu=name", "-f"]]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def open_folder():
    """Unlike pytest's, anyone can reach it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def mode_of(path):
    return path.stat().st_mode & 0o777


def history_with(mode, folder):
    path = changed(folder)
    path.chmod(mode)
    return path


@pytest.mark.parametrize("words", OUTPUTS)
@pytest.mark.parametrize("existing", ["none", "wider", "linked"])
def test_an_output_is_as_private_as_its_history(gpufacts, tmp_path, words, existing):
    output = tmp_path / "output"
    if existing != "none":
        output.touch()
        output.chmod(0o666)
    if existing == "linked":
        os.link(output, tmp_path / "link")
    gpufacts(*words, output, "--from", history_with(0o600, tmp_path), code=None)
    assert (mode_of(output), "H100" in output.read_text()) == (0o600, True)


@pytest.mark.parametrize(
    ("folder", "mode", "expected"),
    [(0o755, 0o640, 0o640), (0o711, 0o666, 0o644), (0o755, 0o400, 0o600), (0o700, 0o644, 0o600), (0o750, 0o644, 0o640)],
)
def test_an_output_is_no_more_private_than_it_must_be(gpufacts, tmp_path, open_folder, folder, mode, expected):
    open_folder.chmod(folder)
    (open_folder / "inner").mkdir()
    gpufacts("snapshot", "-o", "output", "--from", history_with(mode, open_folder / "inner"))
    assert mode_of(tmp_path / "output") == expected


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file any group")
def test_the_historys_group_is_not_taken_for_the_outputs(gpufacts, tmp_path, open_folder):
    path = history_with(0o640, open_folder)
    os.chown(path, -1, 54321)
    gpufacts("snapshot", "-o", "output", "--from", path)
    assert mode_of(tmp_path / "output") == 0o600
    with serving(gpufacts.host("busy"), "--history", str(path)):
        assert {one.stat().st_gid for one in open_folder.iterdir()} == {54321}
        path.unlink()
        eventually(lambda: recordings(path))
    assert (path.stat().st_gid, mode_of(path)) == (54321, 0o640)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('"$0" usage --from "$1" > output', 0o600),
        ('"$0" diff "$1" "$1" > output', 0o600),
        ('{ echo title; "$0" usage --from "$1"; } > output', 0o600),
        ('echo old > output; "$0" snapshot --from "$1" -o /dev/stdout >> output', 0o600),
        ('echo old > output; "$0" snapshot --from "$1" -o /dev/fd/3 3>> output', 0o600),
        ('"$0" snapshot --from "$1" -o s.json >> output', 0o644),
        ('! "$0" snapshot --from "$1" --at 2001-01-01 -o /dev/stdout >> output', 0o644),
    ],
)
def test_so_is_a_file_behind_a_stream_once_something_is_written_to_it(tmp_path, script, expected):
    command = ["sh", "-c", script, BINARY, history_with(0o600, tmp_path)]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=LONGEST_RUN)
    assert mode_of(tmp_path / "output") == expected


def test_so_is_the_log_of_a_loop(gpufacts, tmp_path):
    log = tmp_path / "log"
    log.write_text("old")
    command = [BINARY, "--query-gpu=name", "-l", "1", "-f", log, "--from", history_with(0o600, tmp_path)]
    with subprocess.Popen(command, env=gpufacts.host().environment, stderr=subprocess.DEVNULL) as loop:
        try:
            eventually(log.read_text, lambda text: "H100" in text)
        finally:
            loop.kill()
    assert mode_of(log) == 0o600


def test_the_side_files_follow_the_history_and_the_manuals_backup_is_private(gpufacts, tmp_path):
    path, copy = history_with(0o644, tmp_path).rename(tmp_path / "gpus.db"), tmp_path / "copy.db"
    recipe = re.search(r"```sh\n([^`]*\.backup[^`]*)```", (ROOT / "docs/history.md").read_text())[1]
    with serving(gpufacts.host("busy"), "--history", str(path)):
        eventually(lambda: len(recordings(path)) > 3)
        path.chmod(0o600)
        eventually(lambda: [mode_of(one) for one in tmp_path.glob("gpus.db*")], lambda modes: modes == [0o600] * 3)
        tool("sqlite3")
        shutil.copy(SAMPLE, copy)
        subprocess.run(["sh", "-ec", recipe], cwd=tmp_path, check=True, timeout=LONGEST_RUN)
    assert {mode_of(one) for one in tmp_path.glob("copy.db*")} == {0o600}
    assert gpufacts("--from", copy).line("1251", "train.py")


# Version 1 cut a command off after 48 characters in a message, and after 200 in an event's column.
@pytest.mark.parametrize(
    ("command", "masked"),
    [
        ("python t.py --api-key SECRET1 --max-tokens 512", "--api-key *** --max-tokens 512) of bin"),
        ("python t.py --password A SECRET6 --lr 1", "--password *** --lr 1) of bin"),
        ("python t.py --password=A) SECRET7", "--password=***) of bin"),
        ("python t.py --hf-token=SECRET2", "--hf-token=***) of bin"),
        ("python train.py --db postgres://ada:SECRET333333333@db/x", "postgres://ada:***…) of bin"),
        ("python train.py --some-option-name hf_SECRETaB3dE5fG7hJ9kL1mN3pQ5rS7tUvW", "--some-option-name ***"),
        (f"python t.py {'-v ' * 53} postgres://ada:SECRET555555555555555555@db/x", "python t.py -v"),
    ],
    ids=["a flag", "two words", "a bracket", "an assignment", "half a URL", "half a token", "a long command"],
)
def test_secrets_that_version_1_stored_are_masked_in_every_view(gpufacts, tmp_path, command, masked):
    def cut(length):
        return command[:length] + "…" * (len(command) > length)

    path = changed(
        tmp_path,
        f"UPDATE processes SET command = '{command}' WHERE pid = 5100",
        f"UPDATE events SET message = replace(message, command, '{cut(48)}'), command = '{cut(200)}' WHERE pid = 5100",
        f"UPDATE events SET message = message || ' in 5100 ({cut(48)}) of bin' WHERE id = 'xid' OR subject = 'xid'",
    )
    at = ["--at", LOST]
    for words in [
        *[["history"], ["history", "--json"], ["history", "--report", "-"], ["top", "--json", *at], at],
        *[["--json", *at], ["snapshot", *at], ["check", "--json", *at], ["--query-compute-apps=pid,command", *at]],
    ]:
        result = gpufacts(*words, "--from", path, env=UTC, code=None)
        assert ("5100" in result.out, "SECRET" in result.out + result.err) == (True, False), words
    assert gpufacts("history", "-v", "--from", path).line("process_start", masked)
    replay = [str(BINARY), "top", "--from", str(path), *at]
    with terminal_running(replay, gpufacts.host().environment | UTC) as terminal:
        terminal.resize(400, 40)
        assert "SECRET" not in terminal.shows("of bin held 79 GiB")


@pytest.mark.parametrize("sample", [SAMPLE, SAMPLE_2], ids=["version 1", "version 2"])
def test_redaction_does_not_depend_on_a_messages_wording(gpufacts, tmp_path, sample):
    reworded = changed(
        tmp_path,
        "UPDATE events SET message = 'lovelace started lovelace' WHERE id NOT LIKE 'gpu%' AND id != 'throttling'",
        "UPDATE holders SET user = '(lovelace)' WHERE user = 'bin'",
        sample=sample,
    )
    for words in [["history", "--json"], ["usage", "--json"], ["check", "--json", "--at", LOST]]:
        outputs = [gpufacts(*words, "--redact", "--from", path, env=UTC, code=None).json for path in (sample, reworded)]
        assert "lovelace" not in str(outputs[1])
        # Version 1 has some figures only in its messages.
        assert words[0] == "usage" or (sample, words[0]) == (SAMPLE, "history") or outputs[0] == outputs[1]


def test_redaction_keeps_the_figures_of_version_1(gpufacts):
    messages = {one["message"] for one in gpufacts("history", "--json", "--redact", "--from", SAMPLE).json["events"]}
    assert messages >= {
        "Process 3100 was already running",
        "Process 4100 has held 29.0 GiB without work for 10s",
        "Process 5100 ended after 10s; it held up to 79 GiB, and the memory was full at its end",
        "Memory ran full, with 183 MiB left; process 5100",
        "Xid 79 (fell off the bus); process 2001",
        "Nothing was recorded: serve was stopped",
    }
    assert not [name for (name,) in rows(SAMPLE, "SELECT user FROM processes") if f" {name}" in str(messages)]
