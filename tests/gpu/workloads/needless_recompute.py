"""Activation checkpointing on a nearly empty GPU. The cause is the second forward pass."""

import torch
from torch.utils.checkpoint import checkpoint

from common import main, mlp, size


def build(fix=None):
    model = mlp(size(4096, 8), 4)
    x = torch.randn_like(model[0].weight).repeat(4, 1)

    def step():
        y = model(x) if fix else checkpoint(model, x, use_reentrant=False)
        y.sum().backward()

    return step, len(x)


if __name__ == "__main__":
    main(build)
