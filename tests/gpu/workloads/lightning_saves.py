"""Lightning writes a checkpoint every 20 steps, which is the cause."""

import logging
import os
import sys
import tempfile
import time
import warnings

import lightning as L
import torch
import torch.nn.functional as F
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn
from torch.utils.data import DataLoader, IterableDataset

FIX = sys.argv[1:] == ["fix"]
SECONDS = float(os.environ.get("SECONDS_OF_WORK", 5))
BATCH = 16384
WIDTH = 2048


class Samples(IterableDataset):
    def __init__(self):
        self.x = torch.randn(8, BATCH, 256, device="cuda")
        self.y = torch.sin(self.x[:, :, :64] * self.x[:, :, 64:128])

    def __iter__(self):
        while True:
            for index in range(len(self.x)):
                yield self.x[index], self.y[index]


class Surrogate(L.LightningModule):
    def __init__(self):
        super().__init__()
        layers = [nn.Linear(256, WIDTH, device="cuda"), nn.SiLU()]
        for _ in range(6):
            layers += [nn.Linear(WIDTH, WIDTH, device="cuda"), nn.SiLU()]
        self.net = nn.Sequential(*layers, nn.Linear(WIDTH, 64, device="cuda"))

    def training_step(self, batch, batch_idx):
        x, y = batch
        return F.mse_loss(self.net(x).float(), y)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-4, fused=True)


class Budget(L.Callback):
    def __init__(self):
        self.start = None
        self.steps = 0
        self.elapsed = None

    def on_train_batch_end(self, trainer, pl_module, outputs, batch, batch_idx):
        if self.start is None:
            if batch_idx == 4:
                torch.cuda.synchronize()
                self.start = time.perf_counter()
        elif self.elapsed is None:
            self.steps += 1
            if self.steps % 10 == 0:
                torch.cuda.synchronize()
            if time.perf_counter() - self.start >= SECONDS:
                torch.cuda.synchronize()
                self.elapsed = time.perf_counter() - self.start
                trainer.should_stop = True


def main():
    warnings.filterwarnings("ignore")
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    budget = Budget()
    with tempfile.TemporaryDirectory() as folder:
        if FIX:
            saver = ModelCheckpoint(dirpath=folder, every_n_train_steps=500)
        else:
            saver = ModelCheckpoint(dirpath=folder, every_n_train_steps=20)
        trainer = L.Trainer(
            accelerator="cuda",
            devices=1,
            precision="bf16-mixed",
            max_epochs=1,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            default_root_dir=folder,
            callbacks=[budget, saver],
        )
        trainer.fit(Surrogate(), DataLoader(Samples(), batch_size=None))
    print(f"{budget.steps} steps; {1000 * budget.elapsed / budget.steps:.3f} ms/step")


if __name__ == "__main__":
    main()
