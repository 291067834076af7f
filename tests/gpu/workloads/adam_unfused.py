"""A large network on a small batch, with Adam's defaults. The cause is the optimiser's many passes over memory."""

import torch

from common import DEV, main, mlp, size, train_step


def build(fix=None):
    width = size(8192, 8)
    model, x = mlp(width, 12), torch.randn(512, width, device=DEV, dtype=torch.bfloat16)
    opt = torch.optim.Adam(model.parameters(), 1e-5, **({"fused": True} if fix else {}))
    return lambda: train_step(model, opt, x), len(x)


if __name__ == "__main__":
    main(build)
