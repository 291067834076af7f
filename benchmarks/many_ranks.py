#!/usr/bin/env python3
"""Time and peak memory of `gpufacts profile` on a job of many ranks. Needs no GPU.

merge: `profile --from` on one file for each rank, made from a real result of a few ranks:
    xzcat tests/data/profiles/ranks_straggler.txt.xz | build/replay profile json > ranks.json
live: `profile` of many processes that are alive at once, on the stand-in driver of `./run test`.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
GPUS_OF_A_HOST = 8
TIMED_COLLECTIVES = 512
# These stand in a template for what differs from file to file.
HOST, HOST_NUMBER, RANK, PID = "HOSTNAME", "feedface", 7654321, 1234567

LIVE_JOB = """\
import os, resource, sys, time
count, seconds = int(sys.argv[1]), float(sys.argv[2])
all_started, started = os.pipe()
for rank in range(count):
    if os.fork() == 0:
        os.environ["RANK"] = str(rank)
        import standin_gpu as gpu
        for _ in range(5): gpu.step(0.001)
        gpu.synchronize()
        os.close(started)
        os.read(all_started, 1)
        time.sleep(seconds)
        sys.exit()
os.close(started)
for _ in range(count): os.wait()
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.cpu_seconds:6.2f} s of CPU {self.mebibytes:5.0f} MiB at most"


def one_ranks_result(job: dict[str, Any], process: dict[str, Any], local_rank: int, ranks: int) -> dict[str, Any]:
    """Each rank sees all GPUs of its host at work, and leaves out all but its own."""
    gpus = []
    for index in range(GPUS_OF_A_HOST):
        gpu = json.loads(json.dumps(job["gpus"][0]))
        identity = {"index": index, "uuid": f"GPU-{HOST_NUMBER}-{index:04x}-4000-8000-000000000000"}
        gpu["recording"]["gpu"] |= identity
        left_out = None if index == local_rank else f"in use by someone else: PID {PID}{index} (python)"
        gpus.append(gpu | identity | {"host": HOST, "used_by_command": not left_out, "left_out": left_out})
    owner = {"host": HOST, "pid": PID, "rank": RANK, "gpu": local_rank}
    numbers = range(TIMED_COLLECTIVES)
    collectives = {"rows": len(numbers), "number": " ".join(map(str, numbers))}
    collectives["seconds"] = " ".join(f"{0.1 + number * 1.234567e-6:.9f}" for number in numbers)
    return job | {
        "monotonic_start": RANK,
        "gpus": gpus,
        "findings": [finding | owner for finding in job["findings"]],
        "processes": [process | owner | {"world_size": ranks, "collectives": collectives}],
        "kernels": [],
        "idle": [],
    }


def write_job(binary: str, result: Path, ranks: int, folder: Path) -> list[str]:
    job = json.loads(result.read_text())
    templates = {}
    for local_rank in range(GPUS_OF_A_HOST):
        for kind, process in enumerate(job["processes"]):
            text = json.dumps(one_ranks_result(job, process, local_rank, ranks))
            # This gives it the layout and the lists that `profile` writes.
            command = [binary, "profile", "--json", "--from", "-"]
            templates[local_rank, kind] = subprocess.run(
                command, input=text, text=True, capture_output=True, check=True
            )
    paths = []
    for rank in range(ranks):
        host, local_rank = divmod(rank, GPUS_OF_A_HOST)
        text = templates[local_rank, rank % len(job["processes"])].stdout
        for mark, value in [(HOST, f"node{host:03}"), (HOST_NUMBER, f"{host:08x}"), (RANK, rank), (PID, 5000 + rank)]:
            text = text.replace(str(mark), str(value))
        # No two ranks' findings have quite the same figures.
        text = text.replace(" s of the ", f"{rank} s of the ")
        path = folder / f"p-node{host:03}-{5000 + rank}.json"
        path.write_text(text)
        paths.append(str(path))
    return paths


def cost_of(command: list[str], output: Path) -> Cost:
    redirect = [(os.POSIX_SPAWN_OPEN, 1, str(output), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
    start = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ | {"COLUMNS": "100"}, file_actions=redirect)
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{command[0]} exited {os.waitstatus_to_exitcode(status)}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure_merge(options: argparse.Namespace, folder: Path) -> None:
    paths = write_job(options.binary, options.result, options.ranks, folder)
    print(f"{len(paths)} files, {sum(map(os.path.getsize, paths)) / 2**20:.0f} MiB; best of {options.rounds}")
    show = [options.binary, "profile", "--from"]
    text, merged, report = folder / "text", folder / "merged", folder / "report.html"
    for name, arguments, output in [
        ("text", paths, text),
        ("--json", [*paths, "--json"], merged),
        ("--report", [*paths, "--report", str(report)], text),
        ("the merged file", [str(merged)], text),
    ]:
        print(f"{name:16}{min(cost_of(show + arguments, output) for _ in range(options.rounds))}", flush=True)
    lines = len(text.read_text().splitlines())
    print(
        f"{lines} lines; JSON of {merged.stat().st_size / 2**20:.0f} MiB; report of {report.stat().st_size >> 10} KiB"
    )


def own_cost(process: subprocess.Popen[bytes]) -> Cost:
    """Without its children, which `wait4` would count too."""
    start, mebibytes = time.perf_counter(), 0.0
    while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            mebibytes = int(line.split()[1]) / 1024 if line.startswith("VmHWM") else mebibytes
        time.sleep(0.01)
    ticks = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    return Cost(time.perf_counter() - start, ticks / os.sysconf("SC_CLK_TCK"), mebibytes)


def measure_live(options: argparse.Namespace, folder: Path) -> None:
    sys.path.append(str(ROOT / "tests"))
    host, tracing = (importlib.import_module(f"harness.{name}") for name in ["host", "tracing"])
    environment = host.Host(f"include h100\n[all]\n{tracing.TRAINING}", folder / "host").environment
    environment |= tracing.ENVIRONMENT
    (folder / "job.py").write_text(LIVE_JOB)
    job = [sys.executable, str(folder / "job.py"), str(options.processes), str(options.seconds)]
    result = folder / "result.json"
    start = time.perf_counter()
    subprocess.run(job, env=environment, check=True)
    print(f"The job alone: {time.perf_counter() - start:.1f} s", flush=True)
    with subprocess.Popen([options.binary, "profile", "--json", "-o", result, "--", *job], env=environment) as process:
        cost = own_cost(process)
    print(f"Under profile: {cost}; {len(json.loads(result.read_text())['processes'])} processes are in the result")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the path of gpufacts")
    parser.add_argument("--folder", type=Path, help="where to leave the files; by default they are removed")
    kinds = parser.add_subparsers(required=True)
    merge = kinds.add_parser("merge")
    merge.add_argument("result", type=Path, help="the JSON of a profile to multiply")
    merge.add_argument("--ranks", type=int, default=1024)
    merge.add_argument("--rounds", type=int, default=3)
    merge.set_defaults(measure=measure_merge)
    live = kinds.add_parser("live")
    live.add_argument("--processes", type=int, default=600)
    live.add_argument("--seconds", type=float, default=2, help="for which all are alive at once")
    live.set_defaults(measure=measure_live)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.measure(options, options.folder or Path(folder))


if __name__ == "__main__":
    main()
