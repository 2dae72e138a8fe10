"""Runs a dataset's training script, and prints how its first step compares with training on each document alone.

It runs in the dataset's folder, with the Python that has the trainers.
"""

import copy
import json
import runpy
import sys

import torch
import transformers
from torch.nn.functional import cross_entropy
from transformers.models.llama.modeling_llama import LlamaModel

step = {}


def spy(owner, name, record):
    original = getattr(owner, name)

    def wrapper(self, *args, **kwargs):
        result = original(self, *args, **kwargs)
        record(self, args, kwargs, result)
        return result

    setattr(owner, name, wrapper)


def record_model(config, args, kwargs, model):
    # With the usual small weights, a token that saw another document would have nearly the same loss.
    for weight in model.parameters():
        weight.data *= 8 if weight.dim() > 1 else 1
    step["model"] = copy.deepcopy(model)


def record_hidden(_, args, kwargs, output):
    step.setdefault("hidden", output.last_hidden_state.detach())
    step.setdefault("ids", kwargs["input_ids"])


def record_trainer_step(_, args, kwargs, loss):
    step.setdefault("labels", torch.nn.functional.pad(args[1]["labels"][:, 1:], (0, 1), value=-100))
    step.setdefault("loss", loss.item())


def record_megatron_batch(_, args, kwargs, batch):
    step.setdefault("labels", batch["labels"].masked_fill(batch["loss_mask"] == 0, -100))


manifest = json.load(open("manifest.json"))
spy(transformers.AutoModelForCausalLM, "from_config", record_model)
spy(LlamaModel, "forward", record_hidden)
spy(transformers.Trainer, "training_step", record_trainer_step)
if manifest["format"] == "megatron":
    spy(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", record_megatron_batch)
runpy.run_path(sys.argv[1], run_name="__main__")

eos, model = manifest["eos_token_id"], step["model"]
seen = {"documents": 0, "padding": 0, "worst": 0.0, "wrong_labels": 0, "eos_learned": 0}
alone_losses = []
for ids, labels, hidden in zip(step["ids"].tolist(), step["labels"], step["hidden"]):
    packed = cross_entropy(model.lm_head(hidden), labels, reduction="none")
    # No document is longer than a row, so each ends at the next EOS.
    ends = [at + 1 for at, id in enumerate(ids) if id == eos]
    for start, end in zip([0, *ends], [*ends, len(ids)]):
        document = torch.tensor([ids[start:end]])
        if end - start < 2:
            seen["padding"] += end - start
            seen["wrong_labels"] += int((labels[start:end] != -100).sum()) if end <= ends[-1] else 0
            continue
        alone = cross_entropy(model(document).logits[0, :-1], document[0, 1:], reduction="none")
        alone_losses += alone.tolist()
        seen["documents"] += 1
        seen["worst"] = max(seen["worst"], (packed[start : end - 1] - alone).abs().max().item())
        seen["eos_learned"] += int(labels[end - 2] == eos)
        seen["wrong_labels"] += int(end in ends and labels[end - 1] != -100)
mean = sum(alone_losses) / len(alone_losses)
print(json.dumps({**seen, "loss_error": abs(step.get("loss", mean) - mean)}))
