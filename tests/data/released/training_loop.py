"""Prints the joules and MFU of each step of a PyTorch training loop."""

import torch
from torch.utils.data import DataLoader, TensorDataset

import gpufacts

WIDTH, LAYERS, BATCH, STEPS = 8192, 16, 16384, 8


def main() -> None:
    layers = [torch.nn.Linear(WIDTH, WIDTH, device="cuda") for _ in range(LAYERS)]
    model = torch.nn.Sequential(torch.nn.Embedding(1000, WIDTH, device="cuda"), *layers).bfloat16()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    tokens = TensorDataset(torch.randint(1000, (STEPS, BATCH)))
    loader = DataLoader(tokens, batch_size=None, num_workers=2, multiprocessing_context="fork")
    # Two operations for each weight and token going forward, and twice that going back.
    flops = 6 * LAYERS * WIDTH**2 * BATCH

    with gpufacts.Tracker(synchronize=torch.cuda.synchronize) as tracker:
        for number, (batch,) in enumerate(loader):
            with tracker.region("step", flops=flops), tracker.region(f"step {number}", flops=flops):
                model(batch.cuda()).float().square().mean().backward()
                optimizer.step()
                optimizer.zero_grad()
            step = tracker.summary(f"step {number}")
            if step.energy is None or step.mfu is None:
                print(f"step {number}: {step.reason('energy') or step.reason('mfu')}")
            else:
                print(f"step {number}: {step.seconds:.3f} s, {step.energy:.1f} J, MFU {step.mfu:.1f}%")
        print(tracker.summary("step"))


if __name__ == "__main__":
    main()
