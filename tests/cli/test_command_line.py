import json
import os
import re
import resource
import shlex
import socket
import subprocess

import pytest

from harness.host import BINARY
from harness.runner import DATA, IS_SANITIZED, LONGEST_RUN

COMMANDS = ["info", "fetch", "topo", "snapshot", "fields"]


def test_version_and_help_touch_no_driver(gpufacts):
    version = gpufacts("-V")
    assert re.fullmatch(r"gpufacts \d+\.\d+\.\d+\n", version.out)
    page = gpufacts("-h")
    assert set(COMMANDS) <= {line.partition(" ")[0] for line in page.lines}
    assert version.calls() == page.calls() == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(gpufacts, command):
    page = gpufacts(command, "--help")
    assert page.line(f"Usage: gpufacts {command}")
    assert page.width <= 80


@pytest.mark.parametrize(
    ("ids", "indices"),
    [
        ("3,1", [3, 1]),
        ("GPU-0a1b2c3d-0002-4000-8000-00000000a100", [2]),
        ("gpu-0A1B2C3D-0001", [1]),
        ("0000:03:06.0", [3]),
        ("1650000002001,0", [2, 0]),
    ],
)
def test_ids_choose_gpus(gpufacts, ids, indices):
    assert [gpu["index"] for gpu in gpufacts("--json", "-i", ids, on="dual-socket").gpus] == indices


def test_an_instances_uuid_chooses_it(gpufacts):
    gpu = gpufacts("--json", "--id", "MIG-0a1b2c3d-0000-5002", on="mig").gpu
    assert [instance["index"] for instance in gpu["mig"]] == [2]


def test_flags_go_before_or_after_the_command(gpufacts):
    assert gpufacts("-i", "1", "fetch", on="mixed").out == gpufacts("fetch", "--id=1", on="mixed").out


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("infp", 2, "did you mean info"),
        ("--jsno", 2, "--jsno"),
        ("info extra", 2, "extra"),
        ("info --format yaml", 2, "yaml"),
        ("info --grep", 2, "--grep"),
        ("--json=yes", 2, "--json"),
        ("--timeout 0", 2, "--timeout"),
        ("snapshot -o --redact", 2, "--output needs FILE"),
        ("run --report -- true", 2, "--report needs FILE"),
        ("run -o a --trace a true", 2, "two outputs would both go to a"),
        ("-i 0 -i 0", 2, "--id is given twice"),
        ("info --format json", 2, "takes one of text, devicequery, markdown"),
        ("--query-gpu name, memory.used", 2, "no space after its commas"),
        ("--help-query-gpu", 2, "`gpufacts fields`"),
        ("--timeout nan", 2, "nan"),
        ("--demo --from x", 2, "together"),
        ("-i 0,,1", 2, "empty item"),
        ("-i GPU-0a1b", 2, "give more"),
        ("-i 4", 6, "4 GPUs"),
        ("-i GPU-ffff", 6, "GPU-ffff"),
    ],
)
def test_a_bad_argument_is_named(gpufacts, arguments, code, cause):
    refusal = gpufacts(*arguments.split(), on="dual-socket", code=code)
    assert cause in refusal.err
    assert refusal.out == ""


def test_colour_only_on_a_terminal_and_never_under_no_color(gpufacts):
    assert "\x1b[" in gpufacts(on="busy", terminal=80).out
    assert "\x1b" not in gpufacts(on="busy").out
    assert "\x1b" not in gpufacts("fetch", "-c", "nvidia", terminal=80, env={"NO_COLOR": "1"}).out


@pytest.mark.parametrize("view", [[], ["info"], ["fetch"], ["topo"]], ids=str)
def test_falls_back_to_ascii(gpufacts, view):
    text = gpufacts(*view, on="mig", env={"LC_ALL": "C"}).out
    assert text.isascii()
    assert "?" not in text


def test_the_locale_changes_no_number(gpufacts):
    german, plain = gpufacts(on="busy", env={"LC_ALL": "de_DE.UTF-8"}), gpufacts(on="busy")
    # The first line has the time.
    assert german.out.splitlines()[1:] == plain.out.splitlines()[1:]


@pytest.mark.parametrize("view", [[], ["info"], ["fetch"], ["fetch", "-l"], ["info", "--format=devicequery"]], ids=str)
def test_foreign_text_stays_text(gpufacts, view):
    text = r"A\x1b[2J\x07\x0d\x0a\xc2\x9b\xe2\x80\xae\xffZ"
    lines = f"name = {text}\nnvmlSystemGetDriverVersion = {text}\n!process 1251 = 0 {text}"
    saved = gpufacts("snapshot", on="busy", plus=lines)
    assert saved.gpu["name"] == "A\x1b[2J\a\r\n\x9b\u202e\ufffdZ"
    from_file = gpufacts(*view, "--from", "-", stdin=json.dumps(saved.json | {"recording": "\x1b[2J"}))
    for shown in [saved, gpufacts(*view, on="busy", plus=lines), from_file]:
        assert (shown.out + shown.err).replace("\n", "").isprintable()


def test_messages_quote_arguments_safely(gpufacts):
    assert "\x1b" not in gpufacts("--from", "\x1b[2J", code=2).err


def run_into(stream, host):
    options = {"stderr": subprocess.PIPE, "text": True, "timeout": LONGEST_RUN}
    return subprocess.run([BINARY, "info"], stdout=stream, env=host.environment, check=False, **options)


def test_a_full_disk_is_an_error(gpufacts):
    with open("/dev/full", "w") as full:
        done = run_into(full, gpufacts.host())
    assert done.returncode == 255
    assert "No space" in done.stderr


def test_a_closed_pipe_is_none(gpufacts):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        done = run_into(pipe, gpufacts.host())
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitized build links more")
def test_the_binary_needs_only_glibc():
    dynamic = subprocess.run(["readelf", "-d", BINARY], capture_output=True, text=True, check=True).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", name)] == []


def test_help_and_version_work_as_words(gpufacts):
    assert gpufacts("help", "run").out == gpufacts("run", "--help").out
    assert gpufacts("version").out == gpufacts("-V").out


def test_help_groups_the_commands_and_every_example_parses(gpufacts):
    overview = gpufacts("--help", env={"COLUMNS": "200"})
    assert overview.lines.index("Find out why a program is slow") + 2 == overview.lines.index(
        "$ gpufacts profile -- python train.py"
    )
    commands = re.findall(r"^  (\w+|\(none\)) .*\n +\$ gpufacts", overview.out, re.MULTILINE)
    assert len(commands) == 17
    for command in commands:
        page = overview if command == "(none)" else gpufacts(command, "--help", env={"COLUMNS": "200"})
        examples = re.findall(r"^  gpufacts (.*)", page.out, re.MULTILINE)
        assert examples, command
        for example in examples:
            assert gpufacts("--version", *shlex.split(example)).out.startswith("gpufacts "), example


@pytest.mark.skipif(IS_SANITIZED, reason="sanitizers need their address space")
def test_running_out_of_memory_is_named():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (50 << 20, 50 << 20))

    run = subprocess.run([BINARY, "--from", "/dev/zero"], preexec_fn=limit, capture_output=True, text=True, check=False)
    assert (run.returncode, "ran out of host memory" in run.stderr) == (255, True)


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        ("snapshot-v1.json", "check --from mine --report mine"),
        ("snapshot-v1.json", "check --from other mine --report link"),
        ("bug-report.txt", "check --kernel-log mine --report mine"),
        ("snapshot-v1.json", "snapshot --from mine -o ./mine"),
        ("snapshot-v1.json", "--query-gpu=name --format=csv --from mine -f mine"),
        ("profile-v1.json", "profile --from mine --trace mine"),
        ("profile-v1.json", "profile --from other mine -o mine"),
    ],
)
def test_no_output_overwrites_an_input(gpufacts, tmp_path, sample, words):
    saved = (DATA / sample).read_bytes()
    for name in ("mine", "other"):
        (tmp_path / name).write_bytes(saved)
    (tmp_path / "link").symlink_to("mine")
    assert "would overwrite mine" in gpufacts(*words.split(), code=2).err
    assert (tmp_path / "mine").read_bytes() == saved


def test_a_rerun_overwrites_a_result_that_has_the_runs_name(gpufacts, tmp_path):
    (tmp_path / "baseline").write_text("an earlier result")
    gpufacts("run", "--json", "-o", "baseline", "--", "true", "--name", "baseline")
    assert json.loads((tmp_path / "baseline").read_text())["exit_code"] == 0


def test_no_output_overwrites_standard_input_or_an_input_with_the_hosts_name(gpufacts, tmp_path):
    mine, saved = tmp_path / socket.gethostname(), (DATA / "profile-v1.json").read_bytes()
    mine.write_bytes(saved)
    assert "would overwrite" in gpufacts("profile", "--from", mine, "--report", "%h", code=2).err
    script = f"{BINARY} profile --from - --report {mine} < {mine}"
    assert "would overwrite" in gpufacts("-c", script, program="sh", code=2).err
    assert mine.read_bytes() == saved
