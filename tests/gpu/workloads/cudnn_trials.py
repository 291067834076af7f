"""Convolutions of ever new sizes with cudnn.benchmark on. The cause is its trials."""

import itertools

import torch

from common import DEV, main


def build(fix=None):
    torch.backends.cudnn.benchmark = not fix
    layer = torch.nn.Conv2d(64, 64, 3, device=DEV, dtype=torch.bfloat16)
    heights = itertools.count(100)
    return lambda: layer(torch.ones(16, 64, next(heights), 100, device=DEV, dtype=torch.bfloat16)), 16


if __name__ == "__main__":
    main(build)
