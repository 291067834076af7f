"""A compiled network that replays CUDA graphs. This is a control: nothing is wrong."""

import torch

from common import DEV, main, mlp, size, train_step


def build(fix=None):
    width = size(4096, 8)
    model, x = mlp(width, 8), torch.randn(size(16384, 4), width, device=DEV, dtype=torch.bfloat16)
    opt = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    compiled = torch.compile(model, mode="reduce-overhead")

    def step():
        train_step(compiled, opt, x)

    step.warm = 4
    return step, len(x)


if __name__ == "__main__":
    main(build)
