"""`run`, `top` and the libraries."""

import json
import re
import shlex
import shutil

import pytest

from harness.tmux import terminal_running
from harness.tools import eventually
from harness.wine import BUILD, HELPER, PROGRAM, windows_path

WORKING = "power = 200\nnvmlDeviceGetUtilizationRates = 99 50"


def test_a_command_gets_its_words_as_they_are(windows, tmp_path):
    (tmp_path / "a.npy").touch()
    words = ["*.npy", "", "two words", 'a"b', "end\\", 'x\\\\"y z\\', "Zoë 😀", "%PATH%", "a&b"]
    printed = windows("run", "--", HELPER, "words", *words).out.splitlines()
    assert [bytes.fromhex(line).decode("utf-16-be") for line in printed] == words


def test_a_command_is_found_as_the_shell_would_and_its_exit_code_is_ours(windows, tmp_path):
    (tmp_path / "my job.bat").write_text("@echo %1\r\n@exit 7\r\n")
    assert windows("run", "--", "my job", "a&b", code=7).out.strip() == '"a&b"'
    assert "cannot safely" in windows("run", "--", "my job", '"&echo x', code=126).err
    assert "no such program" in windows("run", "--", "missing", code=127).err


def test_a_run_is_measured(windows):
    run = windows("run", "--json", "-o", "-", "--for", "1.5", plus=WORKING).json
    assert run["gpus"][0]["power.mean"] == pytest.approx(200, rel=0.02)


def test_a_fault_is_a_crash(windows):
    (finding, *_) = windows("run", "--json", "-o", "-", "--", HELPER, "crash", code=None).json["findings"]
    assert (finding["id"], "access violation" in finding["evidence"]) == ("crashed", True)


def test_ctrl_c_ends_the_command_and_keeps_the_result(windows, tmp_path):
    # The code is the command's, and Wine ends a program with 0 at Ctrl-C.
    assert windows.interrupted("pid", f"run --json -o run.json -- {HELPER} wait") == "0"
    assert json.loads((tmp_path / "run.json").read_text())["duration"] > 0


def test_ctrl_c_ends_a_loop_after_a_whole_row(windows, tmp_path):
    assert windows.interrupted("log.csv", "--query-gpu=name --format=csv -l 1 -f log.csv") == "0"
    assert (tmp_path / "log.csv").read_text().endswith("RTX 2080 SUPER\n")


def test_top_draws_takes_keys_and_kills(windows, tmp_path):
    with windows.running("wait", program=HELPER) as victim:
        eventually((tmp_path / "pid").exists)
        host = windows.host(
            plus=f"graphics_processes =\ncompute_processes = {(tmp_path / 'pid').read_text()}:1000000000"
        )
        command = shlex.join(["wine", str(PROGRAM), "top", "-d", "0.25"]) + "; echo ended $?; sleep 99"
        with terminal_running(["sh", "-c", command], host.environment) as terminal:
            terminal.shows("RTX 2080 SUPER", "°C", "helper.exe", "q quit")
            assert re.search(r"\x1b\[(\d+;)*[39][1-6]m", terminal.text("-e"))
            terminal.press("Down", "x")
            terminal.shows("K kill", without="SIGTERM")
            terminal.press("K")
            terminal.shows("Killed")
            eventually(lambda: victim.poll() is not None)
            terminal.press("q")
            terminal.shows("ended 0")


def test_the_libraries_from_c_and_cpp(windows):
    assert "RTX 2080 SUPER" in windows(program=BUILD / "list_gpus.exe").out
    assert "MFU" in windows(program=BUILD / "training_loop.exe", on="h100").out


TRACKING = """
import time, gpufacts
with gpufacts.Tracker(1) as tracker:
    for _ in range(5):
        with tracker.region("step", flops=1e12, precision="bf16"):
            time.sleep(0.2)
    steps = tracker.summary("step")
    print(tracker.index, steps.count, steps.power_mean, len(gpufacts.snapshot().gpus))
try:
    gpufacts.pick()
except gpufacts.Error as error:
    print(error)
"""


def test_the_wheel_in_a_windows_python(windows, tmp_path):
    (wheel,) = BUILD.glob("*-py3-none-win_amd64.whl")
    windows("-m", "venv", "env", program=BUILD / "python/python.exe")
    python = tmp_path / "env/Scripts/python.exe"
    windows("-m", "pip", "install", "--no-index", windows_path(wheel), program=python)
    index, count, watts, gpus, *refusal = windows(
        "-c", TRACKING, program=python, on="h100", plus="gpus = 2\npower = 300"
    ).out.split()
    assert (index, count, float(watts), gpus) == ("1", "5", pytest.approx(300, rel=0.02), "2")
    assert "WSL2" in refusal
    assert windows(program=python.with_name("gpufacts.exe")).line("RTX 2080 SUPER")
    shutil.rmtree(tmp_path / "env")
