"""Time `classify`, `train_classifier` and `external` against their peers in turn, and print a table."""

import argparse
import json
import multiprocessing
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import fasttext
from classifiers import BERT, auc, jsonl, lid_176, one_line, write_examples
from service import Service, serve

CORES = len(os.sched_getaffinity(0))
KEEP_ALL = """
import json, sys
for line in sys.stdin:
    print(json.dumps([{"id": document["id"]} for document in json.loads(line)["documents"]]), flush=True)
"""
# It prints the seconds at the better of two batch sizes. The texts are sorted, so that little is padding.
PYTORCH = """
import json, sys, time, torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
model, tokenizer = (kind.from_pretrained(sys.argv[1]) for kind in (AutoModelForSequenceClassification, AutoTokenizer))
texts = sorted((json.loads(line)["text"] for line in open(sys.argv[2])), key=len)
def seconds(size):
    start = time.perf_counter()
    for at in range(0, len(texts), size):
        model(**tokenizer(texts[at : at + size], truncation=True, padding=True, return_tensors="pt"))
    return time.perf_counter() - start
with torch.inference_mode():
    print(min(seconds(1), seconds(8)))
"""
# The processes of a pool inherit these.
shared: dict[str, Any] = {}


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read_texts(file: Path) -> list[str]:
    return [json.loads(line)["text"] for line in file.read_bytes().splitlines()]


def predict(start: int) -> object:
    return shared["model"].predict(shared["texts"][start : start + 64])


def package_seconds(model: Path, texts: list[str]) -> float:
    """The model and the texts are in memory before the clock starts."""
    shared.update(model=fasttext.load_model(str(model)), texts=[one_line(text) for text in texts])
    with multiprocessing.Pool(CORES) as pool:
        return timed(lambda: pool.map(predict, range(0, len(texts), 64), 1))


class Table:
    def __init__(self, service: Service, runs: int) -> None:
        self.service, self.runs = service, runs
        print("| Work | Seconds | Peer's seconds | Times as fast |\n|---|---|---|---|")

    def seconds(self, spec: dict[str, object]) -> float:
        os.sync()
        seconds = timed(lambda: self.service.run(output="out", **spec))
        self.service.call("DELETE", "/v1/corpora/out" if "clean" in spec else "/v1/models/out")
        return seconds

    def row(self, work: str, spec: dict[str, object], peer: Callable[[], float]) -> None:
        ours, theirs = map(statistics.median, zip(*((self.seconds(spec), peer()) for _ in range(self.runs))))
        print(f"| {work} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |", flush=True)


def step(corpus: str, name: str, /, **settings: object) -> dict[str, object]:
    return {"corpus": corpus, "clean": {"steps": [{name: settings}]}}


def time_training(table: Table, corpus: Path, work: Path) -> str:
    """Leaves the package's model in `work`, and returns a line about both models' quality."""
    # Documents are cut to the length of web pages, and a tenth of the labels are wrong, so that the task is not trivial.
    rng = random.Random(0)
    examples = [
        ("positive" if (name == "en") != (rng.random() < 0.1) else "negative", text[start : start + 2000])
        for name in ("en", "code")
        for text in read_texts(corpus / f"{name}.jsonl")
        for start in range(0, min(len(text), 8000), 2000)
    ]
    rng.shuffle(examples)
    held_out, examples = examples[:5000], examples[5000:]
    for name in ("positive", "negative"):
        own = [text for label, text in examples if label == name]
        table.service.open("PUT", f"/v1/corpora/{name}/files/a.jsonl", jsonl(own))
    file = write_examples(work / "train.txt", examples)

    def train() -> None:
        fasttext.train_supervised(file, wordNgrams=2, thread=CORES, verbose=0).save_model(str(work / "theirs.bin"))

    def area(model: Any) -> float:
        scores = [dict(map(reversed, model.f.predict(one_line(text) + "\n", 2, 0, "strict"))) for _, text in held_out]
        labelled = [(label, score["__label__positive"]) for (label, _), score in zip(held_out, scores)]
        return auc(*([score for label, score in labelled if label == name] for name in ("positive", "negative")))

    settings = {"positive": "positive", "negative": "negative", "holdout": 0}
    table.row(f"`train_classifier` on {len(examples):,} texts", {"train_classifier": settings}, lambda: timed(train))
    table.service.run(output="ours", train_classifier=settings)
    (work / "ours.bin").write_bytes(table.service.open("GET", "/v1/models/ours/files/model.bin").read())
    ours, theirs = (area(fasttext.load_model(str(work / f"{name}.bin"))) for name in ("ours", "theirs"))
    return f"AUC on {len(held_out):,} other texts: {ours:.4f}, and the package's {theirs:.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "corpus", "scratch", "data", "torch-python"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    small, pages = args.corpus / "small.jsonl", args.data / "web-c4-llamafactory/c4_demo.jsonl"
    keep_all = "keep=" + shlex.join([sys.executable, "-c", KEEP_ALL])
    with (
        tempfile.TemporaryDirectory(dir=args.scratch) as folder,
        serve(args.binary, (work := Path(folder)) / "data", "--step", keep_all) as service,
    ):
        megabytes = service.upload("mix", args.corpus / "mix.jsonl")["text_bytes"] / 1e6
        service.upload("small", small)
        service.upload("pages", pages)
        table = Table(service, args.runs)
        quality = time_training(table, args.corpus, work)

        (work / "lid.176.ftz").write_bytes(lid_176())
        for name, corpus in {"lid.176.ftz": "small", "theirs.bin": "mix"}.items():
            service.open("PUT", f"/v1/models/{name}", (work / name).read_bytes())
            texts = read_texts(args.corpus / f"{corpus}.jsonl")
            spec = step(corpus, "classify", model=name, field="label")
            table.row(f"`classify` {corpus}.jsonl with {name}", spec, partial(package_seconds, work / name, texts))

        service.call("POST", "/v1/models", {"name": "bert", "hub": BERT})
        command = [args.torch_python, "-c", PYTORCH, BERT, pages]
        spec = step("pages", "classify", model="bert")
        table.row(f"`classify` {pages.name} with BERT", spec, lambda: float(subprocess.check_output(command)))

        seconds = statistics.median(table.seconds(step("mix", "external", name="keep")) for _ in range(args.runs))
        print(f"\n{quality}\n`external` keeps {megabytes / seconds / CORES:.0f} MB/s for each core")
        embedding = step("pages", "gibberish", method="embedding", embed_all=True)
        seconds = statistics.median(table.seconds(embedding) for _ in range(args.runs))
        print(f"`gibberish` with `embed_all` takes {seconds:.1f} s on {pages.name}")


if __name__ == "__main__":
    main()
