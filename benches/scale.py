"""Run the pipeline on large inputs, and measure what adding to a corpus costs. It prints tables."""

import argparse
import json
import os
import random
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
import pyarrow
import synthetic
from memory import PeakMemory
from service import Service, serve

# These letters are in no key and no escape of the JSON, so they can be exchanged in its bytes.
LETTERS = b"ghilmopswy"
SHORT_DOCUMENTS_PER_FILE = 1_000_000
SEQUENCE_LENGTH = 2048


@dataclass
class Measured:
    seconds: float
    peak_bytes: int
    # The most that the disk held, and what it held at the end, beyond what it held at the start.
    peak_disk_bytes: int
    output_bytes: int
    result: Any


def measure(service: Service, data: Path, operation: str, **spec: object) -> Measured:
    os.sync()
    before = least = shutil.disk_usage(data).free
    done = threading.Event()

    def watch() -> None:
        nonlocal least
        while not done.wait(0.1):
            least = min(least, shutil.disk_usage(data).free)

    with ThreadPoolExecutor() as pool, PeakMemory(service.pid) as memory:
        pool.submit(watch)
        start = time.perf_counter()
        try:
            job = service.run(**spec)
        finally:
            done.set()
        seconds = time.perf_counter() - start
    while any(data.glob("jobs/*")):
        time.sleep(0.1)
    output = before - shutil.disk_usage(data).free
    return Measured(seconds, memory.bytes, max(output, before - least), output, job["result"][operation])


@contextmanager
def server(args: argparse.Namespace) -> Iterator[tuple[Service, Path, Path]]:
    """Gives the service, its data directory and its import root."""
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        data, root = Path(folder, "data"), Path(folder, "root")
        root.mkdir()
        with serve(args.binary, data, "--import-root", str(root), "--memory-limit", "2GiB") as service:
            yield service, data, root


def compress(file: Path, content: bytes) -> None:
    file.write_bytes(pyarrow.Codec("zstd", 1).compress(content))


def write_variants(corpus: Path, root: Path, gigabytes: float) -> None:
    """Copies of the English text and the code. Two pairs of letters change places in each, so that it is no duplicate."""
    lines = (line for name in ("en", "code") for line in (corpus / f"{name}.jsonl").read_bytes().splitlines())
    texts = [json.loads(line)["text"] for line in lines]
    text_bytes = sum(len(text.encode()) for text in texts)
    base = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts).encode()
    rng, tables = random.Random(0), dict[bytes, None]()
    while len(tables) * text_bytes < gigabytes * 1e9:
        a, b, c, d = rng.sample(LETTERS, 4)
        tables[bytes.maketrans(bytes([a, b, c, d]), bytes([b, a, d, c]))] = None
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n, table: compress(root / f"{n}.jsonl.zst", base.translate(table)), range(999), tables))


def print_header() -> None:
    print(
        "\n| Input | Operation | Seconds | Seconds per GB | Peak MB | Output GB | Peak disk GB |\n" + "|---" * 7 + "|"
    )


def print_row(name: str, operation: str, run: Measured, text_bytes: int) -> None:
    times = f"{run.seconds:.1f} | {run.seconds / text_bytes * 1e9:.2f}"
    sizes = f"{run.peak_bytes / 1e6:.0f} | {run.output_bytes / 1e9:.2f} | {run.peak_disk_bytes / 1e9:.2f}"
    print(f"| {name} | `{operation}` | {times} | {sizes} |", flush=True)


def best_fit_rows(pieces: list[int]) -> int:
    """The rows that best fit needs if it sees all pieces at once. `pieces` counts those of each length."""
    row_length = len(pieces) - 1
    # Counts the rows with each amount of free space, and begins with an empty row for each piece.
    rows = [0] * row_length + [sum(pieces)]
    for length in range(row_length, 0, -1):
        left = pieces[length]
        while left:
            space = next(space for space in range(length, row_length + 1) if rows[space])
            each = min(space // length, left)
            filled = min(rows[space], left // each)
            rows[space] -= filled
            rows[space - each * length] += filled
            left -= each * filled
    return sum(rows[:row_length])


def print_extra_rows(data: Path, result: Any) -> None:
    whole = 0
    for split in result["splits"]:
        pieces: numpy.ndarray = numpy.zeros(SEQUENCE_LENGTH + 1, numpy.int64)
        for file in data.glob(f"objects/*/{split}/*.arrow"):
            lengths = pyarrow.ipc.open_stream(pyarrow.memory_map(str(file))).read_all()["seq_lengths"]
            pieces += numpy.bincount(lengths.combine_chunks().flatten(), minlength=len(pieces))
        whole += best_fit_rows(pieces.tolist())
    rows = result["sequences"]
    print(f"{result['tokens']} tokens in {rows} rows, and {whole} without partitions: {rows / whole - 1:.4%} more")


def pipeline(args: argparse.Namespace) -> None:
    print_header()
    for gigabytes in args.gigabytes:
        with server(args) as (service, data, root):
            write_variants(args.corpus, root, gigabytes)
            runs = {"import": measure(service, data, "import", corpus="raw", **{"import": {"uri": "*"}})}
            shutil.rmtree(root)
            runs["clean"] = measure(service, data, "clean", corpus="raw", output="clean", clean={})
            service.call("DELETE", "/v1/corpora/raw")
            runs["train"] = measure(service, data, "train", corpus="clean", output="own", train={})
            runs["pack"] = measure(service, data, "pack", corpus="clean", tokenizer="own", pack={})
            text_bytes = runs["import"].result["text_bytes"]
            for operation, run in runs.items():
                print_row(f"{text_bytes / 1e9:.1f} GB", operation, run, text_bytes)
            seconds, kept = sum(run.seconds for run in runs.values()), runs["clean"].result["bytes_out"] / text_bytes
            print(f"{seconds / text_bytes * 1e9:.2f} s per GB in all; `clean` kept {100 * kept:.1f}% of the text")
            print_extra_rows(data, runs["pack"].result)
            if args.stages:
                print(", ".join(f"{stage} {seconds:.1f}" for stage, seconds in service.stages()))


def short(args: argparse.Namespace) -> None:
    print_header()
    with server(args) as (service, data, root):
        rng = random.Random(0)
        texts = (words[: rng.randint(2, 10)] for words in synthetic.short(SHORT_DOCUMENTS_PER_FILE))
        compress(first := root / "0.jsonl.zst", "".join(f'{{"text":"{" ".join(text)}"}}\n' for text in texts).encode())
        for number in range(1, args.documents // SHORT_DOCUMENTS_PER_FILE):
            (root / f"{number}.jsonl.zst").hardlink_to(first)
        service.call("POST", "/v1/tokenizers", {"name": "gpt2", "hub": "openai-community/gpt2"})
        imported = measure(service, data, "import", corpus="raw", **{"import": {"uri": "*"}})
        packed = measure(service, data, "pack", corpus="raw", tokenizer="gpt2", pack={})
        for operation, run in (("import", imported), ("pack", packed)):
            print_row(f"{args.documents} documents", operation, run, imported.result["text_bytes"])
        print_extra_rows(data, packed.result)
        if args.stages:
            print(", ".join(f"{stage} {seconds:.1f}" for stage, seconds in service.stages()))


def adding_row(service: Service, data: Path, name: str, step: str) -> str:
    def dedup(corpus: str, **settings: str) -> tuple[float, list[Any]]:
        run = measure(service, data, "clean", corpus=corpus, output="out", clean={"steps": [{step: settings}]})
        ledger = service.call("GET", "/v1/corpora/out/removed?limit=1000")["items"]
        service.call("DELETE", "/v1/corpora/out")
        return run.seconds, ledger

    service.run(corpus="raw", output="old", clean={"steps": [{step: {}}]})
    runs = [(dedup("raw")[0], *dedup("new", against="old")) for _ in range(5)]
    for folder in data.glob("objects/*/signatures-*"):
        shutil.rmtree(folder)
    unsigned, expected = dedup("new", against="old")
    service.call("DELETE", "/v1/corpora/old")
    if any(ledger != expected for *_, ledger in runs):
        raise RuntimeError("The kept signatures changed what is removed.")
    whole, added = statistics.median(run[0] for run in runs), statistics.median(run[1] for run in runs)
    return (
        f"| `{name}` | `{step}` | {whole:.2f} | {added:.2f} | {added / whole:.1%} | {unsigned:.2f} | {len(expected)} |"
    )


def adding(args: argparse.Namespace) -> None:
    print(
        "\n| Input | Step | All, seconds | 1% more, seconds | Share | Without signatures | Removed |\n"
        + "|---" * 7
        + "|"
    )
    for name in args.inputs:
        with server(args) as (service, data, root):
            with (args.corpus / name).open("rb") as lines, (root / "raw.jsonl").open("wb") as raw:
                with (root / "new.jsonl").open("wb") as new:
                    for number, line in enumerate(lines):
                        (raw if number % 100 else new).write(line)
            service.upload("raw", root / "raw.jsonl")
            stored = sum(file.stat().st_size for file in data.glob("objects/*/*")) / (root / "raw.jsonl").stat().st_size
            service.upload("new", root / "new.jsonl")
            for step in ("near_dedup", "exact_dedup"):
                print(adding_row(service, data, name, step), flush=True)
            if args.stages:
                print(", ".join(f"{stage} {seconds:.3f}" for stage, seconds in service.stages()[-200:]))
            print(f"`{name}` takes {stored:.1%} of its size on disk")


def main() -> None:
    cases = {"adding": adding, "pipeline": pipeline, "short": short}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(cases)}; by default all")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that make_corpus.py filled")
    parser.add_argument("--scratch", type=Path, required=True, help="a folder with 1.5 times the largest input free")
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[2, 20], help="the sizes for `pipeline`")
    parser.add_argument("--documents", type=int, default=100_000_000, help="the number for `short`")
    parser.add_argument("--inputs", nargs="+", default=["mix.jsonl", "large.jsonl"], help="the files for `adding`")
    parser.add_argument("--stages", action="store_true", help="also print each stage's seconds")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(cases):
        parser.error(f"no such case: {', '.join(unknown)}")
    for name in args.cases or cases:
        cases[name](args)


if __name__ == "__main__":
    main()
