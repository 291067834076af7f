"""Expert layers under torchrun that exchange their tokens in float32. The cause is the exchange."""

import torch
import torch.distributed as dist

from common import main


def build(fix=None):
    dist.init_process_group("nccl")
    torch.cuda.set_device(dist.get_rank())
    tokens = torch.randn(131072, 1024, device="cuda", dtype=torch.bfloat16 if fix else torch.float32)
    received, weight = torch.empty_like(tokens), torch.randn(1024, 1024, device="cuda", dtype=torch.bfloat16)

    def step():
        for _ in range(4):
            dist.all_to_all(list(received.chunk(dist.get_world_size())), list(tokens.chunk(dist.get_world_size())))
            torch.mm(received[:32768].bfloat16(), weight)

    return step, len(tokens)


if __name__ == "__main__":
    main(build)
    dist.destroy_process_group()
