"""Make the requests and jobs that need the most memory, and compare each peak with the limit that the docs state."""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pyarrow
import pyarrow.parquet
from memory import PeakMemory, tree_peak_bytes
from service import Refused, Service, serve

MIB = 1 << 20
# These are the figures of docs/operations.md.
SERVER_BYTES = 200 * MIB
WORKER_BYTES = 50 * MIB
THREAD_BYTES = 32 * MIB
T5_BYTES = 180 * MIB


def documents(source: Path, size: int, count: int) -> Iterator[str]:
    """The texts of `source`, joined into `count` documents of `size` bytes. It starts over if they run out."""
    joined = bytearray()
    while True:
        with source.open("rb") as lines:
            for line in lines:
                joined += json.loads(line)["text"].encode() + b"\n"
                while len(joined) >= size:
                    yield joined[:size].decode(errors="ignore")
                    del joined[:size]
                    if not (count := count - 1):
                        return


def made(corpus: Path, name: str, source: str, size: int, count: int) -> Path:
    """A file of such documents, in the format that `name` says. It is made once."""
    file, partial = corpus / name, corpus / "limits.partial"
    if not file.exists():
        texts = documents(corpus / source, size, count)
        if file.suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.table({"text": list(texts)}), partial)
        else:
            with partial.open("w") as out:
                out.writelines(json.dumps({"text": text}) + "\n" for text in texts)
        if file.suffix == ".zst":
            subprocess.run(["zstd", "--quiet", "--long=31", "--rm", partial, "-o", file], check=True)
        else:
            partial.rename(file)
    return file


def tally(statuses: list[int]) -> str:
    return ", ".join(f"{count} × {status}" for status, count in sorted(Counter(statuses).items()))


def eight_at_once(request: Callable[[int], int]) -> str:
    def status(number: int) -> int:
        try:
            return request(number)
        except Refused as refusal:
            return refusal.status
        except HTTPError as error:
            return error.code

    with ThreadPoolExecutor(8) as pool:
        return tally(list(pool.map(status, range(8))))


def uploads(service: Service, file: Path) -> str:
    return eight_at_once(lambda number: 201 if service.upload(f"copy{number}", file) else 0)


def slow_readers(service: Service, _: Path) -> str:
    """Each reads the start of its answer, if that comes within 20 seconds, and then nothing more."""
    address, statuses = urlsplit(service.url), []
    with ExitStack() as stack:
        readers = [stack.enter_context(socket.create_connection((address.hostname, address.port))) for _ in range(100)]
        for reader in readers:
            reader.sendall(b"GET /v1/corpora/text/export?format=parquet HTTP/1.1\r\nHost: localhost\r\n\r\n")
        time.sleep(20)
        for reader in readers:
            reader.setblocking(False)
            try:
                statuses.append(int(reader.recv(12)[9:]))
            except BlockingIOError:
                continue
    return f"{tally(statuses)}, {100 - len(statuses)} waiting"


def offsets(service: Service, file: Path) -> str:
    body = json.dumps({"texts": [json.loads(file.read_text())["text"]], "offsets": True}).encode()

    def encode(_: int) -> int:
        with service.open("POST", "/v1/tokenizers/gpt2/encode", body) as response:
            return int(response.status) if response.read() else 0

    return eight_at_once(encode)


def job(**spec: object) -> Callable[[Service, Path], str]:
    def run(service: Service, _: Path) -> str:
        ended = service.call("POST", "/v1/jobs?wait=3600", {"corpus": "text", **spec})
        asked = re.search(r"--memory-limit \w+", (ended["error"] or {}).get("detail", ""))
        if asked:
            return f"refused, and asks for `{asked[0]}`"
        return f"ran, and ended with `{ended['error']['code']}`" if ended["error"] else "succeeded"

    return run


@dataclass
class Case:
    run: Callable[[Service, Path], str]
    # The file's name, its source, and the size and number of its documents.
    file: tuple[str, str, int, int]
    # A job's case has a `--memory-limit`, and the memory of the tokenizers that it loads.
    memory_limit: int = 0
    model_bytes: int = 0


CASES = {
    "zstd-long": Case(uploads, ("long.jsonl.zst", "large.jsonl", 100_000, 8000)),
    "parquet-pages": Case(uploads, ("pages.parquet", "large.jsonl", 300_000, 1000)),
    "slow-exports": Case(slow_readers, ("exported.jsonl", "mix.jsonl", 5000, 18_400)),
    "encode-offsets": Case(offsets, ("offsets.jsonl", "en.jsonl", 4_000_000, 1)),
    "web-documents": Case(job(clean={"preset": "web"}), ("huge.jsonl", "en.jsonl", 50_000_000, 6), 512 * MIB),
    "t5-document": Case(
        job(tokenizer="t5", evaluate={}), ("one.jsonl", "en.jsonl", 26_000_000, 1), 512 * MIB, T5_BYTES
    ),
}


def slowest_small_request(service: Service, work: Callable[[], str]) -> tuple[str, float]:
    slowest = 0.0
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(work)
        while not outcome.done():
            start = time.perf_counter()
            service.call("POST", "/v1/tokenizers/gpt2/encode", {"texts": ["Hello, world"]})
            slowest = max(slowest, time.perf_counter() - start)
            time.sleep(0.1)
    return outcome.result(), slowest


def measure(name: str, args: argparse.Namespace, memory_limit: int) -> bool:
    """Prints the case's row, and that with the limit that a refusal asks for. Says whether both kept their limit."""
    case = CASES[name]
    file = made(args.corpus, *case.file)
    flags = ["--api-memory", f"{args.api_memory}MiB"] if args.api_memory else []
    if memory_limit:
        flags += ["--memory-limit", f"{memory_limit // MIB}MiB", "--threads", "8"]
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        with serve(args.binary, Path(folder)) as service:
            for tokenizer, hub in {"gpt2": "openai-community/gpt2", "t5": "google-t5/t5-small"}.items():
                service.call("POST", "/v1/tokenizers", {"name": tokenizer, "hub": hub})
            if case.run is not uploads:
                service.upload("text", file)
        with serve(args.binary, Path(folder), *flags) as service:
            service.call("POST", "/v1/tokenizers/gpt2/encode", {"texts": ["Hello"]})
            # A job's limit covers its worker alone.
            idle_bytes = tree_peak_bytes(service.pid) if memory_limit else 0
            start = time.perf_counter()
            with PeakMemory(service.pid) as memory:
                outcome, slowest = slowest_small_request(service, lambda: case.run(service, file))
            seconds = time.perf_counter() - start
    if memory_limit:
        limit = memory_limit // 2 + WORKER_BYTES + 8 * THREAD_BYTES + case.model_bytes
    else:
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        limit = (args.api_memory * MIB or min(machine // 4, 3072 * MIB)) + SERVER_BYTES
    peak = max(memory.bytes - idle_bytes, 0)
    cells = [f"`{name}`", outcome, f"{seconds:.1f}", f"{peak / 1e6:.0f}", f"{limit / 1e6:.0f}", f"{slowest * 1000:.0f}"]
    print(f"| {' | '.join(cells)} |", flush=True)
    asked = re.search(r"--memory-limit (\d+)MiB", outcome)
    return (not asked or measure(name, args, int(asked[1]) * MIB)) and peak <= limit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that make_corpus.py filled")
    parser.add_argument("--scratch", type=Path, required=True, help="a folder on a real disk, for the server's data")
    parser.add_argument("--api-memory", type=int, default=0, metavar="MIB", help="by default the server's own")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print("| Case | Outcome | Seconds | Peak MB | Limit MB | Slowest small request, ms |\n" + "|---" * 6 + "|")
    kept = [measure(name, args, CASES[name].memory_limit) for name in args.cases or CASES]
    sys.exit(None if all(kept) else "A case went over its limit.")


if __name__ == "__main__":
    main()
