import json
from pathlib import Path

import numpy
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config

manifest = json.loads(Path("manifest.json").read_text())
length = manifest["sequence_length"]
# nanoGPT's own loader assumes uint16, which a vocabulary of over 65,536 tokens does not fit.
data = numpy.memmap("train.bin", dtype=manifest["id_type"], mode="r")
vocab_size = max(AutoTokenizer.from_pretrained("tokenizer").get_vocab().values()) + 1
config = GPT2Config(vocab_size=vocab_size, n_positions=length, n_embd=64, n_layer=2, n_head=4)
model = AutoModelForCausalLM.from_config(config)
optimizer = torch.optim.AdamW(model.parameters())

# As in nanoGPT, a row is a random window, in which documents see each other.
for _ in range(10):
    starts = numpy.random.randint(len(data) - length, size=2)
    rows = torch.from_numpy(numpy.stack([data[start : start + length + 1] for start in starts]).astype("int64"))
    loss = torch.nn.functional.cross_entropy(model(rows[:, :-1]).logits.transpose(1, 2), rows[:, 1:])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print({"loss": loss.item()})
