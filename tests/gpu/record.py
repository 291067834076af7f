"""Profiles workloads on a real GPU, and saves all that gpufacts saw: record.py BINARY FOLDER [--full] [NAME...].

A name may also be the path of a program. Several start at once, since imports take long, and each waits for its
turn as it starts CUDA. tests/programs/replay.cpp reads the recordings, and describes their lines.
"""

import csv
import fcntl
import json
import lzma
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
FIELDS = "name,uuid,compute_cap,memory.total,clocks.max.sm,enforced.power.limit,power.default_limit"
FIELDS += ",pcie.link.gen.max,pcie.link.width.max,sm.count,peak.fp32,peak.fp64,peak.bandwidth,peak.tensor.clock"
FIELDS += "".join(f",peak.tensor.{kind}" for kind in ("fp16", "bf16", "tf32", "fp8", "int8", "fp64"))
# These grow from one record to the next, so their differences compress well.
GROWING = {"time", "first", "call", "calls"}
AT_ONCE = 4
SECONDS_FOR_READINGS_TO_SETTLE = 0.25


def workloads():
    with (WORKLOADS / "expected.tsv").open() as table:
        return {row["name"]: row for row in csv.DictReader(table, delimiter="\t")}


def command_of(workload, folder):
    """Builds the CUDA program where it is needed."""
    program, *arguments = workload["command"].split()
    if program == "particles":
        program = Path(folder) / "particles"
        if not program.exists():
            subprocess.run(["nvcc", "-O2", "-arch=native", "-o", program, WORKLOADS / "particles.cu"], check=True)
    return [str(program), *arguments]


def wait_for_turn(child, lock):
    """Gives the time at which it goes on. The lock is held until this process ends."""
    child.send_signal(signal.SIGSTOP)
    fcntl.flock(os.open(lock, os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
    time.sleep(SECONDS_FOR_READINGS_TO_SETTLE)
    turn = time.monotonic()
    child.send_signal(signal.SIGCONT)
    return turn


def tap(log_path, command):
    """Runs between gpufacts and the command, and logs what passes from each tracer."""
    tracer = Path(os.environ["CUDA_INJECTION64_PATH"])
    with tempfile.TemporaryDirectory() as folder, open(log_path, "w") as log, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        environment = os.environ | {"CUDA_INJECTION64_PATH": shutil.copy(tracer, folder)}
        del environment["NVTX_INJECTION64_PATH"]
        child = subprocess.Popen(command, env=environment)
        other_end, numbers, rests = {}, {}, defaultdict(bytes)
        while child.poll() is None or other_end:
            for ready in select.select([listener, *other_end], [], [], 0.05)[0]:
                if ready is listener:
                    below, above = listener.accept()[0], socket.socket(socket.AF_UNIX)
                    if not numbers:
                        print(wait_for_turn(child, Path(log_path).with_name("lock")), file=log)
                    above.connect(str(tracer.with_name("socket")))
                    other_end |= {below: above, above: below}
                    numbers[below] = len(numbers)
                elif ready in other_end and (data := pass_on(ready, other_end)) and ready in numbers:
                    *lines, rests[ready] = (rests[ready] + data).split(b"\n")
                    log.write(
                        json.dumps(
                            [time.monotonic(), numbers[ready], [line.decode(errors="replace") for line in lines]]
                        )
                        + "\n"
                    )
    return child.returncode


def pass_on(source, other_end):
    try:
        data = source.recv(1 << 20)
        other_end[source].sendall(data)
    except OSError:
        data = b""
    if not data:
        del other_end[other_end[source]]
        other_end.pop(source).close()
    return data


def counter_lines(trace, turn, duration):
    """Yields each with the time at which it was known."""
    by_kind = defaultdict(lambda: defaultdict(dict))
    for event in trace["traceEvents"]:
        if event["ph"] == "C":
            kind = "host" if event["pid"] == 1 else "power" if event["name"] == "power" else "interval"
            if (start := round(event["ts"] / 1e6 - turn, 6)) >= 0:
                (by_kind[kind][start][event["name"]],) = event["args"].values()
    for kind, by_start in by_kind.items():
        starts = sorted(by_start)
        for start, end in zip(starts, [*starts[1:], duration], strict=True):
            yield end, f"{kind} {start} {end} " + " ".join(f"{name}={value}" for name, value in by_start[start].items())


def packed(line, start, last):
    head, *text = line.split(" text=", 1)
    kind, *words = head.split(" ")
    for place, (key, value) in enumerate(word.split("=", 1) for word in words):
        if key not in GROWING and key not in ("span", "held", "cpu", "lag"):
            continue
        numbers = [int(number) for number in value.split(",")]
        if key == "time":
            numbers = [max(0, numbers[0] - start)]
        # The host's times are good to a microsecond at best.
        if key not in GROWING - {"time"} and kind not in ("kernel", "copy"):
            numbers = [round(numbers[0], -3)]
        if key in GROWING:
            numbers, last[kind, key] = [b - a for a, b in pairwise([last[kind, key], *numbers])], numbers[-1]
        words[place] = key + ("~" if key in GROWING else "=") + ",".join(map(str, numbers))
    return " text=".join([" ".join([kind, *words]), *text])


def tracer_lines(log, start, home):
    """Yields each with the time at which it came, and the source of each file of Python that is shown."""
    last, last_process, files = defaultdict(int), None, set()
    for arrival, process, lines in map(json.loads, log):
        if process != last_process:
            yield arrival - start, f"from {process}"
        last_process = process
        for line in lines:
            yield arrival - start, packed(line, round(start * 1e9), last).replace(str(home), "/workloads")
            if function := re.match(r"function .*? text=(.*)", line):
                files.add(function[1])
    # Other people's code stays out of the recordings.
    for file in sorted(file for file in files if file.startswith(str(home))):
        for text in Path(file).read_text().splitlines():
            yield -1, f"source {file.replace(str(home), '/workloads')} |{text}"


def record(binary, facts, name, command, is_full, folder, scratch):
    home = Path(command[-1]).parent if Path(command[-1]).is_absolute() else WORKLOADS
    log, summary, trace = (Path(scratch, f"{name}.{ending}") for ending in ("log", "json", "trace"))
    options = ["--json", "-o", summary, "--trace", trace, *["--full"] * is_full]
    tapped = [sys.executable, __file__, "--tap", log, *command]
    done = subprocess.run([binary, "profile", *options, "--", *tapped], cwd=home, capture_output=True, text=True)
    timing = next((line for line in done.stdout.splitlines() if "ms/step" in line), "")
    print(f"{name} printed: {timing}", done.stderr.strip()[:3000] if done.returncode != 0 else "", flush=True)
    result, events = json.loads(summary.read_text()), json.loads(trace.read_text())
    first, *log = log.read_text().splitlines()
    start = float(first)
    turn = start - events["otherData"]["monotonic_start"]
    duration = result["duration"] - turn
    head = [f"gpu {key} {value}" for key, value in facts.items() if not isinstance(value, dict | list | None)]
    head += [f"run {duration} {result['exit_code']} {int(is_full)} {len(os.sched_getaffinity(0))}"]
    ends = next((line.split()[1:] for line in done.stdout.splitlines() if line.startswith("ends ")), [])
    head += [f"printed {timing}", "ends " + " ".join(f"{float(end) - start:.4f}" for end in ends)]
    timed = [*counter_lines(events, turn, duration), *tracer_lines(log, start, home)]
    text = "\n".join([*head, *(line for _, line in sorted(timed, key=lambda pair: pair[0])), ""])
    text = text.replace(facts["uuid"], "GPU-0a1b2c3d-0000-4000-8000-00000000a100")
    Path(folder, name + "-full" * is_full + ".txt.xz").write_bytes(lzma.compress(text.encode(), preset=3))


def main(binary, folder, *words):
    known, binary = workloads(), Path(binary).resolve()
    facts = json.loads(subprocess.check_output([binary, "-i", "0", f"--query-gpu={FIELDS}", "--json"]))["gpus"][0]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(AT_ONCE) as pool:
        jobs = []
        for name in [word for word in words if word != "--full"] or known:
            own = [sys.executable] * name.endswith(".py") + [str(Path(name).resolve())]
            command = command_of(known[name], scratch) if name in known else own
            jobs.append(
                pool.submit(record, binary, facts, Path(name).stem, command, "--full" in words, folder, scratch)
            )
        for job in jobs:
            job.result()


if __name__ == "__main__":
    sys.exit(tap(sys.argv[2], sys.argv[3:]) if sys.argv[1] == "--tap" else main(*sys.argv[1:]))
