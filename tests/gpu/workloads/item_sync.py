"""A mixture of small and large layers that checks for NaN after each. The cause is the wait in `.item()`."""

import torch

from common import DEV, main, size


def build(fix=None):
    width = size(4096, 8)
    weight = torch.randn(width, width, device=DEV, dtype=torch.bfloat16) / 64
    x, gate = torch.randn_like(weight), torch.randn(16, 16, device=DEV)

    def step():
        h, flags = x, []
        for _ in range(24):
            routing = gate
            for _ in range(6):
                routing = torch.tanh(routing * 0.9 + 0.1)
            h = h @ weight
            if fix:
                flags.append(h[0].isnan().any())
            elif h[0].isnan().any().item():
                raise FloatingPointError
        if flags and torch.stack(flags).any():
            raise FloatingPointError

    return step, width


if __name__ == "__main__":
    main(build)
