"""A large table of which each step uses few rows. The cause is its dense gradient."""

import torch

from common import DEV, main, size, train_step


def build(fix=None):
    table = torch.nn.Embedding(size(4_000_000, 64), 128, sparse=bool(fix), device=DEV)
    optimizer = torch.optim.Adagrad(table.parameters())
    ids = torch.randint(len(table.weight), (4096,), device=DEV)
    return lambda: train_step(table, optimizer, ids), len(ids)


if __name__ == "__main__":
    main(build)
