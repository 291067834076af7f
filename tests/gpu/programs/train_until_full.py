"""Trains GPT-2 and keeps something of each step, until the memory runs out."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

# Less is kept as the memory fills, so that it is nearly full for some seconds on a GPU of any size.
SHARE_OF_THE_FREE_MEMORY = 0.05
LEAST_BYTES = 32 << 20

with torch.device("cuda"):
    model = GPT2LMHeadModel(GPT2Config(use_cache=False)).train()
    ids = torch.randint(50257, (8, 1024))
optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
kept = []
while True:
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(input_ids=ids, labels=ids).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    loss.item()
    size = max(LEAST_BYTES, int(SHARE_OF_THE_FREE_MEMORY * torch.cuda.mem_get_info()[0]))
    # A stream of its own keeps it out of the blocks that the steps have cached.
    with torch.cuda.stream(torch.cuda.Stream()):
        kept.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
