"""The public surface as lines of text, each of which starts with its kind."""

import inspect
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from harness.exporter import Metrics
from harness.runner import DATA

LIST = DATA / "released/surface.txt"
# Of a saved run. Only gpufacts reads what is inside them.
OWN_PARTS = {"/gpus/recording", "/host_use", "/processes", "/regions/newest"}


def listed(kind: str) -> set[str]:
    return {line for line in LIST.read_text().splitlines() if line.startswith(f"{kind} ")}


def flags_in(help_text: str) -> Iterator[str]:
    """Each spelling, with what it takes."""
    options = help_text.partition("\nOptions\n")[2]
    for short, name, value in re.findall(r"^  (?:(-\w+), )?(--[\w-]+)(?: (\S+))?", options, re.MULTILINE):
        takes = " [VALUE]" if value.startswith("[") else " VALUE" if value else ""
        yield from (spelling + takes for spelling in (short, name) if spelling)
        yield from (f"{name}={choice}" for choice in value.split("|") if "|" in value)


def keys_in(node: Any, path: str = "") -> Iterator[str]:
    """The path of every key. The keys under "unavailable" only repeat those beside it."""
    if isinstance(node, list):
        for item in node:
            yield from keys_in(item, path)
    elif isinstance(node, dict):
        for key, value in node.items():
            yield f"{path}/{key}"
            if key != "unavailable" and f"{path}/{key}" not in OWN_PARTS:
                yield from keys_in(value, f"{path}/{key}")


def metrics_in(metrics: Metrics) -> Iterator[str]:
    kinds = dict(re.findall(r"^# TYPE (\w+) (\w+)$", metrics.text, re.MULTILINE))
    for name, labels, _ in metrics.series:
        yield f"metric {name} {kinds[name]} {','.join(sorted(labels))}"


def parameters_of(name: str, function: Any) -> Iterator[str]:
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "by name" if parameter.kind == parameter.KEYWORD_ONLY else f"at {place}"
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({parameter.name}{default}) {where}"


def names_in(package: ModuleType) -> Iterator[str]:
    for name in package.__all__:
        item = getattr(package, name)
        yield name
        if not inspect.isclass(item):
            yield from parameters_of(name, item)
            continue
        ours = [base for base in item.__mro__ if base.__module__.startswith(package.__name__)]
        for base in ours:
            for member, value in (inspect.get_annotations(base) | dict(vars(base))).items():
                if not member.startswith("_") or member in ("__getitem__", "__enter__"):
                    yield f"{name}.{member}"
                    yield from parameters_of(f"{name}.{member}", value) if inspect.isfunction(value) else []
    yield from parameters_of("Tracker", package.Tracker)
