"""Python programs under `profile`, on the stand-in CUPTI."""

import sys
import textwrap

from harness.host import BINARY, ROOT, STANDIN

TRAINING = "include parts/training\n"
PYTHON_PATH = {"PYTHONPATH": str(ROOT / "tests/programs/site-packages"), "PYTHONDONTWRITEBYTECODE": "1"}
ENVIRONMENT = PYTHON_PATH | {"STANDIN_CUPTI": str(STANDIN / "cupti/libcupti.so.13")}
STEPS = "for _ in range({}): gpu.step()\ngpu.synchronize()\n"
OPENING = "import os, sys, time, standin_gpu as gpu\n"
IMPORT_GPUFACTS = (
    f"import ctypes; ctypes.CDLL({str(BINARY.with_name('libgpufacts.so'))!r}); "
    f"sys.path.append({str(ROOT / 'python')!r}); import gpufacts"
)


def program(folder, body):
    """Writes train.py, whose body starts at line 2, and gives the command."""
    (folder / "train.py").write_text(OPENING + textwrap.dedent(body).lstrip("\n"))
    return [sys.executable, "train.py"]


def profile(gpufacts, body, *options, plus=TRAINING, env=None, code=0):
    command = program(gpufacts.folder, body)
    arguments = ["profile", "--json", "-o", "-", *options, "--", *command]
    return gpufacts(*arguments, plus=plus, env=ENVIRONMENT | (env or {}), code=code)


def profile_with_a_region(gpufacts):
    return profile(gpufacts, f"{IMPORT_GPUFACTS}\nwith gpufacts.Tracker(0).region('step'): gpu.step()")


def profile_of_tiny_kernels(gpufacts):
    """The host sets their pace, and all of them are timed."""
    body = (
        "end = time.time() + 1\nwhile time.time() < end: gpu.kernel('tiny', 1e-6); sum(range(3000))\ngpu.synchronize()"
    )
    return profile(gpufacts, body, "--full")


def kernel_named(run, name):
    (kernel,) = (one for one in run.json["kernels"] if one["name"] == name)
    return kernel


def tracing_problems(run):
    return [one["message"] + " " + one["advice"] for one in run.json["problems"] if one["id"] == "not_traced"]
