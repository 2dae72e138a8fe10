"""Measure SuperBPE and parity-aware BPE against plain BPE and Hugging Face's trainer, and print two tables."""

import argparse
import json
import statistics
import tempfile
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

from service import Service, serve
from tokenizers import Tokenizer, models, trainers

Record = dict[str, Any]
# The sources of `multi.jsonl`, and their languages in the Universal Declaration of Human Rights.
LANGUAGES = {
    f"help-{source}": language
    for source, language in zip(
        "vi ru pl zh-cn ko de fr es hi ja el tr fi cs".split(),
        "vie rus pol cmn_hans kor deu_1996 fra spa hin jpn ell_monotonic tur fin ces".split(),
    )
}


def read(file: Path) -> list[Record]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def upload(service: Service, name: str, records: list[Record]) -> None:
    service.open(
        "PUT", f"/v1/corpora/{name}/files/a.jsonl", "".join(json.dumps(one) + "\n" for one in records).encode()
    )


def oracle(ours: Record, training: list[Record], parallel: list[Record], **settings: Any) -> Callable[[], Any]:
    """Returns a function that trains as many merges as the file `ours` has, with `ParityBpeTrainer`."""
    languages = sorted({one["lang"] for one in training})
    texts: list[dict[str, list[str]]] = [defaultdict(list), defaultdict(list)]
    for by_language, records in zip(texts, (training, parallel)):
        for one in records:
            by_language[one["lang"]].append(one["text"])
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = Tokenizer.from_str(json.dumps(ours)).pre_tokenizer
    trainer = trainers.ParityBpeTrainer(num_merges=len(ours["model"]["merges"]), show_progress=False, **settings)

    def train() -> Any:
        own, measured = ([iter(by_language[language]) for language in languages] for by_language in texts)
        trainer.train_from_iterator(tokenizer, own, measured)
        return json.loads(tokenizer.to_str())["model"]["merges"]

    return train


def timed_job(service: Service, runs: int, kept: str, **spec: object) -> tuple[float, Any]:
    """The median seconds, and the last job, whose output has the name `kept`."""
    seconds = []
    for run in reversed(range(runs)):
        start = time.perf_counter()
        job = service.run(output=f"{kept}-{run}" if run else kept, **spec)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), job


def superwords(service: Service, corpus: Path, runs: int) -> None:
    service.upload("en", corpus / "en.jsonl")
    print(
        "| Vocabulary | Method | Bytes per token | Fewer tokens | Seconds to train | To encode |\n" + "|---" * 6 + "|"
    )
    for size in (32_768, 200_000):
        plain = None
        methods: dict[str, Record] = {"bpe": {}, "superword": {"superword": {}}}
        for name, settings in methods.items():
            train = {"vocab_size": size, "holdout": 0.05, **settings}
            seconds, job = timed_job(service, runs, f"{name}-{size}", corpus="en", train=train)
            encoding, _ = timed_job(service, runs, "unused", corpus="en", tokenizer=f"{name}-{size}", evaluate={})
            metrics = job["result"]["train"]["metrics"]
            plain = plain or metrics["tokens"]
            cells = f"{metrics['bytes_per_token']:.2f} | {1 - metrics['tokens'] / plain:.1%} | {seconds:.2f} | {encoding:.2f}"
            print(f"| {size:,} | {name} | {cells} |", flush=True)


def parity(service: Service, corpus: Path, data: Path, runs: int) -> None:
    pages = [page for page in read(corpus / "multi.jsonl") if page["source"] in LANGUAGES]
    training = [{"text": page["text"], "lang": LANGUAGES[page["source"]]} for page in pages]
    articles = [one for one in read(data / "udhr-parallel/udhr-articles.jsonl") if one["lang"] in LANGUAGES.values()]
    # The declaration's Vietnamese has its accents as separate characters, and the training text has not.
    articles = [{**one, "text": unicodedata.normalize("NFC", one["text"])} for one in articles]
    parallel = [one for one in articles if one["article"] % 2]
    upload(service, "multi", training)
    upload(service, "parallel", parallel)
    upload(service, "held-out", [one for one in articles if one["article"] % 2 == 0])
    base = {"group_by": "lang", "dev_corpus": "parallel"}
    variants = {
        "bpe": None,
        "parity": base,
        "hybrid": {**base, "global_merges": 16_000},
        "window": {**base, "window": {}},
    }
    print("\n| Pre-tokenizer | Method | Gini | Tokens | Seconds | Warnings |\n" + "|---" * 6 + "|")
    for pre_tokenizer, (method, settings) in product(("gpt4", "o200k"), variants.items()):
        name = f"{pre_tokenizer}-{method}"
        spec = {"holdout": 0, "pre_tokenizer": pre_tokenizer, "parity": settings}
        seconds, trained = timed_job(service, runs, name, corpus="multi", train=spec)
        job = service.run(corpus="held-out", tokenizer=name, evaluate={"group_by": "lang"})
        row = job["result"]["evaluate"]["metrics"][0]
        cells = f"{row['gini']:.3f} | {row['tokens']:,} | {seconds:.2f} | {len(trained['warnings'])}"
        print(f"| {pre_tokenizer} | {method} | {cells} |", flush=True)
    ours = service.call("GET", "/v1/tokenizers/o200k-parity/files/tokenizer.json")
    train, start = oracle(ours, training, parallel), time.perf_counter()
    is_same = train() == ours["model"]["merges"]
    print(f"\nParityBpeTrainer takes {time.perf_counter() - start:.1f} s. The same merges: {is_same}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "corpus", "scratch", "data"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder, serve(args.binary, Path(folder)) as service:
        superwords(service, args.corpus, args.runs)
        parity(service, args.corpus, args.data, args.runs)


if __name__ == "__main__":
    main()
