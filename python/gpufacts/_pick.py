from __future__ import annotations

from gpufacts._arguments import number, text, whole_number

_LARGEST_C_INT = 2**31 - 1


def pick(n: int = 1, *, free: float | str | None = None, wait: float | bool = False, hold: bool = False) -> list[str]:
    """Like `gpufacts pick`, returns the UUIDs of `n` free, healthy GPUs, to join with commas for CUDA_VISIBLE_DEVICES.

    With `free`, in bytes or as text such as "20G", a GPU that is in use also qualifies if it has that much free memory.
    `wait` is how many seconds to wait for GPUs, or True for no limit. With `hold`, only picks in its children get these
    GPUs until this process ends. If too few qualify, it raises Error with code 1, which says who is using the others.
    """
    from gpufacts._native import long_document

    if free is not None and not isinstance(free, str):
        free = f"{number('free', free) / 1024:f}KiB"
    count = min(max(whole_number("n", n), 0), _LARGEST_C_INT)
    seconds = float("inf") if wait is True else number("wait", wait)
    found = long_document("pick", count, None if free is None else text("free", free), seconds, bool(hold))
    return [gpu["uuid"] for gpu in found["gpus"]]
