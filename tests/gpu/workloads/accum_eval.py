"""Gradient accumulation in BF16, but the periodic evaluation is outside autocast and runs in FP32. Fix `autocast`."""

import os
import sys
import time

import torch
import torch.nn as nn
import torch.nn.functional as F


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


with torch.device("cuda"):
    model = nn.Sequential(nn.Embedding(8192, 2048), *[Block(2048) for _ in range(6)], nn.Linear(2048, 8192, bias=False))
    ids = torch.randint(8192, (8, 8, 1024))
opt = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)


def train_step():
    for x in ids[:4]:
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.cross_entropy(model(x).flatten(0, 1), x.roll(-1, 1).flatten()) / 4
        loss.backward()
    opt.step()
    opt.zero_grad()


@torch.no_grad()
def evaluate(batches):
    total = 0
    with torch.autocast("cuda", torch.bfloat16, enabled=bool(sys.argv[1:])):
        for x in batches:
            total += F.cross_entropy(model(x).flatten(0, 1), x.roll(-1, 1).flatten())
    return total.item()


train_step()
evaluate(ids[:1])
t, n = time.time(), 0
while time.time() - t < float(os.environ.get("SECONDS_OF_WORK", 7)):
    for _ in range(8):
        train_step()
        n += 1
    evaluate(ids)
print(f"{n} steps; {(time.time() - t) / n * 1e3:.1f} ms/step, evaluation included")
