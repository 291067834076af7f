"""What nvidia-bug-report.sh writes. The sample is made up, in the script's layout."""

import gzip
import re

import pytest

from harness.history import UTC
from harness.runner import DATA

REPORT = (DATA / "bug-report.txt").read_text()
RULE = "_" * 44


def packed(report):
    """As the script does it: each section on its own."""
    return b"".join(gzip.compress(section.encode()) for section in re.split(f"(?={RULE})", report))


def with_answer(text):
    return re.sub(r"(?s)(?<=nvidia-smi --query\n).*(?=/usr/bin/nvidia-smi --query --unit)", f"\n{text}\n\n", REPORT)


def without(*headings):
    report = REPORT
    for heading in headings:
        report = re.sub(rf"(?s){heading}:\n\n?.*?\n(?=\n|_)", "", report)
    return report


def alarms(gpufacts, report, *words, flag="--from"):
    run = gpufacts("check", "--json", flag, "-", *words, stdin=packed(report), env=UTC, code=None)
    return {(one["id"], one["gpu"]): one for one in run.alarms}


def test_a_gpu_that_nvidia_smi_cannot_open_is_named_from_the_modules_list(gpufacts):
    run = gpufacts("snapshot", "--from", "-", stdin=packed(REPORT), code=None)
    sound, broken = run.gpus
    assert (sound["temperature.gpu"], sound["processes"], sound["state"]) == (31, [], "ok")
    assert (broken["index"], broken["state"], broken["uuid"][:17]) == (1, "unreadable", "GPU-0a1b2c3d-0001")
    assert (run.json["system"]["host.name"], run.json["system"]["timestamp"]) == ("lovelace", "2026-03-02T04:00:09")


@pytest.mark.parametrize("absent", [[], ["/var/log/kern.log"], ["journalctl -b -0", "journalctl -b -1"], ["dmesg"]])
def test_each_xid_counts_once_and_an_earlier_boots_only_warns(gpufacts, absent):
    found = alarms(gpufacts, without(*absent))
    assert (found["xid", 1]["result"], found["xid", 0]["result"]) == ("fail", "warn")
    assert "times" not in found["xid", 1]["evidence"] + found["xid", 0]["evidence"]
    assert "03:12:00" in found["xid", 1]["evidence"]
    assert "before the last boot" in found["xid", 0]["evidence"]


def test_dmesg_alone_is_enough(gpufacts):
    found = alarms(gpufacts, without("/var/log/kern.log", "journalctl -b -0", "journalctl -b -1"))
    assert "69125 s after boot" in found["xid", 1]["evidence"]


def test_lines_without_a_year_take_the_reports(gpufacts):
    old = REPORT.replace("2026", "2023")
    assert ("xid", 1) in alarms(gpufacts, old, "--since", "2023-03-02 03:00")
    assert ("xid", 1) not in alarms(gpufacts, old, "--since", "2023-03-02 03:30")


@pytest.mark.parametrize(
    ("answer", "alarm", "code"),
    [
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", ("driver", None), 9),
        ("Failed to initialize NVML: Driver/library version mismatch", ("driver", None), 18),
        ("", ("driver", None), 255),
        ("No devices were found", ("gpu_count", None), 0),
        ("Unable to determine the device handle for GPU 0000:3B:00.0: GPU is lost.  Reboot", ("response", 1), 15),
    ],
)
def test_a_failure_of_nvidia_smi_is_a_verdict_beside_the_log(gpufacts, answer, alarm, code):
    found = alarms(gpufacts, with_answer(answer))
    assert found[alarm]["result"] == "fail"
    assert any("Xid 79" in one["evidence"] for one in found.values())
    status = gpufacts("--json", "--from", "-", stdin=with_answer(answer), code=code)
    assert status.json["system"]["driver_version"] == "570.133.20"
    assert "free" not in [gpu["availability"] for gpu in status.gpus]


def test_a_report_without_nvidia_smi_has_the_modules_gpus_and_its_log(gpufacts):
    report = REPORT[: REPORT.index("/usr/bin/nvidia-smi")]
    assert [gpu["name"] for gpu in gpufacts("--json", "--from", "-", stdin=report).gpus] == [
        "NVIDIA A100-SXM4-40GB"
    ] * 2
    assert alarms(gpufacts, report)["xid", 1]["result"] == "fail"
    assert alarms(gpufacts, report, flag="--kernel-log")["xid", None]["result"] == "fail"


@pytest.mark.parametrize("command", ["check", "snapshot"])
def test_redacting_covers_it(gpufacts, command):
    run = gpufacts(command, "--redact", "--from", "-", stdin=REPORT, code=None)
    assert "570.133.20" in run.out or "Xid 79" in run.out
    assert not re.search("lovelace|train.py|0a1b2c3d", run.out + run.err)


@pytest.mark.parametrize(
    "change",
    [
        lambda report: report[report.index("Scanning") :],
        lambda report: (DATA / "odd-machine.txt").read_text() + report,
        lambda report: "".join(f"node7: {line}\n" for line in report.splitlines()),
        lambda report: report.replace("Mon Mar  2 04:00:00 UTC", "lun. 02 mars"),
    ],
    ids=["no head", "after other text", "a prefix", "French"],
)
def test_its_log_is_found_however_it_came(gpufacts, change):
    assert alarms(gpufacts, change(REPORT))["xid", 1] == alarms(gpufacts, REPORT)["xid", 1]
    assert alarms(gpufacts, change(REPORT), flag="--kernel-log")["xid", None]["result"] == "fail"


def test_an_xid_of_the_last_boot_in_which_the_driver_ran_only_warns(gpufacts):
    report = without("journalctl -b -0").replace("[69125.000000] NVRM: Xid (PCI:0000:3b:00): 79", "[1.0] other", 2)
    report = report.replace("kernel: [1.0] other", "kernel: [69125.000000] NVRM: Xid (PCI:0000:3b:00): 79")
    assert "before the last boot" in alarms(gpufacts, report)["xid", 1]["evidence"]


def test_empty_logs_pass_nothing_and_two_reports_are_refused(gpufacts):
    empty = re.sub(r".*(NVRM|Linux version).*\n", "", REPORT)
    assert "has no kernel log" in gpufacts("check", "--kernel-log", "-", stdin=empty, code=2).err
    assert "more than one bug report" in gpufacts("--from", "-", stdin=REPORT * 2, code=2).err
