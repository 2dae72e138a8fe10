"""Time blends of three corpora against plain `pack` of as many tokens, and print the medians as a table."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from service import Service, serve

WEIGHTS = {"en": 0.3, "code": 0.35, "multi": 0.35}
SKEWED = {"en": 0.6, "code": 0.3, "multi": 0.1}


def pack(service: Service, spec: dict[str, Any]) -> tuple[float, Any]:
    os.sync()
    start = time.perf_counter()
    result = service.run(tokenizer="gpt2", output="out", **spec)["result"]["pack"]
    seconds = time.perf_counter() - start
    service.call("DELETE", "/v1/datasets/out")
    return seconds, result


def row(service: Service, name: str, weights: dict[str, float], tokens: int | None, runs: int) -> str:
    mix = [{"corpus": corpus, "weight": weight} for corpus, weight in weights.items()]
    blend = {"pack": {"mix": mix, "tokens": tokens}}
    _, result = pack(service, blend)
    # The plain corpus has as much of each source, so that both encode the same kind of text.
    steps = []
    for source in result["sources"]:
        packed = source["tokens"] + source["validation"]["tokens"]
        fraction = min(1, packed / (source["epoch_tokens"] / 0.9))
        steps.append({"sample": {"fraction": fraction, "when": f"source_corpus = '{source['name']}'"}})
    plain = {"corpus": service.run(corpora=[*weights], clean={"steps": steps})["id"], "pack": {}}
    timings = [(pack(service, blend), pack(service, plain)) for _ in range(runs)]
    ours, theirs = (statistics.median(seconds for seconds, _ in side) for side in zip(*timings, strict=True))
    error = max(abs(source["share"] - source["weight"]) for source in result["sources"])
    sizes = (result["tokens"], timings[0][1][1]["tokens"])
    ratio = (ours / sizes[0]) / (theirs / sizes[1])
    return f"| {name} | {sizes[0]:,} | {ours:.2f} | {sizes[1]:,} | {theirs:.2f} | {ratio:.2f} | {100 * error:.4f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that make_corpus.py filled")
    parser.add_argument("--scratch", type=Path, required=True, help="a folder on a real disk, for the server's data")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--stages", action="store_true", help="also print the stages of the last two jobs of each row")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder, serve(args.binary, Path(folder)) as service:
        service.call("POST", "/v1/tokenizers", {"name": "gpt2", "hub": "openai-community/gpt2"})
        for name in WEIGHTS:
            service.upload(name, args.corpus / f"{name}.jsonl")
        print(
            "| Blend | Tokens | Seconds | Plain tokens | Plain seconds | Ratio for each token | Worst share, in points |"
        )
        print("|---" * 7 + "|")
        for name, weights, tokens in (
            ("30/35/35, the largest", WEIGHTS, None),
            ("60/30/10, the largest", SKEWED, None),
            ("60/30/10, 20 million", SKEWED, 20_000_000),
            ("60/30/10, 1 million", SKEWED, 1_000_000),
        ):
            print(row(service, name, weights, tokens, args.runs), flush=True)
            if args.stages:
                print(", ".join(f"{stage} {seconds:.2f}" for stage, seconds in service.stages()[-9:]))


if __name__ == "__main__":
    main()
