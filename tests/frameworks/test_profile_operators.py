"""The tracer inside a real PyTorch, whose products on the CPU launch kernels on the stand-in GPU."""

import json
import os
import subprocess
import sys

import pytest

from harness.host import BINARY, STANDIN, Host
from harness.tracing import ENVIRONMENT

PROGRAM = """\
import standin_gpu as gpu, torch, warnings
warnings.simplefilter("ignore")
def product(left, right):
    gpu.kernel("nvjet_sm90_tst_256x128", 0.002)
    return (left[:, :, None] * right).sum(1)
library = torch.library.Library("aten", "IMPL")
library.impl("mm", product, "CPU")
torch.manual_seed(0)
first, second = torch.randn(24, 40, requires_grad=True), torch.randn(40, 8, requires_grad=True)
odd = [torch.eye(3).to_sparse(), torch.ones([1, 2] * 4), torch.ones(2, device="meta"), torch.ones(0), torch.ones(())]
odd.append(torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]))
huge = torch.tensor([2**63 + 5], dtype=torch.uint64)
for step in range(300):
    hidden = torch.ones(16, 24) @ first
    output = hidden @ second
    output.sum().backward()
    [tensor * 2 for tensor in odd], huge.item()
gpu.synchronize()
print(first.grad.sum().item())
"""


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    (folder / "train.py").write_text(PROGRAM)
    # PyTorch needs the real CUPTI under its own name, so the stand-in takes another.
    cupti = folder / "libcupti.so.99"
    cupti.write_bytes((STANDIN / "cupti/libcupti.so.13").read_bytes().replace(b"libcupti.so.13", b"libcupti.so.99"))
    environment = os.environ | Host("include h100\ninclude parts/training", folder).environment | ENVIRONMENT
    environment |= {"STANDIN_CUPTI": str(cupti), "CUDA_VISIBLE_DEVICES": "0"}

    def output_of(*prefix):
        return subprocess.check_output([*prefix, sys.executable, "train.py"], cwd=folder, env=environment)

    traced = output_of(BINARY, "profile", "--json", "-o", "profile.json", "--")
    return json.loads((folder / "profile.json").read_text()), traced, output_of()


def test_each_product_has_its_sizes_and_a_backward_one_its_forward_line(outcome):
    # Labelling may begin in the middle of a backward node, which gives one stray label.
    operators = [one for one in outcome[0]["operators"] if one["share"] > 5]
    rows = {(one["name"], one["sizes"], one["type"], one["backward"], one["line"]) for one in operators}
    assert rows == {
        ("mm", "16 x 24 x 40", "fp32", False, 14),
        ("mm", "24 x 16 x 40", "fp32", True, 14),
        ("mm", "16 x 40 x 8", "fp32", False, 15),
        ("mm", "40 x 16 x 8", "fp32", True, 15),
        ("mm", "16 x 8 x 40", "fp32", True, 15),
    }


def test_the_program_computes_the_same(outcome):
    _, traced, plain = outcome
    assert traced == plain
