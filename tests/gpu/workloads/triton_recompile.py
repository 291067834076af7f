"""A Triton kernel that takes a decaying factor as a constexpr. The cause is a compilation for each new value."""

import random

import torch
import triton
import triton.language as tl

from common import main, mlp


@triton.jit
def scale(pointer, factor, FIXED: tl.constexpr):
    places = pointer + tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(places, tl.load(places) * factor * FIXED)


def build(fix=None):
    model, x = mlp(4096, 8), torch.randn(8192, 4096, device="cuda", dtype=torch.bfloat16)
    factor, count = random.random(), 0

    @torch.no_grad()
    def step():
        nonlocal factor, count
        count += 1
        factor *= 0.99 if count % 10 == 0 else 1
        y = model(x)
        scale[(y.numel() // 1024,)](y, *((factor, 1.0) if fix else (1.0, factor)))

    return step, len(x)


if __name__ == "__main__":
    main(build)
