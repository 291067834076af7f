"""LoRA with the HF Trainer: a micro-batch of 1 x 256 tokens, accumulated 8 times, cannot fill the GPU. Fix `batch`:
8 x 1.
"""

import os
import sys
import tempfile
import time

import torch
from peft import LoraConfig, get_peft_model
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainerCallback, TrainingArguments


class Clock(TrainerCallback):
    def on_step_end(self, args, state, control, **kw):
        if state.global_step == 2:
            torch.cuda.synchronize()
            self.t = time.time()
        if state.global_step > 2 and time.time() - self.t > float(os.environ.get("SECONDS_OF_WORK", 7)):
            torch.cuda.synchronize()
            n = state.global_step - 2
            print(f"{n} steps; {(time.time() - self.t) / n * 1e3:.1f} ms/step")
            control.should_training_stop = True


micro, accumulate = (8, 1) if sys.argv[1:] else (1, 8)
config = LlamaConfig(
    hidden_size=2048, intermediate_size=5632, num_hidden_layers=8, num_attention_heads=16, use_cache=False
)
with torch.device("cuda"):
    model = LlamaForCausalLM(config).to(torch.bfloat16)
model = get_peft_model(
    model, LoraConfig(r=16, target_modules=["q_proj", "k_proj", "v_proj", "o_proj"], task_type="CAUSAL_LM")
)
data = [{"input_ids": row, "labels": row} for row in torch.randint(32000, (8000, 256))]
args = TrainingArguments(
    output_dir=tempfile.mkdtemp(),
    per_device_train_batch_size=micro,
    gradient_accumulation_steps=accumulate,
    bf16=True,
    max_steps=100000,
    logging_steps=500,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
)
trainer = Trainer(model=model, args=args, train_dataset=data, callbacks=[Clock()])
trainer.train()
