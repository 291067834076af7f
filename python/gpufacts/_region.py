from __future__ import annotations

import sys
from _thread import get_ident

from gpufacts import _arguments, _torch
from gpufacts._errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from ctypes import c_void_p
    from typing import Any, Protocol, TypeVar

    from gpufacts._streams import FrameworkStreams

    Function = TypeVar("Function", bound=Callable[..., Any])
    Work = tuple[float, bytes, float]

    class Owner(Protocol):
        """All that a region needs of its tracker."""

        @property
        def _native(self) -> Any: ...
        @property
        def _handle(self) -> object | None: ...
        def _open_handle(self) -> object: ...
        def _synchronize(self) -> None: ...
        def _follow_frameworks(self) -> FrameworkStreams | None: ...


def work_of(flops: object, precision: object, items: object) -> Work:
    return _arguments.number("flops", flops), _arguments.text("precision", precision), _arguments.number("items", items)


class OpenRegion:
    """A region that is running: the `region` in `with tracker.region(...) as region`."""

    def __init__(self, tracker: Owner, pointer: c_void_p, work: Work) -> None:
        self._tracker = tracker
        self._pointer: c_void_p | None = pointer
        self._work = work

    def set_work(self, *, flops: float | None = None, precision: str | None = None, items: float | None = None) -> None:
        """Sets the region's work, if you know it only after doing it. Arguments that you omit keep their values."""
        if self._pointer is None:
            raise Error("the region has ended: set its work inside its `with` block", 2)
        old_flops, old_precision, old_items = self._work
        work = work_of(
            old_flops if flops is None else flops,
            old_precision.decode() if precision is None else precision,
            old_items if items is None else items,
        )
        native = self._tracker._native
        native.raise_for(native.library.gpufacts_region_set_work(self._pointer, *work))
        self._work = work

    def _end(self, has_failed: bool) -> None:
        pointer, self._pointer = self._pointer, None
        library = self._tracker._native.library
        try:
            self._tracker._synchronize()
            # The block may have been the first to use a framework, or a side stream.
            if self._tracker._handle is not None:
                self._tracker._follow_frameworks()
        except BaseException:
            has_failed = True
            raise
        finally:
            (library.gpufacts_region_fail if has_failed else library.gpufacts_region_end)(pointer)


class OpenRegions:
    """Those of one Region. It takes constant time to find the one that a block leaves.

    It has no lock, which a forked child could find taken. Dictionaries keep the newest last.
    """

    def __init__(self) -> None:
        self._places: dict[OpenRegion, tuple[int, int]] = {}
        # Each is listed by its thread and frame, and by its thread alone.
        self._groups: dict[tuple[int, ...], dict[OpenRegion, None]] = {}

    def add(self, region: OpenRegion, frame_id: int) -> None:
        place = self._places[region] = (get_ident(), frame_id)
        for key in (place, place[:1]):
            self._groups.setdefault(key, {})[region] = None

    def take(self, frame_id: int) -> OpenRegion:
        """Tasks and generators share a thread, and PyTorch's hooks may end a region on another than it began on."""
        thread = get_ident()
        group = self._groups.get((thread, frame_id)) or self._groups.get((thread,))
        region, _ = group.popitem() if group else (None, None)
        place = self._places.pop(region, None) if region else None
        if region is None or place is None:
            region, place = self._places.popitem()
        for key in (place, place[:1]):
            listed = self._groups.get(key, {})
            listed.pop(region, None)
            if not listed:
                self._groups.pop(key, None)
        return region


class UnmeasuredRegion:
    """Takes an open region's place in compiled code."""

    def set_work(self, **_: object) -> None:
        pass


class Region:
    """A `with` block or a decorator that Tracker.region made. It can be used many times, also by several threads.

    In code that torch.compile compiles it does nothing, since the compiler moves work in and out of the block.
    """

    def __init__(self, tracker: Owner, name: str, work: Work, stream: object) -> None:
        self._tracker = tracker
        self._name = name
        self._encoded_name = _arguments.text("name", name)
        self._work = work
        # The object is kept too, since it may own the stream.
        self._stream = stream
        self._address = None if stream is None else _arguments.stream_address(stream)
        self._open = OpenRegions()

    def __enter__(self) -> OpenRegion:
        if _torch.is_compiling():
            _torch.warn_of_compiled_region(self._name)
            return UnmeasuredRegion()  # type: ignore[return-value]
        region = self._begin()
        self._open.add(region, id(sys._getframe(1)))
        return region

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if _torch.is_compiling():
            return
        self._open.take(id(sys._getframe(1)))._end(has_failed=error_type is not None)

    def __call__(self, function: Function) -> Function:
        import functools
        import inspect

        if not callable(function):
            raise _arguments.wrong_type("what a region decorates", "a function", function)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a region cannot decorate a generator, which returns at once: use `with` inside it")

        def measured(*arguments: object, **options: object) -> object:
            # A graph break inside `with` would leave the whole function uncompiled.
            if _torch.is_compiling():
                _torch.warn_of_compiled_region(self._name)
                return function(*arguments, **options)
            with self:
                return function(*arguments, **options)

        async def measured_coroutine(*arguments: object, **options: object) -> object:
            with self:
                return await function(*arguments, **options)

        wrapper = measured_coroutine if inspect.iscoroutinefunction(function) else measured
        return functools.update_wrapper(wrapper, function, updated=())  # type: ignore[return-value]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the stream, which means nothing in another process."""
        return Region, (self._tracker, self._name, self._work, None)

    def _begin(self) -> OpenRegion:
        tracker = self._tracker
        handle = tracker._open_handle()
        address = self._address
        if address is None and (streams := tracker._follow_frameworks()):
            address = streams.current()
        tracker._synchronize()
        pointer = tracker._native.handle("region_begin_on", handle, self._encoded_name, *self._work, address)
        return OpenRegion(tracker, pointer, self._work)
