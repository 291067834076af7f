from __future__ import annotations

from collections.abc import Callable, Iterable

from gpufacts._errors import Error
from gpufacts._facts import Facts
from gpufacts._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctypes import c_void_p
    from typing import Any


class _WithEnergy(Record):
    energy: float | None
    """Joules of the whole board."""
    energy_method: str | None
    energy_resolution: float | None
    energy_unmeasured_seconds: float | None
    energy_includes_cpu: bool | None
    throttled_seconds: float | None


class Totals(_WithEnergy):
    """Since the tracker began."""

    seconds: float
    pcie_rx_bytes: float | None
    pcie_tx_bytes: float | None
    throttled_unmeasured_seconds: float
    pcie_unmeasured_seconds: float


class Update(_WithEnergy):
    """Means from `start` to `end`, in seconds since the tracker began; and the levels at `end`.

    `update["activity.occupancy"]` gives any sampled field: the mean of an averaged one, else its level.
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
        """Why the attribute or field of that name is None; None where it has a value."""
        return self._fields.reason(name) if name in self._fields else super().reason(name)

    def coverage(self, field: str) -> float:
        """The percent of the interval in which an averaged field was measured."""
        return self._coverage[field]


_UPDATE_ATTRIBUTES = [*_WithEnergy.__annotations__, *Update.__annotations__]


class Summary(_WithEnergy):
    """All ended regions of one name."""

    count: int
    seconds: float
    energy_mean: float | None
    energy_spread: float | None
    power_mean: float | None
    flops_per_second: float | None
    mfu: float | None
    throttled_unmeasured_seconds: float


class _Handle:
    """Closes the C tracker once nothing uses it, so that closing is safe while another thread is in a call."""

    def __init__(self, pointer: c_void_p) -> None:
        from gpufacts._native import library

        self._as_parameter_ = pointer
        self._close = library.gpufacts_tracker_close

    def __del__(self) -> None:
        self._close(self._as_parameter_)


class Region:
    """A `with` block that Tracker.region made."""

    def __init__(self, begin: Callable[[], c_void_p], end: Callable[[c_void_p], None]) -> None:
        self._begin, self._end = begin, end
        self._open: list[c_void_p] = []

    def __enter__(self) -> None:
        self._open.append(self._begin())

    def __exit__(self, *_: object) -> None:
        self._end(self._open.pop())


class Tracker:
    """Measures one GPU from inside a program. It never initialises CUDA. In a forked child it starts afresh.

    `gpu` is an NVML index, a UUID or "cuda:N". By default it is the thread's current CUDA device, and failing that the
    only GPU. `synchronize`, such as torch.cuda.synchronize, is called at each region's edges. `fields` names more
    fields for updates to hold.
    """

    def __init__(
        self,
        gpu: int | str | None = None,
        *,
        synchronize: Callable[[], object] | None = None,
        interval: float = 0.5,
        timeout: float = 10,
        fields: str | Iterable[str] | None = None,
    ) -> None:
        from gpufacts import _native

        self._native = _native
        self._synchronize = synchronize or (lambda: None)
        # The tracker opens on another thread, which has no CUDA context.
        if gpu is None and (device := _native.library.gpufacts_current_cuda_device()) >= 0:
            gpu = f"cuda:{device}"
        wanted = None if gpu is None else _native.text(str(gpu))

        def open_tracker() -> _Handle:
            handle = _Handle(_native.handle("tracker_open", wanted, interval, timeout))
            if names := _native.joined(fields):
                _native.raise_for(_native.library.gpufacts_tracker_add_fields(handle, names))
            return handle

        self._handle: _Handle | None = _native.interruptibly(open_tracker)
        about = self._ask("tracker_gpu")
        self.index: int = about["index"]
        self.name: str | None = about["name"]
        self.memory_reserved: float | None = about["memory_reserved"]

    def update(self) -> Update:
        """From the last call to the newest sample. It does not wait."""
        readings = self._ask("tracker_update")
        return Update(readings | {"total": Totals(readings["total"])})

    def region(self, name: str, *, flops: float = 0, precision: str = "tensor.bf16") -> Region:
        """With the FLOPs of the block and the name of the peak to hold them against, its summary gives MFU."""
        native = self._native
        arguments = (native.text(name), flops, native.text(precision))

        def begin() -> c_void_p:
            self._synchronize()
            region: c_void_p = native.handle("region_begin", self._open_handle(), *arguments)
            return region

        def end(region: c_void_p) -> None:
            try:
                self._synchronize()
            finally:
                native.library.gpufacts_region_end(region)

        return Region(begin, end)

    def summary(self, name: str) -> Summary:
        """Waits until samples cover the regions of that name that have ended."""
        return Summary(self._native.interruptibly(lambda: self._ask("tracker_summary", self._native.text(name))))

    def pin_thread(self) -> None:
        """Narrows the calling thread to its allowed CPUs near the GPU. With none, it raises Error and says why."""
        self._native.raise_for(self._native.library.gpufacts_tracker_pin_thread(self._open_handle()))

    def close(self) -> None:
        self._handle = None

    def __enter__(self) -> Tracker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_handle(self) -> _Handle:
        handle = self._handle
        if handle is None:
            raise Error("the tracker is closed: ask for summaries inside its `with` block", 2)
        return handle

    def _ask(self, function: str, *arguments: object) -> dict[str, Any]:
        return self._native.document(function, self._open_handle(), *arguments)
