"""Inputs on which gpufacts was once wrong. Each stands for a kind of fault."""

import pytest

from harness.sent import CASES


def scenario(name):
    return (CASES / name).read_text()


@pytest.mark.parametrize(
    ("name", "result"),
    [("fatal-then-nonfatal", "fail"), ("sxid-fatal", "fail"), ("off-the-bus", "fail"), ("recovered", "warn")],
)
def test_kernel_logs(gpufacts, name, result):
    log = r"\x0a".join(scenario(f"{name}.kmsg").replace("\\", r"\x5c").splitlines())
    plus = f"pci = 00000000:2A:00.0 0x233010DE 0x16C110DE 3 2\n!file /dev/kmsg = {log}"
    assert gpufacts("check", "--json", plus=plus, code=None).json["result"] == result
    assert gpufacts("check", "--json", "--kernel-log", CASES / f"{name}.kmsg", code=None).json["result"] == result


@pytest.mark.parametrize(
    ("name", "result"), [("unrepairable", "fail"), ("fabric-degraded", "fail"), ("cloud-x8", "pass")]
)
def test_saved_machines(gpufacts, name, result):
    assert gpufacts("check", "--json", "--from", CASES / f"{name}.xml", code=None).json["result"] == result


def test_a_bad_inforom_warns(gpufacts):
    assert gpufacts("check", plus=scenario("inforom.txt")).line("WARN", "inforom")


def test_xml_with_only_the_new_names_of_the_versions(gpufacts):
    system = gpufacts("snapshot", "--from", CASES / "kmd-version.xml").json["system"]
    assert (system["driver_version"], system["cuda_version"]) == ("615.10.01", "13.4")
