"""What people paste and send: nvidia-smi's table, its CSV and its errors, kernel logs, and odd bug reports."""

import gzip
import json
import os
import re
import subprocess
import textwrap

import pytest

from harness.host import BINARY
from harness.runner import DATA, IS_SANITIZED
from harness.sent import CASES, TABLE, XID, alarms, read

MIB = 2**20
QUERY = (CASES / "query.csv").read_text()


def test_an_old_table(gpufacts):
    run = read(gpufacts, TABLE)
    first, second, third = run.gpus
    assert (run.json["system"]["driver_version"], run.json["system"]["timestamp"]) == ("384.81", "2026-03-02T04:00:00")
    keys = ["name", "fan.speed", "temperature.gpu", "pstate", "power.draw", "enforced.power.limit", "memory.used"]
    assert [first[key] for key in keys] == ["GeForce GTX 108...", 41, 66, "P2", 212, 250, 9012 * MIB]
    assert [(one["pid"], one["type"], one["name"]) for one in first["processes"]] == [
        (1100, "graphics", "/usr/lib/xorg/Xorg"),
        (4100, "compute", "python serve.py --api-key ***"),
    ]
    assert (second["compute_mode"], second["ecc.mode.current"], second["processes"]) == ("Exclusive_Process", True, [])
    assert (third["processes"], third["unavailable"]["power.draw"]) == (None, "not supported")
    assert [gpu["availability"] for gpu in run.gpus] == ["busy", "free", "free"]


def test_a_table_with_instances(gpufacts):
    run = read(gpufacts, (CASES / "table-mig.txt").read_text())
    assert (run.json["system"]["driver_version"], run.json["system"]["cuda_version"]) == ("610.10", "13.3")
    instances = [(one["sm.count"], one["memory.used"], len(one["processes"])) for one in run.gpus[0]["mig"]]
    assert instances == [(60, 40 * MIB, 0), (60, 5160 * MIB, 1)]


def test_a_shortened_name_is_no_model(gpufacts):
    text = (CASES / "table-windows.txt").read_text()
    assert alarms(gpufacts, text) == {}
    gpu = read(gpufacts, text).gpus[0]
    assert (gpu["driver_model.current"], gpu["chip"]) == ("WDDM", None)
    assert {value for key, value in gpu.items() if key.startswith("peak.")} == {None}


PASTES = {
    "in a notebook": lambda text: json.dumps({"outputs": [{"text": text.splitlines(keepends=True)}]}, indent=1),
    "in one string": lambda text: json.dumps({"text": text}),
    "without its spaces": lambda text: re.sub(" +", " ", text),
    "without its line ends": lambda text: text.replace("\n", " "),
    "quoted": lambda text: re.sub("(?m)^", "> ", text),
    "wrapped by a terminal": lambda text: re.sub("(.{72})(?=.)", r"\1\n", text),
    "wrapped by a mail": lambda text: "".join(
        f"> {piece}\n" for line in text.splitlines() for piece in textwrap.wrap(line, 60, break_on_hyphens=False)
    ),
    "from Compose": lambda text: re.sub("(?m)^", "trainer-1  | ", text),
    "from Windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "from a web page": lambda text: text.replace(" ", "\u00a0"),
    "before a progress bar": lambda text: f"$ nvidia-smi\n{text}\n 50%|#####     | 5/10\n",
}


@pytest.mark.parametrize("paste", PASTES)
def test_a_table_as_people_paste_it(gpufacts, paste):
    run = read(gpufacts, PASTES[paste](TABLE))
    assert (run.json, "cut off" in run.err) == (read(gpufacts, TABLE).json, False)


def test_a_cut_table_says_so_and_invents_nothing(gpufacts):
    whole = read(gpufacts, TABLE).gpus
    for length in range(TABLE.index("9012"), TABLE.index("|   1  Tesla") - 85, 7):
        run = read(gpufacts, TABLE[:length])
        assert "cut off" in run.err
        for key in ["memory.used", "memory.total", "utilization.gpu", "compute_mode"]:
            assert run.gpu[key] in (None, whole[0][key])


def test_tables_of_several_hosts_are_refused(gpufacts):
    text = "".join(re.sub("(?m)^", f"{host}: ", TABLE.rstrip()) + "\n" for host in ["node1", "node2"])
    assert '"node1:" and "node2:"' in read(gpufacts, text, code=2).err


def test_errors_in_a_table(gpufacts):
    fan = TABLE.replace("| 41%   66C", "|ERR!   66C")
    assert alarms(gpufacts, fan) == {}
    assert alarms(gpufacts, fan.replace("212W /", "ERR! /"))["sensors"]["result"] == "warn"
    lost = TABLE.replace("02:00.0  On", "02:00.0ERR!").replace("9012MiB / 11172MiB", "GPU is lost")
    assert "lost" in alarms(gpufacts, lost)["response"]["evidence"]
    assert alarms(gpufacts, (CASES / "table.txt").read_text()).keys() == {"inforom"}
    assert alarms(gpufacts, f"{TABLE}$ dmesg\n[ 50.0] {XID}\n")["xid"]["gpu"] == 0


def test_a_loop_of_tables(gpufacts):
    loop = TABLE + TABLE.replace("04:00:00", "04:05:00").replace("97%", "55%")
    assert read(gpufacts, loop).gpus[0]["utilization.gpu"] == 55
    assert read(gpufacts, loop, "--at", "2026-03-02 04:01").gpus[0]["utilization.gpu"] == 97


def test_a_query_is_a_log_of_samples(gpufacts):
    last = read(gpufacts, QUERY)
    assert (last.gpu["utilization.gpu"], last.gpu["memory.used"], "2 samples" in last.err) == (40, 25073 * MIB, True)
    assert read(gpufacts, QUERY, "--at", "2026-03-02 04:00:02").gpu["utilization.gpu"] == 92
    for same in [re.sub(r"(\d) (%|MiB)", r"\1", QUERY), QUERY.replace(", ", ","), re.sub("(?m)^", "node1: ", QUERY)]:
        assert read(gpufacts, same).json == last.json
    assert read(gpufacts, QUERY[:-7]).gpu["utilization.gpu"] == 92


def test_our_own_query_reads_back(gpufacts):
    query = "--query-gpu=index,uuid,name,power.draw,clocks.sm,memory.used,clocks_event_reasons.active,ecc.mode.current"
    text = gpufacts(query, "--format=csv", on="nvswitch").out
    assert gpufacts(query, "--format=csv", "--from", "-", stdin=text).out == text
    bare = f"$ nvidia-smi {query} --format=csv,noheader\n" + text.partition("\n")[2]
    assert gpufacts(query, "--format=csv", "--from", "-", stdin=bare).out == text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("utilization.gpu [%], memory.used [MiB]\n1 %, 2 MiB\n3 %, 4 MiB\n", "GPUs or moments"),
        ("0, NVIDIA A100, 5 MiB\n", "`noheader`"),
        ("# gpu    pwr  gtemp  mtemp     sm    mem\n    0     43     48      -      0      0\n", "nvidia-smi dmon"),
        ("./deviceQuery Starting...\n CUDA Device Query (Runtime API)\n", "deviceQuery"),
        (f"[ 50.0] {XID}\n", "`gpufacts check --from`"),
    ],
)
def test_what_cannot_be_shown_is_named(gpufacts, text, words):
    assert words in read(gpufacts, text, code=2).err


@pytest.mark.parametrize(
    ("name", "check", "result", "words"),
    [
        ("mismatch.txt", "driver", "fail", "upgraded while in use"),
        ("safe-mode.log", "xid", "fail", "could not start"),
        ("nouveau.log", "driver", "fail", "nouveau module is bound"),
        ("no-library.log", "driver", "fail", "libnvidia-ml.so, is missing"),
        ("last-at.log", "xid", "warn", "2 times, last at Mar  1 04:00:00, in process 300"),
        ("probe-failed.log", "xid", "fail", "no PCI address space) on 00000000:14:00.0"),
        ("gsp-heartbeat.log", "driver.log", "warn", "heartbeat"),
        ("two-hosts.log", "xid", "fail", "node1: Xid 79"),
    ],
)
def test_each_gets_its_verdict(gpufacts, name, check, result, words):
    alarm = alarms(gpufacts, (CASES / name).read_text())[check]
    assert (alarm["result"], words in alarm["evidence"] + alarm["advice"]) == (result, True), alarm


def test_a_report_says_that_a_signature_was_refused(gpufacts):
    report = (CASES / "nouveau.log").read_text().replace("nouveau 0000", "Loading of unsigned module is rejected\n")
    assert "mokutil" in alarms(gpufacts, report)["driver"]["advice"]


def test_a_report_with_the_old_heading(gpufacts):
    assert read(gpufacts, (CASES / "old-heading.log").read_text()).gpu["name"] == "GeForce GTX TITAN X"


def test_a_reports_nvlinks(gpufacts):
    report = (CASES / "nvlink-sections.log").read_text()
    assert [(gpu["nvlink.links"], gpu["nvlink.active"]) for gpu in read(gpufacts, report).gpus] == [(4, 4)] * 2
    sxm = report.replace("RTX A6000", "A100-SXM4-40GB").replace("Link 3: 14.062 GB/s", "Link 3: <inactive>", 1)
    assert alarms(gpufacts, sxm)["nvlink.links"]["evidence"].startswith("3 NVLinks are up")


def test_a_log_of_several_hosts_counts_only_for_the_machines_own(gpufacts, tmp_path):
    (tmp_path / "log").write_text((CASES / "two-hosts.log").read_text().replace("3b:00", "01:00"))
    report = (CASES / "old-heading.log").read_text()
    assert alarms(gpufacts, report, "--kernel-log", "log")["xid"]["result"] == "fail"
    assert alarms(gpufacts, report.replace("node1", "node2"), "--kernel-log", "log") == {}
    other = report.replace("node1", "node3")
    assert "several hosts" in gpufacts("check", "--from", "-", "--kernel-log", "log", stdin=other, code=2).err
    assert "node1" not in gpufacts("check", "--kernel-log", "log", "--redact", code=1).out


def piped(words, head, block, count, tail=b""):
    """The output, and the peak of memory in MiB, for a stream that is never in memory here either."""
    command = [BINARY, *words, "--from", "-"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    process.stdin.write(head)
    for _ in range(count):
        process.stdin.write(block)
    process.stdin.write(tail)
    process.stdin.flush()
    with open(f"/proc/{process.pid}/status") as status:
        peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) / 1024
    return process.communicate()[0].decode(), peak


STORM = "".join(f"Mar  2 03:12:00 lovelace kernel: {XID} {number:0100x}\n" for number in range(1000)).encode()
SYSLOG = b"Mar  2 03:12:00 lovelace systemd[1]: Started a session of user root.\n" * 1000
REPORT_HEAD, _, REPORT_TAIL = (DATA / "bug-report.txt").read_bytes().partition(b"  journalctl -b -1:\n")


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer keeps freed memory")
@pytest.mark.parametrize(
    ("head", "block", "tail", "words"),
    [
        (b"", STORM, b"", "{}000 times"),
        (REPORT_HEAD, STORM, b"  journalctl -b -1:\n" + REPORT_TAIL, "{}000 times"),
        (b"", (DATA / "h100-smi.xml").read_bytes(), b"", "{} samples"),
        (b"", TABLE.encode() * 100, b"", "{}00 samples"),
        (b"", SYSLOG, STORM, "1000 times"),
    ],
    ids=["log", "report", "xml", "tables", "syslog"],
)
def test_long_logs_are_read_as_streams(head, block, tail, words):
    count = 80 * MIB // len(block)
    output, peak = piped(["check"], head, block, count, tail)
    assert words.format(count) in " ".join(output.split())
    assert peak < 60


def test_what_is_past_the_limits_is_refused_at_once(gpufacts, tmp_path):
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 33 * 2**30)
    assert "32 GiB" in gpufacts("check", "--kernel-log", "huge", code=2).err
    # A sanitizer takes minutes for so many lines.
    line = b"y" * 63 + b"\n" if IS_SANITIZED else b"y\n"
    assert "64 MiB" in gpufacts("--from", "-", stdin=gzip.compress(line * (66 * MIB // len(line)), 1), code=2).err


@pytest.mark.parametrize("separator", [";", "\t", " , "])
def test_a_query_that_a_spreadsheet_saved_reads_the_same(gpufacts, separator):
    saved = gpufacts("--json", "--from", "-", stdin=QUERY.replace(", ", separator))
    assert saved.json == gpufacts("--json", "--from", "-", stdin=QUERY).json
