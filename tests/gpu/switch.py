"""Switches a program's tracer on and off as fast as it can: gpufacts profile -- switch.py COUNT SECONDS COMMAND...

It takes the place of `profile` at the tracer's socket. The command prints a line once it is at work, and ends when its
standard input does. This prints, as JSON, the switches made in that time, the exit code, and the
kernels traced in all and in the last tenth of the switches.
"""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

COUNTING, TIMING, LABELLING = b"0", b"1", b"2"
LONGEST_REST = 0.001
LONGEST_EXIT = 30


class Tracer:
    def __init__(self, connection):
        self.connection, self.kernels, self.mode, self.is_gone = connection, 0, LABELLING, False
        self.changed = threading.Condition()
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        try:
            for line in self.connection.makefile("rb"):
                self.kernels += line.startswith(b"kernel ")
                if line.startswith(b"mode "):
                    with self.changed:
                        self.mode = line.strip()[-1:]
                        self.changed.notify()
        finally:
            with self.changed:
                self.is_gone = True
                self.changed.notify()

    def switch(self, deadline):
        """Gives whether it has switched."""
        with self.changed:
            wanted = random.choice([TIMING, LABELLING]) if self.mode == COUNTING else COUNTING
            try:
                self.connection.send(wanted)
            except OSError:
                return False
            self.changed.wait_for(lambda: self.mode == wanted or self.is_gone, deadline - time.monotonic())
            return self.mode == wanted


def main(count, seconds, command):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(Path(folder, "socket")))
        listener.listen()
        library = shutil.copy(os.environ["CUDA_INJECTION64_PATH"], folder)
        environment = os.environ | {"CUDA_INJECTION64_PATH": library, "NVTX_INJECTION64_PATH": library}
        child = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        listener.settimeout(120)
        tracer = Tracer(listener.accept()[0])
        child.stdout.readline()
        start, kernels = time.monotonic(), []
        while len(kernels) < count and time.monotonic() < start + seconds and tracer.switch(start + seconds):
            kernels.append(tracer.kernels)
            time.sleep(random.choice([0, random.uniform(0, LONGEST_REST)]))
        result = {"switches": len(kernels), "seconds": round(time.monotonic() - start, 1)}
        child.stdin.close()
        try:
            code = child.wait(LONGEST_EXIT)
        except subprocess.TimeoutExpired:
            child.kill()
            code = "hung"
        late_kernels = kernels[-1] - kernels[len(kernels) * 9 // 10] if kernels else 0
        print(json.dumps(result | {"code": code, "kernels": tracer.kernels, "late_kernels": late_kernels}))


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
