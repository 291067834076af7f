"""What the workloads share. `python PROGRAM.py [FIX]` works for SECONDS_OF_WORK (7) and prints its own timing.

DRY=1 shrinks everything to run on a CPU.
"""

import os
import sys
import time

DRY = bool(os.environ.get("DRY"))
DEV = "cpu" if DRY else "cuda"
SECONDS = float(os.environ.get("SECONDS_OF_WORK", 0.01 if DRY else 7))


def size(real, dry):
    return dry if DRY else real


def sync():
    if "cupy" in sys.modules and not DRY:
        sys.modules["cupy"].cuda.Device().synchronize()
    if "torch" in sys.modules and not DRY:
        sys.modules["torch"].cuda.synchronize()


def amp(on=True):
    import torch

    return torch.autocast(DEV, torch.bfloat16, enabled=on and not DRY)


def gpt2(**options):
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    with torch.device(DEV):
        return GPT2LMHeadModel(GPT2Config(n_layer=size(12, 1), use_cache=False, **options)).train()


def mlp(width, layers, dtype=None):
    import torch

    parts = (part for _ in range(layers) for part in (torch.nn.Linear(width, width, device=DEV), torch.nn.GELU()))
    return torch.nn.Sequential(*parts).to(dtype or torch.bfloat16)


def lm_step(model, opt, ids, autocast=True):
    def step():
        with amp(autocast):
            loss = model(input_ids=ids, labels=ids).loss
        loss.backward()
        opt.step()
        opt.zero_grad()

    return step


def train_step(model, opt, x):
    model(x).mean().backward()
    opt.step()
    opt.zero_grad()


class Timer:
    """Times the steps of a loop, after some for warm-up."""

    def __init__(self, items, warm=2, wait=sync):
        self.items, self.steps, self.wait, self.ends = items, -warm, wait, []

    def goes_on(self):
        """Call it after each step. It prints the timing once the time is up."""
        self.steps += 1
        self.ends.append(time.monotonic())
        if self.steps == 0:
            self.wait()
            self.start = time.time()
        if self.steps <= 0 or time.time() - self.start < SECONDS:
            return True
        self.wait()
        each = (time.time() - self.start) / self.steps
        print(f"{self.steps} steps; {each * 1e3:.4f} ms/step; {self.items / each:.1f} items/s", flush=True)
        if len(self.ends) < 1000:
            print("ends", *self.ends, flush=True)
        return False


def main(build):
    """`build(fix)` gives the step and its number of items."""
    step, items = build(*sys.argv[1:2])
    timer = Timer(items, getattr(step, "warm", 2), getattr(step, "wait", sync))
    step()
    while timer.goes_on():
        step()
