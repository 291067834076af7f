"""Tasks of one job that are given the same name for their results."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys

import pytest

from harness.host import BINARY
from harness.runner import LONGEST_RUN

LAUNCHERS = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
BESIDE = rf"-{re.escape(socket.gethostname())}-\d+"


def task(word, name="p.json"):
    return f"{shlex.quote(str(BINARY))} run --json -o {name} -- true {word}"


@pytest.fixture
def launch(gpufacts, tmp_path):
    def launched(script):
        """The shell is the launcher. What was there before it is well older, and what its tasks write well newer."""
        for path in tmp_path.glob("p*"):
            os.utime(path, (path.stat().st_mtime - 5,) * 2)
        options = {"cwd": tmp_path, "env": gpufacts.host().environment, "timeout": LONGEST_RUN}
        subprocess.run(["sh", "-ec", f"sleep 0.1; {script}; true"], check=True, **options)
        files = {path.name: json.loads(path.read_text())["command"][-1] for path in tmp_path.glob("p*.json")}
        assert not list(tmp_path.glob(".gpufacts-*"))
        return files

    return launched


def test_tasks_at_once_keep_all_their_outputs(gpufacts, tmp_path):
    outputs = ["--json", "-o", "p-%h.json", "--report", "r.html", "--trace", "trace"]
    command = [BINARY, "run", *outputs, "--", sys.executable, "-c", "print(flush=True); input()"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    tasks = [subprocess.Popen(command, cwd=tmp_path, env=gpufacts.host().environment, **pipes) for _ in range(4)]
    for one in tasks:
        one.stdout.readline()
    for one in tasks:
        os.write(one.stdin.fileno(), b"\n")
    told = "".join(one.communicate(timeout=LONGEST_RUN)[1].decode() for one in tasks)
    assert [one.returncode for one in tasks] == [0] * 4
    for stem, extension in [(f"p-{socket.gethostname()}", ".json"), ("r", ".html"), ("trace", "")]:
        names = {path.name for path in tmp_path.glob(f"{stem}*{extension}")}
        names.remove(stem + extension)
        assert len(names) == 3
        for name in names:
            assert re.fullmatch(stem + BESIDE + extension, name)
            assert f"another task has written {stem}{extension}, so this one's is {name}" in told


@pytest.mark.parametrize(("rank", "size"), LAUNCHERS)
def test_a_rank_that_starts_after_another_has_ended_keeps_away(launch, rank, size):
    # The second is inside a wrapper, which has its rank too.
    files = launch(f"export {size}=2; {rank}=0 {task('a')}; {rank}=1 sh -c {shlex.quote(task('b') + '; true')}")
    assert files.pop("p.json") == "a"
    assert [*files.values()] == ["b"]


def test_a_later_job_overwrites(launch):
    launch(f"WORLD_SIZE=2 RANK=0 {task('a')}")
    assert launch(f"WORLD_SIZE=2 RANK=1 {task('b')}") == {"p.json": "b"}


@pytest.mark.parametrize("setting", ["A=1", "RANK=0 WORLD_SIZE=1", "SLURM_PROCID=0 SLURM_NTASKS=8"])
def test_a_lone_task_overwrites(launch, setting):
    assert launch(f"{setting} {task('a')}; {setting} {task('b')}") == {"p.json": "b"}


@pytest.fixture
def _attributes(tmp_path):
    try:
        os.setxattr(tmp_path, "user.trial", b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")


@pytest.mark.usefixtures("_attributes")
def test_a_rank_overwrites_its_own_file(launch):
    tasks = [f"RANK={rank} {task(word, f'p-{rank}.json')}" for word in "ab" for rank in range(2)]
    assert launch("export WORLD_SIZE=2; " + "; ".join(tasks)) == {"p-0.json": "b", "p-1.json": "b"}


@pytest.mark.usefixtures("_attributes")
def test_a_file_of_this_job_is_known_whatever_its_time(launch):
    files = launch(f"export WORLD_SIZE=2; RANK=0 {task('a')}; touch -d yesterday p.json; RANK=1 {task('b')}")
    assert sorted(files.values()) == ["a", "b"]


@pytest.mark.usefixtures("_attributes")
def test_slurm_starts_a_hosts_tasks_after_anothers_have_ended(launch):
    job = "SLURM_JOB_ID=7 SLURM_STEP_NUM_TASKS=2"
    launch(f"{job} SLURM_STEP_ID=0 SLURM_PROCID=0 {task('a')}")
    assert sorted(launch(f"{job} SLURM_STEP_ID=0 SLURM_PROCID=1 {task('b')}").values()) == ["a", "b"]
    assert launch(f"{job} SLURM_STEP_ID=1 SLURM_PROCID=1 {task('c')}")["p.json"] == "c"
