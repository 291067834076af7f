"""Tells the trackers of CuPy's streams. CuPy keeps no list of them, so this wraps four methods of its Stream class.

A stream is noted only in a call of its own, which shows that it is alive. No reference to it is kept: CuPy pools memory
by stream, so one that lived longer would cost the program memory.
"""

from __future__ import annotations

import contextlib
import functools
import os
import weakref

from gpufacts._native import library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Follower:
    def __init__(self, handle: object, device: int) -> None:
        self.handle = weakref.ref(handle)
        self._device = device
        self._addresses: set[int] = set()

    def add(self, stream: Any) -> None:
        # The owner of a foreign stream may destroy it at any time.
        is_cupys_own = getattr(stream, "_foreign_stream_ref", None) is None
        is_new = getattr(stream, "device_id", None) == self._device and stream.ptr not in self._addresses
        if is_cupys_own and is_new and (handle := self.handle()):
            self._addresses.add(stream.ptr)
            library.gpufacts_tracker_add_stream(handle, stream.ptr)

    def remove(self, stream: Any) -> None:
        if getattr(stream, "ptr", None) in self._addresses and (handle := self.handle()):
            self._addresses.discard(stream.ptr)
            library.gpufacts_tracker_remove_stream(handle, stream.ptr)


_followers: list[_Follower] = []
# A forked child cannot use its parent's streams.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_followers.clear)


def _adding(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call_and_add(stream: Any, *arguments: object, **options: object) -> object:
        result = method(stream, *arguments, **options)
        for follower in _followers.copy():
            follower.add(stream)
        return result

    return call_and_add


def _removing(destroy: Callable[[Any], None]) -> Callable[[Any], None]:
    # At the program's exit, the module's names may be gone before the last stream.
    followers = _followers

    @functools.wraps(destroy)
    def remove_and_destroy(stream: Any) -> None:
        for follower in followers.copy():
            follower.remove(stream)
        destroy(stream)

    return remove_and_destroy


@functools.cache
def _wrap(stream_class: Any) -> None:
    stream_class.__del__ = _removing(stream_class.__del__)
    for name in ("__init__", "__enter__", "use"):
        setattr(stream_class, name, _adding(getattr(stream_class, name)))


def follow(stream_class: type, handle: object, device: int) -> None:
    """For as long as the tracker's handle lives, it gets the streams that are made or chosen on that CUDA device."""
    _wrap(stream_class)
    for closed in [follower for follower in _followers.copy() if follower.handle() is None]:
        # Another thread may have removed it.
        with contextlib.suppress(ValueError):
            _followers.remove(closed)
    _followers.append(_Follower(handle, device))
