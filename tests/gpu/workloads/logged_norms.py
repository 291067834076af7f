"""Trains a sequence tagger with Lightning Fabric."""

import collections

import lightning as L
import torch
import torch.nn.functional as F
from torch import nn

from common import DEV, main, size


def summary(model, fix):
    names, params = zip(*model.named_parameters(), strict=False)
    if fix:
        grads = [p.grad for p in params]
        values = [*torch._foreach_norm(params), *torch._foreach_norm(grads), *torch._foreach_norm(grads, float("inf"))]
        return dict(zip(names, torch.stack(values).view(3, -1).T.tolist(), strict=False))
    record = {}
    for name, p in zip(names, params, strict=False):
        record[name] = [p.norm().item(), p.grad.norm().item(), p.grad.abs().max().item()]
    return record


def build(fix=None):
    batch, length, width = size(64, 2), size(128, 8), size(512, 32)
    fabric = L.Fabric(accelerator=DEV, devices=1, precision="bf16-mixed")
    with fabric.init_module():
        layers = [
            nn.TransformerEncoderLayer(width, 8, 4 * width, 0.0, batch_first=True, norm_first=True)
            for _ in range(size(12, 1))
        ]
        model = nn.Sequential(nn.Embedding(8192, width), *layers, nn.LayerNorm(width), nn.Linear(width, 16))
    model, opt = fabric.setup(model, torch.optim.AdamW(model.parameters(), 1e-4, fused=True))
    ids = torch.randint(8192, (batch, length), device=fabric.device)
    tags = torch.randint(16, (batch * length,), device=fabric.device)
    history = collections.deque(maxlen=100)

    def step():
        loss = F.cross_entropy(model(ids).flatten(0, 1), tags)
        fabric.backward(loss)
        with torch.no_grad():
            history.append(summary(model, fix))
        opt.step()
        opt.zero_grad()

    return step, batch * length


if __name__ == "__main__":
    main(build)
