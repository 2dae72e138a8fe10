"""The benchmark's JSONL files again, as gzip and as Parquet, and the web text and pages."""

import gzip
import io
import itertools
import json
import os
import random
import shutil
from pathlib import Path

import pyarrow.parquet
import synthetic
from extraction import SCORES, read_pages
from warcio import StatusAndHeaders, WARCWriter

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


def write_pages(file: Path) -> bool:
    """The labelled pages under $TEST_DATA, as JSONL or as a crawl."""
    data = Path(os.environ.get("TEST_DATA", "/nonexistent"))
    if not data.exists():
        return False
    pages = [page for name in SCORES for page in read_pages(data, name)]
    if file.suffix == ".jsonl":
        file.write_text("".join(json.dumps({"text": page["html"], "url": page.get("url")}) + "\n" for page in pages))
        return True
    with file.open("wb") as out:
        writer = WARCWriter(out)
        for page in pages:
            headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html; charset=utf-8")], "HTTP/1.1")
            body = io.BytesIO(page["html"].encode())
            writer.write_record(
                writer.create_warc_record(page.get("url") or "", "response", body, http_headers=headers)
            )
    return True


def write_domains(file: Path, count: int) -> None:
    """Random domains, of about the length that those of UT1's lists have."""
    rng = random.Random(0)
    with file.open("w") as out:
        out.writelines(
            f"{rng.randbytes(rng.randint(4, 12)).hex()}.{rng.choice(['com', 'net', 'blogspot.com'])}\n"
            for _ in range(count)
        )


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
    if file.name.startswith("pages."):
        return write_pages(file)
    source, partial = file.with_name(file.name.split(".")[0] + ".jsonl"), file.with_suffix(".partial")
    shape, _, size = file.stem.partition("-")
    if shape in (*synthetic.SHAPES, "scored"):
        synthetic.write(partial, shape, int(size))
    elif shape == "domains":
        write_domains(partial, int(size))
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
