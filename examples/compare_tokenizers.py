"""Train the same small model with each tokenizer, for equal compute, and compare bits per byte on held-out text.

    pip install torch matplotlib
    python compare_tokenizers.py CORPUS TOKENIZER TOKENIZER...

The corpus and the tokenizers are on the server at CORPUSMILL_SERVER, whose token is in CORPUSMILL_TOKEN.
It writes comparison.json and comparison.png. A short run shows only that the script works, and ranks nothing.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HEAD_WIDTH = 16


def request(method: str, path: str, body: object = None) -> Any:
    server = os.environ.get("CORPUSMILL_SERVER", "localhost:8080").rstrip("/")
    url = (server if "://" in server else f"http://{server}") + path
    token = os.environ.get("CORPUSMILL_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    data = None if body is None else json.dumps(body).encode()
    try:
        return urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method))
    except urllib.error.HTTPError as error:
        sys.exit(json.load(error)["detail"])


def pack(args: argparse.Namespace, tokenizer: str, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Returns the training and the validation tokens. Every tokenizer gets the same documents in each."""
    settings = {"format": "bin", "validation_fraction": args.validation}
    job = json.load(request("POST", "/v1/jobs", {"corpus": args.corpus, "tokenizer": tokenizer, "pack": settings}))
    while job["state"] in ("queued", "running"):
        job = json.load(request("GET", f"/v1/jobs/{job['id']}?wait=60"))
    if job["state"] != "succeeded":
        sys.exit(f"Packing with {tokenizer} did not succeed: {job['error']}")
    if job["result"]["pack"]["lossy_documents"]:
        sys.exit(f"{tokenizer} loses some of the text, so its bits per byte would not be comparable.")
    dataset = f"/v1/datasets/{job['id']}"
    for name in ("manifest.json", "train.bin", "val.bin"):
        with (folder / name).open("wb") as file:
            shutil.copyfileobj(request("GET", f"{dataset}/files/{name}"), file)
    request("DELETE", dataset)
    id_type = json.loads((folder / "manifest.json").read_text())["id_type"]
    return np.memmap(folder / "train.bin", id_type, "r"), np.fromfile(folder / "val.bin", id_type)


def text_bytes(tokenizer: str, ids: np.ndarray, eos: int) -> int:
    documents = [document[document != eos].tolist() for document in np.split(ids, np.flatnonzero(ids == eos))]
    batches = (documents[start : start + 100] for start in range(0, len(documents), 100))
    answers = (json.load(request("POST", f"/v1/tokenizers/{tokenizer}/decode", {"ids": batch})) for batch in batches)
    return sum(len(text.encode()) for answer in answers for text in answer["texts"])


class Model(nn.Module):
    def __init__(self, vocab_size: int, args: argparse.Namespace) -> None:
        super().__init__()
        width = args.width
        self.tokens, self.positions = nn.Embedding(vocab_size, width), nn.Embedding(args.context, width)
        heads = max(1, width // HEAD_WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in range(args.layers)
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocab_size, bias=False))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        """Returns the summed loss, in nats, of all tokens of each row but its first."""
        length = rows.shape[1] - 1
        states = self.tokens(rows[:, :-1]) + self.positions.weight[:length]
        mask = nn.Transformer.generate_square_subsequent_mask(length, DEVICE)
        for layer in self.layers:
            states = layer(states, mask, is_causal=True)
        return nn.functional.cross_entropy(self.head(states).flatten(0, 1), rows[:, 1:].flatten(), reduction="sum")


def step_count(vocab_size: int, args: argparse.Namespace) -> int:
    """A larger vocabulary makes each step dearer, and so gets fewer of them."""
    multiplied = args.layers * args.width * (12 * args.width + 2 * args.context) + args.width * vocab_size
    return max(1, round(args.flops / (6 * multiplied * args.batch * args.context)))


def train(tokens: np.ndarray, vocab_size: int, seed: int, args: argparse.Namespace) -> Model:
    torch.manual_seed(seed)
    model, steps = Model(vocab_size, args).to(DEVICE), step_count(vocab_size, args)
    optimizer = torch.optim.AdamW(model.parameters(), args.learning_rate)
    warm_up = math.ceil(steps / 20)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / warm_up, 1 - step / steps))
    rng = np.random.default_rng(seed)
    for _ in range(steps):
        starts = rng.integers(len(tokens) - args.context, size=(args.batch, 1))
        rows = torch.as_tensor(tokens[starts + np.arange(args.context + 1)].astype("int64"), device=DEVICE)
        optimizer.zero_grad()
        (model(rows) / (args.batch * args.context)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return model


@torch.inference_mode()
def bits(model: Model, tokens: np.ndarray, context: int) -> float:
    ids = torch.as_tensor(tokens.astype("int64"), device=DEVICE)
    rows = (ids[None, start : start + context + 1] for start in range(0, len(ids) - 1, context))
    return sum(model(row).item() for row in rows) / math.log(2)


def measure(tokenizer: str, vocab_size: int, args: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        training, validation = pack(args, tokenizer, Path(folder))
        # Each document ends with EOS, and so the last token is one.
        size = text_bytes(tokenizer, validation, int(validation[-1]))
        models = (train(training, vocab_size, seed, args) for seed in range(args.seeds))
        steps = step_count(vocab_size, args)
        return {
            "tokenizer": tokenizer,
            "steps": steps,
            "epochs": steps * args.batch * args.context / len(training),
            "validation_bytes": size,
            "uniform_bits_per_byte": len(validation) * math.log2(vocab_size) / size,
            "bits_per_byte": [bits(model, validation, args.context) / size for model in models],
        }


def plot(results: list[dict[str, Any]], file: str) -> None:
    figure = Figure(figsize=(7, 1.5 + 0.5 * len(results)), layout="constrained")
    axes = figure.subplots()
    for row, result in enumerate(results):
        values = result["bits_per_byte"]
        axes.errorbar(statistics.mean(values), row, xerr=statistics.stdev(values), fmt="o", capsize=5, color="C0")
        axes.plot(values, [row] * len(values), "k|")
    axes.set_yticks(range(len(results)), [result["tokenizer"] for result in results])
    axes.set(xlabel="Held-out bits per byte (lower is better)", ylim=(len(results) - 0.5, -0.5))
    axes.set_title("Each seed, with the mean and one standard deviation")
    figure.savefig(file, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("tokenizers", nargs="+", metavar="tokenizer")
    for name, default, meaning in (
        ("flops", 1e16, "the compute for each model"),
        ("seeds", 3, "the models for each tokenizer, at least 2"),
        ("width", 384, f"a multiple of {HEAD_WIDTH}"),
        ("layers", 6, "of the transformer"),
        ("context", 512, "the tokens in a row"),
        ("batch", 32, "the rows in a step"),
        ("learning-rate", 2e-3, "at its peak"),
        ("validation", 0.01, "the share of the documents that are held out"),
    ):
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"{meaning} (default: {default})")
    args = parser.parse_args()
    if args.seeds < 2:
        parser.error("a spread needs two seeds")
    if args.width % HEAD_WIDTH:
        parser.error(f"the width must be a multiple of {HEAD_WIDTH}")
    # A mistyped name must show before hours of training.
    sizes = {name: json.load(request("GET", f"/v1/tokenizers/{name}"))["vocab_size"] for name in args.tokenizers}
    results = []
    for tokenizer, vocab_size in sizes.items():
        results.append(result := measure(tokenizer, vocab_size, args))
        mean, spread = (summary(result["bits_per_byte"]) for summary in (statistics.mean, statistics.stdev))
        print(f"{tokenizer}: {mean:.4f} ± {spread:.4f} bits per byte, after {result['epochs']:.2f} epochs", flush=True)
    Path("comparison.json").write_text(json.dumps(results, indent=2))
    plot(results, "comparison.png")


if __name__ == "__main__":
    main()
