"""Which CUPTI the tracer loads where several are installed."""

import shutil
import sys

import pytest

from harness.host import STANDIN

WHEELS = "venv/lib/python3.12/site-packages/nvidia"
COPIES = {
    13: f"{WHEELS}/cu13/lib/libcupti.so.13",
    12: f"{WHEELS}/cuda_cupti/lib/libcupti.so.12",
    11: "toolkit/lib64/libcupti.so.11.8",
}
PROGRAM = """
import ctypes, pathlib, sys
ctypes.CDLL(sys.argv[1])
ctypes.CDLL("libcuda.so.1").cuInit(0)
pathlib.Path("maps").write_text(pathlib.Path("/proc/self/maps").read_text())
"""


@pytest.mark.parametrize(("suffix", "chosen"), [("", 13), (".13", 13), (".12", 12), (".11.0", 11), (".14", 13)])
def test_the_version_of_the_process_wins_and_otherwise_the_newest(gpufacts, tmp_path, suffix, chosen):
    for copy in COPIES.values():
        (tmp_path / copy).parent.mkdir(parents=True)
        shutil.copy(STANDIN / "cupti/libcupti.so.13", tmp_path / copy)
    runtime = shutil.copy(STANDIN / "runtime/libcudart.so", tmp_path / f"libcudart.so{suffix}")
    places = {"VIRTUAL_ENV": str(tmp_path / "venv"), "CUDA_HOME": str(tmp_path / "toolkit")}
    gpufacts("profile", "--", sys.executable, "-c", PROGRAM, str(runtime), env=places)
    maps = (tmp_path / "maps").read_text()
    assert [major for major, copy in COPIES.items() if copy in maps] == [chosen]
