"""Each dataset's own training script, run by the real trainer."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, optional
from helpers import download, mistral_file


@pytest.fixture(scope="module")
def pack(service, tmp_path_factory):
    words, rng = (ROOT / "LICENSE").read_text().split(), random.Random(0)
    lines = [json.dumps({"text": " ".join(rng.choices(words, k=rng.randint(9, 24)))}) + "\n" for _ in range(200)]
    service.open("PUT", "/v1/corpora/short/files/a.jsonl", "".join(lines).encode())
    # It adds BOS, and pads with EOS.
    service.open("PUT", "/v1/tokenizers/with-bos", mistral_file("tokenizer.model.v1").read_bytes())

    def pack(**settings):
        job = service.run(corpus="short", tokenizer="with-bos", pack={"sequence_length": 128, **settings})
        return Path(download(service, f"datasets/{job['id']}", tmp_path_factory.mktemp("dataset"))), job["warnings"]

    return pack


def script_of(folder):
    return re.search(r"## Training.*?```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1]


def run(folder, script, *before):
    optional("TEST_TRAINER_PYTHON")
    (folder / "train.py").write_text(script)
    command = [os.environ["TEST_TRAINER_PYTHON"], *before, "train.py"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    assert ran.returncode == 0, ran.stderr[-3000:]
    assert len(re.findall(r"'loss': '?\d", ran.stdout)) == 10
    return ran.stdout.splitlines()[-1]


def losses(folder, script):
    return json.loads(run(folder, script, Path(__file__).with_name("check_losses.py")))


@pytest.mark.parametrize(
    "settings",
    [
        {"trainer": "transformers"},
        {"trainer": "trl", "format": "parquet"},
        {"trainer": "megatron", "max_file_bytes": 8192},
    ],
    ids=str,
)
def test_a_token_has_the_loss_that_it_has_in_its_document_alone(pack, settings):
    folder, warnings = pack(**settings)
    assert warnings == [] and script_of(folder) in (ROOT / "docs/training.md").read_text()
    assert json.loads((folder / "manifest.json").read_text())["bos_token_id"] == 1
    seen = losses(folder, script_of(folder))
    print(seen)
    assert seen["worst"] < 1e-3 and seen["loss_error"] < 1e-3 and seen["wrong_labels"] == 0
    # Megatron cuts its own rows, and so the last document of each of the two.
    assert seen["documents"] >= 6 and seen["eos_learned"] >= seen["documents"] - 2 * (settings["trainer"] == "megatron")
    assert seen["padding"] > 0 or settings["trainer"] == "megatron"


def test_nanogpts_script_trains(pack):
    folder, warnings = pack(trainer="nanogpt")
    assert warnings == [] and script_of(folder) in (ROOT / "docs/training.md").read_text()
    run(folder, script_of(folder))


def test_the_rows_that_get_a_warning_do_train_wrongly(pack):
    folder, warnings = pack(position_ids=True, labels=True)
    assert ["`<s>` before every prompt" in warnings[0], "attend to each other" in warnings[1]] == [True, True]
    assert losses(folder, script_of(pack(trainer="transformers")[0]))["worst"] > 0.1
