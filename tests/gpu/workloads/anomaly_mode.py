"""Training with anomaly detection left on, which is the cause."""

import torch

from common import main, mlp, size


def build(fix=None):
    torch.autograd.set_detect_anomaly(not fix)
    model = mlp(size(2048, 8), 12)
    x = torch.randn_like(model[0].weight)
    return lambda: model(x).sum().backward(), len(x)


if __name__ == "__main__":
    main(build)
