"""GPT-2 training that saves the model and optimiser (1.5 GB) every 15 steps.

The cause is the synchronous torch.save.
"""

import tempfile

import torch

from common import DEV, gpt2, lm_step, main, size


def build(fix=None):
    m = gpt2()
    opt = torch.optim.AdamW(m.parameters(), 1e-4, fused=True)
    ids = torch.randint(50257, size((16, 1024), (1, 8)), device=DEV)
    train = lm_step(m, opt, ids)
    n = 0

    def step():
        nonlocal n
        train()
        n += 1
        if n % size(15, 2) == 0 and not fix:
            with tempfile.NamedTemporaryFile() as f:
                torch.save({"model": m.state_dict(), "opt": opt.state_dict()}, f.name)

    return step, ids.numel()


if __name__ == "__main__":
    main(build)
