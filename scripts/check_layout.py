"""Holds the sources to the layout in docs/architecture.md. With --lone-headers, it lists headers instead."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# From the bottom up. A folder includes only those before it.
LIBRARY_LAYERS = [
    *["base", "os", "model", "python", "inject", "catalog", "analysis", "nvidia", "collect", "job", "track"],
    *["profile", "bench", "formats", "api", "c"],
]
APP_LAYERS = [
    *["terminal", "history", "files", "events", "hosts", "http", "metrics", "views", "report", "top", "screen"],
    *["arguments", "generate", "commands", "main.cpp"],
]
LAYERS = [*LIBRARY_LAYERS, *APP_LAYERS]
# Rules are pure functions, so they use nothing that reads the machine.
PURE_LAYERS = {"base", "model", "catalog", "analysis"}
BACK_ENDS = {"posix", "windows"}
BACK_END = re.compile(r"os/(posix|windows)/")
CONDITIONAL = re.compile(r"^#\s*if.*(WIN32|linux|unix|MINGW)", re.MULTILINE)
DRIVER_LAYERS = {"nvidia", "bench"}
DRIVER_HEADER = re.compile(r"nvidia/(nvml|cuda)\w*\.(hpp|def)")
DRIVER_CALL = re.compile(r"\b(nvml|cuda)::|using namespace (nvml|cuda)\b")
LIBRARY_HEADER = re.compile(r"(gpufacts|fmt|nlohmann|boost)/.*|pugixml\.hpp|curses\.h|sqlite3\.h|zlib\.h|cxxabi\.h")
STANDARD_HEADER = re.compile(r"(?!csignal$)[a-z_]+")


def sources() -> list[Path]:
    return sorted(path for folder in ["src", "app"] for path in (ROOT / folder).rglob("*.[ch]pp"))


def layer_of(path: Path) -> str:
    return path.relative_to(ROOT).parts[1]


def is_of_a_system(path: Path) -> bool:
    return path.parent.name in BACK_ENDS or layer_of(path) == "inject"


def includes_of(path: Path, opening: str) -> list[str]:
    return re.findall(f'^#include {opening}([^">]+)', path.read_text(), re.MULTILINE)


def reached_from(path: Path) -> set[str]:
    """All our headers that it includes, directly or not."""
    reached: set[str] = set()
    waiting = includes_of(path, '"')
    while waiting:
        name = waiting.pop()
        files = [file for file in (ROOT / "src" / name, ROOT / "app" / name) if file.exists()]
        if files and name not in reached:
            waiting += includes_of(files[0], '"')
        reached.add(name)
    return reached


def faults_of(path: Path) -> Iterator[str]:
    layer = layer_of(path)
    if layer not in LAYERS:
        yield "its folder has no place in scripts/check_layout.py"
        return
    for name in includes_of(path, "<"):
        if not is_of_a_system(path) and not STANDARD_HEADER.fullmatch(name) and not LIBRARY_HEADER.fullmatch(name):
            yield f"only src/os/posix, src/os/windows and src/inject may include <{name}>"
    if not is_of_a_system(path):
        yield from (f"only a back end may include {name}" for name in includes_of(path, '"') if BACK_END.match(name))
        if CONDITIONAL.search(path.read_text()):
            yield "what differs between systems belongs in a back end, not behind #if"
    if layer not in DRIVER_LAYERS:
        yield from (f"it reaches {name}" for name in sorted(reached_from(path)) if DRIVER_HEADER.fullmatch(name))
        if DRIVER_CALL.search(path.read_text()):
            yield "only src/nvidia and src/bench may call NVML or CUDA"
    allowed = set(LAYERS[: LAYERS.index(layer) + 1])
    if layer in PURE_LAYERS:
        allowed &= PURE_LAYERS
    for name in includes_of(path, '"'):
        if "/" in name and name.partition("/")[0] not in allowed:
            yield f"{layer} may not include {name}"


def lone_headers() -> list[Path]:
    """Those that no source file includes first, which would show that they compile alone."""
    first_lines = {path.read_text().partition("\n")[0] for path in sources() if path.suffix == ".cpp"}
    ours = (path for path in sources() if path.suffix == ".hpp" and path.parent.name != "windows")
    lone = [path for path in ours if f'#include "{Path(*path.relative_to(ROOT).parts[1:])}"' not in first_lines]
    return lone + sorted((ROOT / "include/gpufacts").iterdir())


def main() -> int:
    if sys.argv[1:] == ["--lone-headers"]:
        print(*lone_headers(), sep="\n")
        return 0
    faults = [f"{path.relative_to(ROOT)}: {fault}" for path in sources() for fault in faults_of(path)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
