"""PyTorch work that one thing holds back: bound_by.py KIND [SECONDS]."""

import sys
import time

import torch


def launches():
    small = torch.randn(64, device="cuda")
    return lambda: [torch.relu(small * 1.5 + 1) for _ in range(200)]


def memory():
    a, b = (torch.randn(2**28, device="cuda") for _ in range(2))
    return lambda: [torch.add(a, b) for _ in range(20)]


def copies(pinned=True):
    host = torch.randn(2**26).pin_memory() if pinned else torch.randn(2**26)
    return lambda: [host.cuda(non_blocking=True).sum() for _ in range(4)]


def products(kind=torch.bfloat16):
    a = torch.randn(8192, 8192, device="cuda", dtype=kind)
    return lambda: [a @ a for _ in range(10)]


def slow_loader():
    step = products()
    return lambda: (time.sleep(0.7), [step() for _ in range(20)])


KINDS = {
    "launches": launches,
    "memory": memory,
    "copies": copies,
    "pageable-copies": lambda: copies(pinned=False),
    "tensor": products,
    "fp32": lambda: products(torch.float32),
    "loader": slow_loader,
    "one-thread": lambda: lambda: torch.cuda._sleep(10**8),
}

if __name__ == "__main__":
    step = KINDS[sys.argv[1]]()
    end = time.monotonic() + float(sys.argv[2] if len(sys.argv) > 2 else 3)
    while time.monotonic() < end:
        step()
        torch.cuda.synchronize()
