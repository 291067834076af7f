"""An evaluation loop without no_grad that keeps each loss, and so each graph.

The cause is memory that grows each step until the OOM.
"""

import time

import torch

from common import DEV, gpt2, size

m = gpt2().eval()
ids = torch.randint(50257, size((1, 1024), (1, 8)), device=DEV)
losses = []
for _ in range(size(2000, 2)):
    losses.append(m(input_ids=ids, labels=ids).loss)
    time.sleep(0.02)
