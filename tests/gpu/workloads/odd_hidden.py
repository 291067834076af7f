"""A wide network whose hidden size came from a search. The cause is that 4093 is no multiple of 8."""

import torch

from common import DEV, main, mlp, size, train_step


def build(fix=None):
    width = size(4096 if fix else 4093, 7)
    model, x = mlp(width, 6), torch.randn(size(8192, 4), width, device=DEV, dtype=torch.bfloat16)
    opt = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    return lambda: train_step(model, opt, x), len(x)


if __name__ == "__main__":
    main(build)
