"""Profiles workloads on a real GPU, and saves all that gpufacts saw: record.py BINARY FOLDER [--full] [NAME...].

tests/programs/replay.cpp reads the recordings, and describes their lines.
"""

import csv
import json
import lzma
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
FIELDS = "name,uuid,compute_cap,memory.total,clocks.max.sm,enforced.power.limit,power.default_limit"
LINK_FIELDS = "pcie.link.gen.max,pcie.link.width.max"
TIMED = "kcwrsou"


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
                    above.connect(str(tracer.with_name("socket")))
                    other_end |= {below: above, above: below}
                    numbers[below] = len(numbers)
                elif ready in other_end and (data := pass_on(ready, other_end)) and ready in numbers:
                    *lines, rests[ready] = (rests[ready] + data).split(b"\n")
                    log.write(json.dumps([time.monotonic(), numbers[ready], [line.decode() for line in lines]]) + "\n")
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


def counter_lines(trace, duration):
    """Yields each with the time at which it was known."""
    by_kind = defaultdict(lambda: defaultdict(dict))
    for event in trace["traceEvents"]:
        if event["ph"] == "C":
            kind = "host" if event["pid"] == 1 else "power" if event["name"] == "power" else "stretch"
            (by_kind[kind][event["ts"] / 1e6][event["name"]],) = event["args"].values()
    for kind, by_start in by_kind.items():
        starts = sorted(by_start)
        for start, end in zip(starts, [*starts[1:], duration], strict=True):
            yield end, f"{kind} {start} {end} " + " ".join(f"{name}={value}" for name, value in by_start[start].items())


def tracer_lines(log_path, start):
    """Times become differences from the line before, and counters from the kernel before, which compresses well."""
    last_time, last_counters, last_process, files = round(start * 1e9), [0, 0], None, set()
    for arrival, process, lines in map(json.loads, Path(log_path).read_text().splitlines()):
        packed = [f"process {process}"] if process != last_process else []
        last_process = process
        for line in lines:
            words = line.replace(str(WORKLOADS), "/workloads").split(" ")
            if words[0] == "f" and words[3].startswith("/workloads/"):
                files.add(Path(words[3]).name)
            if words[0] == "u":
                words[2] = int(words[2]) - int(words[1])
            if words[0] in TIMED:
                words[1], last_time = int(words[1]) - last_time, int(words[1])
            if words[0] == "k":
                counters = [int(word) for word in words[7:]]
                words[7:] = [now - before for now, before in zip(counters, last_counters, strict=True)]
                last_counters = counters
            if words[0] in "kc":
                last_time += int(words[2])
            packed.append(" ".join(map(str, words)))
        yield from ((arrival - start, line) for line in packed)
    for name in sorted(files):
        for number, text in enumerate((WORKLOADS / name).read_text().splitlines(), 1):
            yield -1, f"source /workloads/{name} {number} {text.strip()}"


def record(binary, name, command, is_full, folder, scratch):
    log, summary, trace = (f"{scratch}/{file}" for file in ("log", "summary.json", "trace.json"))
    options = ["--json", "-o", summary, "--trace", trace, *["--full"] * is_full]
    tapped = [sys.executable, __file__, "--tap", log, *command]
    done = subprocess.run([binary, "profile", *options, "--", *tapped], cwd=WORKLOADS, capture_output=True, text=True)
    result, events = json.loads(Path(summary).read_text()), json.loads(Path(trace).read_text())
    timing = next((line for line in done.stdout.splitlines() if "ms/step" in line), "")
    facts = json.loads(subprocess.check_output([binary, "-i", "0", f"--query-gpu={FIELDS},{LINK_FIELDS}", "--json"]))
    head = [
        f"gpu {key} {value}" for key, value in facts["gpus"][0].items() if not isinstance(value, dict | list | None)
    ]
    head += [f"run {result['duration']} {result['exit_code']} {int(is_full)} {len(os.sched_getaffinity(0))}"]
    start = events["otherData"]["monotonic_start"]
    ends = next((line.split()[1:] for line in done.stdout.splitlines() if line.startswith("ends ")), [])
    head += [f"printed {timing}", "ends " + " ".join(f"{float(end) - start:.4f}" for end in ends)]
    timed = [*counter_lines(events, result["duration"]), *tracer_lines(log, start)]
    text = "\n".join([*head, *(line for _, line in sorted(timed, key=lambda pair: pair[0])), ""])
    text = text.replace(facts["gpus"][0]["uuid"], "GPU-0a1b2c3d-0000-4000-8000-00000000a100")
    Path(folder, name + "-full" * is_full + ".txt.xz").write_bytes(lzma.compress(text.encode(), preset=3))
    step = result["step"] and round(1e3 * result["step"]["seconds"], 4)
    print(name, [one["id"] for one in result["findings"]], f"step {step} ms; it printed: {timing}", flush=True)
    if done.returncode != 0:
        print("  " + done.stderr.strip()[-300:], flush=True)


def main(binary, folder, *words):
    known = workloads()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [word for word in words if word != "--full"] or known:
            record(Path(binary).resolve(), name, command_of(known[name], scratch), "--full" in words, folder, scratch)


if __name__ == "__main__":
    sys.exit(tap(sys.argv[2], sys.argv[3:]) if sys.argv[1] == "--tap" else main(*sys.argv[1:]))
