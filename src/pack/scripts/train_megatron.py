import json
from pathlib import Path

import torch
from megatron.core.datasets.blended_megatron_dataset_builder import BlendedMegatronDatasetBuilder
from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig
from megatron.core.tokenizers import MegatronTokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

manifest = json.loads(Path("manifest.json").read_text())
tokenizer = MegatronTokenizer.from_pretrained("tokenizer", {"library": "huggingface"})
parts = []
for part in manifest["splits"]["train"]["parts"]:
    # The last three settings keep documents apart. Megatron-LM has a flag of the same name for each.
    settings = GPTDatasetConfig(
        random_seed=0,
        sequence_length=manifest["sequence_length"],
        blend=([part["paths"][0].removesuffix(".bin")], None),
        split="1,0,0",
        path_to_cache="checkpoints",
        tokenizer=tokenizer,
        reset_position_ids=True,
        reset_attention_mask=True,
        eod_mask_loss=True,
    )
    parts.append(BlendedMegatronDatasetBuilder(GPTDataset, [None] * 3, lambda: True, settings).build()[0])
data = torch.utils.data.ConcatDataset(parts)

# Megatron's own model needs a GPU, and takes these same four inputs.
config = LlamaConfig(hidden_size=64, intermediate_size=256, num_hidden_layers=2, num_attention_heads=4)
config.vocab_size = max(AutoTokenizer.from_pretrained("tokenizer").get_vocab().values()) + 1
model = AutoModelForCausalLM.from_config(config)
optimizer = torch.optim.AdamW(model.parameters())
for _, batch in zip(range(10), torch.utils.data.DataLoader(data, batch_size=2)):
    logits = model(batch["tokens"], attention_mask=~batch["attention_mask"], position_ids=batch["position_ids"]).logits
    losses = torch.nn.functional.cross_entropy(logits.transpose(1, 2), batch["labels"], reduction="none")
    loss = (losses * batch["loss_mask"]).sum() / batch["loss_mask"].sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print({"loss": loss.item()})
