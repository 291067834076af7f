import shutil

import pytest

from harness.host import ROOT


@pytest.fixture
def consumer(tmp_path):
    """A project outside the checkout that builds the two examples."""
    folder = shutil.copytree(ROOT / "tests/packaging/consumer", tmp_path / "consumer")
    for name in ["training_loop.cpp", "list_gpus.c"]:
        shutil.copy(ROOT / "examples" / name, folder)
    return folder
