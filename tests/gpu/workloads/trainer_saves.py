"""The Transformers Trainer with a checkpoint every 10 steps. The cause is saving."""

import sys
import tempfile

import torch
from transformers import Trainer, TrainerCallback, TrainingArguments

from common import DRY, Timer, gpt2, size


class Stop(TrainerCallback):
    timer = Timer(16)

    def on_step_end(self, args, state, control, **_):
        control.should_training_stop = not self.timer.goes_on()
        control.should_save &= not control.should_training_stop


if __name__ == "__main__":
    ids = torch.randint(50257, (size(1024, 8),))
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=16,
            max_steps=100_000,
            bf16=not DRY,
            save_steps=1000 if sys.argv[1:] else 10,
            save_total_limit=1,
            disable_tqdm=True,
            report_to="none",
        )
        model = gpt2(activation_function="gelu_pytorch_tanh", vocab_size=50304)
        Trainer(
            model, arguments, train_dataset=[{"input_ids": ids, "labels": ids}] * 100_000, callbacks=[Stop()]
        ).train()
