from __future__ import annotations

from collections.abc import Callable, Iterable

from gpufacts import _arguments, _torch
from gpufacts._errors import Error
from gpufacts._readings import Measurement, Summary, Totals, Update
from gpufacts._region import Region, UnmeasuredRegion, work_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctypes import c_void_p
    from typing import Any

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
    """Measures one GPU from inside a program. It never initialises CUDA. A copy, an unpickled one and the one in a
    forked child start afresh on the same GPU when they are first used.

    `gpu` is an NVML index, a UUID or "cuda:N". By default it is the thread's current CUDA device, and failing that the
    only GPU. With `timing="gpu"`, a region lasts from where its stream reaches its beginning to where that reaches its
    end, and nothing waits. With "host" it lasts as long as its block; `synchronize`, such as torch.cuda.synchronize,
    is then called at its edges. `fields` names more fields for updates to hold.
    """

    def __init__(
        self,
        gpu: int | str | None = None,
        *,
        timing: str = "host",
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
        self._timing = _arguments.text("timing", timing)
        self._fields = _arguments.joined("fields", fields)
        self._cuda_device: int | None = None
        self._gpu = _arguments.gpu_name(gpu)
        self._handle: _Handle | None = self._open(self._gpu)
        self._describe_gpu()

    def update(self) -> Update:
        """From the last call to the newest sample. It does not wait."""
        readings = self._ask("tracker_update")
        return Update(readings | {"total": Totals(readings["total"])})

    def region(
        self, name: str, *, flops: float = 0, precision: str = "tensor.bf16", items: float = 0, stream: object = None
    ) -> Region:
        """`flops` and the name of the peak to hold them against give MFU. `items` are tokens, images or the like.

        `stream` matters with `timing="gpu"`. By default it is PyTorch's current stream, or else CUDA's default one.
        """
        if _torch.is_compiling():
            import contextlib

            _torch.warn_of_compiled_region(name)
            # The compiler can resume after a graph break in this block, but not in one of ours.
            return contextlib.nullcontext(UnmeasuredRegion())  # type: ignore[return-value]
        return Region(self, name, work_of(flops, precision, items), stream)

    def take(self, name: str) -> list[Measurement]:
        """The regions of that name that samples have covered since the last call, oldest first. It does not wait."""
        return [Measurement(one) for one in self._ask("tracker_take", _arguments.text("name", name))["regions"]]

    def summary(self, name: str) -> Summary:
        """Waits until the GPU has run the regions of that name that have ended, and samples cover them."""
        encoded = _arguments.text("name", name)
        return Summary(self._native.interruptibly(lambda: self._ask("tracker_summary", encoded)))

    def reset(self, name: str) -> None:
        """Forgets every region of that name that has begun, such as those of a warm-up."""
        encoded = _arguments.text("name", name)
        self._native.raise_for(self._native.library.gpufacts_tracker_reset(self._open_handle(), encoded))

    def pin_thread(self) -> None:
        """Narrows the calling thread to its allowed CPUs near the GPU. With none, it raises Error and says why."""
        self._native.raise_for(self._native.library.gpufacts_tracker_pin_thread(self._open_handle()))

    def close(self) -> None:
        self._handle = None

    def __enter__(self) -> Tracker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        of_this_process = ("_native", "_handle", "_cuda_device")
        return {name: value for name, value in vars(self).items() if name not in of_this_process}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from gpufacts import _native

        vars(self).update(state, _native=_native, _cuda_device=None)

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

    def _default_stream(self) -> int | None:
        if self._timing != b"gpu" or not _torch.uses_cuda():
            return None
        if self._cuda_device is None:
            self._cuda_device = self._ask("tracker_gpu")["cuda_device"]
        return None if self._cuda_device is None else _torch.current_stream(self._cuda_device)
