"""Move distilgpt2 onto a tokenizer that was extended on code, and compare its loss with that of random new rows.

It needs torch and transformers.
"""

import argparse
import json
import random
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from service import serve
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL, OLD_SIZE = "distilbert/distilgpt2", 50257


def report(label: str, model: Any, folder: str, texts: list[str]) -> None:
    tokenizer, nats, tokens = AutoTokenizer.from_pretrained(folder), 0.0, 0
    for text in texts:
        ids = torch.tensor([[OLD_SIZE - 1, *tokenizer(text).input_ids]])
        nats += model(ids, labels=ids).loss.item() * (ids.numel() - 1)
        tokens += ids.numel() - 1
    print(f"| {label} | {nats / tokens:.2f} | {nats / len(''.join(texts).encode()):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("code", type=Path, help="code.jsonl")
    args = parser.parse_args()
    lines = args.code.read_bytes().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    held_out = [text[len(text) // 2 :][:900] for line in lines[:100] if (text := json.loads(line)["text"])]
    old = snapshot_download(MODEL, allow_patterns=["model.safetensors", "config.json", "tokenizer*"])
    with tempfile.TemporaryDirectory() as folder, serve(args.binary, Path(folder, "data")) as service:
        service.open("PUT", "/v1/corpora/code/files/a.jsonl", b"".join(lines[100:]))
        service.call("POST", "/v1/tokenizers", {"name": "old", "hub": MODEL})
        service.run(corpus="code", output="new", train={"base": "old", "vocab_size": OLD_SIZE + 8000})
        with tarfile.open(fileobj=service.open("GET", "/v1/tokenizers/new/archive"), mode="r|") as tar:
            tar.extractall(f"{folder}/tokenizer", filter="data")
        new = f"{folder}/model"
        subprocess.run(
            [args.binary, "transfer", "--model", old, "--tokenizer", f"{folder}/tokenizer", "--out", new], check=True
        )

        torch.set_grad_enabled(False)
        torch.manual_seed(0)
        report("Unchanged", AutoModelForCausalLM.from_pretrained(old), old, held_out)
        model = AutoModelForCausalLM.from_pretrained(new)
        report("Transferred", model, new, held_out)
        rows = model.get_input_embeddings().weight
        rows[OLD_SIZE:].normal_(0, model.config.initializer_range)
        report("Random new rows, as at initialization", model, new, held_out)
        rows[OLD_SIZE:] = torch.normal(
            rows[:OLD_SIZE].mean(0).expand(8000, -1), rows[:OLD_SIZE].std(0).expand(8000, -1)
        )
        report("Random new rows, with the old rows' mean and spread", model, new, held_out)


if __name__ == "__main__":
    main()
