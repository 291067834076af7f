"""Trains GPT-2 on batches that grow, as sequences sorted by length do, until the memory runs out."""

import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel

SECONDS_AT_EACH_SIZE = 1.5

with torch.device("cuda"):
    model = GPT2LMHeadModel(GPT2Config(use_cache=False)).train()
optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
step = torch.cuda.mem_get_info()[1] // (13 << 30)
for batch in range(step, 100 * step, step):
    ids = torch.randint(50257, (batch, 1024), device="cuda")
    until = time.monotonic() + SECONDS_AT_EACH_SIZE
    while time.monotonic() < until:
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(input_ids=ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
