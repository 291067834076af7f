"""ResNet-50, bf16, channels_last, batch 64; JPEG decoding and augmentation in 4 workers.

The cause is the DataLoader.
"""

import io

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision import transforms as T

from common import DEV, DRY, amp, main, size


class Photos(torch.utils.data.Dataset):
    def __init__(self):
        b = io.BytesIO()
        Image.fromarray(np.random.randint(0, 255, (94, 125, 3), np.uint8)).resize((500, 375), Image.BICUBIC).save(
            b, "JPEG", quality=90
        )
        self.jpeg = b.getvalue()
        self.t = T.Compose(
            [
                T.RandomResizedCrop(224),
                T.RandomHorizontalFlip(),
                T.ColorJitter(0.4, 0.4, 0.4, 0.1),
                T.ToTensor(),
                T.Normalize([0.5] * 3, [0.25] * 3),
            ]
        )

    def __len__(self):
        return 1_000_000

    def __getitem__(self, i):
        return self.t(Image.open(io.BytesIO(self.jpeg)).convert("RGB")), i % 1000


def build(fix=None):
    batch = size(128 if fix == "batch128" else 64, 2)
    it = iter(
        torch.utils.data.DataLoader(
            Photos(), batch, num_workers=size(14 if fix == "workers14" else 4, 1), pin_memory=not DRY
        )
    )
    if fix == "no_loader":
        import itertools

        it = itertools.repeat(next(it))
    m = torchvision.models.resnet50().to(DEV, memory_format=torch.channels_last)
    opt = torch.optim.SGD(m.parameters(), 0.01, momentum=0.9)

    def step():
        x, y = next(it)
        x, y = x.to(DEV, non_blocking=True).contiguous(memory_format=torch.channels_last), y.to(DEV, non_blocking=True)
        with amp():
            loss = torch.nn.functional.cross_entropy(m(x), y)
        loss.backward()
        opt.step()
        opt.zero_grad()

    step.warm = size(28 if fix == "workers14" else 8, 1)
    return step, batch


if __name__ == "__main__":
    main(build)
