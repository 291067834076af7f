"""A transformer with attention written out, on 4096 tokens. The cause is the matrix of scores in memory."""

import torch

from common import DEV, main, size, train_step


class Block(torch.nn.Module):
    def __init__(self, is_fused):
        super().__init__()
        self.is_fused, self.norm = is_fused, torch.nn.LayerNorm(1024)
        self.qkv, self.up, self.down = (
            torch.nn.Linear(1024, 3072),
            torch.nn.Linear(1024, 4096),
            torch.nn.Linear(4096, 1024),
        )

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 16, 64)).permute(2, 0, 3, 1, 4)
        if self.is_fused:
            mixed = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=DEV).triu(1)
            mixed = (q @ k.transpose(-1, -2) / 8).masked_fill(future, -torch.inf).softmax(-1) @ v
        x = x + mixed.transpose(1, 2).flatten(2)
        return x + self.down(torch.nn.functional.gelu(self.up(x)))


def build(fix=None):
    model = torch.nn.Sequential(*(Block(bool(fix)) for _ in range(size(8, 1)))).to(DEV, torch.bfloat16)
    x = torch.randn(4, size(4096, 8), 1024, device=DEV, dtype=torch.bfloat16)
    opt = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    return lambda: train_step(model, opt, x), 4


if __name__ == "__main__":
    main(build)
