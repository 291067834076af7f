"""A product in Triton. The cause is its small tiles."""

import os
import sys
import time

import torch
import triton
import triton.language as tl

FIX = sys.argv[1:] == ["fix"]
SECONDS = float(os.environ.get("SECONDS_OF_WORK", 5))
ROWS = 16384
WIDTH = 4096
LAYERS = 4


@triton.jit
def dense_kernel(x_ptr, w_ptr, bias_ptr, y_ptr, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    cols = tl.program_id(0) * BN + tl.arange(0, BN)
    rows = tl.program_id(1) * BM + tl.arange(0, BM)
    inner = tl.arange(0, BK)
    x_ptrs = x_ptr + rows[:, None] * K + inner[None, :]
    w_ptrs = w_ptr + inner[:, None] * N + cols[None, :]
    total = tl.zeros((BM, BN), dtype=tl.float32)
    for _ in range(0, K, BK):
        total = tl.dot(tl.load(x_ptrs), tl.load(w_ptrs), total)
        x_ptrs += BK
        w_ptrs += BK * N
    total += tl.load(bias_ptr + cols)[None, :].to(tl.float32)
    total = tl.where(total > 0, total, 0.01 * total)
    tl.store(y_ptr + rows[:, None] * N + cols[None, :], total.to(tl.float16))


def dense(x, weight, bias):
    m, k = x.shape
    n = weight.shape[1]
    y = torch.empty((m, n), device=x.device, dtype=x.dtype)
    if FIX:
        bm, bn, bk, warps = 128, 256, 64, 8
    else:
        bm, bn, bk, warps = 32, 32, 32, 4
    dense_kernel[(n // bn, m // bm)](x, weight, bias, y, n, k, BM=bm, BN=bn, BK=bk, num_warps=warps, num_stages=3)
    return y


def main():
    torch.manual_seed(0)
    like = {"device": "cuda", "dtype": torch.float16}
    weights = [torch.randn(WIDTH, WIDTH, **like) * (2.0 / WIDTH) ** 0.5 for _ in range(LAYERS)]
    biases = [0.01 * torch.randn(WIDTH, **like) for _ in range(LAYERS)]
    inputs = [torch.randn(ROWS, WIDTH, **like) for _ in range(2)]

    def step(index):
        x = inputs[index % 2]
        for weight, bias in zip(weights, biases, strict=False):
            x = dense(x, weight, bias)
        return x

    for i in range(3):
        step(i)
    torch.cuda.synchronize()
    steps = 0
    start = time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        step(steps)
        steps += 1
        if steps % 10 == 0:
            torch.cuda.synchronize()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    print(f"{steps} steps; {1000 * elapsed / steps:.3f} ms/step")


if __name__ == "__main__":
    main()
