import json
from pathlib import Path

import datasets
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig
from trl import SFTConfig, SFTTrainer

manifest = json.loads(Path("manifest.json").read_text())
load = datasets.load_from_disk if manifest["format"] == "arrow" else datasets.load_dataset
data = load(str(Path.cwd()))
tokenizer = AutoTokenizer.from_pretrained("tokenizer")
config = LlamaConfig(hidden_size=64, intermediate_size=256, num_hidden_layers=2, num_attention_heads=4)
# A vocabulary may skip some ids, so its length can be too small.
config.vocab_size = max(tokenizer.get_vocab().values()) + 1
config.bos_token_id, config.eos_token_id = manifest["bos_token_id"], manifest["eos_token_id"]

# The rows are packed already, and TRL would otherwise cut them at 1,024 tokens.
args = SFTConfig(
    "checkpoints", max_length=None, bf16=False, max_steps=10, per_device_train_batch_size=2, logging_steps=1
)
trainer = SFTTrainer(
    model=AutoModelForCausalLM.from_config(config), args=args, train_dataset=data["train"], processing_class=tokenizer
)
trainer.train()
