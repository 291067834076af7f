"""ResNet-50 under autocast in the default layout. The cause is that cuDNN converts each tensor to channels last."""

import torch
import torchvision

from common import DEV, amp, main, size


def build(fix=None):
    layout = torch.channels_last if fix else torch.contiguous_format
    model = torchvision.models.resnet50().to(DEV, memory_format=layout)
    x = torch.randn(size(256, 2), 3, 224, 224, device=DEV).contiguous(memory_format=layout)
    y = torch.randint(1000, (len(x),), device=DEV)
    opt = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def step():
        with amp():
            loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        opt.step()
        opt.zero_grad()

    return step, len(x)


if __name__ == "__main__":
    main(build)
