"""Other people's captures: many nvidia-smi commands on one machine, each under a heading. They are not ours to copy."""

import re

from harness.runner import reference

CAPTURES = [
    "linux-h100-mig-590.48.01",
    "linux-h200-590.48.01",
    "linux-rtx-2080-super-610.57.04",
    "linux-rtx-4080-super-595.71.05",
    "windows-rtx-2080-super-591.86",
]


class Capture:
    def __init__(self, name: str) -> None:
        self.path = reference(f"public/captures/{name}.txt")
        parts = re.split(r"^#{80}\n", self.path.read_text(), flags=re.MULTILINE)
        self.sections = dict(zip(parts[1::2], parts[2::2], strict=True))

    def section(self, title: str) -> tuple[str, str]:
        """Its heading, which has the command, and its output."""
        return next(pair for pair in self.sections.items() if pair[0].startswith(f"# {title}"))

    def output(self, title: str) -> str:
        return self.section(title)[1].strip("\n") + "\n"

    def query(self, phase: str, subject: str = "gpu") -> tuple[str, list[str]]:
        """The argument of that query, and the lines of its answer."""
        heading, answer = self.section(f"{phase} :: query-{subject}")
        return re.findall(r"--query-\S+", heading)[0], answer.strip().splitlines()
