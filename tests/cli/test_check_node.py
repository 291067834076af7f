"""The node around the GPUs, from sysfs to `check`, `snapshot`, `diff`, `topo` and `serve`."""

import csv
import json
import subprocess

import pytest

from harness.exporter import serving
from harness.host import BINARY
from harness.runner import LONGEST_RUN, reference
from harness.tools import eventually

NODE_CHECKS = ("rdma.", "gpudirect", "host.memory", "pcie.path", "pcie.errors", "nvswitch")
NO_PEERMEM = "!remove /sys/module/nvidia_peermem\n"


def port(adapter, **files):
    return "".join(f"!file /sys/class/infiniband/{adapter}/ports/1/{name} = {text}\n" for name, text in files.items())


def down(*adapters, phys_state="2: Polling"):
    return "".join(port(adapter, state="1: DOWN", phys_state=phys_state) for adapter in adapters)


def pci(address, name, text):
    return f"!file /sys/bus/pci/devices/0000:{address}/{name} = {text}\n"


def narrow(*addresses):
    return "".join(pci(address, "current_link_width", 4) for address in addresses)


def alarms(document):
    found = (one for one in document["checks"] if one["result"] in {"warn", "fail"})
    return {(one["id"], one["gpu"], one["result"]): one["evidence"] for one in found}


SECOND_PORT = "!adapter mlx5_20 = 0000:14:00.1 InfiniBand 400 MT_0000000001 28.43.1014\n"
VIRTUAL = "!adapter mlx5_20 = 0000:14:00.2 InfiniBand 10 MT_0000000001 1.0\n"
VIRTUAL += "!link /sys/bus/pci/devices/0000:14:00.2/physfn = ../0000:14:00.0\n"
HEALTHY = {
    "as it is": "",
    "a disabled port": down("mlx5_1", phys_state="3: Disabled"),
    "a spare Ethernet port": down("mlx5_10"),
    "an uncabled second port": SECOND_PORT + down("mlx5_20"),
    "a virtual function": VIRTUAL + down("mlx5_20"),
    "a management port": "!adapter smi0 = 0000:14:00.0 InfiniBand 200 MT_0000000001 28.43.1014",
    "an idle link": pci("00:06.0", "current_link_speed", "2.5 GT/s") + pci("12:00.0", "current_link_speed", "2.5 GT/s"),
    "a narrower switch": narrow("10:01.0", "11:00.0") + pci("11:00.0", "max_link_width", 4),
    "DMA-BUF alone": NO_PEERMEM + "cuDeviceGetAttribute(124) = 1",
    "a guest's IOMMU": "nvmlDeviceGetVirtualizationMode = 1\n" + pci("00:06.0", "iommu_group/type", "DMA"),
    "a lesser slot that is enough": pci("31:00.0", "current_link_width", 8),
    "only onboard Ethernet": "!remove /sys/class/infiniband\n!adapter irdma0 = 0000:31:00.0 Ethernet 10 a 1.0\n"
    + pci("00:06.0", "iommu_group/type", "DMA-FQ"),
    "a small memlock": "!file /proc/self/limits = Max locked memory   65536   65536   bytes",
    "a vGPU host": "!card 0000:00:06.4 = 0x10de 0x2330 0x030200 nvidia\n"
    "!link /sys/bus/pci/devices/0000:00:06.4/physfn = ../0000:00:06.0",
}


@pytest.mark.parametrize("plus", HEALTHY.values(), ids=list(HEALTHY))
def test_no_false_alarm(gpufacts, plus):
    assert alarms(gpufacts("check", "--json", on="cluster", plus=plus).json) == {}


FAULTS = [
    (down("mlx5_2"), "rdma.ports", None, "mlx5_2 is DOWN (Polling)"),
    (down("mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"), "rdma.ports", None, "mlx5_3 is DOWN"),
    (port("mlx5_2", state="2: INIT"), "rdma.ports", None, "INIT (LinkUp)"),
    (port("mlx5_2", rate="100 Gb/sec (1X NDR)"), "rdma.siblings", None, "mlx5_2 runs at 100 Gb/s"),
    ("!file /sys/class/infiniband/mlx5_3/fw_ver = 28.1.1", "rdma.siblings", None, "mlx5_3 has firmware 28.1.1"),
    (narrow("14:00.0", "12:01.0"), "rdma.pcie", None, "mlx5_0: its PCIe link is x4 of x16"),
    ("!remove /sys/class/infiniband/mlx5_1/ports/1/state", "rdma.ports", None, "mlx5_1 is unreadable"),
    (
        "".join(down(f"mlx5_{n}") + port(f"mlx5_{n}", link_layer="Ethernet") for n in range(4)),
        "rdma.ports",
        None,
        "_0 is DOWN",
    ),
    (pci("24:00.0", "current_link_speed", "8.0 GT/s PCIe"), "rdma.pcie", None, "Gen3 of Gen5"),
    (narrow("20:01.0", "21:00.0") + down("mlx5_1", phys_state="3: Disabled"), "pcie.path", 1, "20:01.0 is x4 of x16"),
    (pci("92:00.0", "aer_dev_fatal", r"DLP 1\x0aTOTAL_ERR_FATAL 1"), "pcie.errors", 2, "92:00.0 since boot: 1"),
    (pci("01:06.0", "iommu_group/type", "DMA-FQ"), "gpudirect", None, "IOMMU translates"),
    (
        NO_PEERMEM + "cuDeviceGetAttribute(124) = 0\n!file /proc/driver/nvidia/version = NVIDIA UNIX Kernel Module",
        "gpudirect",
        None,
        "neither nvidia_peermem nor DMA-BUF",
    ),
    ("!file /sys/devices/system/edac/mc/mc1/ue_count = 2", "host.memory", None, "since boot: 2"),
]


@pytest.mark.parametrize(("plus", "check", "gpu", "words"), FAULTS, ids=[fault[3] for fault in FAULTS])
def test_a_fault_is_judged_alike_live_saved_and_served(gpufacts, plus, check, gpu, words):
    live = alarms(gpufacts("check", "--json", on="cluster", plus=plus).json)
    assert list(live) == [(check, gpu, "warn")]
    assert words in live[check, gpu, "warn"]
    snapshot = gpufacts("snapshot", on="cluster", plus=plus).out
    assert alarms(gpufacts("check", "--json", "--from", "-", stdin=snapshot).json) == live
    with serving(gpufacts.host("cluster", plus)) as exporter:
        eventually(lambda: exporter.scrape().values("gpufacts_health_status", check=check).count(1) == 1)


def test_a_workstation_gets_no_line_about_hardware_that_it_lacks(gpufacts):
    checks = gpufacts("check", "--json", on="rtx4090").json["checks"]
    assert [one["id"] for one in checks if one["id"].startswith(NODE_CHECKS)] == []
    assert "adapter" not in gpufacts("topo", on="rtx4090").out.lower()


def test_expect_nics_counts_active_physical_ports(gpufacts):
    assert gpufacts("check", "--expect-nics", "5", on="cluster").line("Result: PASS")
    run = gpufacts("check", "--expect-nics", "5", on="cluster", plus=VIRTUAL + down("mlx5_10"), code=1)
    assert run.line("FAIL rdma.ports: 4 of 5 RDMA ports active, but 5 expected: mlx5_10 is DOWN")
    assert gpufacts("check", "--expect-nics", "1", code=1).line("FAIL rdma.ports")
    assert gpufacts("check", "--expect-nics", "1", "--demo").line("SKIP", "rdma.ports")


def test_the_ports_that_manage_nvswitches_stand_in_for_no_other(gpufacts):
    def active_ports(plus):
        checks = gpufacts("check", "--json", on="cluster", plus=plus).json["checks"]
        return next(one["evidence"] for one in checks if one["id"] == "rdma.ports")

    bridge = [f"!adapter mlx5_2{n} = 0000:05:00.{n} InfiniBand 100 MT_0000000002 28.43.1014" for n in range(4)]
    assert active_ports("\n".join(bridge)) == active_ports("\n".join(bridge[:3])) == active_ports("")
    assert active_ports("\n".join(bridge[:2])) != active_ports("")


def test_errors_that_grow_under_load_are_caught(gpufacts):
    host = gpufacts.host("cluster", "cuda_order = 0\ncuLaunchKernel = hang\n[after errors]\ncuLaunchKernel = normal")
    command = [BINARY, "check", "--json", "--load", "1", "--timeout", str(LONGEST_RUN)]
    with subprocess.Popen(command, env=host.environment, stdout=subprocess.PIPE) as run:
        eventually(lambda: host.count_of_calls("cuLaunchKernel"))
        host.file("/sys/bus/pci/devices/0000:12:00.0/aer_dev_correctable", "TOTAL_ERR_COR 9")
        for counter, count in {"link_downed": 8, "link_error_recovery": 12, "port_rcv_errors": 17}.items():
            host.file(f"/sys/class/infiniband/mlx5_1/ports/1/counters/{counter}", str(count))
        host.cue("errors")
        found = alarms(json.loads(run.communicate(timeout=LONGEST_RUN)[0]))
    assert list(found) == [("load.rdma", None, "warn"), ("load.pcie_errors", 0, "warn")]
    assert found["load.rdma", None, "warn"].partition(" in ")[0] == "mlx5_1: link_downed grew by 1"
    assert ";" not in found["load.rdma", None, "warn"]
    assert found["load.pcie_errors", 0, "warn"].endswith("12:00.0 under load: 7")


def test_serve_follows_the_ports_and_the_log(gpufacts):
    host = gpufacts.host("cluster")
    with serving(host, "--expect-nics", "5", "--ignore", "host.memory") as exporter:
        first = exporter.scrape()
        assert first.values("gpufacts_health_status", check="rdma.ports") == [0]
        assert first.values("gpufacts_health_status", check="host.memory") == []
        assert first.values("gpufacts_rdma_port_rate_bytes_per_second", adapter="mlx5_0") == [50e9]
        host.file("/sys/class/infiniband/mlx5_1/ports/1/counters/link_downed", "8")
        host.file("/sys/class/infiniband/mlx5_1/ports/1/state", "1: DOWN")
        host.file("/dev/kmsg", "4,1,5,-;nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 20034, Fatal, Link 1")
        statuses = {"rdma.ports": [2], "rdma.errors": [1], "nvswitch": [2]}
        last = eventually(
            exporter.scrape,
            lambda now: {one: now.values("gpufacts_health_status", check=one) for one in statuses} == statuses,
        )
    assert last.values("gpufacts_rdma_port_active", adapter="mlx5_1") == [0]


def test_topo_names_the_nearest_active_adapter(gpufacts):
    run = gpufacts("topo", on="cluster", plus=down("mlx5_1"))
    assert run.line("mlx5_0 active 400 Gb/s InfiniBand 0")
    assert run.line("mlx5_1 down")
    assert run.line("GPU0 PIX") == "GPU0 PIX mlx5_0"
    assert run.line("GPU1 NODE") == "GPU1 NODE mlx5_0, mlx5_10"


def test_diff_names_the_port_and_the_bridge(gpufacts):
    gpufacts("snapshot", "-o", "good.json", on="cluster")
    plus = port("mlx5_2", rate="100 Gb/sec (1X NDR)") + narrow("20:01.0")
    assert gpufacts("diff", "good.json", on="cluster").line("No difference")
    run = gpufacts("diff", "good.json", on="cluster", plus=plus, code=1)
    assert run.lines[1:] == ["mlx5_2 rate 400 Gb/s 100 Gb/s", "00000000:20:01.0 pcie.link.width.current 16 4"]
    groups = gpufacts("diff", "--json", "good.json", on="cluster", plus=plus, code=1).json["groups"]
    assert [one["device"] for one in groups[1]["differences"]] == ["mlx5_2", "00000000:20:01.0"]


def test_a_real_nodes_adapters_raise_no_alarm(gpufacts):
    with reference("public/infiniband/h100-node.tsv").open() as table:
        files = [f"!file /sys/class/infiniband/{path} = {text}" for path, text in csv.reader(table, delimiter="\t")]
    plus = "\n".join([*files[1:], "!file /sys/module/nvidia_peermem/version = 1"])
    run = gpufacts("check", "--strict", "-v", "--expect-nics", "9", plus=plus)
    assert run.line("PASS rdma.ports: 9 of 9")
    assert run.line("PASS rdma.errors")
