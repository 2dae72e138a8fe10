"""Measure what cleaning does to text that is known to be good, and how many planted keys `pii` finds."""

import argparse
import ast
import itertools
import json
import random
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import ftfy
import planted_keys
from service import Service, serve

PRESETS = ["default", "web", "code", "ascii_english"]
PARSERS: dict[str, Callable[[str], object]] = {".py": ast.parse, ".json": json.loads}
MAX_FILE_BYTES = 500_000
NUMBERS = itertools.count()

Texts = dict[str, str]


def read_jsonl(file: Path) -> Texts:
    with file.open("rb") as lines:
        return {f"{number}:{row.get('id')}": row["text"] for number, row in enumerate(map(json.loads, lines))}


def installed_files() -> Texts:
    """Python's own library, whose tests are full of odd characters, and the JSON files of the installed packages."""
    library, packages = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib"))
    files = [file for file in library.rglob("*.py") if "site-packages" not in file.parts]
    files += [*library.rglob("*.json"), *packages.rglob("*.json")]
    texts = {}
    for number, file in enumerate(sorted(files)):
        if file.stat().st_size <= MAX_FILE_BYTES and (text := file.read_bytes().decode(errors="replace")).strip():
            texts[f"{number}:{file.name}"] = text
    return texts


def upload(service: Service, texts: Texts) -> str:
    name = f"input-{next(NUMBERS)}"
    body = "".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in texts.items())
    service.open("PUT", f"/v1/corpora/{name}/files/a.jsonl", body.encode())
    return name


def cleaned(service: Service, corpus: str, **clean: object) -> Texts:
    job = service.call("POST", "/v1/jobs?wait=3600", {"corpus": corpus, "clean": clean})
    if job["error"] and job["error"]["code"] == "no_documents":
        return {}
    name = job["id"]
    kept = {row["id"]: row["text"] for row in map(json.loads, service.open("GET", f"/v1/corpora/{name}/export"))}
    service.call("DELETE", f"/v1/corpora/{name}")
    return kept


def parses(id: str, text: str) -> bool:
    try:
        return PARSERS[Path(id).suffix](text) is not NotImplemented
    except (KeyError, SyntaxError, ValueError, RecursionError):
        return False


def measure_presets(service: Service, inputs: dict[str, Texts]) -> list[str]:
    """Prints what each preset does to each input, and returns the files that a safe preset broke."""
    print(
        "| Input | Documents | Preset | Changed | Removed | Files that parsed | No longer parse |\n" + "|---" * 7 + "|"
    )
    faults = []
    for name, texts in inputs.items():
        corpus = upload(service, texts)
        parsed = {id for id, text in texts.items() if parses(id, text)}
        for preset in PRESETS:
            kept = cleaned(service, corpus, preset=preset)
            changed = [id for id, text in kept.items() if text != texts[id]]
            broken = [id for id in changed if id in parsed and not parses(id, kept[id])]
            shares = [f"{count / len(texts):.1%}" for count in (len(changed), len(texts) - len(kept))]
            cells = [name, f"{len(texts):,}", f"`{preset}`", *shares, f"{len(parsed):,}", str(len(broken))]
            print(f"| {' | '.join(cells)} |", flush=True)
            faults += [f"`{preset}` broke {id}" for id in broken if preset in ("default", "code")]
    return faults


def check_repair(service: Service, inputs: dict[str, Texts]) -> list[str]:
    faults = []
    for name, texts in inputs.items():
        kept = cleaned(service, upload(service, texts), steps=[{"repair": {}}])
        changed = [id for id, text in texts.items() if kept.get(id) != text]
        by_ftfy = sum(ftfy.fix_encoding(text) != text for text in texts.values())
        print(f"\n`repair` changes {len(changed)} documents of {name}, and ftfy {by_ftfy}.")
        faults += [f"`repair` changed {id} of {name}" for id in changed]
    return faults


def measure_mojibake(service: Service, ftfy_cases: Path, udhr: Texts) -> None:
    def report(name: str, pairs: list[tuple[str, str]]) -> None:
        texts = {str(number): damaged for number, (damaged, _) in enumerate(pairs)}
        step = {"repair": {"control_characters": False, "terminal_escapes": False, "line_ends": False}}
        kept = cleaned(service, upload(service, texts), steps=[step])
        ours = [kept.get(id) == sound for id, (_, sound) in zip(texts, pairs)]
        theirs = [ftfy.fix_encoding(damaged) == sound for damaged, sound in pairs]
        only_theirs = sum(their and not our for our, their in zip(ours, theirs))
        print(f"| {name} | {len(pairs):,} | {sum(ours):,} | {sum(theirs):,} | {only_theirs} |")

    def misread(word: str) -> str:
        return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in word.encode())

    print("\n| Mojibake | Cases | Right in corpusmill | Right in ftfy | Right only in ftfy |\n" + "|---" * 5 + "|")
    cases = json.loads(ftfy_cases.read_text())
    report("ftfy's own cases", [(case["original"], case.get("fixed-encoding", case["fixed"])) for case in cases])
    words = sorted({word for text in udhr.values() for word in text.split() if not word.isascii() and len(word) < 20})
    words = random.Random(0).sample(words, 10_000)
    words += [word.upper() for word in words]
    report("One word of the UDHR", [(misread(word), word) for word in words])
    report("The same after a sound dash", [(f"Re – {misread(word)}", f"Re – {word}") for word in words])
    report("The same word, undamaged", [(word, word) for word in words])


def measure_keys(service: Service, code: Texts, installed: Texts) -> list[str]:
    documents = [text for id, text in installed.items() if id.endswith(".json") and parses(id, text)]
    planted = planted_keys.plant(code, service.log.read_text(), documents)
    texts = {str(number): key.text for number, key in enumerate(planted)}
    kept = cleaned(service, upload(service, texts), steps=[{"pii": {"emails": False, "ip_addresses": False}}])
    ours = [key.is_gone_from(kept[id]) for id, key in zip(texts, planted)]
    theirs = planted_keys.found_by_detect_secrets(planted)
    print("\n| Kind of key | Planted | Masked by `pii` | Reported by detect-secrets |\n" + "|---" * 4 + "|")
    for kind in [*planted_keys.KINDS, "All"]:
        own = [number for number, key in enumerate(planted) if kind in (key.kind, "All")]
        shares = [f"{sum(found[number] for number in own) / len(own):.1%}" for found in (ours, theirs)]
        print(f"| {kind} | {len(own)} | {' | '.join(shares)} |")
    broken = [key for id, key in zip(texts, planted) if parses(key.file, key.text) and not parses(key.file, kept[id])]
    faults = [f"`pii` broke {key.file}, which had a key of the kind: {key.kind}" for key in broken]
    return faults + ["`pii` found too few keys"] * (sum(ours) < 0.99 * len(ours) or sum(ours) <= sum(theirs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that make_corpus.py filled")
    parser.add_argument("--data", type=Path, required=True, help="the folder of public samples, with the UDHR")
    parser.add_argument("--ftfy-cases", type=Path, required=True, help="test_cases.json of ftfy's sources")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    articles = read_jsonl(args.data / "udhr-parallel/udhr-articles.jsonl")
    articles |= {f"whole {id}": text for id, text in read_jsonl(args.data / "udhr-parallel/udhr.jsonl").items()}
    udhr = {"the UDHR": articles, "the UDHR in capitals": {id: text.upper() for id, text in articles.items()}}
    code, installed = read_jsonl(args.corpus / "code.jsonl"), installed_files()
    others = {
        "`code.jsonl`": code,
        "Python's files": installed,
        "`multi.jsonl`": read_jsonl(args.corpus / "multi.jsonl"),
    }
    with tempfile.TemporaryDirectory() as folder, serve(args.binary, Path(folder)) as service:
        faults = measure_presets(service, others | udhr) + check_repair(service, udhr)
        measure_mojibake(service, args.ftfy_cases, articles)
        faults += measure_keys(service, code, installed)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
