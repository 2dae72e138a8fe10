"""Every public sample gives the documents that an independent reader finds in it."""

import csv
import datetime
import decimal
import gzip
import io
import itertools
import json
import re
from urllib.parse import quote, urlencode

import datasets
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import zstandard
from conftest import optional

NUMBERS = itertools.count()


def send(service, name, body, **options):
    """The upload's answer, and the records that the corpus then exports."""
    corpus = f"format-{next(NUMBERS)}"
    file = json.load(service.open("PUT", f"/v1/corpora/{corpus}/files/{quote(name)}?{urlencode(options)}", body))
    return file | {"corpus": corpus}, [json.loads(line) for line in service.open("GET", f"/v1/corpora/{corpus}/export")]


def upload(service, path, **options):
    return send(service, path.name, path.read_bytes(), **options)


def texts(records):
    return [record["text"] for record in records]


def samples(*patterns):
    found = sorted(path for pattern in patterns for path in optional("TEST_DATA").glob(pattern))
    assert found
    return found


def decompressed(path):
    opener = {".gz": gzip.open, ".zst": zstandard.open}.get(path.suffix, open)
    with opener(path, "rb") as file:
        return file.read()


def test_jsonl_with_its_metadata(service):
    for path in samples("*/*.jsonl", "*/*.jsonl.*", "*/*.json.gz"):
        expected = [json.loads(line) for line in decompressed(path).splitlines() if line.strip()]
        field = next(field for field in ("text", "content", "html") if field in expected[0])
        file, records = upload(service, path, **({"text_field": field} if field == "html" else {}))
        assert (file["documents"], file["skipped"]["count"], file["warnings"]) == (len(expected), 0, []), path
        for line, (record, source) in enumerate(zip(records, expected, strict=True), 1):
            text = source.pop(field)
            assert record == source | {"text": text, "id": str(source.get("id", f"{path.name}:{line}"))}, path


def test_parquet(service):
    for path in samples("*/*.parquet"):
        table = pq.read_table(path)
        strings = [field.name for field in table.schema if field.type in (pa.string(), pa.large_string(), pa.binary())]
        if not strings:
            with pytest.raises(RuntimeError, match="holds List.*not strings"):
                upload(service, path, text_field="utf8_list")
            continue
        usual = [name for name in strings if name in ("text", "contents")]
        values = table[(usual or strings)[0]].to_pylist()
        file, records = upload(service, path, **({} if usual else {"text_field": strings[0]}))
        assert texts(records) == [v.decode() if isinstance(v, bytes) else v for v in values if v is not None], path
        assert [skip["line"] for skip in file["skipped"]["examples"]] == [
            n for n, v in enumerate(values, 1) if v is None
        ]
        assert len(records[0]) == table.num_columns + ("id" not in map(str.lower, table.column_names)), path


def test_csv_spectrum(service):
    for path in samples("format-csv-spectrum/csvs/*.csv"):
        rows = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
        for column in rows[0]:
            _, records = upload(service, path, text_field=column)
            assert [{column: record.pop("text")} | record for record in records] == [
                row | {"id": record["id"]} for row, record in zip(rows, records, strict=True)
            ], path


def test_other_tables(service):
    for path in samples("format-parquet/*.csv"):
        rows = [{name.strip(): cell for name, cell in row.items()} for row in csv.DictReader(path.open(newline=""))]
        assert texts(upload(service, path, text_field="c_customer_id")[1]) == [row["c_customer_id"] for row in rows]
    for path in samples("*/*.tsv"):
        rows = list(csv.reader(path.open(newline=""), delimiter="\t"))
        file, records = upload(service, path, columns=",".join(["text", "morphemes", "kind"][: len(rows[0])]))
        assert [list(record.values())[1:] for record in records] == rows and not file["warnings"], path
        with pytest.raises(RuntimeError, match="`columns`"):
            upload(service, path)


def test_json_strings(service):
    for path in samples("format-json-strings/*.json"):
        raw, value = path.read_bytes().strip(), json.loads(path.read_bytes())
        expected = value if isinstance(value, list) else [value]
        assert texts(upload(service, path)[1]) == expected, path
        line = b'{"text": %s}' % (raw[1:-1] if isinstance(value, list) else raw)
        assert texts(send(service, "a.jsonl", line)[1]) == expected, path


def test_plain_text(service):
    for path in samples("gibberish-*/**/*.txt"):
        try:
            expected, options = path.read_text("utf-8-sig"), {}
        except UnicodeDecodeError:
            with pytest.raises(RuntimeError, match="`encoding`"):
                upload(service, path)
            # Python leaves five bytes of Windows-1252 undefined, which the web's standard maps to themselves.
            expected = "".join(c.encode("latin-1").decode("cp1252", "ignore") or c for c in path.read_text("latin-1"))
            options = {"encoding": "windows-1252"}
        assert texts(upload(service, path, **options)[1]) == [expected], path


def test_wet(service):
    for path in samples("*/*.wet", "*/*.wet.gz", "*/*.warc.txt"):
        parts = [
            re.split(rb"\r?\n\r?\n", part, maxsplit=1) for part in re.split(rb"(?m)^WARC/1.0", decompressed(path))[1:]
        ]
        expected = [body.decode().rstrip() for head, body in parts if b"WARC-Type: conversion" in head]
        records = upload(service, path)[1]
        assert [text.rstrip() for text in texts(records)] == expected and all("url" in record for record in records), (
            path
        )


ROWS = [
    {"id": "a", "text": "é\n😀", "n": 1, "score": 0.5, "tags": ["x"], "meta": {"ok": True, "lang": "fr"}},
    {"id": "b", "text": "", "n": None, "score": 2.0, "tags": [], "meta": None},
]


def test_what_pyarrow_and_datasets_write_is_read(service, tmp_path):
    table = pa.Table.from_pylist(ROWS)
    for codec, version in itertools.product(["none", "snappy", "gzip", "brotli", "lz4", "zstd"], ["1.0", "2.0"]):
        pq.write_table(
            table,
            tmp_path / f"{codec}{version}.parquet",
            compression=codec,
            data_page_version=version,
            write_page_checksum=True,
        )
    for codec in ["uncompressed", "lz4", "zstd"]:
        pyarrow.feather.write_feather(table, tmp_path / f"{codec}.feather", compression=codec)
    datasets.Dataset.from_list(ROWS).save_to_disk(tmp_path / "saved")
    for path in [*tmp_path.glob("*.*"), *tmp_path.glob("saved/*.arrow")]:
        file, records = upload(service, path)
        assert (records, file["warnings"]) == (ROWS, []), path


def test_the_parquet_export_opens_in_pyarrow(service):
    file, _ = send(service, "a.json", json.dumps(ROWS).encode())
    exported = service.open("GET", f"/v1/corpora/{file['corpus']}/export?format=parquet").read()
    assert pq.read_table(io.BytesIO(exported)).to_pylist() == ROWS


def test_real_metadata_survives_the_parquet_export(service):
    for path in samples("web-oscar/*.jsonl", "web-hplt2*/*.zst", "web-dolma/*.json*", "web-dpk-parquet/*.parquet"):
        file, records = upload(service, path)
        table = pq.read_table(
            io.BytesIO(service.open("GET", f"/v1/corpora/{file['corpus']}/export?format=parquet").read())
        )
        for row, record in zip(table.to_pylist(), records, strict=True):
            assert_same_value(row, record)


def assert_same_value(exported, original):
    if isinstance(exported, dict):
        assert exported.keys() >= original.keys()
        for key, value in exported.items():
            assert_same_value(value, original.get(key))
    elif isinstance(exported, list):
        for pair in zip(exported, original, strict=True):
            assert_same_value(*pair)
    else:
        assert exported == original or json.loads(exported) == original


def test_sparks_timestamps_keep_their_year(service, tmp_path):
    table = pa.table({"text": ["a"], "until": [datetime.datetime(9999, 12, 31)]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert upload(service, tmp_path / "a.parquet")[1][0]["until"] == "9999-12-31T00:00:00"


def test_nested_96_bit_times_keep_their_year_or_their_nanoseconds(service, tmp_path):
    far = datetime.datetime(9999, 12, 31)
    columns = {
        "text": ["a"],
        "valid": [{"n": 1, "until": far}],
        "seen": [[far]],
        "by_name": pa.array([[("x", far)]], pa.map_(pa.string(), pa.timestamp("us"))),
        "exact": pa.array([1_000_000_123], pa.timestamp("ns")),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    file, [record] = upload(service, tmp_path / "a.parquet")
    assert {record["valid"]["until"], record["seen"][0], record["by_name"]["x"]} == {far.isoformat()}
    assert (record["exact"], file["warnings"]) == ("1970-01-01T00:00:01.000000123", [])


@pytest.mark.parametrize("int96", [False, True])
def test_a_time_beyond_the_calendar_is_kept_as_a_number_and_counted(service, tmp_path, int96):
    beyond = 9_089_380_393_200_000_000
    times = pa.array([0, beyond, 0], pa.timestamp("us"))
    table = pa.table(
        {"text": list("abc"), "at": times, "day": pa.array([[0], [0], [2**31 - 1]], pa.list_(pa.date32()))}
    )
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=int96, store_schema=False)
    file, records = upload(service, tmp_path / "a.parquet")
    assert [record["at"] for record in records] == ["1970-01-01T00:00:00", beyond, "1970-01-01T00:00:00"]
    assert records[2]["day"] == [2**31 - 1] and "In 2 of 3 documents, a date or time" in file["warnings"][0]


def test_the_parquet_export_rounds_no_number(service, tmp_path):
    wide = decimal.Decimal("12345678901234567890.123456789012345678")
    columns = {"text": ["a"], "wide": [wide], "narrow": [decimal.Decimal("1.50")], "score": [0.1 + 0.2]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    corpus = upload(service, tmp_path / "a.parquet")[0]["corpus"]
    exported = service.open("GET", f"/v1/corpora/{corpus}/export?format=parquet").read()
    [row] = pq.read_table(io.BytesIO(exported)).to_pylist()
    assert (row["wide"], row["narrow"], row["score"]) == (str(wide), 1.5, 0.1 + 0.2)


def test_the_export_has_one_line_for_each_document_however_lines_are_split(service):
    record = {"id": "a\u2028", "text": "b\u2029c\x85", "note\u2028": ["d\u2028"]}
    corpus = send(service, "a.jsonl", json.dumps(record, ensure_ascii=False).encode())[0]["corpus"]
    [line] = service.open("GET", f"/v1/corpora/{corpus}/export").read().decode().splitlines()
    assert json.loads(line) == record
