"""Every metric, computed again from Hugging Face's library, and our trainers against its."""

import json
import math
import random
from collections import Counter

import numpy as np
import pytest
import regex
import zstandard
from conftest import optional
from helpers import assert_same_ids, download
from pytest import approx
from tokenizers import Tokenizer, models, trainers
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoTokenizer


def upload(service, name, records):
    service.open("PUT", f"/v1/corpora/{name}/files/a", "".join(json.dumps(r) + "\n" for r in records).encode())


def library(service, name):
    loaded = Tokenizer.from_str(json.dumps(service.call("GET", f"/v1/tokenizers/{name}/files/tokenizer.json")))
    loaded.encode_special_tokens = True
    return loaded


def ids_of(tokenizer, texts):
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def figures(tokenizer, texts):
    seen = Counter(id for ids in ids_of(tokenizer, texts) for id in ids)
    tokens, text = seen.total(), "".join(texts)
    renyi = math.log2(sum((n / tokens) ** 2.5 for n in seen.values())) / -1.5
    return {
        "documents": len(texts),
        "tokens": tokens,
        "bytes_per_token": len(text.encode()) / tokens,
        "chars_per_token": len(text) / tokens,
        "fertility": tokens / sum(len(regex.findall(r"\P{White_Space}+", text)) for text in texts),
        "renyi_efficiency": renyi / math.log2(len(seen)) if len(seen) > 1 else None,
        "vocabulary_use": len(seen) / tokenizer.get_vocab_size(),
        "unknown_rate": seen[tokenizer.token_to_id("[UNK]")] / tokens,
    }


def assert_has(row, expected):
    for key, value in expected.items():
        assert row[key] == (None if value is None else approx(value, rel=1e-9)), key


def prose(language, characters):
    with zstandard.open(
        next(optional("TEST_DATA", f"prose-{language}").glob("*.zst")), "rt", encoding="utf-8"
    ) as lines:
        texts = [json.loads(line)["text"] for line in lines]
    random.Random(0).shuffle(texts)
    return texts[: int(np.searchsorted(np.cumsum([len(text) for text in texts]), characters))]


@pytest.fixture(scope="module")
def novels(service):
    """Uploaded as `novels`, and another part of them as `unseen`."""
    texts = prose("en", 700_000)
    upload(service, "novels", [{"text": text} for text in texts[20:]])
    upload(service, "unseen", [{"text": text} for text in texts[:20]])
    return texts[20:], texts[:20]


@pytest.fixture(scope="module")
def four(service, novels, gpt2):
    """A tokenizer of each kind."""
    kinds = {"uni": {"algorithm": "unigram"}, "wp": {"algorithm": "wordpiece"}}
    for name, kind in {**kinds, "classic": {"algorithm": "wordpiece", "pre_tokenizer": "bert"}}.items():
        service.run(corpus="novels", output=name, train={"vocab_size": 4000, **kind})
    return {name: library(service, name) for name in ("uni", "wp", "classic", "gpt2")}


def test_each_kind_opens_in_transformers(service, four, novels, tmp_path):
    texts = [*novels[1], "naïve 你好 ##a ＃＃b\r\n\0", "x" * 2000]
    for name in ("uni", "wp", "classic"):
        auto = AutoTokenizer.from_pretrained(download(service, f"tokenizers/{name}", tmp_path / name))
        assert_same_ids(service, name, lambda texts, auto=auto: auto(texts).input_ids, texts, add_special_tokens=True)
        assert name == "classic" or auto.batch_decode(auto(texts).input_ids) == texts
    assert (auto.mask_token, auto.tokenize("你"), auto("").input_ids) == ("[MASK]", ["[UNK]"], [2, 3])


def test_metrics_by_group_on_parallel_text(service, four):
    records = map(json.loads, optional("TEST_DATA", "udhr-parallel/udhr-articles.jsonl").read_bytes().splitlines())
    records = [record for record in records if record["article"] < 6]
    upload(service, "parallel", records)
    settings = {"tokenizers": list(four), "baseline": "gpt2", "group_by": "lang", "reference_group": "eng"}
    result = service.run(corpus="parallel", evaluate=settings)["result"]["evaluate"]
    groups = {
        group: [r["text"] for r in records if group in (None, r["lang"])]
        for group in {None, *(r["lang"] for r in records)}
    }
    rows = {(row["tokenizer"], row["group"]): row for row in result["metrics"]}
    assert len(rows) == 4 * len(groups)
    expected = {(name, group): figures(four[name], groups[group]) for name, group in rows}
    for (name, group), own in expected.items():
        decoded = four[name].decode_batch(ids_of(four[name], groups[group]), skip_special_tokens=False)
        own["round_trip"] = np.mean([a == b for a, b in zip(decoded, groups[group])])
        own["nsl"] = own["tokens"] / expected["gpt2", group]["tokens"]
        own["context_gain"] = 1 / own["nsl"]
        own["token_premium"] = own["tokens"] / expected[name, "eng"]["tokens"] if group else None
        assert_has(rows[name, group], own)
    for unused in result["unused"]:
        name, mean = unused["tokenizer"], rows[unused["tokenizer"], None]["group_mean"]
        assert_has(mean, {key: np.mean([expected[name, group][key] for group in groups if group]) for key in mean})
        used = {id for ids in ids_of(four[name], groups[None]) for id in ids}
        never = sorted(set(four[name].get_vocab().values()) - used - set(four[name].get_added_tokens_decoder()))
        assert unused["count"] == len(never)
        assert unused["tokens"] == [{"id": id, "token": four[name].id_to_token(id)} for id in never[:20]]


def test_morphology_and_the_cognitive_score(service, four):
    file = optional("TEST_DATA", "morphology-sigmorphon2022/eng.word.test.gold.tsv")
    service.upload("gold", file, "?columns=text,morphemes,category")
    rows = [line.split("\t") for line in file.read_text().splitlines()]
    gold = [(word, parts.split(" @@")) for word, parts, _ in rows if parts.replace(" @@", "") == word]
    rng = random.Random(0)
    stimuli = [
        {"text": word, "lexicality": rng.choice("WN"), "rt": rng.gauss(30 * len(word), 90), "accuracy": rng.random()}
        for word, _ in gold[:500]
    ]
    upload(service, "decisions", stimuli)
    lists = {"morphology": {"corpus": "gold"}, "cognitive": {"corpus": "decisions", "reaction_time": "rt"}}
    for row in service.run(corpus="unseen", evaluate={"tokenizers": list(four), **lists})["result"]["evaluate"][
        "metrics"
    ]:
        tokenizer = four[row["tokenizer"]]
        first, inner = {"classic": ("", "##"), "wp": ("Ġ", "＃＃")}.get(row["tokenizer"], ("Ġ", ""))
        vocabulary, total = tokenizer.get_vocab(), Counter()

        def spelled(text, tokenizer=tokenizer, first=first):
            return "".join(part for part, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)) if first else text

        for word, parts in gold:
            tokens = [first + spelled(parts[0]), *(inner + spelled(part) for part in parts[1:])]
            if first + spelled(word) not in vocabulary and all(token in vocabulary for token in tokens):
                made = tokenizer.encode(" " + word, add_special_tokens=False).tokens
                ours, wanted = (
                    set(
                        np.cumsum([len(t.removeprefix(inner)) + (not first and not t.startswith(inner)) for t in side])[
                            :-1
                        ]
                    )
                    for side in (made, tokens)
                )
                total.update(words=1, right=len(ours & wanted), made=len(ours), wanted=len(wanted))
        f1 = 2 * total["right"] / (total["made"] + total["wanted"])
        assert_has(
            row["morphological_alignment"],
            {"words": total["words"], "f1": f1, "recall": total["right"] / total["wanted"]},
        )

        correlations = []
        for kind in "WN":
            some = [stimulus for stimulus in stimuli if stimulus["lexicality"] == kind]
            chunkability = [1 - len(ids_of(tokenizer, [" " + s["text"]])[0]) / len(s["text"]) for s in some]
            correlations += [np.corrcoef(chunkability, [s[key] for s in some])[0, 1] for key in ("rt", "accuracy")]
        assert row["cognitive_score"]["score"] == approx(np.abs(correlations).mean())


def test_a_sweeps_figures(service, novels):
    model = {"dim": 64, "layers": 8, "heads": 8, "kv_heads": 2, "batch": 64, "sequence_length": 512}
    grid = {
        "algorithms": ["bpe", "unigram", "wordpiece"],
        "vocab_sizes": [1000],
        "data_bytes": [50_000, 300_000, 310_000],
    }
    job = service.run(corpus="novels", sweep={**grid, "eval_corpus": "unseen", "model": model})
    result, texts = job["result"]["sweep"], novels[1]
    assert (len(result["points"]), len(result["saturation"]), len(result["recommendation"])) == (18, 6, 3)
    for index, saturation in enumerate(result["saturation"]):
        series, shares = result["points"][3 * index : 3 * index + 3], []
        for point in series:
            service.call("POST", f"/v1/jobs/{job['id']}/keep", {"name": f"p{point['point']}", "point": point["point"]})
            tokenizer = library(service, f"p{point['point']}")
            words = Counter(word for text in texts for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text))
            single = sum(n for word, n in words.items() if len(tokenizer.model.tokenize(word)) == 1)
            assert_has(point, figures(tokenizer, texts))
            assert point["single_token_share"] == approx(single / words.total())
            assert point["ceiling_bytes_per_token"] == approx(len("".join(texts).encode()) / words.total())
            emitted = Counter(tokenizer.id_to_token(id) for ids in ids_of(tokenizer, texts) for id in ids)
            plain = set(tokenizer.get_vocab()) - {"<|endoftext|>", "<|pad|>"}
            shares.append((plain, Counter({token: n / emitted.total() for token, n in emitted.items()})))
        for point, (vocabulary, share) in zip(series, shares):
            reference, theirs = shares[-1]
            assert point["shared_vocabulary"] == approx(len(vocabulary & reference) / len(reference))
            assert point["jaccard"] == approx(len(share & theirs) / len(share | theirs))
            assert point["weighted_jaccard"] == approx((share & theirs).total() / (share | theirs).total())
        near = [abs(point["bytes_per_token"] / series[-1]["bytes_per_token"] - 1) <= 0.005 for point in series]
        assert saturation["data_bytes"] == next((series[at]["training_bytes"] for at in (0, 1) if all(near[at:])), None)
    for index, advice in enumerate(result["recommendation"]):
        small, base = result["points"][6 * index + 2], result["points"][6 * index + 5]
        nsl, parameters = small["tokens"] / base["tokens"], 8 * (2 * 64 * 64 + 2 * 64 * 16 + 2 * 64 * 256)
        memory, inference = (
            2 * 64 * 1000 + 2 * 8 * 64 * 16 * 512 * nsl,
            nsl * (parameters + 64_000) / (parameters + 64 * base["trained_vocab_size"]),
        )
        assert_has(advice["curve"][0], {"vocab_size": 1000, "nsl": nsl, "memory": memory, "inference": inference})
        assert advice["memory_optimal"] == min(advice["curve"], key=lambda size: size["memory"])["vocab_size"]


def their_tokenizer(ours, algorithm, vocab_size, texts):

    specials = [token.content for token in ours.get_added_tokens_decoder().values()]
    common = {
        "vocab_size": vocab_size,
        "show_progress": False,
        "initial_alphabet": [] if ours.normalizer else ByteLevel.alphabet(),
    }
    if algorithm == "unigram":
        theirs, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(special_tokens=specials, **common)
    else:
        theirs = Tokenizer(
            models.WordPiece(unk_token=specials[1], max_input_chars_per_word=ours.model.max_input_chars_per_word)
        )
        trainer = trainers.WordPieceTrainer(
            special_tokens=specials, continuing_subword_prefix=ours.model.continuing_subword_prefix, **common
        )
    theirs.normalizer, theirs.pre_tokenizer = ours.normalizer, ours.pre_tokenizer
    theirs.train_from_iterator(texts, trainer)
    return theirs


def small_of_mix():
    return [
        json.loads(line)["text"] for line in optional("TEST_MIX").with_name("small.jsonl").read_bytes().splitlines()
    ]


SOURCES = {"ru": (lambda: prose("ru", 600_000), 8000), "small-of-mix": (small_of_mix, 32768)}


@pytest.mark.parametrize("source", ["ru", pytest.param("small-of-mix", marks=pytest.mark.benchmark)])
@pytest.mark.parametrize(("algorithm", "split"), [("unigram", "gpt4"), ("wordpiece", "gpt4"), ("wordpiece", "bert")])
def test_compression_is_within_a_percent_of_the_librarys(service, source, algorithm, split):
    (read, size), name = SOURCES[source], f"{source}-{algorithm}-{split}"
    texts = read()
    unseen, seen = texts[::10], [text for index, text in enumerate(texts) if index % 10]
    upload(service, name, [{"text": text} for text in seen])
    train = {"algorithm": algorithm, "pre_tokenizer": split, "vocab_size": size, "holdout": 0}
    service.run(corpus=name, output=name, train=train)
    ours = library(service, name)
    assert_same_ids(service, name, lambda texts: ids_of(ours, texts), unseen)
    theirs = their_tokenizer(ours, algorithm, size, seen)
    ratio = sum(map(len, ids_of(ours, unseen))) / sum(map(len, ids_of(theirs, unseen)))
    print(f"\n{name}: {ratio:.4f} of the library's tokens")
    assert ratio <= 1.01
