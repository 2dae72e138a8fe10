"""Runs the real server on loopback, and talks to it over HTTP."""

import hashlib
import json
import os
import re
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Refused(RuntimeError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Service:
    url: str
    pid: int
    log: Path
    token: str | None = None

    def stages(self) -> list[tuple[str, float]]:
        """The name and seconds of each stage that has finished."""
        found = re.findall(r'stage finished stage="(\w+)".* seconds=(\S+)', self.log.read_text())
        return [(name, float(seconds)) for name, seconds in found]

    def open(self, method: str, path: str, body: bytes | IO[bytes] | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        try:
            return OPENER.open(urllib.request.Request(self.url + path, body, headers, method=method))
        except urllib.error.HTTPError as error:
            raise Refused(error.code, f"{method} {path}: {error.read().decode()}") from None

    def call(self, method: str, path: str, body: object = None) -> Any:
        with self.open(method, path, None if body is None else json.dumps(body).encode()) as response:
            return json.loads(response.read() or "null")

    def digests(self, output: str) -> tuple[str, ...]:
        """The fingerprints of the corpus, tokenizer and dataset of this name, whose files are read and checked."""
        dataset = self.call("GET", f"/v1/datasets/{output}")
        for file in dataset["files"]:
            with self.open("GET", f"/v1/datasets/{output}/files/{file['path']}") as response:
                if hashlib.sha256(response.read()).hexdigest() != file["sha256"]:
                    raise RuntimeError(f"{file['path']} of {output} is damaged.")
        with self.open("GET", f"/v1/corpora/{output}/export") as response:
            corpus = hashlib.sha256(response.read()).hexdigest()
        return corpus, self.call("GET", f"/v1/tokenizers/{output}")["fingerprint"], dataset["fingerprint"]

    def upload(self, corpus: str, file: Path, query: str = "") -> Any:
        with file.open("rb") as body:
            request = urllib.request.Request(
                f"{self.url}/v1/corpora/{corpus}/files/{file.name}{query}", body, method="PUT"
            )
            request.add_header("Content-Length", str(file.stat().st_size))
            with OPENER.open(request) as response:
                return json.load(response)

    def upload_folder(self, model: str, folder: Path) -> Any:
        tar = subprocess.check_output(["tar", "ch", "."], cwd=folder)
        return json.load(self.open("PUT", f"/v1/models/{model}", tar))

    def run(self, **spec: object) -> Any:
        """Runs a job, which must succeed."""
        job = self.call("POST", "/v1/jobs?wait=3600", spec)
        if job["state"] != "succeeded":
            raise RuntimeError(f"The job is {job['state']}: {job['error']}")
        return job


def is_setting(variable: str) -> bool:
    """The caller's own settings of the server must not reach a test."""
    return variable.startswith("CORPUSMILL_") and variable != "CORPUSMILL_SCALE_DOWN"


@contextmanager
def serve(binary: Path, data_dir: Path, *flags: str, within: Sequence[str] = ()) -> Iterator[Service]:
    """`within` is a command that ends by executing its arguments."""
    any_port = [] if "--listen" in flags else ["--listen", "127.0.0.1:0"]
    token = flags[flags.index("--token") + 1] if "--token" in flags else None
    command = [*within, str(binary), "serve", *any_port, "--data-dir", str(data_dir), *flags]
    environment = {name: value for name, value in os.environ.items() if not is_setting(name)}
    environment["RUST_LOG"] = "warn,corpusmill=debug"
    with tempfile.NamedTemporaryFile("a") as log, subprocess.Popen(command, stderr=log, env=environment) as server:
        try:
            while "listening on " not in (text := Path(log.name).read_text()) or not text.endswith("\n"):
                if server.poll() is not None:
                    raise RuntimeError(f"The server ended: {text}")
                time.sleep(0.02)
            yield Service(text.split("listening on ")[1].split()[0], server.pid, Path(log.name), token)
        finally:
            server.terminate()
