"""The server against its OpenAPI document."""

import os
import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.parametrize("examples", ["3", pytest.param("20", marks=pytest.mark.benchmark)])
def test_schemathesis_finds_no_500_and_no_mismatch(examples):
    command = [
        ROOT / "scripts/on-loopback",
        sys.executable,
        ROOT / "tests/python/conform.py",
        "--seed",
        "0",
        "--max-examples",
        examples,
    ]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(ROOT / "benches")}, check=True)
