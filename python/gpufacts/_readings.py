"""The records that a tracker returns."""

from __future__ import annotations

from gpufacts._facts import Facts
from gpufacts._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _WithEnergy(Record):
    energy: float | None
    """The joules that the whole board used."""
    energy_method: str | None
    energy_resolution: float | None
    energy_unmeasured_seconds: float | None
    energy_includes_cpu: bool | None
    throttled_seconds: float | None


class Totals(_WithEnergy):
    """Running totals since the tracker began."""

    seconds: float
    pcie_rx_bytes: float | None
    pcie_tx_bytes: float | None
    throttled_unmeasured_seconds: float
    pcie_unmeasured_seconds: float


class Update(_WithEnergy):
    """Means over the interval from `start` to `end`, and the newest readings. Times count from the tracker's start.

    Any sampled field can be looked up by name, as in `update["activity.occupancy"]`. The result is its mean over the
    interval if the field is averaged, and otherwise its newest reading.
    """

    start: float
    end: float
    power_mean: float | None
    gpu_utilization: float | None
    memory_utilization: float | None
    sm_activity: float | None
    tensor_activity: float | None
    memory_activity: float | None
    pcie_rx: float | None
    pcie_tx: float | None
    throttle: str | None
    sm_clock: float | None
    sm_clock_max: float | None
    power_limit: float | None
    temperature: float | None
    temperature_slowdown: float | None
    fan: float | None
    memory_free: float | None
    memory_total: float | None
    memory_reserved: float | None
    total: Totals

    def __init__(self, readings: dict[str, Any]) -> None:
        reasons = readings.pop("unavailable", {})
        self._coverage: dict[str, float] = readings.pop("coverage", {})
        attributes = {name: readings.pop(name) for name in _UPDATE_ATTRIBUTES if name in readings}
        super().__init__(attributes | {"unavailable": reasons})
        self._fields = Facts(readings | {"unavailable": reasons})

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    def reason(self, name: str) -> str | None:
        """Returns why the attribute or field of that name is None, or None if it has a value."""
        return self._fields.reason(name) if name in self._fields else super().reason(name)

    def coverage(self, field: str) -> float:
        """The percent of the interval in which an averaged field was measured."""
        return self._coverage[field]


_UPDATE_ATTRIBUTES = [*_WithEnergy.__annotations__, *Update.__annotations__]


class Summary(_WithEnergy):
    """Totals and means over all the regions of one name that have ended."""

    count: int
    seconds: float
    energy_mean: float | None
    energy_spread: float | None
    power_mean: float | None
    flops_per_second: float | None
    mfu: float | None
    throttled_unmeasured_seconds: float
    items_per_second: float | None
    energy_per_item: float | None
    too_short: bool
    """True if most regions are too short for the power sensor. Energy and power then mostly reflect nearby work."""
    untimed: int
    """How many regions were not timed, for example during CUDA graph capture. No other figure includes them."""
    dropped: int
    """How many regions `take` can no longer return, because too many were left unread."""


class Measurement(_WithEnergy):
    """One region. `start` is in seconds since the tracker began."""

    start: float
    seconds: float
    power_mean: float | None
    flops_per_second: float | None
    mfu: float | None
    items_per_second: float | None
    energy_per_item: float | None
    failed: bool
    """True if it ended with an exception. Its FLOPs and items then do not count."""
    missed_before: int
    """How many regions of its name are missing right before it, because they were dropped or untimed."""
