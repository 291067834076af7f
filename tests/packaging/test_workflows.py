from harness.host import ROOT
from harness.packages import run


def test_actionlint_accepts_the_workflows():
    workflows = sorted((ROOT / ".github/workflows").glob("*.yml"))
    assert workflows
    assert run(ROOT / "build/actionlint/bin/actionlint", *workflows) == ""
