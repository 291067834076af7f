"""Finds the CUDA streams of PyTorch, CuPy and JAX, where the program has imported them. It starts none of them."""

from __future__ import annotations

import itertools
import sys

from gpufacts import _torch_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# PyTorch hands out its side streams from a pool, which it makes whole at the first request. A stream's id there is its
# place times 32, plus a code for its priority. A GPU may lack the higher priorities.
_POOL_PLACES = 32
_PRIORITY_CODES = (3, 5, 7, 9)
_UNHEARD_TAKERS = 3
_TORCH_CUDA_DEVICE_TYPE = 1
_LONGEST_WAIT_FOR_JAX = 10


def has_a_framework() -> bool:
    return _torch_cuda() is not None or "cupy" in sys.modules or _jax_has_started()


def _torch_cuda() -> Any:
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda is not None and hasattr(cuda, "current_stream") and cuda.is_initialized() else None


def _jax_has_started() -> bool:
    return bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None))


def _jax_stream(cuda_device: int) -> list[int]:
    """JAX runs all of a GPU's kernels on one stream, and tells it only to a callback in a computation."""
    import threading
    import warnings

    jax = sys.modules["jax"]
    found: list[int] = []
    failures: list[Exception] = []

    def ask() -> None:
        try:
            from importlib import import_module

            for device in jax.local_devices():
                if device.platform == "gpu" and device.local_hardware_id == cuda_device:
                    callback = import_module("jax.experimental.buffer_callback").buffer_callback
                    tell = callback(lambda context, _: found.append(context.stream), jax.ShapeDtypeStruct((), "int8"))
                    result = jax.jit(tell, out_shardings=jax.sharding.SingleDeviceSharding(device))()
                    if not found:
                        result.block_until_ready()
        except Exception as error:
            failures.append(error)

    # On the program's thread, the call could become part of a function that JAX is tracing.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_LONGEST_WAIT_FOR_JAX)
    if failures:
        advice = "End each region with block_until_ready(), or its kernels are not counted."
        warnings.warn(f"This JAX does not tell its stream ({failures[0]!r}). {advice}", stacklevel=1)
    return found[:1]


class FrameworkStreams:
    """Those on one CUDA device."""

    def __init__(self, device: int) -> None:
        self._device = device
        self._has_torch_pool = False
        self._ordinary_pool: list[int] = []
        self._taken_from_torch = 0
        self._has_jax = False
        self._has_default = False

    def current(self) -> int | None:
        """The stream that the calling thread has chosen. Nothing for CUDA's default one."""
        if (torch_cuda := _torch_cuda()) and (address := torch_cuda.current_stream(self._device).cuda_stream):
            return int(address)
        if get_stream := getattr(sys.modules.get("cupy.cuda"), "get_current_stream", None):
            try:
                stream = get_stream()
            except RuntimeError:
                # CUDA cannot start, as in a loader's forked worker.
                return None
            # A stream that belongs to no device, such as the thread's own default one, has the id -1.
            if stream.ptr and getattr(stream, "device_id", -1) in (self._device, -1):
                return int(stream.ptr)
        return None

    def take_new(self) -> tuple[list[int], list[int]]:
        """The spare streams to add, and those that may well be in use. All last as long as the process."""
        spare: list[int] = []
        streams: list[int] = []
        if not self._has_torch_pool and (torch_cuda := _torch_cuda()):
            spare = self._torch_pool(torch_cuda)
            self._ordinary_pool = spare[:_POOL_PLACES]
        if spare or len(_torch_streams.taken) > self._taken_from_torch:
            streams += self._handed_out_by_torch()
        if not self._has_jax and _jax_has_started():
            self._has_jax = True
            streams += _jax_stream(self._device)
        # The default stream tells the tracker that it knows them all. Only CuPy may use streams of others.
        if not self._has_default and "cupy" not in sys.modules and (streams or _torch_cuda()):
            self._has_default = True
            streams.append(0)
        return spare, streams

    def _handed_out_by_torch(self) -> list[int]:
        noted = list(_torch_streams.taken)
        self._taken_from_torch = len(noted)
        taken = [address for device, address in noted if device == self._device]
        # The pool is handed out in order, also to `torch.Stream` and to C++, of which we hear nothing.
        last = max((place for place, address in enumerate(self._ordinary_pool) if address in taken), default=-1)
        return taken + self._ordinary_pool[: last + 1 + _UNHEARD_TAKERS]

    def _torch_pool(self, torch_cuda: Any) -> list[int]:
        def address_of(stream_id: int) -> int:
            stream = torch_cuda.Stream(
                stream_id=stream_id, device_index=self._device, device_type=_TORCH_CUDA_DEVICE_TYPE
            )
            return int(stream.cuda_stream)

        streams: list[int] = []
        try:
            # Asking for a new stream would make the pool, which takes 70 MB of the GPU's memory.
            for code in itertools.takewhile(address_of, _PRIORITY_CODES):
                streams += [address_of(_POOL_PLACES * place + code) for place in range(_POOL_PLACES)]
        except (RuntimeError, TypeError, AttributeError):
            # There is no such priority, or this release numbers its streams in another way.
            self._has_torch_pool = True
            return streams
        self._has_torch_pool = bool(streams)
        return streams
