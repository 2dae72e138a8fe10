"""Write a few well-formed inputs for each target, into fuzz/corpus."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile
from pathlib import Path

RECORDS = b'{"id": 1, "text": "one \\ud83d", "a": {"b": "x"}, "n": NaN}\r\n{"Text": "two"}\n'
PROSE = """Title\n=====\nContents..........7\n- - - - - - - -\n```\n/**********/\n```\ncafÃ© donâ€™t \x1b[31m [edit] it's 12345
Write to a@b.org, 10.1.2.3 or +1 555 010 0199. Привет, мир! 你好，世界。 น้ำ e\u0301 😀 HTTPServer\r\n""".encode()


def archives() -> list[bytes]:
    tar, zip = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as archive:
        member = tarfile.TarInfo("a/b.jsonl")
        member.size = len(RECORDS)
        archive.addfile(member, io.BytesIO(RECORDS))
    with zipfile.ZipFile(zip, "w") as members:
        members.writestr("a.jsonl", RECORDS)
        members.writestr("b.txt.gz", gzip.compress(PROSE), zipfile.ZIP_DEFLATED)
    return [
        tar.getvalue()[:2048],
        zip.getvalue(),
        gzip.compress(RECORDS) * 2,
        bz2.compress(RECORDS),
        lzma.compress(RECORDS),
    ]


def tokenizers() -> list[bytes]:
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    vocab = {token: id for id, token in enumerate(["<s>", "a", "b", "c", "Ġ", "ab", "abc", "Ġa", "##b"])}
    stand_ins = [chr(code) for code in (*range(33, 127), *range(161, 173), *range(174, 324))]
    whole = {token: id for id, token in enumerate(dict.fromkeys([*vocab, *stand_ins]))}
    merges = [["a", "b"], ["ab", "c"], ["Ġ", "a"]]
    models = [
        *({"type": "BPE", "vocab": tokens, "merges": merges} for tokens in (vocab, whole)),
        *({"type": "Unigram", "unk_id": 0, "vocab": [[token, -2.5] for token in tokens]} for tokens in (vocab, whole)),
        {
            "type": "WordPiece",
            "vocab": vocab,
            "unk_token": "<s>",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 9,
        },
    ]
    parts = {
        "added_tokens": [{"id": 0, "content": "<s>", "special": True, **flags}],
        "pre_tokenizer": level,
        "decoder": level,
    }
    return [
        json.dumps({**parts, "model": model}, ensure_ascii=False, separators=(",", ":")).encode() + b"\0ab abc<s> a"
        for model in models
    ]


PAGE = b"""<!doctype html><meta charset=gbk><title>T</title><nav><a href=#a>Home</a></nav><h1>Head</h1><p>Some <b>text,
10<sup>6</sup><br><br><ol start=2><li>a<pre class=lang-c><span class=ln>1</span>  b</pre></ol><blockquote><code>c</code>
<table><tr><th>a<td colspan=2>b</table><script type="math/tex; mode=display">x</script><img class=latex alt=y>
<span hidden><math><mfrac><mi>a</mi><msup><mn>1</mn><mo>+</mo></msup></mfrac></math></span><svg><template>"""


def crawls() -> list[bytes]:
    packed = gzip.compress(PAGE)
    messages = [
        b"\r\n" + PAGE,
        b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed),
        b"Content-Encoding: deflate\r\n\r\n" + packed[10:-8],
        b"Content-Encoding: br\r\n\r\n\x30\x00\x10<p>a\x03",
    ]
    blocks = [b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n" + message for message in messages]
    record = b"WARC/1.0\r\nWARC-Type: %s\r\nWARC-Target-URI: <a>\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n"
    return [record % (b"warcinfo", 1, b"a") + record % (b"response", len(block), block) for block in blocks]


def classifiers() -> list[bytes]:
    """fastText models of one dimension, with each loss, as floats and quantized."""
    entries = [(b"a", 0), (b"__label__x", 1), (b"__label__y", 1)]
    words = struct.pack("<3i2q", 3, 1, 2, 9, -1) + b"".join(
        word + struct.pack("<xqb", 5, kind) for word, kind in entries
    )

    def floats(rows: int) -> bytes:
        return struct.pack(f"<b2q{rows}f", 0, rows, 1, *range(rows))

    def codes(rows: int) -> bytes:
        return struct.pack(f"<2b2qi{rows}b4i256f", 1, 0, rows, 1, rows, *range(rows), 1, 1, 1, 1, *range(256))

    return [
        struct.pack("<14id", 793712314, 12, 1, 5, 5, 1, 5, 2, loss, 3, 4, 1, 3, 100, 0) + words + matrix(5) + matrix(2)
        for loss in range(1, 5)
        for matrix in (floats, codes)
    ]


SEEDS = {
    "warc": crawls(),
    "json": [RECORDS, b'[{"text": "a"}, {"content": "b"}]', b'{"data": [{"text": "a"}]}'],
    "table": [b'id,text\r\n1,"a ""b""\nc"\r\n', b"sep=;\ntitle\n\nb;text\n1;x\n", b"id\ttext\n1\ta\n"],
    "text": [PROSE, b"a<|>b\n\nc", b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 3\r\n\r\nabc\r\n\r\n" * 2],
    "container": archives(),
    "clean": [PROSE, PROSE * 5],
    "split": [PROSE],
}
EXPRESSIONS = [
    b"n * 0.1 >= x AND s IN ('a', 'b') OR NOT l[1] BETWEEN 1 AND 2",
    b"CASE WHEN o.k > DATE '2024-01-01' THEN lower(text) || id ELSE round(x, 2)::VARCHAR END",
    b"text ILIKE '%a_' ESCAPE '!' AND regexp_matches(s, '\\w+', 'i') AND list_contains([1, n], 2)",
]


def main() -> None:
    chosen = {name: [bytes([choice]) + seed for seed in seeds for choice in range(12)] for name, seeds in SEEDS.items()}
    plain = {"tokenizer": tokenizers(), "expression": EXPRESSIONS, "extract": [PAGE], "fasttext": classifiers()}
    for name, seeds in {**chosen, **plain}.items():
        folder = Path(__file__).with_name("corpus") / name
        folder.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds):
            (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
