"""Six layers of Llama-3-8B, pure bf16, SDPA, fused AdamW, 4 x 4096 tokens.

This is the control: nothing is wrong.
"""

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from common import DEV, lm_step, main, size


def build(fix=None):
    c = LlamaConfig(
        hidden_size=size(4096, 64),
        intermediate_size=size(14336, 64),
        num_hidden_layers=size(6, 1),
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=32000,
        use_cache=False,
        max_position_embeddings=4096,
    )
    with torch.device(DEV):
        m = AutoModelForCausalLM.from_config(c, dtype=torch.bfloat16).train()
    ids = torch.randint(32000, size((4, 4096), (1, 8)), device=DEV)
    return lm_step(m, torch.optim.AdamW(m.parameters(), 1e-5, fused=True), ids, autocast=False), ids.numel()


if __name__ == "__main__":
    main(build)
