import importlib.util
import json
import re
import subprocess
import sys

import pytest

STYLE = "--format=csv,noheader,nounits"


def smi_fields(smi):
    return re.findall(r'^"([\w.]+)"', smi("--help-query-gpu"), re.MULTILINE)


def first_row(tool, fields, style="--format=csv"):
    header, row = tool("-i", "0", "--query-gpu=" + ",".join(fields), style).splitlines()
    return header, row.split(", ")


def test_steady_fields_print_as_nvidia_smi_prints_them(ours, smi):
    fields = smi_fields(smi)
    header, before = first_row(smi, fields)
    our_header, got = first_row(ours, fields)
    _, after = first_row(smi, fields)
    assert our_header == header
    noisy = ("timestamp", "power.draw", "temperature.", "clocks.current")
    steady = [
        row for row in zip(fields, before, after, got, strict=True) if row[1] == row[2] and not row[0].startswith(noisy)
    ]
    different = [(field, theirs, mine) for field, theirs, _, mine in steady if theirs != mine]
    print(f"{len(steady) - len(different)} of {len(steady)} steady fields agree; the others: {different}")
    assert len(steady) > 150
    assert len(different) <= 0.05 * len(steady), different


def test_moving_fields_are_near(ours, smi):
    query = ("-i", "0", "--query-gpu=power.draw,temperature.gpu", STYLE)
    for mine, theirs in zip(ours(*query).split(","), smi(*query).split(","), strict=True):
        assert float(mine) == pytest.approx(float(theirs), rel=0.4)


def test_list_and_refusals_match(ours, smi):
    assert ours("-L") == smi("-L")
    assert ours("--query-gpu=bogus", status=2) == smi("--query-gpu=bogus", status=2)
    assert ours("-i", "99", "--query-gpu=name", status=6) == smi("-i", "99", "--query-gpu=name", status=6)


def test_memory_and_processes_match_while_memory_is_held(ours, smi, memory_holder):
    for query in (
        "--query-gpu=memory.total,memory.used,memory.free,memory.reserved",
        "--query-compute-apps=pid,process_name,used_memory,gpu_uuid,gpu_name,gpu_bus_id,gpu_serial",
    ):
        assert ours(query, "--format=csv") == smi(query, "--format=csv")
    assert smi("--query-compute-apps=pid", STYLE).split()[0] in ours()


def test_views_show_what_nvidia_smi_says(ours, smi):
    name, uuid, driver = smi("-i", "0", "--query-gpu=name,uuid,driver_version", STYLE).strip().split(", ")
    assert name in ours()
    assert driver in ours()
    assert name in ours("fetch")
    assert uuid in ours("info")
    assert ours("info", "--format", "devicequery").endswith("Result = PASS\n")


def test_topology_matches(ours, smi):
    def first_gpu(text):
        return re.search(r"^GPU0\s.*", text, re.MULTILINE).group().split()

    count = len(smi("--query-gpu=index", STYLE).split())
    theirs = first_gpu(smi("topo", "-m"))
    assert first_gpu(ours("topo"))[: count + 1] == theirs[: count + 1]
    assert json.loads(ours("topo", "--json"))["gpus"][0]["affinity.cpus"] in theirs


def test_cuda_facts_match_pytorch(snapshot):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    program = "import torch; p = torch.cuda.get_device_properties(0); print(p.multi_processor_count, p.total_memory)"
    theirs = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    gpu = next(gpu for gpu in snapshot["gpus"] if gpu["cuda.index"] == 0)
    assert [gpu["sm.count"], gpu["cuda.total_memory"]] == [int(number) for number in theirs]


def test_a_snapshot_survives_a_round_trip(ours, snapshot, tmp_path):
    path = tmp_path / "machine.json"
    path.write_text(json.dumps(snapshot))
    assert json.loads(ours("snapshot", "--from", str(path))) == snapshot


@pytest.mark.parametrize("words", [[], ["--query-gpu=index,name,memory.total,memory.used,power.limit", "--format=csv"]])
def test_the_table_and_a_query_read_back(ours, smi, snapshot, tmp_path, memory_holder, words):
    (path := tmp_path / "pasted.txt").write_text(smi(*words))
    read, live = json.loads(ours("--from", path, "--json"))["gpus"][0], snapshot["gpus"][0]
    assert (read["name"], read["memory.total"]) == (live["name"], pytest.approx(live["memory.total"], abs=2**20))
    assert read["memory.used"] > 1234567890
    assert json.loads(ours("check", "--from", path, "--json"))["result"] == "pass"


def test_only_the_cards_own_model_is_expected(ours, snapshot):
    assert "fail" not in ours("check", "--expect-model", snapshot["gpus"][0]["name"].split()[1]).lower()
    assert "gpu_model" in ours("check", "--expect-model", "K80", status=1)
