"""Time `evaluate` with each family of tokenizer, against the fastest encoder that loads the same file."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from compare import Case, job, time_ours
from service import Service, serve

PEERS = ["gigatoken", "tokenizers", "nanotoken"]
# Each is a repository on the Hub, or a file in the mistral-common package.
FAMILIES = {
    "gpt2": "openai-community/gpt2",
    "neox": "EleutherAI/pythia-70m",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "tekken": "tekken_240911.json",
    "mistral": "tokenizer.model.v1",
    "t5": "google-t5/t5-small",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "bert": "google-bert/bert-base-uncased",
}


def load_peer(peer: str, tokenizer: Path, corpus: Path) -> Callable[[], object]:
    """Only the encoding is timed. Two of the peers read the file as they go, which is their fastest way."""
    library = __import__(peer)
    if peer != "tokenizers":
        loaded = library.Tokenizer(str(tokenizer))
        return lambda: loaded.encode_files(library.JsonlFileSource([str(corpus)]))
    compiled = library.Tokenizer.from_file(str(tokenizer)).compile()
    with corpus.open("rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    return lambda: compiled.encode_batch(texts, add_special_tokens=False)


def time_peer(peer: str, tokenizer: Path, corpus: Path) -> float | None:
    """Returns None if the peer does not load the tokenizer."""
    command = [sys.executable, __file__, "--time-peer", peer, str(tokenizer), str(corpus)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return float(printed) if printed else None


def print_peer_seconds(peer: str, tokenizer: Path, corpus: Path) -> None:
    try:
        run = load_peer(peer, tokenizer, corpus)
    except (ValueError, RuntimeError):
        return
    start = time.perf_counter()
    ids = run()
    print(time.perf_counter() - start)
    # Freeing the ids is no part of the time.
    del ids


def import_tokenizer(service: Service, name: str, folder: Path) -> Path:
    """Returns the `tokenizer.json` that the server gives for it."""
    source = FAMILIES[name]
    if "/" in source:
        service.call("POST", "/v1/tokenizers", {"name": name, "hub": source})
    else:
        package = find_spec("mistral_common")
        assert package and package.origin
        service.open("PUT", f"/v1/tokenizers/{name}", (Path(package.origin).parent / "data" / source).read_bytes())
    file = folder / f"{name}.json"
    file.write_bytes(service.open("GET", f"/v1/tokenizers/{name}/files/tokenizer.json").read())
    return file


def row(name: str, args: argparse.Namespace, folder: Path) -> str:
    with serve(args.binary, folder / "data") as service:
        tokenizer = import_tokenizer(service, name, folder)
    corpus = args.corpus / "mix.jsonl"
    first = {peer: seconds for peer in PEERS if (seconds := time_peer(peer, tokenizer, corpus))}
    fastest = min(first, key=first.__getitem__)
    ours, theirs = [], []
    for _ in range(args.runs):
        ours.append(time_ours(Case(None, job(tokenizer=name, evaluate={})), args, folder / "data"))
        theirs.append(time_peer(fastest, tokenizer, corpus) or first[fastest])
    seconds, peer_seconds = statistics.median(run.seconds for run in ours), statistics.median(theirs)
    others = ", ".join(f"{peer} {seconds:.2f}" for peer, seconds in first.items() if peer != fastest)
    peak = max(run.peak_bytes for run in ours) / 1e6
    ratio = peer_seconds / seconds
    return f"| `{name}` | {seconds:.2f} | {peak:.0f} | {fastest} | {peer_seconds:.2f} | {ratio:.2f} | {others} |"


def main() -> None:
    if sys.argv[1:2] == ["--time-peer"]:
        return print_peer_seconds(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"any of {', '.join(FAMILIES)}; by default all")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that make_corpus.py filled")
    parser.add_argument("--scratch", type=Path, required=True, help="a folder on a real disk, for the server's data")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        with serve(args.binary, Path(folder) / "data") as service:
            service.upload("mix", args.corpus / "mix.jsonl")
        print("| Tokenizer | Seconds | Peak MB | Fastest peer | Its seconds | Times as fast | Other peers' seconds |")
        print("|---" * 7 + "|")
        for name in args.families or FAMILIES:
            print(row(name, args, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
