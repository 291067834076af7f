"""Commands that read machines."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from costs import BINARY, USUAL, Row, cpu_seconds, machine_of, shell_for_ssh, stand_in

LOAD = "import json, sys\nfor path in sys.argv[1:]:\n    with open(path) as file:\n        json.load(file)"
# A verdict or a difference is no failure here.
ANY_VERDICT = (0, 1)
VIEWS = ["", "--json", "--query-gpu=name,memory.used", "info", "fetch", "topo", "snapshot", "check"]


def live(scale: int, folder: Path) -> Iterator[Row]:
    """8 and 72 GPUs, with 100 and 1,000 processes. The times include the stand-in driver's."""
    machine = machine_of(scale, folder)
    for words in [
        *VIEWS,
        "bench -i 0 --force",
        "pick --free 1G",
        "run --for 1",
        "profile --for 1",
        "fields",
        "generate man",
    ]:
        yield Row(words or "status", cpu_seconds(BINARY, *words.split(), environment=machine, codes=ANY_VERDICT))


def write_fleet(count: int, folder: Path) -> list[Path]:
    """Each machine of 8 GPUs has identifiers and readings of its own, and the last has another VBIOS."""
    machine = json.loads(subprocess.check_output([BINARY, "snapshot"], env=stand_in(8, 8, folder / "node")))
    paths = [folder / f"node{number}.json" for number in range(count)]
    for number, path in enumerate(paths):
        machine["system"]["host.name"] = path.stem
        for gpu in machine["gpus"]:
            gpu["uuid"] = f"GPU-{number:08x}-{gpu['index']:04x}-4000-8000-000000000000"
            gpu["temperature.gpu"] = 30 + number % 50
        if path == paths[-1]:
            machine["gpus"][0]["vbios_version"] = "odd"
        path.write_text(json.dumps(machine, indent=2))
    return paths


def saved(scale: int, folder: Path) -> Iterator[Row]:
    """A snapshot of 8 and of 72 GPUs, and fleets of 100 and 1,000 snapshots."""
    snapshot = folder / "snapshot.json"
    subprocess.run([BINARY, "snapshot", "-o", snapshot], env=machine_of(scale, folder / "machine"), check=True)
    for words in VIEWS:
        yield Row(f"{words} --from".strip(), cpu_seconds(BINARY, *words.split(), "--from", snapshot, codes=ANY_VERDICT))
    fleet = write_fleet(100 * scale, folder)
    peer = ("json.load", cpu_seconds(sys.executable, "-c", LOAD, *fleet))
    yield Row("diff of a fleet", cpu_seconds(BINARY, "diff", *fleet, codes=(1,)), peer)
    yield Row("check of a fleet", cpu_seconds(BINARY, "check", "--from", *fleet, codes=ANY_VERDICT), peer)


def hosts(scale: int, folder: Path) -> Iterator[Row]:
    """50 and 500 hosts of 8 GPUs. The times include a shell and a `cat` for each, in place of ssh."""
    machine, count = machine_of(USUAL, folder / "machine"), 50 * scale
    for words, asked in [("", "--json"), ("diff", "snapshot"), ("check", "check --json")]:
        answer = subprocess.run([BINARY, *asked.split()], env=machine, capture_output=True, check=False).stdout
        (folder / "answer").write_bytes(answer)
        (folder / "gpufacts").write_text(f"#!/bin/sh\nexec cat {folder}/answer\n")
        (folder / "gpufacts").chmod(0o755)
        command = [*words.split(), "--hosts", f"node[1-{count}]"]
        seconds = cpu_seconds(BINARY, *command, environment=shell_for_ssh(folder), codes=ANY_VERDICT)
        yield Row(f"{words} --hosts".strip(), seconds)
