"""Healthy for 15 s; then the pre-tokenised cache runs out and whole documents are tokenised on the main thread. Fix
`batch`.
"""

import os
import random
import string
import sys
import time

import torch
import torch.nn as nn
import torch.nn.functional as F
from tokenizers import Tokenizer, models, pre_tokenizers


class Block(nn.Module):
    def __init__(self, d, causal=True):
        super().__init__()
        self.n1, self.n2, self.causal = nn.RMSNorm(d), nn.RMSNorm(d), causal
        self.qkv, self.out = nn.Linear(d, 3 * d, bias=False), nn.Linear(d, d, bias=False)
        self.up, self.down = nn.Linear(d, 4 * d, bias=False), nn.Linear(4 * d, d, bias=False)

    def forward(self, x):
        b, t, d = x.shape
        q, k, v = (z.view(b, t, -1, 128).transpose(1, 2) for z in self.qkv(self.n1(x)).chunk(3, -1))
        x = x + self.out(
            F.scaled_dot_product_attention(q, k, v, is_causal=self.causal).transpose(1, 2).reshape(b, t, d)
        )
        return x + self.down(F.gelu(self.up(self.n2(x))))


letters = string.ascii_lowercase
pieces = ["[UNK]"] + [p + a + b for p in ("", "##") for a in letters for b in ["", *letters]]
tokenizer = Tokenizer(models.WordPiece({p: i for i, p in enumerate(pieces)}, unk_token="[UNK]"))
tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
words = ["".join(random.choices(letters, k=6)) for _ in range(5000)]
documents = [" ".join(random.choices(words, k=5000)) for _ in range(16)]
with torch.device("cuda"):
    model = nn.Sequential(
        nn.Embedding(2048, 2048), *[Block(2048) for _ in range(6)], nn.Linear(2048, 2048, bias=False)
    ).bfloat16()
opt, cached = torch.optim.AdamW(model.parameters(), 1e-5, fused=True), torch.randint(2048, (16, 512)).pin_memory()


def from_text():
    if sys.argv[1:]:
        rows = [e.ids[:512] for e in tokenizer.encode_batch([text[:3000] for text in documents])]
    else:
        rows = [tokenizer.encode(text).ids[:512] for text in documents]
    return torch.tensor(rows).pin_memory()


def train(source, seconds):
    t, n = time.time(), 0
    while time.time() - t < seconds:
        x = source().cuda(non_blocking=True)
        F.cross_entropy(model(x).flatten(0, 1), x.roll(-1, 1).flatten()).backward()
        opt.step()
        opt.zero_grad()
        n += 1
    torch.cuda.synchronize()
    return n, (time.time() - t) / n * 1e3


train(lambda: cached, 0.1)
early = train(lambda: cached, float(os.environ.get("CACHED_SECONDS", 15)))
late = train(from_text, float(os.environ.get("SECONDS_OF_WORK", 7)))
print(f"cached: {early[0]} steps, {early[1]:.1f} ms/step; afterwards: {late[0]} steps, {late[1]:.1f} ms/step")
