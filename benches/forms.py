"""The benchmark's JSONL files again, as gzip and as Parquet."""

import gzip
import shutil
from pathlib import Path

import pyarrow.json
import pyarrow.parquet


def ensure_form(file: Path) -> None:
    """Makes `file` from the JSONL file of the same stem, unless it exists."""
    if file.exists():
        return
    source, partial = file.with_name(file.name.split(".")[0] + ".jsonl"), file.with_suffix(".partial")
    if file.suffix == ".gz":
        with source.open("rb") as plain, gzip.open(partial, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed)
    else:
        # pyarrow's defaults, as most Parquet files have them.
        table = pyarrow.json.read_json(source, pyarrow.json.ReadOptions(block_size=64 << 20))
        pyarrow.parquet.write_table(table, partial)
    partial.rename(file)
