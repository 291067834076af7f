"""Llama-3.2-1B shape, bf16, generate() at batch 1.

The cause is Python and launch overhead.
"""

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from common import DEV, main, size


def build(fix=None):
    c = LlamaConfig(
        hidden_size=size(2048, 64),
        intermediate_size=size(8192, 64),
        num_hidden_layers=size(16, 1),
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=128256,
        tie_word_embeddings=True,
    )
    with torch.device(DEV):
        m = AutoModelForCausalLM.from_config(c, dtype=torch.bfloat16).eval()
    ids = torch.randint(3, 1000, (32 if fix else 1, 64), device=DEV)
    new = size(16, 2)
    return (
        lambda: m.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            min_new_tokens=new,
            max_new_tokens=new,
            do_sample=False,
            pad_token_id=0,
        )
    ), new * len(ids)


if __name__ == "__main__":
    main(build)
