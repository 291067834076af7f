"""Turns arguments into what the C library takes. A wrong type is a TypeError that names the argument."""

from __future__ import annotations

from collections.abc import Iterable

from gpufacts._errors import Error


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def text(name: str, value: object) -> bytes:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    if "\0" in value:
        raise Error(f"{value!r} contains a NUL character", 2)
    return value.encode(errors="surrogateescape")


def joined(name: str, items: object) -> bytes | None:
    if items is None:
        return None
    if isinstance(items, (int, str)):
        return text(name, str(items))
    if isinstance(items, bytes) or not isinstance(items, Iterable):
        raise wrong_type(name, "a str or a list", items)
    return text(name, ",".join(map(str, items)))


def number(name: str, value: object) -> float:
    if not hasattr(value, "__float__"):
        raise wrong_type(name, "a number", value)
    return float(value)


def whole_number(name: str, value: object) -> int:
    if not hasattr(value, "__index__"):
        raise wrong_type(name, "an int", value)
    return int(value)


def gpu_name(gpu: object) -> str | None:
    """Nothing for the current device. Other types, such as torch.device, name a GPU by their text."""
    if isinstance(gpu, (bool, float, bytes, list, tuple, set, dict)):
        raise wrong_type("gpu", "an int or a str", gpu)
    return None if gpu is None or str(gpu) == "cuda" else str(gpu)


def stream_address(stream: object) -> int:
    """Takes the streams of PyTorch, CuPy and cuda.core, or the address itself."""
    if hasattr(stream, "__cuda_stream__"):
        _version, address = stream.__cuda_stream__()
    else:
        address = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if type(address) is not int or address < 0:
        raise wrong_type("stream", "a CUDA stream or its address", stream)
    return address
