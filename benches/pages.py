"""Time each page of the dashboard, on a server with a million documents and a thousand jobs."""

import argparse
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from service import Service, serve

DOCUMENTS = 1_000_000
JOBS = 1000


def write_corpus(source: Path, file: Path) -> None:
    """Each document has 60 words. Of each ten, one is a copy, one is damaged and four score too low."""
    rng = random.Random(0)
    with source.open() as lines:
        words = [word for _ in range(300) for word in json.loads(next(lines))["text"].split() if len(word) < 20]
    with file.open("w") as out:
        text = ""
        for number in range(DOCUMENTS):
            if number % 10 != 9:
                text = " ".join(rng.choices(words, k=60)) + (" cafÃ©" if number % 10 == 7 else "")
            record = {"id": f"doc-{number}", "score": number % 10 + rng.random(), "host": rng.choice("abc")}
            out.write(json.dumps({**record, "text": text}) + "\n")


def fill(service: Service, file: Path) -> str:
    service.upload("web", file)
    steps = [{"repair": {}}, {"filter": {"where": "score >= 4"}}, {"exact_dedup": {}}]
    spec = {"clean": {"steps": steps}, "profile": {}, "train": {"vocab_size": 8192}, "evaluate": {}, "pack": {}}
    job = service.run(corpus="web", output="clean", **spec)
    service.open("PUT", "/v1/corpora/tiny/files/a.txt", b"Some text.")
    for number in range(JOBS - 1):
        service.run(
            corpus="tiny", output=f"shard-{number}", labels={"part": str(number % 7)}, clean={"steps": steps[:1]}
        )
    return str(job["id"])


def seconds(service: Service, path: str) -> tuple[float, float]:
    """Returns the time of the slowest answer, and that of all. A search may go on in further requests."""
    times = []
    while path:
        started = time.perf_counter()
        with service.open("GET", path) as answer:
            answer.read()
        times.append(time.perf_counter() - started)
        path = answer.headers.get("Refresh", "").removeprefix("0; url=")
    return max(times), sum(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "corpus", "scratch"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args, server_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        write_corpus(args.corpus / "en.jsonl", file := Path(folder, "web.jsonl"))
        with serve(args.binary, Path(folder, "data"), *server_flags) as service:
            job = fill(service, file)
            paths = ["/", "/?page=20", "/?search=shard-99", "/?label=part=3", f"/ui/jobs/{job}"]
            paths += ["/ui/compare?job=clean&job=shard-1", "/ui/corpora", "/ui/corpora/web", "/ui/corpora/clean"]
            queries = ["", "?search=nowhere-at-all", "?where=score%3E11", "?sample=20", "?sample=20&where=score%3E5"]
            paths += [f"/ui/corpora/web/documents{query}" for query in [*queries, "/999999"]]
            paths += [f"/ui/corpora/clean/find?id=doc-{number}" for number in (999996, 999997, 999999, "none")]
            paths += [f"/ui/corpora/clean/{end}" for end in ("removed", "removed?reason=none", "changed")]
            paths += ["/ui/datasets/clean", "/ui/datasets/clean?position=20000", "/ui/playground"]
            print("| Page | Slowest answer, ms | Whole search, median ms |\n|---|---|---|")
            for path in paths:
                slowest, whole = zip(*(seconds(service, path) for _ in range(3)), strict=True)
                print(f"| `{path}` | {1000 * max(slowest):.0f} | {1000 * statistics.median(whole):.0f} |")


if __name__ == "__main__":
    main()
