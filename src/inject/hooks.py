# ruff: noqa: F821
"""Runs inside a traced program. The tracer supplies `stop_sampling`, `step_aside` and `abandon`, and calls `watch`."""

import atexit
import functools
import sys
from collections.abc import Callable

stop_sampling: "Callable[[], bool]"
step_aside: "Callable[[], bool]"
abandon: "Callable[[], bool]"

# CUPTI serves one profiler at a time. These are where the frameworks start their own.
waiting = [
    ("torch.autograd.profiler", "_prepare_profiler"),
    ("jax._src.profiler", "start_trace"),
    ("jax._src.profiler", "start_server"),
    ("jax.profiler", "start_trace"),
    ("jax.profiler", "start_server"),
]


def after_stepping_aside(start: "Callable[..., object]") -> "Callable[..., object]":
    @functools.wraps(start)
    def wrapper(*arguments: object, **options: object) -> object:
        step_aside()
        return start(*arguments, **options)

    return wrapper


def watch() -> None:
    for module, name in list(waiting):
        names = getattr(sys.modules.get(module), "__dict__", {})
        if name in names:
            waiting.remove((module, name))
            names[name] = after_stepping_aside(names[name])
            if names.get("_is_profiler_enabled"):
                abandon()


atexit.register(stop_sampling)
