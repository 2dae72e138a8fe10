"""Run the two studies of docs/choosing.md on the real server, and print their tables."""

import argparse
import tempfile
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from service import Service, serve

Point = dict[str, Any]
MODELS = {
    "small": {"dim": 768, "layers": 12, "heads": 12, "batch": 16},
    "7B": {"dim": 4096, "layers": 32, "heads": 32, "batch": 16, "sequence_length": 4096},
}


def table(title: str, points: list[Point], row: str, cell: Callable[[Point], float]) -> None:
    print(f"\n{title}")
    for name, series in groupby(points, lambda point: point[row]):
        print(f"| `{name}` | " + " | ".join(f"{cell(point):.3f}" for point in series) + " |")


def splits_and_sizes(service: Service) -> None:
    mix = [{"corpus": "code", "weight": 0.7}, {"corpus": "en", "weight": 0.3}]
    grid = {"mix": mix, "data_bytes": [100_000_000], "holdout": 0.05, "vocab_sizes": [2**n for n in range(13, 19)]}
    splits = ["gpt2", "gpt4", "o200k", "punct", "identity"]
    points = service.run(sweep={**grid, "pre_tokenizers": splits})["result"]["sweep"]["points"]
    table("code", points, "pre_tokenizer", lambda point: point["corpora"][0]["bytes_per_token"])
    table("English", points, "pre_tokenizer", lambda point: point["corpora"][1]["bytes_per_token"])
    for name, model in MODELS.items():
        (advice,) = service.run(sweep={**grid, "model": model})["result"]["sweep"]["recommendation"]
        print(name, advice["memory_optimal"], advice["inference_optimal"])


def data_sizes(service: Service, corpus: str) -> None:
    sizes = [int(megabytes * 1e6) for megabytes in (0.5, 1, 2, 4, 8, 12, 16)]
    grid = {"algorithms": ["bpe", "unigram", "wordpiece"], "data_bytes": sizes, "vocab_sizes": [4096, 32768]}
    result = service.run(corpus=corpus, sweep={**grid, "holdout": 0.05})["result"]["sweep"]
    for size in (4096, 32768):
        points = [point for point in result["points"] if point["vocab_size"] == size]
        for field in ("bytes_per_token", "shared_vocabulary", "weighted_jaccard", "single_token_share"):
            table(f"{corpus} at {size}: {field}", points, "algorithm", itemgetter(field))
    print("ceiling", points[0]["ceiling_bytes_per_token"])
    print([(found["algorithm"], found["vocab_size"], found["data_bytes"]) for found in result["saturation"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that make_corpus.py filled")
    parser.add_argument("prose", type=Path, nargs="*", help="a file of at least 17 MB for each language")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.corpus) as folder, serve(args.binary, Path(folder)) as service:
        for file in args.prose:
            service.upload(file.name, file)
            data_sizes(service, file.name)
        for name in ("code", "en"):
            service.upload(name, args.corpus / f"{name}.jsonl")
        splits_and_sizes(service)


if __name__ == "__main__":
    main()
