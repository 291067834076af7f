"""What is safe to paste into a bug report."""

import json
import re
import shutil

import pytest

from harness import tracing
from harness.history import OUT_OF_MEMORY, SAMPLE, UTC
from harness.host import BINARY, STANDIN
from harness.runner import DATA
from harness.tmux import terminal_running

SECRETS = ["0a1b2c3d", "1650000000001", "train.py", "viewer", "54321"]


@pytest.mark.parametrize("command", ["snapshot", "", "info", "-L", "--query-compute-apps=name,gpu_serial,user"])
def test_no_identifier_is_left(gpufacts, command):
    plain, redacted = (gpufacts(*command.split(), *flag, on="busy") for flag in ([], ["--redact"]))
    assert any(secret in plain.out for secret in SECRETS)
    assert [secret for secret in SECRETS if secret in redacted.out + redacted.err] == []


def test_a_redacted_snapshot_stays_useful(gpufacts):
    run = gpufacts("snapshot", "--redact", on="nvswitch")
    assert run.json["system"]["host.name"] == "redacted-1"
    assert len({gpu["uuid"] for gpu in run.gpus}) == 8
    assert gpufacts("diff", "-", stdin=run.out, on="nvswitch").line("No difference")


def test_keys_of_a_later_release_go(gpufacts):
    snapshot = json.loads((DATA / "snapshot-v1.json").read_text())
    snapshot["owner"] = snapshot["gpus"][0]["owner"] = "lovelace"
    assert "lovelace" not in gpufacts("snapshot", "--redact", "--from", "-", stdin=json.dumps(snapshot)).out


@pytest.mark.parametrize("command", ["snapshot --redact", "check --redact", "info --format markdown"])
def test_problems_keep_their_sense_without_paths_or_settings(gpufacts, command):
    stub = gpufacts(*command.split(), on="cuda-stub", code=None)
    assert "stub" in stub.out
    assert str(STANDIN) not in stub.out + stub.err
    hidden = gpufacts(*command.split(), plus="cuInit = error 100", env={"CUDA_VISIBLE_DEVICES": "GPU-77aa"}, code=None)
    assert "CUDA_VISIBLE_DEVICES" in hidden.out
    assert "77aa" not in hidden.out + hidden.err


def test_markdown_is_short_and_redacted(gpufacts):
    run = gpufacts("info", "--format", "markdown", on="nvswitch")
    assert run.line("| 0-7 | NVIDIA H100 80GB HBM3 | sm_90 | 79.6 GiB | 700 W | Gen5 x16 |")
    assert len(run.lines) < 15
    assert [secret for secret in SECRETS if secret in run.out] == []


def test_markdown_tells_of_a_broken_driver(gpufacts):
    run = gpufacts("info", "--format", "markdown", on="driver-mismatch", code=18)
    assert run.line("Problem", "580.178.04", "570.133.20")
    assert run.line("NVIDIA GH100")


def test_a_name_cannot_become_markdown(gpufacts):
    assert gpufacts("info", "--format", "markdown", plus="name = a|[b](c)<d>").line(r"| a\|\[b\](c)\<d\> |")


@pytest.mark.parametrize(
    ("message", "redacted"),
    [
        ("/home/Ada Lovelace/my libs/libcuda.so.1 is a stub.", "redacted/libcuda.so.1 is a stub."),
        ("/usr/local/Ada Lovelace/libcuda.so.1 is a stub.", "redacted/libcuda.so.1 is a stub."),
        ("It failed: Ada Lovelace/libcuda.so.1: too short.", "It failed: redacted/libcuda.so.1: too short."),
        ("/dev/shm/ada cannot be made: no room.", "redacted/: no room."),
        ("No room in /usr/people/libby smith.db", "No room in redacted/"),
        ("No room in /home/ada/My Files: disk full.", "No room in redacted/: disk full."),
        (
            "/dev/nvidiactl cannot be opened: Input/output error.",
            "/dev/nvidiactl cannot be opened: Input/output error.",
        ),
    ],
)
def test_paths_with_spaces(gpufacts, message, redacted):
    snapshot = json.loads((DATA / "snapshot-v1.json").read_text())
    snapshot["problems"] = [{"id": "cuda_stub", "message": message, "advice": ""}]
    run = gpufacts("snapshot", "--redact", "--from", "-", stdin=json.dumps(snapshot))
    assert run.json["problems"][0]["message"] == redacted


PERSONAL = r"0a1b2c3d|\w+\.py\b|\broot\b"


@pytest.mark.parametrize("file", [SAMPLE, OUT_OF_MEMORY])
@pytest.mark.parametrize("command", ["history", "history --json", "history --report -", "usage", "top --json"])
def test_a_history_names_nobody(gpufacts, file, command):
    plain, redacted = (gpufacts(*command.split(), "--from", file, *flag, env=UTC) for flag in ([], ["--redact"]))
    assert re.search(PERSONAL, plain.out)
    assert re.findall(PERSONAL, re.sub(':root|"root":', "", redacted.out) + redacted.err) == []
    assert len(redacted.lines) == len(plain.lines)


def test_redacted_events_keep_their_sense(gpufacts):
    run = gpufacts("history", "--redact", "--from", OUT_OF_MEMORY)
    assert run.line("Process", "ended after", "the memory was full")
    assert run.line("Memory ran full")


def test_top_names_nobody(gpufacts):
    with terminal_running([str(BINARY), "top", "--redact"], gpufacts.host("busy").environment) as terminal:
        screen = terminal.shows("redacted-1", "1251")
    assert [secret for secret in SECRETS if secret in screen] == []


def test_diff_keeps_different_values_apart(gpufacts, tmp_path):
    gpufacts("snapshot", "-o", "lovelace.json", plus="uuid = GPU-ffffffff-0000-4000-8000-00000000a100")
    run = gpufacts("diff", "--all", "--redact", "lovelace.json", code=1)
    assert run.line("uuid", "GPU-00000001", "GPU-00000002")
    assert not re.search("lovelace|ffffffff|0a1b2c3d", run.out)
    shutil.copy(DATA / "profile-v1.json", tmp_path / "lovelace.json")
    assert not re.search("lovelace|python", gpufacts("diff", "--redact", "lovelace.json", "lovelace.json").out)


def test_a_profile_keeps_its_lines_without_folders_or_command(gpufacts, tmp_path):
    body = "for _ in range(20):\n    gpu.step()\n    time.sleep(0.05)"
    run = tracing.profile(gpufacts, body, "--redact", "--trace", "trace", "--report", "page", plus="include busy")
    assert run.json["command"] == ["redacted"]
    assert "redacted/train.py" in [one["file"] for one in run.json["idle"]]
    for text in [run.out, (tmp_path / "trace").read_text(), (tmp_path / "page").read_text()]:
        assert [secret for secret in [str(tmp_path), "0a1b2c3d", "(python)"] if secret in text] == []
