"""Seeded corpora that are hard for cleaning by their size or their shape."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path

# The condition on which `filter` and its peer are timed. It keeps most of mix.jsonl, so both have much to write.
FILTER = "source NOT LIKE 'help-%'"
WORDS = [f"w{number:x}" for number in range(50_000)]


def short(documents: int) -> Iterator[list[str]]:
    """Twenty words each. One in ten is an earlier one with a word added."""
    rng, recent = random.Random(0), [WORDS[:20]] * 10_000
    for _ in range(documents):
        slot = rng.randrange(len(recent))
        if rng.random() < 0.1:
            yield [*recent[slot], rng.choice(WORDS)]
        else:
            recent[slot] = rng.choices(WORDS, k=20)
            yield recent[slot]


def copies(documents: int) -> Iterator[list[str]]:
    """One page of 500 words, with one changed in each copy."""
    page = random.Random(0).choices(WORDS, k=500)
    for number in range(documents):
        yield [*page[: number % 500], f"x{number}", *page[number % 500 + 1 :]]


def templated(documents: int) -> Iterator[list[str]]:
    """400 shared words and 100 of their own: one component, in which no two are alike enough."""
    rng = random.Random(0)
    header = rng.choices(WORDS, k=400)
    for _ in range(documents):
        yield header + rng.choices(WORDS, k=100)


SHAPES: dict[str, Callable[[int], Iterator[list[str]]]] = {"short": short, "copies": copies, "templated": templated}


def scored(documents: int) -> Iterator[dict[str, object]]:
    """Short documents with a score, of which half are in one language and the rest in 99 others."""
    rng = random.Random(0)
    for words in short(documents):
        language = f"l{rng.choice([0, rng.randrange(1, 100)])}"
        yield {"text": " ".join(words), "score": round(rng.gauss(2.5, 1), 4), "language": language}


def write(file: Path, shape: str, documents: int) -> None:
    records = (
        scored(documents) if shape == "scored" else ({"text": " ".join(words)} for words in SHAPES[shape](documents))
    )
    with file.open("w") as out:
        out.writelines(json.dumps(record) + "\n" for record in records)
