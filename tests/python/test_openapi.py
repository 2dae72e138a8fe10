"""The server against its OpenAPI document."""

import os
import subprocess
import sys

from conftest import ROOT


def test_schemathesis_finds_no_500_and_no_mismatch():
    command = [
        ROOT / "scripts/on-loopback",
        sys.executable,
        ROOT / "tests/python/conform.py",
        "--seed",
        "0",
        "--max-examples",
        "10",
    ]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(ROOT / "benches")}, check=True)
