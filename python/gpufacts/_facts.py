from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from gpufacts._arguments import joined, number, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NOT_FIELDS = ("unavailable", "processes", "mig")


class Facts(Mapping[str, "Any"]):
    """A read-only mapping from field names to values. `gpufacts fields` lists the names."""

    def __init__(self, record: dict[str, Any]) -> None:
        self._reasons: dict[str, str] = record.get("unavailable", {})
        self._values = {name: value for name, value in record.items() if name not in _NOT_FIELDS}

    def reason(self, name: str) -> str | None:
        """Returns why the field is None, or None if it has a value."""
        if name not in self._reasons:
            self[name]
        return self._reasons.get(name)

    def __getitem__(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        from difflib import get_close_matches

        nearest = get_close_matches(str(name), self._values, 1)
        raise KeyError(f"{name} is not a field, or was not read" + (f"; did you mean {nearest[0]}?" if nearest else ""))

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._values!r})"


class Gpu(Facts):
    """A GPU, or a MIG instance of one."""

    def __init__(self, record: dict[str, Any]) -> None:
        super().__init__(record)
        listed = record.get("processes")
        self.processes = None if listed is None else [Facts(process) for process in listed]
        self.mig = [Gpu(instance) for instance in record["mig"]]
        if listed is None:
            self._reasons = {"processes": "not read"} | self._reasons

    def reason(self, name: str) -> str | None:
        """Returns why a field (or `processes`) is None, or None if it has a value."""
        return self._reasons.get(name) if name == "processes" else super().reason(name)

    def __repr__(self) -> str:
        return f"<Gpu {self['index']}: {self._values.get('name')}>"


class Snapshot:
    """A machine at one moment. `problems` lists anything wrong with the driver, each with advice on fixing it."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self.system = Facts(document["system"])
        self.gpus = [Gpu(gpu) for gpu in document["gpus"]]
        self.pairs = [Facts(pair) for pair in document["pairs"]]
        self.other_devices = [Facts(device) for device in document["other_devices"]]
        self.problems = [f"{problem['message']} {problem['advice']}" for problem in document["problems"]]
        self.recording: str | None = document.get("recording")

    def json(self) -> str:
        """Returns the JSON that `gpufacts snapshot` writes."""
        from json import dumps

        return dumps(self._document, indent=2) + "\n"

    def __repr__(self) -> str:
        return f"Snapshot(gpus={self.gpus}, problems={self.problems})"


def snapshot(
    fields: str | Iterable[str] | None = None,
    *,
    gpus: int | str | Iterable[int | str] | None = None,
    timeout: float = 30,
) -> Snapshot:
    """Reads this machine. Reading every field initialises CUDA, which a process that is forked later cannot use.

    To read less, name the `fields` that you need. Add "processes" to them to get each GPU's process list too.
    """
    from gpufacts._native import document, interruptibly

    arguments = (joined("fields", fields), joined("gpus", gpus), number("timeout", timeout))
    return Snapshot(interruptibly(lambda: document("snapshot", *arguments)))


def load(path: str | os.PathLike[str]) -> Snapshot:
    """Opens a snapshot, nvidia-smi's table, report or CSV, or an unpacked nvidia-bug-report.log."""
    from gpufacts._native import document, interruptibly

    return Snapshot(interruptibly(lambda: document("load", text("path", os.fspath(path)))))


def demo() -> Snapshot:
    """Returns the built-in recording of an H100. It needs no GPU."""
    from gpufacts._native import document

    return Snapshot(document("load", None))
