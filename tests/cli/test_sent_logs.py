"""Kernel logs that were wrapped, searched or pasted together, and bug reports that lack a part."""

import re
import textwrap

import pytest

from harness.sent import CASES, TABLE, XID, alarms, refusal

BOOT = "Linux version 6.8.0"
RULE = "\n" + "_" * 44 + "\n\n"
CARD = "lspci -v\n\n65:00.0 3D controller: NVIDIA Corporation GA102GL [A10] (rev a1)\n\tFlags: bus master\n"
BOUND = CARD + "\tKernel driver in use: nvidia\n"


def report(*sections, ending="End of NVIDIA bug report log file.\n"):
    return RULE.join(["", "Start of NVIDIA bug report log file.\n", *sections, ending])


def test_an_xid_is_read_wherever_its_line_was_wrapped(gpufacts):
    line = f"[Mon Mar  2 03:12:00 2026] {XID}"
    texts = {textwrap.indent(textwrap.fill(line, width), "> ") for width in range(33, 70)}
    texts |= {f"{line[:at]}\n{line[at:]}" for at in range(line.index(" Xid"), line.index(" pid"), 2)}
    for text in texts:
        assert "Xid 79" in alarms(gpufacts, text + "\n")["xid"]["evidence"], text


def test_only_its_own_rest_is_joined_to_a_line(gpufacts):
    line = "Mar  2 03:12:00 a kernel: NVRM: Xid (PCI:0000:02:00): 149, NETIR\n"
    assert alarms(gpufacts, line + "Fatal XC0 i0\n")["xid"]["result"] == "fail"
    assert alarms(gpufacts, line + "Mar  2 03:12:01 a sshd[1]: a fatal error\n")["xid"]["result"] == "warn"
    assert "damaged" in alarms(gpufacts, "[ 5.0] NVRM: Xid (PCI:0000:02:00):\n")["driver.log"]["evidence"]


@pytest.mark.parametrize(
    "text",
    [
        f"kern.log:2026-03-02T03:12:00 a kernel: {XID}\nkern.log.1:2026-02-27T03:12:00 a kernel: {BOOT}\n",
        f"kern.log:7:Mar  2 03:12:00 a kernel: {XID}\nkern.log.1:1:Feb 27 03:12:00 a kernel: {BOOT}\n",
        f"/var/log/dmesg:[ 50.0] {XID}\n/var/log/dmesg.0:[ 0.0] {BOOT}\n",
        f"root@a:~# dmesg\n[ 50.0] {XID}\n[root@b ~]# dmesg\n[ 0.0] {BOOT}\n",
        f"$ ssh a dmesg\n[ 50.0] {XID}\n$ ssh root@b dmesg\n[ 0.0] {BOOT}\n",
    ],
)
def test_an_older_boot_or_another_hosts_clears_nothing(gpufacts, text):
    assert alarms(gpufacts, text)["xid"]["result"] == "fail"


def test_a_later_boot_of_the_same_host_does(gpufacts):
    text = f"root@a:~# dmesg\n[ 50.0] {XID}\nroot@a:~# dmesg\n[ 0.0] {BOOT}\n"
    assert "before the last boot" in alarms(gpufacts, text)["xid"]["evidence"]


def test_lines_of_several_hosts_beside_a_table_are_refused(gpufacts):
    assert "several hosts" in refusal(gpufacts, TABLE + (CASES / "two-hosts.log").read_text())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("GPU 0000:01:00.0 is already bound to vfio-pci.\nNVRM: No NVIDIA devices probed.", "another module"),
        ("No NVIDIA GPU found.", "no card"),
    ],
)
def test_a_driver_that_never_loaded_fails(gpufacts, line, words):
    log = f"[ 5.0] NVRM: {line}\n"
    assert words in alarms(gpufacts, log)["driver"]["evidence"]
    assert alarms(gpufacts, log + "[ 9.0] NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.54\n") == {}


def test_a_report_without_nvidia_smi_is_judged_by_the_bus_and_the_log(gpufacts):
    assert alarms(gpufacts, report(BOUND)) == {}
    assert "lost" in alarms(gpufacts, report(BOUND.replace("rev a1", "rev ff")))["response"]["evidence"]
    assert alarms(gpufacts, report(BOUND, "dmesg:\n[ 9.0] NVRM: API mismatch: the\n"))["driver"]["result"] == "warn"
    rejected = "dmesg:\n[ 3.0] Loading of module with unavailable key is rejected\n"
    assert "mokutil" in alarms(gpufacts, report(CARD, rejected))["driver"]["advice"]
    assert alarms(gpufacts, report(BOUND, rejected)) == {}


def test_a_report_that_is_cut_off_says_so_and_invents_no_fault(gpufacts):
    assert "cut off" in refusal(gpufacts, report(ending=""))
    assert "cut off" in refusal(gpufacts, report(ending=CARD))
    whole = (CASES / "nvlink-sections.log").read_text().replace("RTX A6000", "A100-SXM4-40GB")
    for cut in re.finditer("(?<=Current {19}: 1)|(?<=Link [02])", whole):
        assert "cut off" in gpufacts("check", "--strict", "--from", "-", stdin=whole[: cut.start()]).err
