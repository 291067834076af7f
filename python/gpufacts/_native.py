"""The C library. The other modules import this one on first use, which keeps `import gpufacts` quick."""

import ctypes
import json
import sys
import threading
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_int, c_void_p
from pathlib import Path
from typing import Any, TypeVar

from gpufacts._errors import Error

T = TypeVar("T")
Progress = ctypes.CFUNCTYPE(c_int, c_char_p, c_double, c_void_p)
_SECONDS_TO_STOP = 1  # a kernel ends well within this
_ANSWER = ctypes.POINTER(c_void_p)
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "error_message": (c_char_p, []),
    "json": (c_char_p, [c_void_p]),
    "free": (None, [c_void_p]),
    "snapshot": (c_int, [c_char_p, c_char_p, c_double, _ANSWER]),
    "load": (c_int, [c_char_p, _ANSWER]),
    "check": (c_int, [c_char_p, c_int, c_double, c_int, Progress, c_void_p, _ANSWER]),
    "bench": (c_int, [c_char_p, c_char_p, c_double, c_int, Progress, c_void_p, _ANSWER]),
    "pick": (c_int, [c_int, c_char_p, c_double, c_int, Progress, c_void_p, _ANSWER]),
    "current_cuda_device": (c_int, []),
    "tracker_open_timed": (c_int, [c_char_p, c_double, c_double, c_char_p, _ANSWER]),
    "tracker_close": (None, [c_void_p]),
    "tracker_gpu": (c_int, [c_void_p, _ANSWER]),
    "tracker_add_fields": (c_int, [c_void_p, c_char_p]),
    "tracker_add_stream": (c_int, [c_void_p, c_void_p]),
    "tracker_add_spare_stream": (c_int, [c_void_p, c_void_p]),
    "pause_added_streams": (c_int, []),
    "resume_added_streams": (c_int, []),
    "tracker_remove_stream": (c_int, [c_void_p, c_void_p]),
    "tracker_update": (c_int, [c_void_p, _ANSWER]),
    "tracker_summary": (c_int, [c_void_p, c_char_p, _ANSWER]),
    "tracker_pin_thread": (c_int, [c_void_p]),
    "tracker_take": (c_int, [c_void_p, c_char_p, _ANSWER]),
    "tracker_reset": (c_int, [c_void_p, c_char_p]),
    "region_begin_on": (c_int, [c_void_p, c_char_p, c_double, c_char_p, c_double, c_void_p, _ANSWER]),
    "region_set_work": (c_int, [c_void_p, c_double, c_char_p, c_double]),
    "region_fail": (None, [c_void_p]),
    "region_end": (None, [c_void_p]),
}


def _open_library() -> ctypes.CDLL:
    in_a_wheel, installed = 2 * ["gpufacts.dll"] if sys.platform == "win32" else ["libgpufacts.so", "libgpufacts.so.0"]
    packaged = Path(__file__).with_name(in_a_wheel)
    try:
        opened = ctypes.CDLL(str(packaged) if packaged.exists() else installed)
    except OSError as error:
        raise Error(
            f"{error}. Install gpufacts with pip; in a Linux checkout, put build/ on LD_LIBRARY_PATH."
        ) from None
    for name, (result, parameters) in _SIGNATURES.items():
        function = getattr(opened, f"gpufacts_{name}")
        function.restype, function.argtypes = result, parameters
    return opened


library = _open_library()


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


def interruptibly(work: Callable[[], T], stop: Callable[[], object] | None = None) -> T:
    """Works on another thread, since Python raises KeyboardInterrupt only once a C function has returned.

    Interrupted work is left behind, unless there is a way to stop it.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[T] = []
    errors: list[BaseException] = []
    has_ended = threading.Event()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        has_ended.set()

    try:
        threading.Thread(target=run, name="gpufacts", daemon=True).start()
    except RuntimeError:  # at exit, Python starts no more threads
        return work()
    try:
        # The signal may go to another thread, and then does not end a wait.
        while not has_ended.wait(0.05):
            pass
    except BaseException:
        if stop:
            stop()
            has_ended.wait(_SECONDS_TO_STOP)
        raise
    if errors:
        raise errors.pop()
    return results.pop()


def long_document(name: str, *arguments: object) -> dict[str, Any]:
    """For work on the GPU or a wait, which Ctrl-C must stop."""
    stop = threading.Event()
    progress = Progress(lambda _activity, _done, _context: not stop.is_set())
    return interruptibly(lambda: document(name, *arguments, progress, None), stop.set)
