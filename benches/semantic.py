"""Compare `semantic_dedup` with comparing all pairs, on real text and the reference library's embeddings."""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from classifiers import jsonl
from service import Service, serve

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def static_model(folder: Path, dimensions: int, quantized: bool = False) -> Any:
    """Saves a model2vec model made of MiniLM's token embeddings, and returns it as the package loads it."""
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    vectors = load_file(hf_hub_download(MINILM, "model.safetensors"))["embeddings.word_embeddings.weight"]
    vectors = (vectors - vectors.mean(0))[:, :dimensions]
    settings: dict[str, Any] = {}
    if quantized:
        rng = np.random.default_rng(0)
        vectors = (127 * vectors / abs(vectors).max()).astype("int8")
        settings = {"weights": rng.random(len(vectors)), "token_mapping": rng.permutation(len(vectors))}
    StaticModel(vectors, Tokenizer.from_pretrained(MINILM), normalize=True, **settings).save_pretrained(folder)
    return StaticModel.from_pretrained(folder)


def all_pairs(vectors: np.ndarray, threshold: float) -> set[int]:
    """The documents that reach the threshold with an earlier one that is kept."""
    is_kept: np.ndarray = np.ones(len(vectors), bool)
    for start in range(0, len(vectors), 1000):
        for row, close in enumerate(vectors[start : start + 1000] @ vectors[: start + 1000].T >= threshold, start):
            is_kept[row] = not (close[:row] & is_kept[:row]).any()
    return set(np.flatnonzero(~is_kept).tolist())


def removals(service: Service, corpus: str, **settings: object) -> dict[int, tuple[int, float]]:
    """The original and the cosine of each removed document."""
    job = service.run(corpus=corpus, clean={"steps": [{"semantic_dedup": settings}]})
    found: dict[int, tuple[int, float]] = {}
    cursor = ""
    while cursor is not None:
        page = service.call("GET", f"/v1/corpora/{job['id']}/removed?limit=1000&cursor={cursor}")
        found |= {one["position"]: (one["duplicate_of"]["position"], one["similarity"]) for one in page["items"]}
        cursor = page["next_cursor"]
    return found


def transformer_vectors(texts: list[str]) -> np.ndarray:
    import torch
    from transformers import AutoModel, AutoTokenizer

    model, tokenizer = AutoModel.from_pretrained(MINILM), AutoTokenizer.from_pretrained(MINILM)
    vectors: np.ndarray = np.zeros((len(texts), 384), "float32")
    for batch in np.array_split(np.argsort([len(text) for text in texts]), len(texts) // 32 + 1):
        tokens = tokenizer(
            [texts[i] for i in batch], truncation=True, max_length=256, padding=True, return_tensors="pt"
        )
        with torch.inference_mode():
            sums = (model(**tokens).last_hidden_state * tokens.attention_mask[..., None]).sum(1)
        vectors[batch] = torch.nn.functional.normalize(sums).numpy()
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "corpus", "scratch"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    pages = [json.loads(line)["text"] for line in (args.corpus / "en.jsonl").read_bytes().splitlines()]
    # Equal texts always meet, so they would only flatter the recall.
    paragraphs = sorted({" ".join(part.split()) for page in pages for part in page.split("\n\n")})
    paragraphs = [text for text in paragraphs if 80 <= len(text) <= 200]
    random.Random(0).shuffle(paragraphs)
    print(
        "| Model | Texts | Threshold | Seconds | All pairs remove | Of those, found | Least cosine |\n"
        + "|---" * 7
        + "|"
    )
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder, serve(args.binary, Path(folder, "data")) as service:
        static = static_model(Path(folder, "static"), 256)
        service.upload_folder("static", Path(folder, "static"))
        for name, model, count, embed, thresholds in (
            ("static", "static", 100_000, static.encode, (0.9, 0.8)),
            ("MiniLM", None, 12_000, transformer_vectors, (0.9,)),
        ):
            texts = paragraphs[:count]
            service.open("PUT", f"/v1/corpora/{name}/files/a.jsonl", jsonl(texts))
            vectors = embed(texts)
            for threshold in thresholds:
                start = time.perf_counter()
                found = removals(service, name, model=model, threshold=threshold)
                seconds = time.perf_counter() - start
                expected = all_pairs(vectors, threshold)
                least = min(vectors[one] @ vectors[original] for one, (original, _) in found.items())
                recall = len(expected & found.keys()) / len(expected)
                cells = f"{len(texts):,} | {threshold} | {seconds:.1f} | {len(expected):,} | {recall:.1%} | {least:.5f}"
                print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
