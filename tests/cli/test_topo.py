import pytest

from harness.runner import DATA


def matrix(result, size):
    return [" ".join(line.split()[1 : size + 1]) for line in result.lines[1 : size + 1]]


def test_nvswitch(gpufacts):
    topo = gpufacts("topo", on="nvswitch")
    assert matrix(topo, 8) == [" ".join("X" if a == b else "NV18" for b in range(8)) for a in range(8)]
    assert topo.line("GPU7", "48-95,144-191 1")


def test_direct_nvlink_counts_only_links_that_are_up(gpufacts):
    assert matrix(gpufacts("topo", on="nvlink"), 3) == ["X NV12 PHB", "NV12 X PHB", "PHB PHB X"]
    degraded = gpufacts("topo", on="nvlink", plus="nvmlDeviceGetNvLinkState(0-3) = 0")
    assert matrix(degraded, 3)[0] == "X NV8 PHB"


def test_two_sockets(gpufacts):
    topo = gpufacts("topo", on="dual-socket")
    assert matrix(topo, 4) == ["X PIX SYS SYS", "PIX X SYS SYS", "SYS SYS X NODE", "SYS SYS NODE X"]
    assert topo.line("GPU2", "24-47 1")
    assert "GPU0 X rw no no" in topo.lines
    assert topo.line("chipset not supported")
    assert {"NV#", "PIX", "PXB", "PHB", "NODE", "SYS"} <= {line.partition(" ")[0] for line in topo.lines}
    assert topo.calls("cu") == []


@pytest.mark.parametrize(("level", "word"), [(0, "PIX"), (20, "PXB"), (30, "PHB"), (60, "unknown (60)")])
def test_names_each_ancestor(gpufacts, level, word):
    (pair,) = gpufacts("topo", "--json", on="mixed", plus=f"nvmlDeviceGetTopologyCommonAncestor = {level}").json[
        "pairs"
    ]
    assert pair["path"] == word


def test_pairs_in_json(gpufacts):
    (pair,) = gpufacts("topo", "--json", "-i", "3,4", on="nvswitch").json["pairs"]
    assert pair.items() >= {"a": 3, "b": 4, "path": "NV18", "ancestor": "SYS", "p2p.read": True}.items()


def test_one_gpu_has_the_row_that_nvidia_smi_gave_it(gpufacts):
    theirs = (DATA / "h100-topo.txt").read_text().splitlines()[1].split()
    assert gpufacts("topo").line("GPU0", " X ").split()[:4] == theirs[:4]
