from __future__ import annotations

from collections.abc import Iterable

from gpufacts._arguments import joined, number, whole_number
from gpufacts._errors import Error
from gpufacts._record import Record


class Check(Record):
    id: str
    gpu: int | None
    result: str
    ignored: bool
    evidence: str
    advice: str | None


class Verdict(Record):
    """The outcome of `check`. `result` is "pass", "warn", "fail" or "skip", both here and in each of the `checks`."""

    result: str
    checks: list[Check]


class Benchmark(Record):
    gpu: int
    instance: int | None
    name: str
    peer: int | None
    unit: str
    measured: float | None
    spread: float | None
    peak: float | None
    clock: float | None
    share_at_clock: float | None
    lower_bound: bool
    verified: bool | None
    skipped: str | None
    error: str | None
    note: str | None
    power: float | None
    work_per_joule: float | None


def check(
    *,
    gpus: int | str | Iterable[int | str] | None = None,
    expect_gpus: int = 0,
    load: float = 0,
    force: bool = False,
) -> Verdict:
    """Runs the checks of `gpufacts check`. With `load`, it also runs a load test of that many seconds on every GPU."""
    from gpufacts._native import long_document

    found = long_document(
        "check", joined("gpus", gpus), whole_number("expect_gpus", expect_gpus), number("load", load), bool(force)
    )
    return Verdict({"result": found["result"], "checks": [Check(one) for one in found["checks"]]})


def bench(
    only: str | Iterable[str] | None = None,
    *,
    gpus: int | str | Iterable[int | str] | None = None,
    sustain: float = 0,
    force: bool = False,
) -> list[Benchmark]:
    """Runs the benchmarks of `gpufacts bench`. It raises Error if a GPU is busy, hangs or cannot be used."""
    from gpufacts._native import long_document

    results: list[Benchmark] = []
    arguments = (joined("gpus", gpus), joined("only", only), number("sustain", sustain), bool(force))
    for gpu in long_document("bench", *arguments)["gpus"]:
        if gpu["hung_in"]:
            raise Error(f"GPU {gpu['index']} hung in {gpu['hung_in']}", 15)
        if why := gpu["refused"] or gpu["error"]:
            raise Error(f"GPU {gpu['index']} was not measured: {why}")
        for one in gpu["results"]:
            if "power" not in one:
                unmeasured = ["power", "work_per_joule"]
                one |= dict.fromkeys(unmeasured)
                one["unavailable"] |= dict.fromkeys(unmeasured, "measured only with sustain")
            results.append(Benchmark({"gpu": gpu["index"], "instance": gpu.get("instance"), "peer": None} | one))
    return results
