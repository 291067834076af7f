"""GraphSAGE with torch.cuda.empty_cache() after each step, so every activation needs cudaMalloc and cudaFree. Fix
`keep`.
"""

import torch
import torch.nn.functional as F
from torch_geometric.nn import GraphSAGE

from common import amp, main


def build(fix=None):
    with torch.device("cuda"):
        graphs = [
            (torch.randn(n, 256), torch.randint(n, (2, 4 * n)), torch.randint(64, (n,)))
            for n in (50000, 60000, 55000, 65000)
        ]
    model = GraphSAGE(256, 512, 4, 64).cuda()
    opt, count = torch.optim.Adam(model.parameters(), fused=True), iter(range(10**9))

    def step():
        x, edges, y = graphs[next(count) % 4]
        with amp():
            loss = F.cross_entropy(model(x, edges), y)
        loss.backward()
        opt.step()
        opt.zero_grad()
        if not fix:
            torch.cuda.empty_cache()

    step.warm = 4
    return step, 1


if __name__ == "__main__":
    main(build)
