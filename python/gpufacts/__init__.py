"""What an NVIDIA GPU is, what it is doing, and whether it delivers.

Numbers are in base units: bytes, Hz, W, J, s, °C, FLOP/s, and percent from 0 to 100.
A missing value is None, and `reason(name)` says why.
"""

from gpufacts._errors import Error
from gpufacts._facts import Facts, Gpu, Snapshot, demo, load, snapshot
from gpufacts._measure import Benchmark, Check, Verdict, bench, check
from gpufacts._pick import pick
from gpufacts._readings import Measurement, Summary, Totals, Update
from gpufacts._region import OpenRegion, Region
from gpufacts._tracker import Tracker

__all__ = [
    "Benchmark",
    "Check",
    "Error",
    "Facts",
    "Gpu",
    "Measurement",
    "OpenRegion",
    "Region",
    "Snapshot",
    "Summary",
    "Totals",
    "Tracker",
    "Update",
    "Verdict",
    "bench",
    "check",
    "demo",
    "load",
    "pick",
    "snapshot",
]


def __getattr__(name: str) -> object:
    # These import their frameworks, so they come only on request.
    if name not in ("lightning", "transformers"):
        raise AttributeError(f"module 'gpufacts' has no attribute {name!r}")
    import importlib

    return importlib.import_module(f"gpufacts.{name}")
