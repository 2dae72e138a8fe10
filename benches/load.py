"""Load the real server with wrk: `encode` beside `/healthz`, and again while a tokenizer is trained."""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

from service import serve

UNITS = {"us": 0.001, "ms": 1.0, "s": 1000.0}


def load(label: str, url: str, script: Path | None = None) -> None:
    command = ["wrk", "--threads", "1", "--connections", "16", "--duration", "10s", "--latency", url]
    report = subprocess.check_output([*command, *(["--script", str(script)] if script else [])], text=True)
    rate, slowest = re.search(r"Requests/sec:\s+(\S+)", report), re.search(r"99%\s+([\d.]+)(\w+)", report)
    if not rate or not slowest or "Non-2xx" in report:
        raise RuntimeError(report)
    print(f"| {label} | {float(rate[1]):.0f} | {float(slowest[1]) * UNITS[slowest[2]]:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that make_corpus.py filled")
    args = parser.parse_args()
    with (args.corpus / "en.jsonl").open() as lines:
        text = next(text for line in lines if len(text := json.loads(line)["text"]) > 1024)[:1024]
    with tempfile.TemporaryDirectory(dir=args.corpus) as folder, serve(args.binary, Path(folder)) as service:
        script = Path(folder, "encode.lua")
        script.write_text(f'wrk.method = "POST"\nwrk.body = [=====[{json.dumps({"texts": [text]})}]=====]\n')
        service.call("POST", "/v1/tokenizers", {"name": "gpt2", "hub": "openai-community/gpt2"})
        service.upload("mix", args.corpus / "mix.jsonl")
        encode = f"{service.url}/v1/tokenizers/gpt2/encode"
        print("| Route | Requests a second | 99th percentile, ms |\n|---|---|---|")
        load("`/healthz`", f"{service.url}/healthz")
        load("`encode`", encode, script)
        job = service.call("POST", "/v1/jobs", {"corpus": "mix", "train": {"algorithm": "unigram"}})
        load("`encode`, during `train`", encode, script)
        if service.call("GET", f"/v1/jobs/{job['id']}")["state"] != "running":
            raise RuntimeError("The job did not last as long as the load.")


if __name__ == "__main__":
    main()
