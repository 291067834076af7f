"""The aarch64 cross-build, under qemu-user."""

import os
import platform
import shlex
import sys

import pytest

from harness.host import ROOT
from harness.packages import assert_shows_demo, run

pytestmark = pytest.mark.skipif(platform.machine() == "aarch64", reason="the other stages run natively here")

QEMU = ["/usr/bin/qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
JOBS = str(os.cpu_count())
UNIT_TESTS_LEFT_OUT = [
    "AForkedChildStartsAfresh",  # qemu aborts when the forked child of a threaded process starts a thread
    "TimingOfOneThread",  # qemu has a thread of its own
]
END_TO_END_TESTS_LEFT_OUT = [
    "test_python.py",  # this machine's Python cannot load an aarch64 library
    "test_python_regions.py",  # likewise
    "test_step_meter.py",  # likewise
    "test_pick.py::test_python",  # likewise
    "test_profile.py",  # nor the aarch64 tracer
    "test_redact.py::test_a_profile_keeps_its_lines",  # likewise
    "test_profile_safety.py",  # likewise
    "test_cupti_choice.py",  # likewise
    "test_python_stacks.py",  # likewise
    "test_many_ranks.py::test_live_ranks",  # likewise
    "test_saved_runs.py::test_a_traced_program_reads_back_whole",  # likewise
    "test_saved_runs.py::test_the_trace_has_python_stacks_and_each_kernels_line",  # likewise
    "test_attach.py",  # qemu lacks process_vm_readv, which reads the stacks
    "test_attach_slow.py",  # likewise
    "test_hangs.py::test_nccl_is_asked_once",  # likewise
    "test_surface.py",  # the same in every build
    "test_recording_troubles.py::test_a_writer_that_is_killed",  # its 600 processes take too long
    "test_command_line.py::test_the_binary_needs_only_glibc",  # it would read the wrapper
    "test_command_line.py::test_running_out_of_memory_is_named",  # qemu itself cannot start within the limit
    "test_hosts.py::test_without_ssh",  # under qemu, posix_spawn cannot report that the program is missing
    "test_run.py::test_the_command_inherits_nothing_of_ours",  # qemu changes signals and the environment itself
]


@pytest.fixture(scope="module")
def arm():
    run("bash", ROOT / "scripts/arm.sh")
    return ROOT / "build/arm"


def test_installed(arm, tmp_path):
    run("cmake", "--install", arm, "--prefix", tmp_path)
    assert_shows_demo(*QEMU, tmp_path / "bin/gpufacts")
    assert ".TH" in (tmp_path / "share/man/man1/gpufacts.1").read_text()


def test_unit_tests(arm):
    options = ["--parallel", JOBS, "--output-on-failure", "--no-tests=error", "--timeout", "300"]
    options += ["--exclude-regex", "|".join(UNIT_TESTS_LEFT_OUT)]
    assert "100% tests passed" in run("ctest", "--test-dir", arm / "tests", *options)


def test_end_to_end(arm, tmp_path):
    for name in ["gpufacts", "c_interface", "list_gpus", "training_loop", "replay", "judge_again"]:
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join([*QEMU, str(arm / name)])} "$@"\n')
        (tmp_path / name).chmod(0o755)
    for name in ["libgpufacts.so", "libgpufacts.a"]:
        (tmp_path / name).symlink_to(arm / name)
    environment = {"GPUFACTS_BINARY": str(tmp_path / "gpufacts"), "GPUFACTS_STANDIN": str(arm / "standin")}
    left_out = [f"--deselect=tests/cli/{name}" for name in END_TO_END_TESTS_LEFT_OUT]
    # The wrapper's shell and the commands of `run` cannot load the aarch64 clock.
    left_out += ["-m", "not simulated_time"]
    assert " passed" in run(sys.executable, "-m", "pytest", "-n", JOBS, *left_out, env=environment, cwd=ROOT)
