"""GPT-2 124M in plain fp32.

The cause is products run on CUDA cores.
"""

import torch

from common import DEV, gpt2, lm_step, main, size


def build(fix=None):
    m = gpt2()
    ids = torch.randint(50257, size((16, 1024), (1, 8)), device=DEV)
    return lm_step(m, torch.optim.AdamW(m.parameters(), 1e-4, fused=True), ids, autocast=bool(fix)), ids.numel()


if __name__ == "__main__":
    main(build)
