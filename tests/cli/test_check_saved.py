"""`check` on saved machines and logs, and the options that an operator lives with."""

import csv
import re

import pytest

from harness.exporter import serving, xids_again_and_again
from harness.runner import DATA, reference
from harness.tools import eventually

GSP_TIMEOUT = "NVRM: Xid (PCI:0000:00:06): 119, pid=4100, name=train.py, Timeout waiting for RPC"
THREE_HOURS_AGO = f"!file /proc/uptime = 10805.0 1.0\n!file /dev/kmsg = 4,1,5000000,-;{GSP_TIMEOUT}"


def checks(run, name):
    return [one for one in run.json["checks"] if one["id"] == name]


def test_since_clears_an_old_line_as_the_advice_says(gpufacts):
    (xid,) = checks(gpufacts("check", "--json", "--since", "4h ago", plus=THREE_HOURS_AGO, code=1), "xid")
    assert "in process 4100 (train.py)" in xid["evidence"]
    assert "--since" in xid["advice"]
    assert "gpufacts serve" in xid["advice"]
    assert gpufacts("check", "--since", "2h", plus=THREE_HOURS_AGO).line("Result: PASS")
    assert "train.py" not in gpufacts("check", "--redact", plus=THREE_HOURS_AGO, code=1).out


def test_an_ignored_check_is_listed_and_does_not_count(gpufacts):
    run = gpufacts("check", "--strict", "--ignore", "xid, ecc.mode", plus=THREE_HOURS_AGO)
    assert run.line("GPU 0 xid: ignored; it would fail: Xid 119")
    assert run.line("Result: PASS", "2 ignored")
    (xid,) = checks(gpufacts("check", "--json", "--ignore=xid", plus=THREE_HOURS_AGO), "xid")
    assert (xid["result"], xid["ignored"]) == ("skip", True)


@pytest.mark.parametrize(
    ("plus", "arguments", "status"),
    [
        (THREE_HOURS_AGO, [], [2]),
        (THREE_HOURS_AGO, ["--since", "2h"], [0]),
        (THREE_HOURS_AGO, ["--ignore", "xid"], []),
        ("", [], []),
    ],
    ids=["an old failure", "since", "ignored", "no log"],
)
def test_serve_judges_the_log_as_check_does(gpufacts, plus, arguments, status):
    with serving(gpufacts.host(plus=plus), *arguments) as exporter:
        eventually(lambda: exporter.scrape().values("gpufacts_health_status", check="response") == [0])
        assert exporter.scrape().values("gpufacts_health_status", check="xid") == status


def test_serve_lets_the_logs_line_speak_for_an_event(gpufacts):
    recovery = r"\x0a4,2,6,-;NVRM: Xid (PCI:0000:00:06): 154, GPU recovery action changed from 0x1 (a) to 0x0 (None)"
    with serving(gpufacts.host(plus=f"{THREE_HOURS_AGO}{recovery}\n{xids_again_and_again(119)}")) as exporter:
        eventually(lambda: exporter.scrape().values("gpufacts_xid_errors_total"))
        assert exporter.scrape().values("gpufacts_health_status", check="xid") == [1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_log_is_judged_alone_or_beside_its_machine(gpufacts, tmp_path, encoding):
    (tmp_path / "log").write_bytes(f"$ dmesg -T\r\n[Tue Mar  3 11:20:30 2026] {GSP_TIMEOUT}\r\n".encode(encoding))
    alone = gpufacts("check", "--kernel-log", "log", code=1)
    assert alone.line("FAIL xid: Xid 119 (GSP timed out) on 00000000:00:06.0")
    assert alone.calls() == []
    gpufacts("snapshot", "-o", "node.json")
    assert gpufacts("check", "--kernel-log", "log", "--from", "node.json", code=1).line("FAIL GPU 0 xid")
    assert gpufacts("check", "--kernel-log", "log", "--since", "2026-03-03 11:21").line("Result: PASS")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--since 03/04/2026", "ambiguous"),
        ("--ignore pcie.widht", "did you mean pcie.width?"),
        ("--ignore load", "not a check that can be ignored"),
        ("--kernel-log - --since 1h", "--since needs dates"),
        ("--kernel-log - --from -", "only once"),
        ("--kernel-log - --expect-gpus 8", "add --from"),
        ("--kernel-log - --load", "cannot be used together"),
        (f"--kernel-log {DATA / 'h100-smi.xml'}", "no line of a kernel log"),
        ("--from a b --report a.html", "for one machine"),
        ("a.json", "unexpected argument"),
    ],
)
def test_what_cannot_be_done_is_refused(gpufacts, arguments, words):
    assert words in " ".join(gpufacts("check", *arguments.split(), stdin=f"[ 5.0] {GSP_TIMEOUT}", code=2).err.split())


def test_many_machines_get_a_line_each_and_a_bad_file_hides_none(gpufacts, tmp_path):
    gpufacts("snapshot", "-o", "a.json")
    gpufacts("snapshot", "-o", "b.json", on="nvlink")
    run = gpufacts("check", "--from", "a.json", "b.json", code=1)
    assert [line.split()[:2] for line in run.lines[:2]] == [["FAIL", "b.json"], ["PASS", "a.json"]]
    assert run.line("b.json", "GPU 2 nvlink.links: 0 NVLinks are up")
    assert gpufacts("check", "--from", "a.json", "--from", "a.json").line("Result: PASS 2 machines")
    assert gpufacts("check", "--json", "--from", "absent", "a.json", code=2).json["result"] == "error"
    machines = gpufacts("check", "--json", "--from", "absent", "a.json", "b.json", code=2).json["machines"]
    assert [(one["result"], bool(one["error"])) for one in machines] == [("error", 1), ("pass", 0), ("fail", 0)]


def test_a_file_that_describes_too_few_gpus_fails(gpufacts):
    trimmed = re.sub("<attached_gpus>1", "<attached_gpus>8", (DATA / "h100-smi.xml").read_text())
    run = gpufacts("check", "--from", "-", "--expect-gpus", "8", stdin=trimmed, code=1)
    assert run.line("FAIL gpu_count: the file describes 1 GPU")
    snapshot = gpufacts("snapshot", on="cluster").out
    assert gpufacts("check", "--from", "-", "--expect-gpus", "4", "-i", "1", stdin=snapshot).line("Result: PASS")


@pytest.mark.parametrize(
    ("element", "alarm"),
    [
        ("<ecc_errors><unrepairable_memory>Yes</unrepairable_memory></ecc_errors>", "FAIL GPU 0 repair"),
        ("<remapped_banks><bank_remapper_pending>Yes</bank_remapper_pending></remapped_banks>", "WARN GPU 0 repair"),
        (
            "<fabric><state>Completed</state><health><bandwidth>Degraded</bandwidth></health></fabric>",
            "WARN GPU 0 fabric",
        ),
        (
            "<temperature><gpu_temp_tlimit>-4 C</gpu_temp_tlimit>"
            "<gpu_temp_slow_tlimit_threshold>-2 C</gpu_temp_slow_tlimit_threshold></temperature>",
            "WARN GPU 0 temperature",
        ),
    ],
)
def test_the_flags_of_newer_xml_are_judged(gpufacts, element, alarm):
    xml = f"<nvidia_smi_log><kmd_version>615.10.01</kmd_version><gpu>{element}</gpu></nvidia_smi_log>"
    run = gpufacts("check", "--strict", "-v", "--from", "-", stdin=xml, code=1)
    assert run.line(alarm)
    assert run.line("PASS driver: driver 615.10.01")


def test_no_healthy_public_capture_raises_an_alarm(gpufacts):
    files = [path for path in reference("public/xml").glob("*.xml") if "lost" not in path.name]
    assert gpufacts("check", "--strict", "--from", *files).line(f"{len(files)} machines: {len(files)} pass")
    assert gpufacts("check", "--kernel-log", reference("public/dmesg/xid-119.log"), code=1).line("Xid 119", "5 times")


def test_each_xid_follows_the_catalogues_action(gpufacts):
    with (DATA / "hardware/xids.csv").open() as table:
        actions = {int(row["code"]): row["immediate_action"] for row in csv.DictReader(table)}
    grave = ("reset the GPU", "reboot", "restart the virtual machine")
    for code, action in actions.items():
        right = "fail" if action in grave else "pass" if action in ("ignore", "restart the application") else "warn"
        right = "warn" if code in (32, 63, 92, 94) else "fail" if code in (48, 74, 171, 172) else right
        run = gpufacts("check", "--json", "--kernel-log", "-", stdin=f"NVRM: Xid (0000:01:00): {code}, a", code=None)
        assert run.json["result"] == ("pass" if code == 45 else right), code
