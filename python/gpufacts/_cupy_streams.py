"""Tells the trackers of CuPy's streams. CuPy keeps no list of them, so this wraps four methods of its Stream class.

A stream is noted only in a call of its own, which shows that it is alive. No reference to it is kept: CuPy pools memory
by stream, so one that lived longer would cost the program memory.

The garbage collector can run any of this between any two lines. So there is no lock, and no weak reference, which it
would clear before the streams are destroyed. At the program's exit the module's names may be gone first.
"""

from __future__ import annotations

import functools
import os

from gpufacts import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Follower:
    def __init__(self, handle: object) -> None:
        self._handle = handle
        self._library = _native.library
        self._device: int | None = None
        self._addresses: set[int] = set()
        self._has_stopped = False

    def add(self, address: int, device: int) -> None:
        if self._device is None:
            self._device = _native.document("tracker_gpu", self._handle)["cuda_device"]
        if device != self._device:
            return
        self._addresses.add(address)
        self._library.gpufacts_tracker_add_stream(self._handle, address)
        if self._has_stopped:
            self.remove(address)

    def remove(self, address: int | None) -> None:
        if address in self._addresses:
            self._library.gpufacts_tracker_remove_stream(self._handle, address)
            self._addresses.discard(address)

    def stop(self) -> None:
        """A region may end after its tracker is closed, and must not look at a stream that is gone by then."""
        self._has_stopped = True
        for address in self._addresses.copy():
            self.remove(address)


_followers: set[_Follower] = set()
# A forked child cannot use its parent's streams.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_followers.clear)


@functools.cache
def _wrap(stream_class: Any) -> None:
    followers, destroy = _followers, stream_class.__del__

    @functools.wraps(destroy)
    def remove_and_destroy(stream: Any) -> None:
        for follower in followers.copy():
            follower.remove(getattr(stream, "ptr", None))
        destroy(stream)

    def is_destroyed_here(stream: Any) -> bool:
        return type(stream).__del__ is remove_and_destroy and getattr(stream, "_foreign_stream_ref", None) is None

    def adding(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call_and_add(stream: Any, *arguments: object, **options: object) -> object:
            result = method(stream, *arguments, **options)
            for follower in followers.copy() if is_destroyed_here(stream) else ():
                follower.add(stream.ptr, getattr(stream, "device_id", -1))
            return result

        return call_and_add

    stream_class.__del__ = remove_and_destroy
    for name in ("__init__", "__enter__", "use"):
        setattr(stream_class, name, adding(getattr(stream_class, name)))


class Following:
    """For as long as this lives, the tracker gets the streams that are made or chosen on its GPU."""

    def __init__(self, stream_class: type, handle: object) -> None:
        self._followers = _followers
        self._follower = _Follower(handle)
        _wrap(stream_class)
        _followers.add(self._follower)

    def is_active(self) -> bool:
        """Not in a forked child."""
        return self._follower in self._followers

    def __del__(self) -> None:
        if self.is_active():
            self._follower.stop()
            self._followers.discard(self._follower)
