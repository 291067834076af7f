"""Attaches to real jobs, and saves each result: attach.py BINARY FOLDER RANKS:SCRIPT...

Each job makes the file $READY once it is in the state to look at. The next ones import meanwhile, and wait for their
turn as they start CUDA.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

AHEAD = 3
LONGEST_START = 30
SECONDS_TO_SETTLE = 0.7
# The driver calls it during cuInit.
GATE = """#include <stdlib.h>
#include <unistd.h>
int InitializeInjection() { while (access(getenv("GO"), F_OK)) usleep(20000); return 1; }"""


class Job:
    def __init__(self, words, scratch):
        ranks, script = words.split(":")
        self.name = Path(script.split()[-1]).stem
        self.go, self.ready = Path(scratch, f"{self.name}.go"), Path(scratch, f"{self.name}.ready")
        self.log = Path(scratch, f"{self.name}.log")
        environment = {"GO": str(self.go), "READY": str(self.ready), "CUDA_INJECTION64_PATH": f"{scratch}/gate.so"}
        command = ["torchrun", "--standalone", "--nproc-per-node", ranks, *script.split()]
        with self.log.open("w") as log:
            self.launcher = subprocess.Popen(
                command, env=os.environ | environment, stdin=subprocess.PIPE, stdout=log, stderr=log
            )

    def start(self):
        self.go.touch()
        end = time.monotonic() + LONGEST_START
        while not self.ready.exists() and self.launcher.poll() is None and time.monotonic() < end:
            time.sleep(0.05)
        time.sleep(SECONDS_TO_SETTLE)
        return self.ready.exists()

    def kill(self):
        # torchrun gives each rank a session of its own.
        ranks = subprocess.run(["pgrep", "-P", str(self.launcher.pid)], capture_output=True, text=True).stdout.split()
        self.launcher.kill()
        for rank in ranks:
            with suppress(ProcessLookupError):
                os.killpg(int(rank), 9)


def main(binary, folder, *all_words):
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", f"{scratch}/gate.so"], input=GATE, text=True)
        jobs = []
        for number in range(len(all_words)):
            jobs += [Job(words, scratch) for words in all_words[len(jobs) : number + AHEAD + 1]]
            job = jobs[number]
            is_ready, start = job.start(), time.monotonic()
            options = ["--pid", str(job.launcher.pid), "--json", "-o", f"{folder}/{job.name}.json"]
            subprocess.run([binary, "profile", *options], capture_output=True)
            took = f"answered in {time.monotonic() - start:.1f} s"
            print(job.name, took if is_ready else f"did not start: {job.log.read_text()[-600:]}", flush=True)
            job.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
