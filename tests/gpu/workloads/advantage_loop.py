"""Two passes of a critic after a loop over time. The cause is that loop's launches, and not the passes."""

import torch

from common import DEV, main, mlp, size


def build(fix=None):
    critic = mlp(size(512, 8), 2)
    optimizer = torch.optim.AdamW(critic.parameters(), fused=True)
    rewards = torch.randn(512, 256, device=DEV)
    states = torch.randn_like(critic[0].weight).repeat(64, 1)
    discounts = (0.95 ** (torch.arange(512, device=DEV) - torch.arange(512, device=DEV)[:, None])).triu()

    def step():
        running = discounts @ rewards if fix else 0
        for reward in [] if fix else rewards:
            running = reward + 0.95 * running
        for part in states.chunk(2):
            (critic(part).mean() * running.mean()).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step, len(rewards)


if __name__ == "__main__":
    main(build)
