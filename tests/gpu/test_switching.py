"""Switching the tracer kills no program. Run these after every change to src/inject, for about a quarter of an hour."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from record import WORKLOADS

FOLDER = Path(__file__).parent
SWITCHES = 20_000
LONGEST_SWITCHING = 240
# A hundred and four whole runs, in parts that can be run alone.
PARTS = 4
RUNS_IN_A_PART = 26
RUNS_AT_ONCE = 13


def restless(kind, folder):
    if kind != "cuda":
        return [sys.executable, FOLDER / "programs/restless.py", kind]
    subprocess.run(["nvcc", "-O2", "-arch=native", "-o", folder / kind, FOLDER / "programs/restless.cu"], check=True)
    return [folder / kind]


@pytest.mark.parametrize("kind", ["jax", "threads", "graphs", "cuda"])
def test_no_switch_kills_the_program_or_loses_its_kernels(binary, tmp_path, kind):
    switching = [sys.executable, FOLDER / "switch.py", str(SWITCHES), str(LONGEST_SWITCHING), *restless(kind, tmp_path)]
    result = json.loads(subprocess.check_output([binary, "profile", "-o", tmp_path / "unused", "--", *switching]))
    print(kind, result)
    assert (result["code"], result["switches"]) == (0, SWITCHES)
    assert result["late_kernels"] > 0


@pytest.mark.parametrize("part", range(PARTS))
def test_whole_runs_of_a_restless_jax_program_end_well(binary, tmp_path, part):
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "SECONDS_OF_WORK": "5"}
    # Compiling would take most of the time, so all runs share its result.
    environment.setdefault("JAX_COMPILATION_CACHE_DIR", str(tmp_path.parent / "compiled"))
    environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"

    def run(number):
        summary = tmp_path / f"{number}.json"
        command = [binary, "profile", "--json", "-o", summary, "--", sys.executable, "flax_rl.py"]
        subprocess.run(command, cwd=WORKLOADS, env=environment, capture_output=True, check=False)
        profile = json.loads(summary.read_text())
        print(profile["exit_code"], end=" ", flush=True)
        return profile["exit_code"], bool(profile["kernels"])

    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        assert list(pool.map(run, range(RUNS_IN_A_PART))) == [(0, True)] * RUNS_IN_A_PART
