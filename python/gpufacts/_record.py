from __future__ import annotations

# Importing typing would take most of our import time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Record:
    """Readings as attributes. Subclasses declare them."""

    def __init__(self, readings: dict[str, Any]) -> None:
        self._reasons: dict[str, str] = readings.pop("unavailable", {})
        self.__dict__.update(readings)

    def reason(self, name: str) -> str | None:
        """Returns why the reading of that name is None, or None if it has a value."""
        getattr(self, name)
        return self._reasons.get(name)

    def as_dict(self) -> dict[str, Any]:
        """Returns the readings as a plain dict, for example to pass to a logger."""
        public = ((name, value) for name, value in vars(self).items() if not name.startswith("_"))
        return {name: _plain(value) for name, value in public}

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(shown)})"


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.as_dict() if isinstance(value, Record) else value
