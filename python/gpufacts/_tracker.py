from __future__ import annotations

import sys
from collections.abc import Callable, Iterable

from gpufacts import _arguments, _torch
from gpufacts._captures import watch_captures
from gpufacts._errors import Error
from gpufacts._readings import Measurement, Summary, Totals, Update
from gpufacts._region import Region, UnmeasuredRegion, work_of
from gpufacts._streams import FrameworkStreams, has_a_framework
from gpufacts._torch_streams import watch_torch_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctypes import c_void_p
    from typing import Any

    from gpufacts._cupy_streams import Following

_NO_SUCH_GPU = 6


class _Handle:
    """Closes the C tracker once nothing uses it, so that closing is safe while another thread is in a call."""

    def __init__(self, pointer: c_void_p) -> None:
        from gpufacts._native import library

        self._as_parameter_ = pointer
        self._close = library.gpufacts_tracker_close

    def __del__(self) -> None:
        self._close(self._as_parameter_)


class Tracker:
    """Measures one GPU from inside a program. It never initialises CUDA.

    `gpu` is an NVML index, a UUID or "cuda:N". The default is the thread's current CUDA device or, if it has none, the
    machine's only GPU.

    A region is timed by CUDA events, so it covers the kernels that its block launched and nothing has to wait. One
    without FLOPs that leaves no kernel queued lasts as long as its block, unless `timing` is "gpu". With "host", every
    region does, and so it is by default if you pass `synchronize`, which is called as each region begins and ends.

    `interval` is the seconds between samples, and `timeout` the longest wait for the driver. `fields` names extra
    fields to sample for `update`.

    A tracker that was copied, unpickled or inherited by a forked child starts afresh on the same GPU when first used.
    """

    def __init__(
        self,
        gpu: int | str | None = None,
        *,
        timing: str = "automatic",
        synchronize: Callable[[], object] | None = None,
        interval: float = 0.5,
        timeout: float = 10,
        fields: str | Iterable[str] | None = None,
    ) -> None:
        from gpufacts import _native

        if synchronize and not callable(synchronize):
            raise _arguments.wrong_type("synchronize", "a function such as torch.cuda.synchronize", synchronize)
        self._native = _native
        self._synchronizer = synchronize
        self._interval = _arguments.number("interval", interval)
        self._timeout = _arguments.number("timeout", timeout)
        self._timing = _arguments.text("timing", "host" if synchronize and timing == "automatic" else timing)
        self._fields = _arguments.joined("fields", fields)
        self._streams: FrameworkStreams | None = None
        self._gpu = _arguments.gpu_name(gpu)
        self._handle: _Handle | None = self._open(self._gpu)
        self._describe_gpu()
        self._cupy: Following | None = None
        self._wrap_frameworks()

    def update(self) -> Update:
        """Returns the readings from the last call up to the newest sample. It does not wait."""
        readings = self._ask("tracker_update")
        return Update(readings | {"total": Totals(readings["total"])})

    def region(
        self, name: str, *, flops: float = 0, precision: str = "tensor.bf16", items: float = 0, stream: object = None
    ) -> Region:
        """Returns a region to measure, for use in a `with` statement or as a decorator.

        MFU is worked out from `flops` and the GPU's peak for `precision`. `items` counts tokens, images or the like.
        `stream` is the one that its kernels run on. The streams of PyTorch, CuPy and JAX are found without it.
        """
        if _torch.is_compiling():
            import contextlib

            _torch.warn_of_compiled_region(name)
            # The compiler can resume after a graph break in this block, but not in one of ours.
            return contextlib.nullcontext(UnmeasuredRegion())  # type: ignore[return-value]
        return Region(self, name, work_of(flops, precision, items), stream)

    def add_stream(self, stream: object) -> None:
        """Regions that name no stream also count the kernels on this one. It must last as long as they, or be removed.

        Adding 0, the default stream, says that the program uses no stream that the tracker does not know.
        """
        address = _arguments.stream_address(stream)
        self._native.raise_for(self._native.library.gpufacts_tracker_add_stream(self._open_handle(), address))

    def remove_stream(self, stream: object) -> None:
        """Call it just before you destroy an added stream. Open regions still count the work that it has left."""
        address = _arguments.stream_address(stream)
        self._native.raise_for(self._native.library.gpufacts_tracker_remove_stream(self._open_handle(), address))

    def take(self, name: str) -> list[Measurement]:
        """Returns the regions of that name that were measured since the last call, oldest first. It does not wait."""
        return [Measurement(one) for one in self._ask("tracker_take", _arguments.text("name", name))["regions"]]

    def summary(self, name: str) -> Summary:
        """Sums up the ended regions of that name. It first waits until the GPU has run them and they are measured."""
        encoded = _arguments.text("name", name)
        return Summary(self._native.interruptibly(lambda: self._ask("tracker_summary", encoded)))

    def reset(self, name: str) -> None:
        """Forgets every region of that name that has begun, such as those of a warm-up."""
        encoded = _arguments.text("name", name)
        self._native.raise_for(self._native.library.gpufacts_tracker_reset(self._open_handle(), encoded))

    def pin_thread(self) -> None:
        """Pins the calling thread to those of its allowed CPUs that are near the GPU. Raises Error if none are."""
        self._native.raise_for(self._native.library.gpufacts_tracker_pin_thread(self._open_handle()))

    def close(self) -> None:
        self._handle = None
        self._cupy = None

    def __enter__(self) -> Tracker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        of_this_process = ("_native", "_handle", "_streams", "_cupy")
        return {name: value for name, value in vars(self).items() if name not in of_this_process}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from gpufacts import _native

        vars(self).update(state, _native=_native, _streams=None, _cupy=None)

    def _open(self, gpu: str | None) -> _Handle:
        native = self._native
        # The tracker opens on another thread, which has no CUDA context.
        if gpu is None and (device := native.library.gpufacts_current_cuda_device()) >= 0:
            gpu = f"cuda:{device}"
        wanted = None if gpu is None else _arguments.text("gpu", gpu)

        def open_tracker() -> _Handle:
            handle = _Handle(native.handle("tracker_open_timed", wanted, self._interval, self._timeout, self._timing))
            if self._fields:
                native.raise_for(native.library.gpufacts_tracker_add_fields(handle, self._fields))
            return handle

        handle: _Handle = native.interruptibly(open_tracker)
        return handle

    def _describe_gpu(self) -> None:
        about = self._ask("tracker_gpu")
        self.index: int = about["index"]
        self.name: str | None = about["name"]
        self.uuid: str = about["uuid"]
        self.memory_reserved: float | None = about["memory_reserved"]

    def _open_copy(self) -> None:
        try:
            handle = self._open(self.uuid)
        except Error as error:
            if error.code != _NO_SUCH_GPU:
                raise
            # It was made on another machine.
            handle = self._open(self._gpu)
        vars(self).setdefault("_handle", handle)
        self._describe_gpu()

    def _open_handle(self) -> _Handle:
        # A copy opens late, since most never measure: those in a loader's workers, for one.
        if not hasattr(self, "_handle"):
            self._open_copy()
        handle = self._handle
        if handle is None:
            raise Error("the tracker is closed: ask for summaries inside its `with` block", 2)
        return handle

    def _ask(self, function: str, *arguments: object) -> dict[str, Any]:
        return self._native.document(function, self._open_handle(), *arguments)

    def _synchronize(self) -> None:
        if self._synchronizer:
            self._synchronizer()

    def _wrap_frameworks(self) -> None:
        """It needs no CUDA, so it can come before the program's first stream or capture."""
        if self._timing == b"host":
            return
        watch_captures()
        watch_torch_streams()
        is_following = self._cupy is not None and self._cupy.is_active()
        if not is_following and hasattr(sys.modules.get("cupy.cuda"), "Stream"):
            from gpufacts._cupy_streams import Following

            self._cupy = Following(sys.modules["cupy.cuda"].Stream, self._open_handle())

    def _follow_frameworks(self) -> FrameworkStreams | None:
        """Adds the streams that the frameworks have made since the last call. Nothing until one has started CUDA."""
        self._wrap_frameworks()
        if self._streams is None:
            if self._timing == b"host" or not has_a_framework():
                return None
            device = self._ask("tracker_gpu")["cuda_device"]
            if device is None:
                return None
            self._streams = FrameworkStreams(device)
        spare, used = self._streams.take_new()
        for address in spare:
            self._native.raise_for(self._native.library.gpufacts_tracker_add_spare_stream(self._open_handle(), address))
        for address in used:
            self.add_stream(address)
        return self._streams
