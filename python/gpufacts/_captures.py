"""Keeps the trackers off the side streams while PyTorch or CuPy captures a graph, which any of them may join."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_wrapped: set[type] = set()


def _pause_between(owner: type, begin_name: str, end_name: str, key_of: Callable[[Any], int]) -> None:
    import functools
    import weakref

    from gpufacts._native import library

    _wrapped.add(owner)
    begin, end = getattr(owner, begin_name), getattr(owner, end_name)
    # Each resumes once: when it is called, or when a capture is abandoned with its object.
    under_way: dict[int, weakref.finalize[..., object]] = {}

    def resume(key: int) -> None:
        # One may have begun before these methods were wrapped.
        if ending := under_way.pop(key, None):
            ending()

    @functools.wraps(begin)
    def pause_and_begin(capturer: object, *arguments: object, **options: object) -> object:
        key = key_of(capturer)
        if key in under_way and under_way[key].alive:
            return begin(capturer, *arguments, **options)
        library.gpufacts_pause_added_streams()
        under_way[key] = weakref.finalize(capturer, library.gpufacts_resume_added_streams)
        try:
            return begin(capturer, *arguments, **options)
        except BaseException:
            resume(key)
            raise

    @functools.wraps(end)
    def end_and_resume(capturer: object, *arguments: object, **options: object) -> object:
        try:
            return end(capturer, *arguments, **options)
        finally:
            resume(key_of(capturer))

    setattr(owner, begin_name, pause_and_begin)
    setattr(owner, end_name, end_and_resume)


def watch_captures() -> None:
    """Of the frameworks that the program has imported by now."""
    graph_class = getattr(sys.modules.get("torch.cuda"), "CUDAGraph", None)
    if graph_class and graph_class not in _wrapped:
        _pause_between(graph_class, "capture_begin", "capture_end", id)
    stream_class = getattr(sys.modules.get("cupy.cuda.stream"), "_BaseStream", None)
    if stream_class and stream_class not in _wrapped and hasattr(stream_class, "begin_capture"):
        _pause_between(stream_class, "begin_capture", "end_capture", lambda stream: stream.ptr)
