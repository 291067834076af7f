#!/usr/bin/env python3
"""Runs `gpufacts bench` five times, the first with a cold compile cache, then cuBLAS and PyTorch's copies."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch

SIDE = 8192


def run_bench(binary: str, cache: str) -> tuple[float, dict[str, Any]]:
    start = time.perf_counter()
    output = subprocess.check_output(
        [binary, "bench", "-i", "0", "--json"], env=os.environ | {"CUDA_CACHE_PATH": cache}
    )
    results = json.loads(output)["gpus"][0]["results"]
    return time.perf_counter() - start, {result["name"]: result for result in results if not result["skipped"]}


def rate(work: float, operation: Callable[[], object]) -> float:
    """The median of seven short bursts, after a rest."""
    operation()
    torch.cuda.synchronize()
    time.sleep(0.2)
    rates = []
    for _ in range(7):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        operation()
        operation()
        stop.record()
        stop.synchronize()
        rates.append(2 * work / (start.elapsed_time(stop) / 1e3))
    return float(statistics.median(rates))


def product_rate(kind: torch.dtype, *, tf32: bool = False) -> float:
    torch.backends.cuda.matmul.allow_tf32 = tf32
    a, b = (torch.randn(SIDE, SIDE, device="cuda").to(kind) for _ in range(2))
    one = torch.ones((), device="cuda")
    if kind == torch.float8_e4m3fn:
        return rate(2 * SIDE**3, lambda: torch._scaled_mm(a, b.T, one, one, out_dtype=torch.bfloat16))
    return rate(2 * SIDE**3, lambda: torch._int_mm(a, b.T) if kind == torch.int8 else a @ b.T)


def pytorch_rates() -> dict[str, float]:
    source = torch.randn(2**30, device="cuda")
    target = torch.empty_like(source)
    host = torch.randn(2**26).pin_memory()
    near = source[: len(host)]
    return {
        "fp32": product_rate(torch.float32),
        "tensor.fp16": product_rate(torch.float16),
        "tensor.bf16": product_rate(torch.bfloat16),
        "tensor.tf32": product_rate(torch.float32, tf32=True),
        "tensor.fp8": product_rate(torch.float8_e4m3fn),
        "tensor.int8": product_rate(torch.int8),
        "tensor.fp64": product_rate(torch.float64),
        "memory.read": rate(source.nbytes, source.sum),
        "memory.write": rate(source.nbytes, lambda: target.fill_(1.5)),
        "memory.copy": rate(2 * source.nbytes, lambda: target.copy_(source)),
        "host.to_device": rate(host.nbytes, lambda: near.copy_(host, non_blocking=True)),
        "host.from_device": rate(host.nbytes, lambda: host.copy_(near, non_blocking=True)),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        runs = [run_bench(sys.argv[1] if len(sys.argv) > 1 else "build/gpufacts", cache) for _ in range(5)]
    print(torch.cuda.get_device_name(0), "- seconds for each run:", *(f"{seconds:.1f}" for seconds, _ in runs))
    peers = pytorch_rates()
    print(f"{'test':<17}{'median':>10}{'range':>8}{'of peak':>9}{'at clock':>9}{'MHz':>6}{'PyTorch':>10}{'ratio':>7}")
    for name in runs[0][1]:
        ordered = sorted((results[name] for _, results in runs), key=lambda result: result["measured"])
        middle = ordered[2]
        figure, peer = middle["measured"], peers.get(name)
        scale = {"s": 1e-6, "B/s": 1e9}.get(middle["unit"], 1e12)
        print(
            f"{name:<17}{figure / scale:10.1f}{(ordered[-1]['measured'] - ordered[0]['measured']) / figure:8.1%}"
            + (f"{figure / middle['peak']:9.1%}{middle['share_at_clock']:8.1f}%" if middle["peak"] else " " * 18)
            + (f"{middle['clock'] / 1e6:6.0f}" if middle["clock"] else " " * 6)
            + (f"{peer / scale:10.1f}{figure / peer:7.3f}" if peer else "")
        )


if __name__ == "__main__":
    main()
