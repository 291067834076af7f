"""Fine-tunes a Llama with LoRA."""

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, LlamaConfig

from common import DEV, main, size


def build(fix=None):
    batch, length = size(8, 1), size(1024, 16)
    config = LlamaConfig(
        vocab_size=size(32000, 256),
        hidden_size=size(2048, 64),
        intermediate_size=size(5632, 128),
        num_hidden_layers=size(14, 2),
        num_attention_heads=size(16, 2),
        use_cache=False,
    )
    with torch.device(DEV):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        if not fix:
            model.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})
        lora = LoraConfig(r=16, lora_alpha=32, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM")
        model = get_peft_model(model, lora, autocast_adapter_dtype=False).train()
    trainable = [p for p in model.parameters() if p.requires_grad]
    opt = torch.optim.AdamW(trainable, 1e-4, fused=True)
    ids = torch.randint(config.vocab_size, (batch, length), device=DEV)

    def step():
        loss = model(input_ids=ids, labels=ids).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trainable, 1.0)
        opt.step()
        opt.zero_grad()

    return step, batch * length


if __name__ == "__main__":
    main(build)
