"""Score `extract` and its peers on the labelled pages, and print a table.

The shipped weights were fitted on four fifths of the sites, so `extract` is judged on the other fifth.
"""

import argparse
import json
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import xxhash
import zstandard
from service import Service, serve

Page = dict[str, Any]
Pairs = list[tuple[str, str]]


def read_pages(data: Path, name: str) -> list[Page]:
    with zstandard.open(data / name / "pages.jsonl.zst", "rt", encoding="utf-8", newline="\n") as lines:
        return [json.loads(line) for line in lines]


def is_held_out(page: Page) -> bool:
    """The first fold of `examples/fit_extractor`."""
    host = page["url"].split("/")[2] if page.get("url") else page["id"]
    return xxhash.xxh3_64_intdigest(host.removeprefix("www.").encode()) % 5 == 0


def overlap(output: Iterable[object], gold: Iterable[object]) -> tuple[int, int, int]:
    ours, theirs = Counter(output), Counter(gold)
    return ours.total(), theirs.total(), (ours & theirs).total()


def word_f1(pairs: Pairs) -> float:
    counts = (overlap(*(re.findall(r"\w+", text.lower()) for text in pair)) for pair in pairs)
    return statistics.mean(2 * common / (ours + gold) if ours + gold else 1 for ours, gold, common in counts)


def shingle_f1(pairs: Pairs) -> float:
    def shingles(text: str) -> Iterable[object]:
        words = re.findall(r"\w+", text)
        return zip(words, words[1:], words[2:], words[3:])

    counts = [overlap(*map(shingles, pair)) for pair in pairs]
    precision, recall = (statistics.mean(page[2] / page[side] for page in counts if page[side]) for side in (0, 1))
    return statistics.harmonic_mean([precision, recall])


SCORES: dict[str, Callable[[Pairs], float]] = {"html-wcxb": word_f1, "html-aeb": shingle_f1}


def ours(service: Service, name: str, pages: list[Page]) -> list[str]:
    lines = (json.dumps({"id": str(index), "text": page["html"]}) + "\n" for index, page in enumerate(pages))
    service.open("PUT", f"/v1/corpora/{name}/files/pages.jsonl", "".join(lines).encode())
    job = service.run(corpus=name, clean={"steps": [{"extract": {}}]})
    records = map(json.loads, service.open("GET", f"/v1/corpora/{job['id']}/export"))
    texts = {int(record["id"]): record["text"] for record in records}
    return [texts.get(index, "") for index in range(len(pages))]


def with_trafilatura(html: str) -> str:
    import trafilatura

    return trafilatura.extract(html, include_comments=False) or ""


def with_resiliparse(html: str) -> str:
    from resiliparse.extract.html2text import extract_plain_text

    return extract_plain_text(html, main_content=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True, help="the folder that has html-wcxb and html-aeb")
    args = parser.parse_args()
    print("| Pages | Number | `extract` | trafilatura | resiliparse |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder, serve(args.binary, Path(folder)) as service:
        for name, score in SCORES.items():
            pages = read_pages(args.data, name)
            peers = ([peer(page["html"]) for page in pages] for peer in (with_trafilatura, with_resiliparse))
            outputs = [ours(service, name, pages), *peers]
            for label, is_scored in (("held out", is_held_out), ("all, with those fitted on", bool)):
                pairs = [[(text, p["gold"]) for text, p in zip(texts, pages) if is_scored(p)] for texts in outputs]
                cells = " | ".join(f"{score(side):.3f}" for side in pairs)
                print(f"| {name}, {label} | {len(pairs[0])} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
