"""Stacks are read from every CPython that is installed here, and $GPUFACTS_PYTHONS may name more."""

import json
import shutil
import subprocess
import sysconfig

import pytest

from harness.host import BINARY, ROOT
from harness.pythons import KNOWN, NEWEST_KNOWN, OLDEST_KNOWN, pythons
from harness.tracing import ENVIRONMENT, OPENING, TRAINING, tracing_problems


def profiled(gpufacts, python, body, name="train.py"):
    (gpufacts.folder / name).write_text(OPENING + body)
    return gpufacts("profile", "--full", "--json", "-o", "-", "--", python, name, plus=TRAINING, env=ENVIRONMENT)


STALLS = """
def stall(): time.sleep(0.15)  # here
class Model:
    def __init__(self):
        time.sleep(  # here
            0.15
        )
def batches():
    while True:
        time.sleep(0.15)  # here
        yield
def long_function():
    x = 1
{filler}
    gpu.ctypes.PyDLL(None).usleep(150_000)  # here, and it holds the GIL
def deep(depth):
    return deep(depth - 1) if depth else time.sleep(0.15)  # here
source = batches()
for _ in range(3):
    for call in [stall, Model, source.__next__, long_function, lambda: deep(300)]:
        gpu.step(0.004); call()
gpu.step(); gpu.synchronize()
""".format(filler="    x = [x, (x, x)][0]\n" * 200 + "\n" * 300)


@pytest.mark.parametrize("python", KNOWN)
def test_each_stall_gets_its_line(gpufacts, tmp_path, python):
    name = "größe-模型-🙂.py"
    run = profiled(gpufacts, python, STALLS, name)
    marked = {number for number, line in enumerate((OPENING + STALLS).splitlines(), 1) if "# here" in line}
    longest = run.json["idle"][: len(marked)]
    assert {(idle["file"], idle["line"]) for idle in longest} == {(str(tmp_path / name), line) for line in marked}


def json_from(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def stacks_by_py_spy(pid):
    py_spy = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or "py-spy"
    # From Python 3.11 on, it qualifies names, as in Thread.run.
    return {
        str(thread["thread_id"]): [
            {"file": frame["filename"], "name": frame["name"].rpartition(".")[2], "line": frame["line"]}
            for frame in reversed(thread["frames"])
        ]
        for thread in json_from(py_spy, "dump", "--json", "--nonblocking", "--pid", pid)
    }


@pytest.mark.parametrize("python", KNOWN)
def test_every_frame_is_as_py_spy_reads_it(tmp_path, python):
    script = shutil.copy(ROOT / "tests/programs/parked.py", tmp_path / "größe-模型-🙂.py")
    with subprocess.Popen([python, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parked:
        assert parked.stdout.readline() == b"parked\n"
        ours = json_from(BINARY.with_name("python_stacks"), str(parked.pid))
        theirs = stacks_by_py_spy(str(parked.pid))
    assert sorted(frames[-1]["name"] for frames in theirs.values()) == ["holds_the_gil", *["park"] * 9]
    assert ours == theirs


SUBINTERPRETER = """
import importlib, threading
def in_subinterpreter():
    interpreters = importlib.import_module("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    interpreter = interpreters.create()
    interpreters.run_string(interpreter, "import time\\nfor _ in range(200): str([0] * 999); time.sleep(0.005)")
    interpreters.destroy(interpreter)
thread = threading.Thread(target=in_subinterpreter); thread.start()
for _ in range(8):
    gpu.step(); time.sleep(0.15)
thread.join()
"""


@pytest.mark.parametrize("python", KNOWN)
def test_a_subinterpreter_is_left_alone(gpufacts, python):
    assert profiled(gpufacts, python, SUBINTERPRETER).json["idle"][0]["line"] == 11


@pytest.mark.parametrize("python", pythons(lambda minor: not OLDEST_KNOWN <= minor <= NEWEST_KNOWN))
def test_another_python_gets_kernels_and_a_reason(gpufacts, python):
    run = profiled(gpufacts, python, "for _ in range(50): gpu.step()\ngpu.synchronize()")
    assert run.json["kernels"]
    assert "only the stacks of Python 3.10 to 3.14" in tracing_problems(run)[0]
