"""Products beside a thread that computes in Python. The cause is the wait for the GIL."""

import threading

import torch

from common import main, mlp, size


def count_words():
    while True:
        sum(number * number for number in range(1000))


def build(fix=None):
    model = mlp(size(4096, 8), 4)
    x = torch.randn_like(model[0].weight)
    if not fix:
        threading.Thread(target=count_words, daemon=True).start()
    return torch.no_grad()(lambda: model(x).sum()), len(x)


if __name__ == "__main__":
    main(build)
