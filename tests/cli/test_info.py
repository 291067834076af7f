import json

import pytest

from harness.runner import DATA


def test_describes_the_system_and_the_gpu(gpufacts):
    expected = """
        Driver 580.178.04 | Driver branch r582_73 | NVML 13.580.178.04 | CUDA driver 13.0 | CUDA runtime 12.8
        This process gpufacts | Name NVIDIA H100 80GB HBM3 | UUID GPU-0a1b2c3d-0000-4000-8000-00000000a100
        Compute capability 9.0 | Compiler target sm_90 | Architecture Hopper | Brand NVIDIA | NVML index 0
        CUDA index 0 | Domain 0x0000 | Bus 0x00 | Device 0x06 | Link generation 5 | Link lanes 16 | Total 79.6 GiB
        Used 0 B | Free 79.2 GiB | Reserved 480 MiB | GPU 40 °C | Performance state P0 | Draw 91.5 W | Limit 700 W
        SM 1980 MHz | ECC | Mode enabled | MIG | Mode disabled | FP32 66.9 TFLOP/s | Tensor BF16 989 TFLOP/s
        Warp size 32 threads | Concurrent kernels yes | TCC driver no | Copies overlap kernels (deprecated) yes"""
    lines = {line.strip() for line in expected.strip().replace("\n", "|").split("|")}
    assert lines - set(gpufacts("info").lines) == set()


def test_says_none_for_no_runtime(gpufacts):
    system = {"cuda_runtime_version": None, "unavailable": {"cuda_runtime_version": "not supported: none is installed"}}
    saved = gpufacts("snapshot").json | {"system": system}
    assert "CUDA runtime none" in gpufacts("info", "--from", "-", stdin=json.dumps(saved)).lines


def test_asks_for_and_shows_every_cuda_attribute(gpufacts):
    info = gpufacts("info")
    assert {call.inputs[0] for call in info.calls("cuDeviceGetAttribute")} == set(range(1, 162))
    cuda_part = info.lines[info.lines.index("CUDA: device") :]
    assert len([line for line in cuda_part if not line.startswith("CUDA: ")]) >= 147


@pytest.mark.parametrize(
    ("attribute", "value", "line"),
    [
        (20, 3, "Compute mode exclusive process"),
        (20, 9, "Compute mode unknown (9)"),
        (118, 200, "RDMA write ordering all devices"),
        (117, 3, "RDMA flush options host, memory operations"),
        (119, 9, "Memory pool handle types POSIX file descriptor, fabric"),
        (119, 0x41, "Memory pool handle types POSIX file descriptor, unknown (0x40)"),
        (130, 1, "NUMA configuration NUMA node"),
        (120, "error 1", "Cluster launch driver too old"),
    ],
)
def test_decodes_enums_and_masks(gpufacts, attribute, value, line):
    assert line in gpufacts("info", plus=f"cuDeviceGetAttribute({attribute}) = {value}").lines


def test_pairs_have_an_ancestor_and_a_reason_for_no_p2p(gpufacts):
    lines = gpufacts("info", on="mixed").lines
    assert {"Common ancestor PHB", "P2P read no: GPU not supported", "P2P write no: GPU not supported"} <= set(lines)


@pytest.mark.parametrize(
    ("flag", "gone", "kept", "call"),
    [
        ("--no-topology", "Common ancestor", "P2P read", "nvmlDeviceGetTopologyCommonAncestor"),
        ("--no-p2p", "P2P read", "Common ancestor", "nvmlDeviceGetP2PStatus"),
    ],
)
def test_pairs_can_be_left_out(gpufacts, flag, gone, kept, call):
    info = gpufacts("info", flag, on="mixed")
    assert gone not in info.out
    assert kept in info.out
    assert info.calls(call) == []


def test_grep_keeps_matching_lines(gpufacts):
    lines = gpufacts("info", "--grep", "WARP size", on="mixed").lines
    assert [(line[:5], line.endswith("Warp size 32 threads")) for line in lines] == [("GPU 0", True), ("GPU 1", True)]


def test_devicequery_matches_the_real_one(gpufacts):
    real = (DATA / "h100-device-query.txt").read_text().splitlines()
    ours = gpufacts("info", "--format", "devicequery").out.replace("12.8", "13.0").splitlines()
    assert ours[1:] == real[1:]


def test_devicequery_has_peer_lines_and_passes(gpufacts):
    report = gpufacts("info", "--format", "devicequery", on="dual-socket")
    name = "NVIDIA H100 80GB HBM3"
    assert "Detected 4 CUDA Capable device(s)" in report.lines
    assert f"> Peer access from {name} (GPU0) -> {name} (GPU1) : Yes" in report.lines
    assert f"> Peer access from {name} (GPU3) -> {name} (GPU1) : No" in report.lines
    assert report.lines[-1] == "Result = PASS"


def test_devicequery_counts_as_cuda_does(gpufacts):
    assert 'Device 0: "NVIDIA GeForce RTX 4090"' in gpufacts("info", "--format", "devicequery", on="mixed").lines


@pytest.mark.parametrize(("scenario", "code"), [("driver-not-loaded", 9), ("after-suspend", 255)])
def test_devicequery_fails_without_cuda(gpufacts, scenario, code):
    assert gpufacts("info", "--format", "devicequery", on=scenario, code=code).lines[-1] == "Result = FAIL"
