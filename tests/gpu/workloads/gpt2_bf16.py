"""GPT-2 124M, eager, autocast bf16, 16 x 1024.

The cause is unfused elementwise kernels (GELU, casts, fp32 logits), vocabulary of 50257.
"""

import torch

from common import DEV, gpt2, lm_step, main, size


def build(fix=None):
    m = gpt2(**({"activation_function": "gelu_pytorch_tanh", "vocab_size": 50304} if fix else {}))
    ids = torch.randint(50257, size((16, 1024), (1, 8)), device=DEV)
    return lm_step(m, torch.optim.AdamW(m.parameters(), 1e-4, fused=True), ids), ids.numel()


if __name__ == "__main__":
    main(build)
