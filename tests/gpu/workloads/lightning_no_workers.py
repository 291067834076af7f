"""A Lightning model whose DataLoader has no workers. The cause is loading in the training process."""

import sys

import lightning
import numpy as np
import torch

from common import DEV, Timer, mlp, size

WIDTH = size(4096, 8)


class Spectra(torch.utils.data.Dataset):
    def __len__(self):
        return 10_000_000

    def __getitem__(self, index):
        signal = np.random.default_rng(index).normal(size=(8, 2 * WIDTH))
        return torch.from_numpy(np.log1p(np.abs(np.fft.rfft(signal))[:, :WIDTH])).bfloat16()


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers, self.timer = mlp(WIDTH, 12), Timer(64, warm=4)

    def training_step(self, batch):
        return self.layers(batch).mean()

    def on_train_batch_end(self, *_):
        self.trainer.should_stop = not self.timer.goes_on()

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 1e-5, fused=True)


if __name__ == "__main__":
    loader = torch.utils.data.DataLoader(Spectra(), 64, num_workers=12 if sys.argv[1:] else 0)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(accelerator=DEV, devices=1, max_epochs=1, **quiet).fit(Model(), loader)
