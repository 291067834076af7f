"""Evaluation that ranks each batch's scores with NumPy. The cause is that work on the host."""

import numpy as np
import torch

from common import DEV, main, mlp, size


def build(fix=None):
    width = size(4096, 16)
    model, x = mlp(width, 24), torch.randn(size(16384, 256), width, device=DEV, dtype=torch.bfloat16)

    @torch.no_grad()
    def step():
        scores = (model(x) + x)[:512].float()
        if fix:
            return scores.topk(5).indices.cpu()
        scores = scores.cpu().numpy()
        return np.argsort(-scores, axis=1, kind="stable")[:, :5]

    return step, len(x)


if __name__ == "__main__":
    main(build)
