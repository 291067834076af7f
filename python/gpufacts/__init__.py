"""What an NVIDIA GPU is, what it is doing, and whether it delivers.

Numbers are in base units: bytes, Hz, W, J, s, °C, FLOP/s, and percent from 0 to 100.
A missing value is None, and `reason(name)` tells why.
"""

from gpufacts._errors import Error
from gpufacts._facts import Facts, Gpu, Snapshot, demo, load, snapshot
from gpufacts._measure import Benchmark, Check, Verdict, bench, check
from gpufacts._tracker import Region, Summary, Totals, Tracker, Update

__all__ = [
    "Benchmark",
    "Check",
    "Error",
    "Facts",
    "Gpu",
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
    "snapshot",
]
