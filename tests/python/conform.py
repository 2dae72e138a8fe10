"""Runs schemathesis on a new server. It invents Hub names, so run this under scripts/on-loopback.

Its arguments go to `schemathesis run`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from conftest import BINARY, ROOT
from service import serve

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance"
# The Hub cannot be reached, which is a documented 503 for a tokenizer and for a model.
CONFIG = """
[[operations]]
include-operation-id = ["import_hub_tokenizer", "import_hub_model", "preview_cleaning"]
checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "503"]

[parameters]
wait = 0
"""

assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there is a route out"
with tempfile.TemporaryDirectory() as folder, serve(BINARY, Path(folder, "data")) as service:
    for corpus in ("web", "code"):
        service.upload(corpus, ROOT / "LICENSE", "?documents=paragraph")
    job = service.run(
        corpus="web", output="run1", clean={}, train={"holdout": 0.3}, evaluate={}, sweep={"holdout": 0.3}, pack={}
    )
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        ROOT / "openapi/openapi.json",
        "--url",
        service.url,
    ]
    existing = {
        "path.name": "run1",
        "path.corpus": "web",
        "path.id": job["id"],
        "query.from": "run1",
        "query.cursor": "",
    }
    # First on resources that exist, and then on whatever it invents.
    for pinned, flags in ((existing, ["--exclude-method", "DELETE"]), ({}, [])):
        Path(folder, "schemathesis.toml").write_text(
            CONFIG + "".join(f'"{name}" = "{value}"\n' for name, value in pinned.items())
        )
        subprocess.run([*command, "--checks", CHECKS, *flags, *sys.argv[1:]], cwd=folder, check=True)
