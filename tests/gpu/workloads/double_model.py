"""A network that was cast to match NumPy's data. The cause is products in float64."""

import numpy as np
import torch

from common import DEV, amp, main, mlp, size, train_step


def build(fix=None):
    width = size(2048, 8)
    x = torch.from_numpy(np.random.randn(size(16384, 4), width)).to(DEV, torch.float32 if fix else None)
    model = mlp(width, 6, x.dtype)
    opt = torch.optim.SGD(model.parameters(), 1e-5)

    def step():
        with amp(bool(fix)):
            train_step(model, opt, x)

    return step, len(x)


if __name__ == "__main__":
    main(build)
