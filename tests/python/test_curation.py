"""Expressions, `filter`, `quantile` and `profile`, with DuckDB as the oracle."""

import json
import math
import random
from urllib.parse import urlencode

import duckdb
import pytest
from conftest import optional

WORDS = ["mit", "MIT", "apache-2.0", "Éclair", "éclair", "İΣ", "a_b", "50%", "x y", "naïve cafe 7", "l1\nl2", "it's"]
PATTERNS = ["m%", "%i%", "_it", "%", "a_b", "%É%", "%l_", "50!%' ESCAPE '!", "%.0"]
REGEXES = [r"^\w+$", r"\d", r"\bcl", r"(?i)mit|Σ", r"\s", r"[^\W]\W", r"1$", r"1.l", r"\p{Greek}"]


def documents(service, corpus, route="documents", **query):
    cursor = ""
    while cursor is not None:
        page = service.call(
            "GET", f"/v1/corpora/{corpus}/{route}?{urlencode({**query, 'limit': 1000, 'cursor': cursor})}"
        )
        yield from page["items"]
        cursor = page["next_cursor"]


def clean(service, corpus, *steps):
    """The kept documents. The ledger must have all the others."""
    result = service.run(corpus=corpus, clean={"steps": steps})["result"]["clean"]
    kept = list(documents(service, result["corpus"]))
    assert len(kept) + len(list(documents(service, result["corpus"], "removed"))) == result["documents_in"]
    return kept


def random_record(rng, number):
    fields = {
        "n": rng.randint(-5, 40),
        "m": rng.randint(1, 12),
        "x": rng.choice([0.1, 0.3, -2.5, 3.0, round(rng.uniform(-9, 9), 3)]),
        "s": rng.choice(WORDS),
        "b": rng.random() < 0.5,
        "day": f"2024-0{rng.randint(1, 3)}-01T{rng.choice(['00', '11'])}:00:00",
        "tags": rng.sample(WORDS, rng.randint(0, 3)),
        "o": {"p": rng.choice([rng.random(), None]), "q": rng.choice(WORDS)},
    }
    fields = {name: None if rng.random() < 0.1 else value for name, value in fields.items() if rng.random() < 0.95}
    return {"id": f"d{number:04}", "text": " ".join(rng.choices(WORDS, k=3)), **fields}


class Expressions:
    """Well-typed expressions. Some brackets are left out, so that the order of operators is tested too."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def quoted(self):
        return "'" + self.rng.choice(WORDS).replace("'", "''") + "'"

    def make(self, kind, depth):
        pick = self.rng.choice
        leaves = {
            "N": ["n", "m", "x", "o.p", "N", "length(tags)", "3", "-2", "0.1", "2.5", "1e1", "0"],
            "S": ["s", "text", "o.q", "tags[1]", "tags[-1]", "id", self.quoted(), self.quoted()],
            "B": ["b", "true", "day >= '2024-02-01'", "day = TIMESTAMP '2024-02-01 11:00:00'", "tags IS NULL"],
        }
        forms = {
            "N": [
                *(f"@N {operator} @N" for operator in "+-*/"),
                *("n % m", "x%2", "n*-1", "- @N", "abs(@N)", "length(@S)", "floor(@N)", "ceil(@N)", "round(x, 1)"),
                *("coalesce(@N, @N)", "least(@N, @N)", "nullif(n, m)", "CAST(x AS INTEGER)", "m::DOUBLE"),
                "CASE WHEN @B THEN @N WHEN @B THEN @N END",
            ],
            "S": [
                *(
                    "upper(@S)",
                    "trim(' ' || @S || chr(160))",
                    "substr(@S, m - 4, n % 5)",
                    "substring(@S, m)",
                    "split_part(@S, ' ', m % 5 - 2)",
                ),
                *("lower(@S)", "@S || @S", "@S || n + 1", "coalesce(@S, @S)", "greatest(@S, @S)"),
                *("CASE @S WHEN @S THEN @S ELSE @S END", r"regexp_extract(@S, '(\w)(.)', 2)"),
            ],
            "B": [
                *(f"@{of} {operator} @{of}" for of in "NS" for operator in ("=", "<>", "<", "<=", ">", ">=", "!=")),
                *("@B AND @B", "@B OR @B", "@B AND @B OR @B", "NOT @B", "@B IS NOT TRUE", "x>-1", "n>=-2"),
                *("@N IS NULL", "@S IS NOT NULL", "@N IS DISTINCT FROM @N", "@N NOT BETWEEN @N AND @N"),
                *("@N BETWEEN @N AND @N", "@N IN (@N, 3, NULL)", "@S NOT IN (@S, @S)", "@N IN (0,1,2,3,4,5,6,7,0.1)"),
                f"@S IN ({', '.join(self.quoted() for _ in range(9))})",
                *(f"@S {like} '{pick(PATTERNS)}'" for like in ("LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE")),
                *(f"regexp_matches(@S, '{pick(REGEXES)}'{options})" for options in ("", "", ", 'i'", ", 's'")),
                *("list_contains(tags, @S)", "list_contains([1, 2, m], n)", "contains(@S, @S)", "text LIKE s || '%'"),
                *(
                    "list_has_any(tags, ['mit', s])",
                    "day::DATE = '2024-02-01'",
                    "starts_with(@S, @S)",
                    "ends_with(@S, @S)",
                ),
            ],
        }
        if depth == 0:
            return pick(leaves[kind])
        first, *rest = pick(forms[kind]).split("@")
        parts = (
            pick(["({})", "({})", "{}"]).format(self.make(part[0], self.rng.randrange(depth))) + part[1:]
            for part in rest
        )
        return first + "".join(parts)


@pytest.fixture(scope="module")
def table(service, tmp_path_factory):
    """The same records in DuckDB, and as the corpora `jsonl`, `parquet` and `csv`."""
    folder, rng = tmp_path_factory.mktemp("table"), random.Random(0)
    (folder / "a.jsonl").write_text("".join(json.dumps(random_record(rng, n)) + "\n" for n in range(200)))
    database = duckdb.connect()
    database.execute(f"CREATE TABLE t AS SELECT * REPLACE (n::BIGINT AS n) FROM '{folder}/a.jsonl' ORDER BY id")
    database.execute(f"COPY t TO '{folder}/a.parquet'")
    database.execute(f"COPY (SELECT * REPLACE (to_json(tags) AS tags, to_json(o) AS o) FROM t) TO '{folder}/a.csv'")
    for form in ("jsonl", "parquet", "csv"):
        service.upload(form, folder / f"a.{form}")
    return database


def comparable(value):
    """JSON has no infinity, and a number that was only copied from a cell is still a string."""
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return {"true": 1.0, "false": 0.0}.get(value, value)


@pytest.mark.parametrize("seed", range(2))
def test_random_expressions_have_duckdbs_values(service, table, seed):
    expressions, expected = Expressions(seed), {}
    while len(expected) < 200:
        source = expressions.make(expressions.rng.choice("BBBNS"), 3)
        try:
            expected[source] = [row[0] for row in table.execute(f"SELECT {source} FROM t").fetchall()]
        except (duckdb.ParserException, duckdb.BinderException, duckdb.ConversionException):
            continue
    fields = {f"e{index}": source for index, source in enumerate(expected)}
    differences = {}
    for form in ("jsonl", "parquet", "csv"):
        kept = clean(service, form, {"set": {"fields": fields}})
        for index, (source, values) in enumerate(expected.items()):
            for document, theirs in zip(kept, values, strict=True):
                if comparable(ours := document["meta"][f"e{index}"]) != comparable(theirs):
                    differences.setdefault(
                        source, f"{source} is {ours!r}, not {theirs!r}, for {document['id']} of {form}"
                    )
    assert not differences, "\n".join(sorted(differences.values(), key=len))


def assert_quantile_agrees(database, kept, field, share, by, side):
    """`kept` has the numbers of rows. Ties may be broken either way, so the values are compared."""
    order = f"PARTITION BY {by or 1} ORDER BY {field} {'DESC' if side == 'keep_top' else 'ASC'}"
    best = f"row_number() OVER ({order}) <= ceil({share} * count(*) OVER (PARTITION BY {by or 1}))"
    select = f"SELECT {by or 1}, {field} FROM t WHERE"
    theirs = database.execute(f"{select} {field} IS NOT NULL QUALIFY {best} ORDER BY ALL").fetchall()
    assert database.execute(f"{select} list_contains(?, rowid) ORDER BY ALL", [kept]).fetchall() == theirs


@pytest.mark.parametrize("seed", range(4))
def test_random_quantiles_keep_what_duckdb_keeps(service, table, seed):
    rng = random.Random(seed)
    field, by = ["n", "x", "o.p", "day"][seed], rng.sample([None, "s", "b", "m % 3"], 4)[seed]
    share, side = rng.choice([0.1, 0.07, 0.5, 0.99]), ["keep_top", "keep_bottom"][seed % 2]
    step = {"quantile": {"field": field, side: share, "by": by, "seed": seed}}
    jsonl, parquet, csv = (
        [int(one["id"][1:]) for one in clean(service, form, step)] for form in ("jsonl", "parquet", "csv")
    )
    assert jsonl == parquet == csv
    assert_quantile_agrees(table, jsonl, field, share, by, side)


REAL = {
    "web-dpk-parquet/filter-test1.parquet": (
        "contents",
        [
            "docq_total_words > 100 AND ibmkenlm_docq_perplex_score < 230",
            "ft_score BETWEEN 0.8 AND 0.95 OR docq_contain_bad_word",
            "extra.length / docq_total_words > 100 AND title NOT ILIKE '%.COM/%html'",
            "date_acquired >= (SELECT median(date_acquired) FROM t)",
            "int_id_column % 3 = 0 OR regexp_matches(text, '\\d{4}\\s')",
        ],
        ("ibmkenlm_docq_perplex_score", "docq_contain_bad_word"),
    ),
    "web-dpk-parquet/enrichment-2.parquet": (
        "text",
        ["e_lid_score >= 0.95 AND length(text) > 900"],
        ("e_lid_score", "lang"),
    ),
    "web-oscar/data.jsonl": (
        "content",
        [
            "metadata.identification.prob > 0.7 AND NOT list_contains(metadata.annotation, 'header')",
            "metadata.annotation IS NULL OR warc_headers.\"warc-target-uri\" LIKE 'http://%'",
            "metadata.sentence_identifications[1].prob > 0.9",
        ],
        ("metadata.identification.prob", "metadata.identification.label"),
    ),
    "web-hplt2-multilingual/sample.jsonl.zst": (
        "text",
        ["lang LIKE '%Cyrl' AND text ILIKE '%В %' OR lang IN ('ell_Grek', 'tur_Latn') AND lower(text) LIKE '%σ %'"],
        ("length(text)", "lang"),
    ),
}


@pytest.mark.parametrize("sample", REAL)
def test_real_files_and_their_csv_keep_what_duckdb_keeps(service, sample, tmp_path):
    file, (text, conditions, (field, by)) = optional("TEST_DATA", sample), REAL[sample]
    database = duckdb.connect()
    database.execute(f"CREATE TABLE t AS SELECT * RENAME ({text} AS text) FROM '{file}'")
    columns = database.execute("DESCRIBE t").fetchall()
    cells = (f"to_json({name}) AS {name}" if kind.startswith("STRUCT") else name for name, kind, *_ in columns)
    database.execute(f"COPY (SELECT {', '.join(cells)} FROM t) TO '{tmp_path}/a.csv'")
    if any("median" in condition for condition in conditions):
        (median,) = database.execute("SELECT median(date_acquired)::VARCHAR FROM t").fetchall()[0]
        conditions = [one.replace("(SELECT median(date_acquired) FROM t)", f"'{median}'") for one in conditions]
    (total,) = database.execute("SELECT count(*) FROM t").fetchall()[0]

    def kept_rows(corpus, step):
        cleaned = service.run(corpus=corpus, clean={"steps": [step]})["result"]["clean"]["corpus"]
        removed = {entry["position"] for entry in documents(service, cleaned, "removed")}
        assert service.call("GET", f"/v1/corpora/{cleaned}")["documents"] == total - len(removed)
        return [row for row in range(total) if row not in removed]

    ranked = []
    for corpus, source in ((file.name, file), (f"{file.name}.csv", tmp_path / "a.csv")):
        service.upload(corpus, source)
        for condition in conditions:
            theirs = [
                row[0] for row in database.execute(f"SELECT rowid FROM t WHERE {condition} ORDER BY 1").fetchall()
            ]
            assert 0 < len(theirs) < total, condition
            assert kept_rows(corpus, {"filter": {"where": condition}}) == theirs, (corpus, condition)
            assert [one["position"] for one in documents(service, corpus, where=condition)] == theirs
        ranked.append(kept_rows(corpus, {"quantile": {"field": field, "keep_top": 0.1, "by": by}}))
    assert ranked[0] == ranked[1]
    assert_quantile_agrees(database, ranked[0], field, 0.1, by, "keep_top")


def test_a_profile_has_duckdbs_figures(service, table):
    percents = {"min": 0, "p1": 0.01, "p10": 0.1, "p25": 0.25, "p50": 0.5, "p95": 0.95, "max": 1}
    profiles = [service.run(corpus=form, profile={"by": "b"})["result"]["profile"] for form in ("jsonl", "csv")]
    for profile in profiles:
        assert len(profile["groups"]) == 3
        for group in (profile, *profile["groups"]):
            rows = f"FROM t WHERE b IS NOT DISTINCT FROM {json.dumps(group['value'])}" if "value" in group else "FROM t"
            fields = {field["name"]: field for field in group["fields"]}
            for name in ("n", "x"):
                query = f"SELECT count({name}), count(DISTINCT {name}), avg({name}), quantile_disc({name}, {[*percents.values()]}) {rows}"
                present, distinct, mean, quantiles = table.execute(query).fetchall()[0]
                field = fields[name]
                assert (field["type"], field["documents"], field["distinct"]) == ("number", present, distinct)
                assert [field["quantiles"][percent] for percent in percents] == quantiles
                assert field["quantiles"]["mean"] == pytest.approx(mean)
            commonest = table.execute(
                f"SELECT s, count(s) c {rows} GROUP BY s HAVING c > 0 ORDER BY c DESC, s LIMIT 10"
            )
            assert [(top["value"], top["documents"]) for top in fields["s"]["top_values"]] == commonest.fetchall()


def test_signals_are_the_values_that_the_filters_judge_by(service):
    service.upload("pages", optional("TEST_DATA", "web-fullpage-boilerplate/pages.jsonl"))
    signals = [document["meta"]["signals"] for document in clean(service, "pages", {"signals": {}})]
    names = {
        "too_few_words": "words",
        "short_words": "mean_word_length",
        "long_words": "mean_word_length",
        "few_alphabetic_words": "alphabetic_words",
        "few_stop_words": "stop_words",
        "few_punctuated_lines": "punctuated_lines",
        "too_few_sentences": "sentences",
        "fineweb repeated_line_chars": "fineweb_repeated_line_chars",
    }
    checked = set()
    for step in ("gopher_quality", "gopher_repetition", "c4", "fineweb"):
        cleaned = service.run(corpus="pages", clean={"steps": [{step: {}}]})["result"]["clean"]["corpus"]
        for entry in documents(service, cleaned, "removed"):
            name = names.get(f"{step} {entry['reason']}", names.get(entry["reason"], entry["reason"]))
            value = signals[entry["position"]][name]
            assert value > 0 if entry["value"] is None else value == entry["value"], entry
            checked.add(name)
    assert len(checked) >= 8, checked
