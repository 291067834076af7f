"""Gives a text to gpufacts as a file that someone has sent."""

from typing import Any

from harness.runner import DATA

CASES = DATA / "cases"
TABLE = (CASES / "table-384.txt").read_text()
XID = "NVRM: Xid (PCI:0000:02:00): 79, pid=4100, name=python, GPU has fallen off the bus."


def read(gpufacts: Any, text: str | bytes, *more: str, code: int | None = 0) -> Any:
    return gpufacts("snapshot", "--from", "-", *more, stdin=text, code=code)


def alarms(gpufacts: Any, text: str, *more: str) -> dict[str, Any]:
    checks = gpufacts("check", "--json", "--from", "-", *more, stdin=text, code=None).alarms
    return {check["id"]: check for check in checks}


def refusal(gpufacts: Any, text: str) -> str:
    return " ".join(gpufacts("check", "--from", "-", stdin=text, code=2).err.split())
