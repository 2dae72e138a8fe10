"""Imported tokenizers of every format and family, against each file's own library."""

import base64
import io
import json
import os
import random
import shutil
import subprocess
import tarfile
import zlib
from urllib.parse import urlencode

import numpy as np
import pytest
import sentencepiece
import tiktoken
from conftest import BINARY, ROOT, optional
from helpers import assert_same_ids, download, encode, mistral_file
from huggingface_hub import hf_hub_download, snapshot_download
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from safetensors.numpy import load_file, save_file
from service import Refused
from test_tokenizers import AWKWARD, library_ids
from tiktoken.load import load_tiktoken_bpe
from tokenizers import Tokenizer
from transformers import AutoTokenizer

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
HUB = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    SMOLLM,
    "openai/whisper-tiny",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-mpnet-base-v2",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
    pytest.param("EleutherAI/pythia-70m", marks=pytest.mark.benchmark),
]
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


def odd_texts():
    parts = [*" \n\t\r\0\v\x85\xa0\u3000\u200b\u200d\ufeff\ufffd▁.'-", *"\u0301\u0323\u0600\u093f\ufe0f"]
    parts += [" " * 17, "\r\n", "the", "The", "'S", "İ", "ſ", "ﬁ", "Ａ", "½", "12345", "क", "中文", "한", "😀", "𝔘"]
    parts += ["[REF]", "[REFERENCE_DOC_3]", "[INST]", "<0x41>", "<|0.02|>", "<|im_end|>", "[MASK]", "##a", "a" * 120]
    rng = random.Random(0)
    return ["".join(rng.choices(parts, k=rng.randint(2, 14))) for _ in range(1500)]


@pytest.fixture(scope="module", params=["udhr", pytest.param("small", marks=pytest.mark.benchmark)])
def texts(request):
    if request.param == "small":
        file = optional("TEST_MIX").with_name("small.jsonl")
    else:
        file = optional("TEST_DATA", "udhr-parallel/udhr-articles.jsonl")
    with file.open("rb") as lines:
        return [json.loads(line)["text"] for line in lines][:: 1 if request.param == "small" else 3] + odd_texts()


def put(service, name, body, **query):
    record = json.load(service.open("PUT", f"/v1/tokenizers/{name}?{urlencode(query)}", body))
    assert record["encoder"] == "fast"
    return record


def served(service, name):
    return Tokenizer.from_buffer(service.open("GET", f"/v1/tokenizers/{name}/files/tokenizer.json").read())


def tar(folder):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", dereference=True, compresslevel=1) as archive:
        archive.add(folder, "./a folder")
    return packed.getvalue()


@pytest.mark.parametrize("repository", HUB)
def test_the_fast_encoder_gives_the_ids_of_tokenizers(service, texts, repository):
    name = "hub-" + repository.split("/")[1]
    assert service.call("POST", "/v1/tokenizers", {"name": name, "hub": repository})["encoder"] == "fast"
    assert_same_ids(service, name, library_ids(served(service, name), True), texts + AWKWARD, allow_special=True)


@pytest.mark.parametrize("file", ["tokenizer.model.v1", "mistral_instruct_tokenizer_241114.model.v7"])
def test_a_sentencepiece_bpe_gives_its_own_ids(service, texts, file):
    record = put(service, file, mistral_file(file).read_bytes())
    assert (record["bos_token"], record["eos_token"], record["warnings"]) == ("<s>", "</s>", [])
    own = sentencepiece.SentencePieceProcessor(model_file=str(mistral_file(file)))
    assert_same_ids(service, file, own.encode, texts + AWKWARD)
    assert_same_ids(service, file, library_ids(served(service, file)), texts)
    assert next(encode(service, file, ["Hi"], add_special_tokens=True)) == own.encode("Hi", add_bos=True)


@pytest.mark.parametrize(
    "source", ["google-t5/t5-small/spiece.model", "FacebookAI/xlm-roberta-base/sentencepiece.bpe.model"]
)
def test_a_sentencepiece_unigram_gives_its_own_ids(service, texts, source):
    repository, name = source.rsplit("/", 1)
    file = hf_hub_download(repository, name)
    put(service, name, open(file, "rb").read())
    own = sentencepiece.SentencePieceProcessor(model_file=file)
    assert_same_ids(service, name, own.encode, texts)


@pytest.mark.parametrize(
    "options",
    [
        {"model_type": "unigram", "byte_fallback": True, "user_defined_symbols": ["[REF]"]},
        {"model_type": "unigram", "split_by_whitespace": False, "bos_id": -1, "eos_id": -1},
        {"model_type": "bpe", "normalization_rule_name": "identity", "add_dummy_prefix": False},
        {"model_type": "bpe", "user_defined_symbols": ["[REF]"], "remove_extra_whitespaces": False},
    ],
    ids=str,
)
def test_a_sentencepiece_model_with_other_options_gives_its_own_ids(service, texts, options):
    model, lines = io.BytesIO(), (ROOT / "LICENSE").read_text().splitlines()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=450, minloglevel=2, **options
    )
    name = f"trained-{zlib.crc32(str(options).encode())}"
    assert put(service, name, model.getvalue())["eos_token"] == (None if "eos_id" in options else "</s>")
    own = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    # The docs name this one difference.
    texts = [text for text in texts[-1600:] if own.normalize(text) != "▁[REF]"]
    assert_same_ids(service, name, own.encode, lines + texts)


def test_tekken_gives_its_own_ids(service, texts):
    record = put(service, "tekken", mistral_file("tekken_240911.json").read_bytes())
    own = Tekkenizer.from_file(mistral_file("tekken_240911.json"))
    assert (record["vocab_size"], record["pad_token"]) == (own.n_words, "<pad>")
    assert record["special_tokens"] == own.vocab()[:1000]
    assert_same_ids(
        service, "tekken", lambda batch: [own.encode(text, False, False) for text in batch], texts + AWKWARD
    )


@pytest.mark.parametrize("pattern", [CL100K, r"\w{2}+|[[:alpha:]]\W|\d+$"], ids=["cl100k", "dropping"])
def test_a_rank_file_gives_tiktokens_ids(service, texts, tmp_path, pattern):
    vocab = json.loads(mistral_file("tekken_240718.json").read_text())["vocab"][:30000]
    # No merge makes the last token, and the special token's id leaves a gap.
    lines = [f"{token['token_bytes']} {token['rank']}" for token in vocab] + [
        f"{base64.b64encode(b'a' * 120).decode()} 30000"
    ]
    (tmp_path / "ranks").write_text("\n".join(lines))
    specials, name = {"<|end|>": 30005}, f"ranks-{len(pattern)}"
    record = put(
        service, name, "\r\n".join(lines).encode("utf-8-sig"), pattern=pattern, special_tokens=json.dumps(specials)
    )
    assert (record["eos_token"], record["vocab_size"]) == ("<|end|>", 30006)
    own = tiktoken.Encoding(
        name, pat_str=pattern, mergeable_ranks=load_tiktoken_bpe(str(tmp_path / "ranks")), special_tokens=specials
    )
    assert_same_ids(service, name, own.encode_ordinary_batch, texts + AWKWARD)


WRITE_FORMAT_2 = """
import json, sys, tokenizers
from tokenizers import piece_normalizers
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[1])
if sys.argv[3] == "prefix":
    tokenizer.piece_normalizer = piece_normalizers.PrefixSpace()
tokenizer.save(sys.argv[2])
print(json.dumps([list(encoding.ids) for encoding in tokenizer.compile().encode_batch(json.load(sys.stdin))]))
"""


@pytest.mark.parametrize("source", [HUB[1], SMOLLM, f"{SMOLLM} prefix", HUB[4], HUB[7], "tokenizer.model.v1"])
def test_format_2_gives_the_ids_of_tokenizers_1(service, tmp_path, source):
    optional("TEST_ENCODER_PYTHON")
    source, _, change = source.partition(" ")
    name = f"v2-{source.split('/')[-1]}{change}"
    if "/" in source:
        old = hf_hub_download(source, "tokenizer.json")
    else:
        put(service, source, mistral_file(source).read_bytes())
        served(service, source).save(old := str(tmp_path / "old.json"))
    texts = odd_texts()[:300] + ["Hello,  wörld! 12 34\n"]
    command = [os.environ["TEST_ENCODER_PYTHON"], "-c", WRITE_FORMAT_2, old, tmp_path / "new.json", change]
    expected = json.loads(subprocess.check_output(command, input=json.dumps(texts).encode()))
    assert json.loads((tmp_path / "new.json").read_text())["version"] == "2.0"
    put(service, name, (tmp_path / "new.json").read_bytes())
    assert list(encode(service, name, texts, allow_special=True, add_special_tokens=True)) == expected
    loaded = AutoTokenizer.from_pretrained(download(service, f"tokenizers/{name}", tmp_path / "served"))
    assert loaded(texts)["input_ids"] == expected


def settings_of(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    chat = tokenizer.apply_chat_template(CHAT, tokenize=False, add_generation_prompt=True)
    return chat, tokenizer.unk_token, sorted(tokenizer.all_special_tokens), tokenizer.model_max_length


def model_folder(folder, rows, **config):
    folder.mkdir(exist_ok=True)
    save_file(
        {"model.embed_tokens.weight": np.arange(rows, dtype="f4")[:, None].repeat(2, 1)}, folder / "model.safetensors"
    )
    (folder / "config.json").write_text(json.dumps({"vocab_size": rows, **config}))
    return folder


def transfer(model, tokenizer):
    out = model.with_name(f"{model.name}-out")
    subprocess.run([BINARY, "transfer", "--model", model, "--tokenizer", tokenizer, "--out", out], check=True)
    return out


@pytest.fixture(scope="module")
def hindi(service):
    with optional("TEST_DATA", "udhr-parallel/udhr.jsonl").open("rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    text = next(text for text in texts if "मनुष्य" in text and "है" in text)
    service.open("PUT", "/v1/corpora/hindi/files/a.txt", text.encode())
    service.call("POST", "/v1/tokenizers", {"name": "smol", "hub": SMOLLM})
    return text


def test_the_chat_template_survives_imports_base_and_transfer(service, hindi, tmp_path, capfd):
    original = snapshot_download(SMOLLM, allow_patterns=["tokenizer*", "special_tokens_map.json"])
    expected = settings_of(original)
    # Saving moves the template to a file of its own.
    AutoTokenizer.from_pretrained(original).save_pretrained(tmp_path / "saved")
    put(service, "smol-tar", tar(tmp_path / "saved"))
    service.run(corpus="hindi", output="smol-more", train={"base": "smol", "vocab_size": 49200, "holdout": 0})
    folders = [download(service, f"tokenizers/{name}", tmp_path / name) for name in ("smol", "smol-tar", "smol-more")]
    folders.append(transfer(model_folder(tmp_path / "saved", 49152, model_type="llama"), tmp_path / "smol-more"))
    assert [settings_of(folder) for folder in folders] == [expected] * 4

    service.run(corpus="hindi", output="fresh", train={"vocab_size": 300, "holdout": 0})
    (tmp_path / "saved/additional_chat_templates").mkdir()
    (tmp_path / "saved/additional_chat_templates/tools.jinja").write_text("tools")
    fresh = download(service, "tokenizers/fresh", tmp_path / "fresh")
    shutil.rmtree(folders[-1])
    out = transfer(tmp_path / "saved", fresh)
    assert "<|im_start|>, <|im_end|>, which the new tokenizer reads as plain text" in capfd.readouterr().err
    assert (
        AutoTokenizer.from_pretrained(out).apply_chat_template(CHAT, chat_template="tools", tokenize=False) == "tools"
    )


def test_keep_marks_lets_tokens_hold_whole_words(service, hindi):
    train = {"base": "smol", "vocab_size": 52000, "holdout": 0}
    cut = service.run(corpus="hindi", output="cut", train=train)
    kept = service.run(corpus="hindi", output="kept", train={**train, "keep_marks": True})
    assert ["`train.keep_marks`" in " ".join(job["warnings"]) for job in (cut, kept)] == [True, False]
    assert "corpus had no more" not in " ".join(cut["warnings"])
    lengths = [len(next(encode(service, name, [hindi]))) for name in ("cut", "kept")]
    assert lengths[1] < 0.5 * lengths[0]
    english = [text for text in odd_texts() if text.isascii()] + ["I ❤️ it's 2024,  ok?\n"]
    assert list(encode(service, "kept", english)) == list(encode(service, "smol", english))
    assert_same_ids(service, "kept", library_ids(served(service, "kept")), [hindi, *odd_texts()])


def test_mistrals_model_is_extended_and_its_old_files_are_left_out(service, hindi, tmp_path):
    model = model_folder(tmp_path / "mistral", 32768, model_type="mistral")
    shutil.copy(mistral_file("mistral_instruct_tokenizer_240323.model.v3"), model / "tokenizer.model.v3")
    put(service, "v3", (model / "tokenizer.model.v3").read_bytes())
    job = service.run(corpus="hindi", output="v3-hindi", train={"base": "v3", "vocab_size": 33268, "holdout": 0})
    assert job["result"]["train"]["nsl"] < 0.5
    new = download(service, "tokenizers/v3-hindi", tmp_path / "new")
    served(service, "v3").save(str(model / "tokenizer.json"))
    shutil.copy(mistral_file("tekken_240718.json"), model / "tekken.json")
    out = transfer(model, new)
    assert sorted(os.listdir(out)) == ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    loaded, ids = AutoTokenizer.from_pretrained(out), next(encode(service, "v3-hindi", [hindi]))
    assert loaded(hindi)["input_ids"] == [1, *ids] and loaded.decode(ids) == hindi


@pytest.mark.parametrize("kind", ["qwen2", "qwen3", "qwen3_5", "phi3", "llama", "gemma3_text"])
def test_a_models_class_does_not_override_the_new_tokenizer(service, hindi, tmp_path, kind):
    # As in Gemma 3, the old tokenizer's last token has no row.
    old = served(service, "smol")
    old.add_special_tokens(["<image_soft_token>"])
    model = model_folder(tmp_path / "model", 49152, model_type=kind)
    old.save(str(model / "tokenizer.json"))
    out = transfer(model, model / "tokenizer.json")
    rows = load_file(out / "model.safetensors")["model.embed_tokens.weight"][:, 0]
    assert rows.tolist() == [*range(49152), 49151 / 2]
    text = "e\u0301 x.append(12345)\n\n  " + hindi[:200]
    for trusts in (False, True):
        assert AutoTokenizer.from_pretrained(out, trust_remote_code=trusts)(text)["input_ids"] == old.encode(text).ids


def test_a_damaged_or_incomplete_file_is_refused_with_the_cause(service, tmp_path):
    model = mistral_file("tokenizer.model.v1").read_bytes()
    (tmp_path / "vocab.txt").write_text("a")
    for body, query, cause in [
        (model[:5000], "", "cut short"),
        (model, "?pattern=gpt4", "only for a tiktoken"),
        (b"IQ== 0\n", "", "needs `pattern`"),
        (b"IQ== 0\n", "?pattern=cl100k", "needs `pattern`"),
        (b"IQ== 0\n", "?pattern=gpt4", "No token is the byte 0x00"),
        (b"IQ== 0\nIg==\n", "?pattern=gpt4", "Line 2"),
        (tar(tmp_path), "", "has no `tokenizer.json`"),
        (tar(tmp_path)[:60], "", "cut short"),
    ]:
        with pytest.raises(Refused, match=cause):
            service.open("PUT", f"/v1/tokenizers/bad{query}", body)
