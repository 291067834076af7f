"""Training on features that lie in ordinary host memory. The cause is the copy of each batch."""

import itertools

import torch

from common import DEV, DRY, main, mlp, size, train_step


def build(fix=None):
    width = size(4096, 8)
    features = torch.randn(4, size(16384, 4), width, dtype=torch.bfloat16)
    batches = itertools.cycle(features.pin_memory() if fix and not DRY else features)
    model = mlp(width, 3)
    opt = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def step():
        x = next(batches).to(DEV, non_blocking=bool(fix))
        train_step(model, opt, x)

    return step, features.shape[1]


if __name__ == "__main__":
    main(build)
