"""The C library. The other modules import this one on first use, which keeps `import gpufacts` quick."""

import ctypes
import json
import threading
from collections.abc import Iterable
from ctypes import c_char_p, c_double, c_int, c_void_p
from pathlib import Path
from typing import Any

from gpufacts._errors import Error

Progress = ctypes.CFUNCTYPE(c_int, c_char_p, c_double, c_void_p)
_ANSWER = ctypes.POINTER(c_void_p)
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "error_message": (c_char_p, []),
    "json": (c_char_p, [c_void_p]),
    "free": (None, [c_void_p]),
    "snapshot": (c_int, [c_char_p, c_char_p, c_double, _ANSWER]),
    "load": (c_int, [c_char_p, _ANSWER]),
    "check": (c_int, [c_char_p, c_int, c_double, c_int, Progress, c_void_p, _ANSWER]),
    "bench": (c_int, [c_char_p, c_char_p, c_double, c_int, Progress, c_void_p, _ANSWER]),
    "tracker_open": (c_int, [c_char_p, c_double, c_double, _ANSWER]),
    "tracker_close": (None, [c_void_p]),
    "tracker_gpu": (c_int, [c_void_p, _ANSWER]),
    "tracker_update": (c_int, [c_void_p, _ANSWER]),
    "tracker_summary": (c_int, [c_void_p, c_char_p, _ANSWER]),
    "tracker_pin_thread": (c_int, [c_void_p]),
    "region_begin": (c_int, [c_void_p, c_char_p, c_double, c_char_p, _ANSWER]),
    "region_end": (None, [c_void_p]),
}


def _open_library() -> ctypes.CDLL:
    packaged = Path(__file__).with_name("libgpufacts.so")
    try:
        opened = ctypes.CDLL(str(packaged) if packaged.exists() else "libgpufacts.so.0")
    except OSError as error:
        raise Error(f"{error}. Install gpufacts with pip; in a checkout, put build/ on LD_LIBRARY_PATH.") from None
    for name, (result, parameters) in _SIGNATURES.items():
        function = getattr(opened, f"gpufacts_{name}")
        function.restype, function.argtypes = result, parameters
    return opened


library = _open_library()


def text(value: str) -> bytes:
    if "\0" in value:
        raise Error(f"{value!r} holds a NUL character", 2)
    return value.encode(errors="surrogateescape")


def joined(items: int | str | Iterable[int | str] | None) -> bytes | None:
    if items is None:
        return None
    return text(str(items) if isinstance(items, (int, str)) else ",".join(map(str, items)))


def raise_for(status: int) -> None:
    if status != 0:
        raise Error(library.gpufacts_error_message().decode(errors="replace"), status)


def handle(name: str, *arguments: object) -> c_void_p:
    made = c_void_p()
    raise_for(getattr(library, f"gpufacts_{name}")(*arguments, ctypes.byref(made)))
    return made


def document(name: str, *arguments: object) -> dict[str, Any]:
    result = handle(name, *arguments)
    try:
        parsed: dict[str, Any] = json.loads(library.gpufacts_json(result))
        return parsed
    finally:
        library.gpufacts_free(result)


def long_document(name: str, *arguments: object) -> dict[str, Any]:
    """Works on another thread, so that Ctrl-C reaches this one and stops the GPU."""
    from concurrent.futures import ThreadPoolExecutor

    stop = threading.Event()
    progress = Progress(lambda _activity, _done, _context: not stop.is_set())
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(document, name, *arguments, progress, None).result()
        finally:
            stop.set()
