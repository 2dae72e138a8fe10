"""Time the real server and its peers in turn, and print the medians as a table."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from forms import ensure_form
from memory import PeakMemory
from service import Service, serve
from synthetic import FILTER


@dataclass
class Case:
    peer: str | None
    run: Callable[[Service, Path], object]
    # The file that is sent, in the corpus's folder.
    file: str = "mix.jsonl"
    flags: tuple[str, ...] = ()
    # A list of addresses, which is uploaded before the clock starts.
    addresses: str | None = None


@dataclass
class Timing:
    seconds: float
    peak_bytes: int
    # Each stage's name and seconds.
    stages: tuple[tuple[str, float], ...] = ()


def job(**spec: object) -> Callable[[Service, Path], object]:
    return lambda service, file: service.run(corpus=file.stem, output="out", **spec)


def steps(*names: str) -> Callable[[Service, Path], object]:
    return job(clean={"steps": [{name: {}} for name in names]})


def step(name: str, **settings: object) -> Callable[[Service, Path], object]:
    return job(clean={"steps": [{name: settings}]})


def upload(service: Service, file: Path) -> object:
    return service.upload("out", file)


def upload_extracted(service: Service, file: Path) -> object:
    return service.upload("out", file, "?extract=true")


def recipe(service: Service, file: Path) -> object:
    """From a gzip file for each core, as the peer has them."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda part: service.upload("raw", part), sorted(file.iterdir())))
    return service.run(corpus="raw", tokenizer="gpt2", output="out", clean={}, pack={})


SCORED = "scored-10000000.jsonl"
NEMO_SETTINGS = {"shingle_unit": "character", "bands": 20, "rows": 13, "verify": False}
ONE_GIB = ("--memory-limit", "1GiB")
SWEEP_BYTES = [58_000_000 * step for step in range(1, 6)]
SWEEP_SIZES = [8192 * step for step in range(1, 9)]
CASES = {
    "recipe": Case("recipe", recipe, "mix.parts"),
    "upload": Case("compress-zstd", upload),
    "upload-gzip": Case(None, upload, "mix.jsonl.gz"),
    "upload-parquet": Case(None, upload, "mix.parquet"),
    "upload-large": Case(None, upload, "large.jsonl"),
    "upload-large-gzip": Case(None, upload, "large.jsonl.gz"),
    "upload-large-parquet": Case(None, upload, "large.parquet"),
    "upload-large-parquet-small-pages": Case(None, upload, "large.small-pages.parquet"),
    "clean": Case("repair-plsfix", steps("repair", "normalize", "repeats", "gibberish")),
    "filters": Case("filters-datatrove", steps("gopher_repetition", "gopher_quality", "c4", "fineweb"), "c4.jsonl"),
    "clean-large": Case(None, job(clean={}), "large.jsonl"),
    "web-large": Case(None, job(clean={"preset": "web"}), "large.jsonl"),
    "exact-dedup": Case(None, steps("exact_dedup")),
    "near-dedup": Case("dedup-rensa", steps("near_dedup")),
    **{
        f"near-dedup-{name}": Case(None, steps("near_dedup"), f"{name}.jsonl", ONE_GIB)
        for name in (
            "short-1000000",
            "short-10000000",
            "copies-10000",
            "copies-100000",
            "templated-10000",
            "templated-100000",
        )
    },
    "near-dedup-characters": Case(None, step("near_dedup", **NEMO_SETTINGS)),
    "line-dedup": Case("paragraphs-dolma", steps("line_dedup")),
    "line-dedup-large": Case(None, steps("line_dedup"), "large.jsonl"),
    "substring-dedup": Case("suffix-array-divsufsort", steps("substring_dedup")),
    "substring-dedup-large": Case(None, steps("substring_dedup"), "large.jsonl"),
    "filter": Case("filter-duckdb", step("filter", where=FILTER)),
    "quantile": Case("quantile-duckdb", step("quantile", field="score", keep_top=0.1, by="language"), SCORED),
    "quantile-one-group": Case(None, step("quantile", field="score", keep_top=0.1), SCORED),
    "sample": Case(None, step("sample", fraction=0.1)),
    "signals": Case(None, step("signals")),
    "set": Case(None, step("set", fields={"kind": "CASE WHEN length(text) > 2000 THEN 'long' ELSE source END"})),
    "replace": Case(None, step("replace", pattern=r"(?m)^Copyright.*\n")),
    "profile": Case(None, job(profile={"by": "source"})),
    "profile-scored": Case(None, job(profile={}), SCORED),
    "extract": Case("extract-trafilatura", step("extract"), "pages.jsonl"),
    "extract-against-resiliparse": Case("extract-resiliparse", step("extract"), "pages.jsonl"),
    "upload-warc": Case(None, upload, "pages.warc.gz"),
    "upload-warc-extract": Case(None, upload_extracted, "pages.warc.gz"),
    "url-filter": Case(
        None, step("url_filter", blocklist="domains-5000000"), "pages.jsonl", addresses="domains-5000000.txt"
    ),
    "train": Case("bpe-ffbpe", job(train={})),
    "train-gpt2": Case("bpe-gigabpe", job(train={"pre_tokenizer": "gpt2"})),
    "wordpiece": Case("wordpiece-hf", job(train={"algorithm": "wordpiece", "pre_tokenizer": "bert"}), "small.jsonl"),
    "wordpiece-bytes": Case("wordpiece-hf", job(train={"algorithm": "wordpiece"}), "small.jsonl"),
    "unigram": Case("unigram-sentencepiece", job(train={"algorithm": "unigram"}), "small.jsonl"),
    "sweep": Case(None, job(sweep={"data_bytes": SWEEP_BYTES, "vocab_sizes": SWEEP_SIZES})),
    "sweep-largest": Case(None, job(train={"max_bytes": SWEEP_BYTES[-1], "vocab_size": SWEEP_SIZES[-1]})),
    "evaluate": Case("encode-gigatoken", job(tokenizer="gpt2", evaluate={})),
    "pack": Case("encode-gigatoken", job(tokenizer="gpt2", pack={})),
    **{
        f"{name}-{megabytes}mb": Case(None, run, f"sample-{megabytes}.jsonl")
        for name, run in {
            "clean": job(clean={}),
            "train": job(train={}),
            "pack": job(tokenizer="gpt2", pack={}),
        }.items()
        for megabytes in (100, 1000)
    },
}


def time_ours(case: Case, args: argparse.Namespace, data_dir: Path, *flags: str) -> Timing:
    """A fresh server for each run, so that its peak is this run's own."""
    with serve(args.binary, data_dir, *case.flags, *args.server_flag, *flags) as service:
        os.sync()
        with PeakMemory(service.pid) as memory:
            start = time.perf_counter()
            case.run(service, args.corpus / case.file)
            seconds = time.perf_counter() - start
        stages = tuple(service.stages())
        for kind in ("corpora", "tokenizers", "datasets"):
            for name in {item["name"] for item in service.call("GET", f"/v1/{kind}")["items"]} & {"out", "raw"}:
                service.call("DELETE", f"/v1/{kind}/{name}")
    return Timing(seconds, memory.bytes, stages)


def time_peer(peer: str, corpus: Path) -> Timing:
    os.sync()
    command = [sys.executable, str(Path(__file__).with_name("peers.py")), peer, str(corpus)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        with PeakMemory(process.pid) as memory:
            output, errors = process.communicate()
    if process.returncode:
        sys.exit(f"{peer} failed:\n{errors}")
    return Timing(json.loads(output.splitlines()[-1])["seconds"], memory.bytes)


def summary(timings: list[Timing]) -> tuple[float, str]:
    seconds = [timing.seconds for timing in timings]
    median, peak = statistics.median(seconds), max(timing.peak_bytes for timing in timings)
    return median, f"{median:.2f} ({min(seconds):.2f}-{max(seconds):.2f}) | {peak / 1e6:.0f}"


def print_stages(timings: list[Timing], one_thread: list[Timing]) -> None:
    for index, (name, _) in enumerate(timings[0].stages):
        every, one = (statistics.median(run.stages[index][1] for run in runs) for runs in (timings, one_thread))
        if every > 0.005:
            print(f"| {name} | {every:.2f} | | one thread | {one:.2f} | | {one / every:.2f} |")


def row(name: str, args: argparse.Namespace, data_dir: Path) -> str:
    case, ours, theirs = CASES[name], [], []
    peer = None if args.no_peers else case.peer
    file = args.corpus / case.file
    if not ensure_form(file):
        return f"| `{name}` | skipped: set TEST_DATA to a folder with the public samples | | | | | |"
    if case.run not in (upload, upload_extracted, recipe):
        with serve(args.binary, data_dir) as service:
            service.upload(file.stem, file)
            if case.addresses and ensure_form(addresses := args.corpus / case.addresses):
                service.upload(addresses.stem, addresses, "?documents=line")
    for _ in range(args.runs):
        ours.append(time_ours(case, args, data_dir))
        if peer:
            theirs.append(time_peer(peer, args.corpus / case.file.replace(".parts", ".jsonl")))
    our_median, our_cells = summary(ours)
    if args.stages:
        print_stages(ours, [time_ours(case, args, data_dir, "--threads", "1") for _ in range(args.runs)])
    if not peer:
        return f"| `{name}` | {our_cells} | | | | |"
    their_median, their_cells = summary(theirs)
    return f"| `{name}` | {our_cells} | `{peer}` | {their_cells} | {their_median / our_median:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that make_corpus.py filled")
    parser.add_argument("--scratch", type=Path, required=True, help="a folder on a real disk, for the server's data")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--stages", action="store_true", help="also time each stage, on every core and on one thread")
    parser.add_argument("--server-flag", action="append", default=[], help="as in --server-flag=--device=gpu")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")

    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        with serve(args.binary, Path(folder)) as service:
            service.call("POST", "/v1/tokenizers", {"name": "gpt2", "hub": "openai-community/gpt2"})
        print(f"{len(os.sched_getaffinity(0))} cores, {args.runs} runs\n")
        print("| Case | Seconds | Peak MB | Peer | Seconds | Peak MB | Times as fast |\n" + "|---" * 7 + "|")
        for name in args.cases or CASES:
            print(row(name, args, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
