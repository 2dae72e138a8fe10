"""The benchmark's JSONL files again, as gzip and as Parquet, and the web text for the filters."""

import gzip
import itertools
import json
import os
import random
import shutil
from pathlib import Path

import pyarrow.parquet
import synthetic

C4_BYTES = 15_000_000


def repeat_c4(file: Path) -> bool:
    """The samples under $TEST_DATA/web-c4-*, over and over."""
    samples = sorted(Path(os.environ.get("TEST_DATA", "/nonexistent")).glob("web-c4-*/*.json*"))
    raw = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in samples)
    texts = [json.loads(line)["text"] for sample in raw for line in sample.splitlines()]
    if texts:
        rounds = round(C4_BYTES / sum(len(text.encode()) for text in texts))
        file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts) * rounds)
    return bool(texts)


def sample(source: Path, file: Path, size: int) -> None:
    """The first lines of a seeded shuffle, so that a larger sample holds a smaller."""
    lines = source.read_bytes().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    with file.open("wb") as out:
        out.writelines(itertools.takewhile(lambda _: out.tell() < size, lines))


def ensure_form(file: Path) -> bool:
    """Makes `file` by its name, unless it exists. Says whether it could."""
    if file.exists():
        return True
    if file.stem == "c4":
        return repeat_c4(file)
    source, partial = file.with_name(file.name.split(".")[0] + ".jsonl"), file.with_suffix(".partial")
    shape, _, size = file.stem.partition("-")
    if shape in (*synthetic.SHAPES, "scored"):
        synthetic.write(partial, shape, int(size))
    elif shape == "sample":
        sample(file.with_name("large.jsonl"), partial, int(size) * 10**6)
    elif file.suffix == ".parts":
        rows, cores = source.read_bytes().splitlines(keepends=True), len(os.sched_getaffinity(0))
        partial.mkdir(exist_ok=True)
        for core in range(cores):
            (partial / f"{core}.jsonl.gz").write_bytes(gzip.compress(b"".join(rows[core::cores]), 1))
    elif file.suffix == ".gz":
        with source.open("rb") as plain, gzip.open(partial, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed)
    else:
        # By default pyarrow closes a page only after 1,024 values, however long they are.
        batch_size = 16 if ".small-pages." in file.name else None
        with source.open("rb") as lines:
            pyarrow.parquet.write_table(
                pyarrow.Table.from_pylist([json.loads(line) for line in lines]), partial, write_batch_size=batch_size
            )
    partial.rename(file)
    return True
