"""Notes which streams of PyTorch's pool the program has taken. None of those is ever destroyed."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each is a CUDA device and an address, the oldest first.
taken: dict[tuple[int, int], None] = {}
_wrapped: set[type] = set()


def _note(stream: Any) -> None:
    # Those of PyTorch 1 have no id.
    if stream.cuda_stream and hasattr(stream, "stream_id"):
        taken[stream.device_index, stream.cuda_stream] = None


def _wrap(stream_class: Any, has_started: bool) -> None:
    import functools
    import gc

    _wrapped.add(stream_class)
    make = stream_class.__new__

    @functools.wraps(make)
    def make_and_note(cls: type, *arguments: object, **options: object) -> object:
        stream = make(cls, *arguments, **options)
        # With these, it only stands for a stream that is there already.
        if "stream_id" not in options and "stream_ptr" not in options:
            _note(stream)
        return stream

    stream_class.__new__ = staticmethod(make_and_note)
    for earlier in gc.get_referrers(stream_class, *stream_class.__subclasses__()) if has_started else ():
        # A pool's stream has an odd id, and one that PyTorch does not own has its address.
        if issubclass(type(earlier), stream_class) and getattr(earlier, "stream_id", 0) % 2 == 1:
            _note(earlier)


def watch_torch_streams() -> None:
    cuda: Any = sys.modules.get("torch.cuda")
    stream_class = getattr(cuda, "Stream", None)
    if isinstance(stream_class, type) and stream_class not in _wrapped:
        _wrap(stream_class, hasattr(cuda, "is_initialized") and cuda.is_initialized())
