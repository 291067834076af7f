"""`--from` on nvidia-smi's XML, and on files that are something else."""

import pytest

from harness.runner import DATA, reference

H100 = (DATA / "h100-smi.xml").read_text()
MIB = 2**20


def read(gpufacts, text, code=0):
    return gpufacts("snapshot", "--from", "-", stdin=text, code=code)


def test_the_xml_of_an_h100_agrees_with_its_driver(gpufacts):
    assert gpufacts("diff", DATA / "h100-smi.xml").out.startswith("No difference")
    gpu = read(gpufacts, H100).gpu
    assert (gpu["memory.total"], gpu["clocks.max.sm"], gpu["enforced.power.limit"]) == (81559 * MIB, 1980e6, 700)
    assert (gpu["chip"], gpu["compute_cap"], gpu["ecc.errors.corrected.aggregate.total"]) == ("GH100", "9.0", 2)
    assert gpu["unavailable"]["cuda.warp_size"] == "not in this file"
    assert gpu["unavailable"]["fan.speed"] == "not supported"


def test_older_names_instances_and_a_lost_gpu(gpufacts):
    sliced, old, lost = read(gpufacts, (DATA / "odd-machine.xml").read_text(), code=15).gpus
    assert (sliced["power.draw"], sliced["clocks_event_reasons.active"]) == (61.5, 4)
    assert sliced["unavailable"]["remapped_rows.failure"] == "not supported"
    assert [(one["index"], one["processes"][0]["pid"]) for one in sliced["mig"]] == [(2, 77)]
    assert sliced["processes"] == []
    assert (old["ecc.errors.uncorrected.volatile.total"], old["gpu_recovery_action"]) == (2, "Reset")
    assert old["unavailable"]["processes"] == "no permission"
    assert (lost["state"], lost["pci.bus_id"]) == ("lost", "00000000:09:00.0")


def test_no_break_spaces_from_a_web_page(gpufacts):
    pasted = H100.replace("\t", "\xa0 ").replace(" MiB", "\xa0MiB")
    assert read(gpufacts, pasted).out == read(gpufacts, H100).out


def test_an_odd_value_is_a_reason_and_spares_the_rest(gpufacts):
    gpu = read(gpufacts, H100.replace("81559 MiB", "80 parsecs").replace("<uuid>", "<new>1</new><uuid>")).gpu
    assert (gpu["memory.total"], gpu["memory.reserved"]) == (None, 480 * MIB)
    assert "80 parsecs" in gpu["unavailable"]["memory.total"]


def test_no_entity_is_expanded(gpufacts, tmp_path):
    (tmp_path / "other.txt").write_text("contents")
    entities = '<!DOCTYPE nvidia_smi_log [<!ENTITY a "word"><!ENTITY b SYSTEM "other.txt">]>'
    text = f"{entities}<nvidia_smi_log><gpu><product_name>&a;&b;</product_name></gpu></nvidia_smi_log>"
    assert read(gpufacts, text).gpu["name"] == "&a;&b;"


REFUSED = {
    "it is empty": "",
    "cut off": H100[:9000],
    "broken in line 10": H100.replace("</product_brand>", "</brand>"),
    "different machines": H100 + H100.replace("GPU-0a1b", "GPU-ffff"),
    "not nvidia-smi's": '<?xml version="1.0"?><svg/>',
    "nested more than 64": "<nvidia_smi_log>" + "<a>" * 100_000,
    "only a part of": "==============NVSMI LOG==============\n\nTimestamp : now\n",
    "without any GPU's row": "+---------+\n| NVIDIA-SMI 580.178.04 |\n",
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_file_exits_2_and_names_the_cause(gpufacts, words):
    run = read(gpufacts, REFUSED[words], code=2)
    assert words in run.err
    assert run.out == ""


def test_an_endless_stream_is_refused(gpufacts):
    assert "64 MiB" in gpufacts("--from", "/dev/zero", code=2).err


# The file, its GPUs, the first one's chip, and the checks that do not pass.
PUBLIC = [
    ("a100-sxm4-80gb-mig-535", 1, "GA100", []),
    ("b200-x2-595", 2, "GB100", []),
    ("gb200-gpu-lost", 2, None, ["ecc.errors", "remapped_rows", "response"]),  # a mock, with a made-up PCI id
    ("gtx-1050-windows-436", 1, "GP107", []),
    ("gtx-1660-ti-418", 1, "TU116", []),
    ("h200-x8-595", 8, "GH100", []),
    ("rtx-2080-ti-x2-410", 2, "TU102", []),
    ("rtx-3060-570", 1, "GA104", []),
    ("rtx-4000-sff-ada-595", 1, "AD104", []),
    ("tesla-t4-515", 1, "TU104", []),
    ("v100-sxm2-x4-535", 4, "GV100", []),
    ("vgpu-l4-3q-580", 1, "AD104", []),
]


@pytest.mark.parametrize(("name", "count", "chip", "alarms"), PUBLIC)
def test_files_from_other_machines(gpufacts, name, count, chip, alarms):
    path = reference(f"public/xml/{name}.xml")
    is_broken = "response" in alarms
    snapshot = read(gpufacts, path.read_bytes(), code=15 * is_broken)
    assert (len(snapshot.gpus), snapshot.gpus[0]["chip"]) == (count, chip)
    assert "implausible" not in snapshot.out
    checks = gpufacts("check", "--json", "--from", path, code=int(is_broken)).json["checks"]
    assert [check["id"] for check in checks if check["result"] in {"warn", "fail"}] == alarms
