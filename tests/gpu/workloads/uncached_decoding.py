"""Greedy decoding that runs the whole sequence again for each token, which is the cause."""

import torch

from common import DEV, gpt2, main, size


def build(fix=None):
    model = gpt2().eval().bfloat16()
    prompts = torch.randint(50257, size((32, 512), (1, 4)), device=DEV)

    @torch.no_grad()
    def step():
        ids, cache = prompts, None
        for _ in range(12):
            out = model(ids[:, -1:] if cache else ids, past_key_values=cache, use_cache=bool(fix), logits_to_keep=1)
            ids, cache = torch.cat([ids, out.logits.argmax(-1)], 1), out.past_key_values

    return step, len(prompts)


if __name__ == "__main__":
    main(build)
