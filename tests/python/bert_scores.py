"""Run by TEST_TRAINER_PYTHON: saves classifiers of each architecture, and what `transformers` makes of the texts."""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

folder, real = Path(sys.argv[1]), sys.argv[2]
texts = json.loads((folder / "texts.json").read_text())


def small(repository, **settings):
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
    config = AutoConfig.from_pretrained(repository, initializer_range=0.4, **shape, **settings)
    return repository, AutoModelForSequenceClassification.from_config(config)


torch.manual_seed(0)
models = {
    "real": (real, AutoModelForSequenceClassification.from_pretrained(real)),
    "labels": small(real, id2label={0: "LABEL_0", 1: "b", 2: "c"}),
    "multi": small("FacebookAI/roberta-base", problem_type="multi_label_classification"),
}
for name, (repository, model) in models.items():
    tokenizer = AutoTokenizer.from_pretrained(repository)
    if name == "multi":
        model.to(torch.bfloat16)
    model.save_pretrained(folder / name)
    tokenizer.save_pretrained(folder / name)
    model.float().eval()
    with torch.inference_mode():
        logits = torch.cat([model(**tokenizer(text, truncation=True, return_tensors="pt")).logits for text in texts])
    scores = {"real": logits, "labels": logits.softmax(1), "multi": logits.sigmoid()}[name]
    (folder / f"{name}.json").write_text(json.dumps(scores[:, 0].tolist()))
