import pytest

from harness.runner import Runner


@pytest.fixture
def gpufacts(tmp_path):
    return Runner(tmp_path)
