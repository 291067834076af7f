"""A long profile, made from a tracer's records as `profile` makes it, and then shown."""

import lzma
from collections.abc import Iterator
from pathlib import Path

from costs import BINARY, BUILD, DATA, Row, cpu_seconds

HOUR = 3600
NANOSECONDS = 10**9
KERNELS = 20
# One step of a second in so many is timed, and the launches of the rest are only counted.
STEPS_BETWEEN_WINDOWS = 600
STEPS_IN_A_WINDOW = 3


def steps(seconds: int) -> Iterator[str]:
    numbers = range(1, KERNELS + 1)
    yield "shape id=1 grid=4096,1,1 block=256,1,1"
    for number in numbers:
        yield f"symbol id={number} kind=0 function=cuLaunchKernel text=kernel{number}"
        yield f"name id={number} text=kernel{number}"
    length = NANOSECONDS // KERNELS
    for step in range(seconds):
        start, first, turn = step * NANOSECONDS, step * KERNELS + 1, step % STEPS_BETWEEN_WINDOWS
        if turn in (0, STEPS_IN_A_WINDOW):
            yield f"mode time={start} level={int(turn == 0)}"
        yield f"calls time={start} span=1000000 thread=1 first={first} symbols={','.join(map(str, numbers))}"
        for place in range(KERNELS if turn < STEPS_IN_A_WINDOW else 0):
            time = start + place * length + 1
            yield f"kernel time={time} span={length} name={place + 1} shape=1 call={first + place}"
        yield f"progress time={start + NANOSECONDS} lag=0"


def rows(scale: int, folder: Path) -> Iterator[Row]:
    """A profile of 2.4 and of 24 hours."""
    seconds, recording, result = 24 * HOUR * scale // 10, folder / "recording", folder / "profile.json"
    real = lzma.decompress((DATA / "profiles/few_blocks.txt.xz").read_bytes()).decode().splitlines()
    head = [line for line in real if line.startswith(("gpu ", "run ", "process ", "device "))]
    head = [f"run {seconds} 0 0 16" if line.startswith("run ") else line for line in head]
    recording.write_text("\n".join([*head, *steps(seconds), ""]))
    replay = f"{BUILD}/replay profile json < {recording} > {result}"
    yield Row("making it", cpu_seconds("sh", "-c", replay))
    for words in ["", "--json", f"--report {folder}/report.html"]:
        name = f"profile --from {words.partition(' ')[0]}"
        yield Row(name, cpu_seconds(BINARY, "profile", *words.split(), "--from", result))
    yield Row("diff", cpu_seconds(BINARY, "diff", result, result))
