"""A graph network on a list of edges. The cause is a gathered row for each edge."""

import os
import sys
import time
import warnings

import torch
from torch import nn
from torch_geometric.nn import GINConv
from torch_geometric.utils import coalesce, to_torch_csr_tensor

FIX = sys.argv[1:] == ["fix"]
SECONDS = float(os.environ.get("SECONDS_OF_WORK", 5))
NODES = 200_000
EDGES = 6_000_000
WIDTH = 128


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.convs = nn.ModuleList(
            GINConv(nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))) for _ in range(3)
        )
        self.head = nn.Linear(WIDTH, 48)

    def forward(self, x, graph):
        for conv in self.convs:
            x = conv(x, graph)
            x = x.relu_()
        return self.head(x)


def main():
    warnings.filterwarnings("ignore")
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    model = Net().to("cuda").eval()
    edge_index = coalesce(torch.randint(NODES, (2, EDGES), device="cuda"), num_nodes=NODES)
    graph = to_torch_csr_tensor(edge_index.flip(0), size=(NODES, NODES)) if FIX else edge_index
    snapshots = torch.randn(4, NODES, WIDTH, device="cuda")

    @torch.no_grad()
    def step(index):
        return model(snapshots[index % 4], graph).argmax(dim=1)

    for i in range(3):
        step(i)
    torch.cuda.synchronize()
    steps = 0
    start = time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        step(steps)
        steps += 1
        if steps % 10 == 0:
            torch.cuda.synchronize()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    print(f"{steps} steps; {1000 * elapsed / steps:.3f} ms/step")


if __name__ == "__main__":
    main()
