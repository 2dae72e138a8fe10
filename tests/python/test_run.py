"""`corpusmill run`, as someone at a terminal uses it."""

import gzip
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import termios

import pytest
from conftest import BINARY, ROOT
from datasets import load_from_disk
from helpers import eventually
from service import serve
from transformers import AutoTokenizer

ONLY_CLEAN = ["--spec", '{"train": null, "pack": null}']
SMALL = ["--vocab-size", "500", "--sequence-length", "256"]


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, code=0, within=()):
    done = subprocess.run([*within, BINARY, "run", *arguments], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done


def test_the_readmes_first_run_prints_plain_progress_and_no_warning(tmp_path, monkeypatch):
    command = re.search(r"^(?:\$ )?corpusmill run (.*)$", (ROOT / "README.md").read_text(), re.MULTILINE)
    arguments = shlex.split(command[1], comments=True)
    arguments[arguments.index("--out") + 1] = tmp_path / "first"
    monkeypatch.chdir(ROOT)
    done = run(*arguments)
    output = (done.stderr + done.stdout).replace(str(tmp_path), "")
    assert "warning" not in output

    sources = "".join(path.read_text() for path in ROOT.glob("src/operations/**/*.rs"))
    stages = set(re.findall(r'const NAME: &(?:\'static )?str = "(\w+)"', sources))
    assert "key_against" in stages, "the pattern is out of date"
    assert not stages & set(re.findall(r"\w+", output))

    # A slow stage adds indented lines, which give its percentage.
    reading, *phases, saving = (line for line in done.stderr.splitlines() if not line.startswith(" "))
    assert re.match(r"Reading [\d,]+ files ", reading) and saving.startswith("Saving the dataset")
    assert phases == ["Cleaning", "Finding duplicates", "Training the tokenizer", "Packing"]


def test_its_own_server_heeds_only_some_variables(file, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_DATABASE_URL", "not a URL")
    monkeypatch.setenv("CORPUSMILL_THREADS", "many")
    assert "CORPUSMILL_THREADS" in run(file, "--out", "out", *ONLY_CLEAN, code=1).stderr
    assert run(file, "--out", "out", *ONLY_CLEAN, "--threads", "1", "--quiet").stderr == ""
    monkeypatch.setenv("CORPUSMILL_MAX_FILE_SIZE", "1MiB")
    assert "--max-file-size" in run(file, "--out", "large", "--threads", "1", code=2).stderr


def test_files_folders_and_globs_become_a_dataset_with_every_loss_explained(file, tmp_path):
    for folder in ("raw/deep", "more"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "raw/deep/copy #1 é.jsonl.gz").write_bytes(gzip.compress(file.read_bytes() + b"{broken\n"))
    (tmp_path / "raw/photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    (tmp_path / "more/a.txt").write_text((ROOT / "LICENSE").read_text())
    (tmp_path / "more/left out.md").write_text("Not in the glob.")
    (tmp_path / "raw/dangling.txt").symlink_to("nowhere")
    (tmp_path / "raw/.DS_Store").touch()
    done = run(file, "raw", "m*/*.txt", "--out", "out", *SMALL)
    for line in ("Read 3,001 documents", "Skipped 1 record and 2 files", "Kept 1,501", "1,500  exact_dedup: duplicate"):
        assert line in done.stdout
    assert "bytes per token" in done.stdout and "fewer than concatenation" in done.stdout
    assert "Reading 4 files" in done.stderr and "photo.png" in done.stderr and "\x1b" not in done.stderr
    assert done.stderr.count("hint: ") == 1 and "`--input-format`" in done.stderr

    rows = load_from_disk("out")["train"]
    assert "License" in AutoTokenizer.from_pretrained("out/tokenizer").decode(rows[0]["input_ids"])
    assert len((tmp_path / "out/removed.jsonl").read_text().splitlines()) == 1500
    read = "name sha256 bytes format documents text_bytes skipped warnings options created_at"
    shapes = [" ".join(report) for report in json.loads((tmp_path / "out/inputs.json").read_text())]
    assert shapes == [read] * 3 + ["name bytes refused"] * 2 + ["name passed_over"]
    assert "<svg" in (tmp_path / "out/report.html").read_text()
    assert sorted(os.listdir("out/.corpusmill")) == ["lock", "run"]

    assert "already holds" in run(file, "raw", "m*/*.txt", "--out", "out", *SMALL).stdout
    assert "other files or settings" in run(file, "--out", "out", code=2).stderr
    run(file, "--out", "again", "--tokenizer", "out", "--format", "bin", "--no-clean")
    (tmp_path / "again/train.bin").unlink()
    assert (
        "train.bin" in run(file, "--out", "again", "--tokenizer", "out", "--format", "bin", "--no-clean", code=2).stderr
    )

    spec = {
        "train": {"base": "out", "vocab_size": 600},
        "evaluate": {"baseline": "out"},
        "pack": {"format": "megatron"},
    }
    summary = run(file, "--out", "adapted", "--no-clean", "--spec", json.dumps(spec)).stdout
    assert summary.count("Measured") == 2 and "vocabulary of 600" in summary and "concatenation" not in summary
    assert "Read 1 document" in run(file, "--out", "whole", "--input-format", "text", "--no-clean", *SMALL).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.jsonl"], "No such file"),
        (["a.jsonl", "--tokenizer", "x", "--spec", '{"train": {}}'], "train.base"),
        (["*.parquet"], "no file matches"),
        (["/dev/null"], "no regular file"),
        (["a.jsonl", "--spec", '{"import": {"uri": "x"}}'], "files that it is given"),
        (["a.jsonl", "--spec", '{"export": {"uri": "x"}}'], "needs --server"),
        (["a.jsonl", "--spec", '{"clean": {"steps": [{"decontaminate": {"against": "b"}}]}}'], "--server"),
        (["a.jsonl", "--text-field", "body"], "`--text-field`"),
        (["a.jsonl", "--validation-fraction", "10"], "`--validation-fraction`"),
        (["a.jsonl", "--encoding", "klingon"], "`--encoding`"),
        (["a.jsonl", "--input-format", "docx"], "--input-format"),
        (["a.jsonl", "--spec", '{"trian": {}}'], "trian"),
        (["a.jsonl", "--spec", "absent.json"], "absent.json"),
        (["a.jsonl", "--tokenizer", "absent.json"], "absent.json"),
        (["a.jsonl", "--spec", '{"clean": {"steps": [{"length": {"min_chars": 9999}}]}}'], "length"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(file, arguments, cause):
    assert cause in run(*arguments, "--out", "out", code=2).stderr


def test_after_ctrl_c_it_resumes_to_the_same_bytes(file, tmp_path):
    arguments = [file, *SMALL, "--out"]
    with subprocess.Popen([BINARY, "run", *arguments, "stopped"], stderr=subprocess.PIPE, process_group=0) as process:
        eventually(lambda: any(tmp_path.glob("stopped/.corpusmill/work/data/jobs/*/*")))
        os.killpg(process.pid, signal.SIGINT)
        assert b"resume" in process.stderr.read()
    assert process.returncode == 130 and os.listdir("stopped") == [".corpusmill"]
    (begun,) = tmp_path.glob("stopped/.corpusmill/work/data/jobs/*")
    run(*arguments, "stopped")
    run(*arguments, "whole")
    assert json.loads((tmp_path / "stopped/job.json").read_text())["id"] == begun.name
    assert (tmp_path / "stopped/manifest.json").read_bytes() == (tmp_path / "whole/manifest.json").read_bytes()


def test_a_terminal_gets_a_bar(file):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    drawn, environment = b"", {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([BINARY, "run", file, "--out", "out", *SMALL], stderr=theirs, env=environment) as process:
        os.close(theirs)
        with pytest.raises(OSError):
            while True:
                drawn += os.read(ours, 4096)
    assert process.returncode == 0 and re.search("[█░].*%.*/s, .* left", drawn.decode())


def test_a_named_server_does_the_work_and_keeps_the_results(file, tmp_path):
    with serve(BINARY, tmp_path / "data", "--token", "secret") as service:
        arguments = [file, "--out", "out", "--server", service.url.removeprefix("http://"), "--name", "run1", *SMALL]
        assert "`--token`" in run(*arguments, code=1).stderr
        run(*arguments, "--token", "secret")
    with serve(BINARY, tmp_path / "data") as service:
        assert service.call("GET", "/v1/datasets/run1")["splits"]["train"]["sequences"] == len(
            load_from_disk("out")["train"]
        )


def test_what_cannot_be_opened_is_reported_and_odd_names_stay_apart(tmp_path):
    for name in ("2025/a.txt", "2025/caf\udce8.txt", "2025/caf\udce9.txt", "2025/locked.txt", "2026/a.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"This is the file {name!r}.")
    (tmp_path / "2025/link.txt").symlink_to("a.txt")
    for name in ("2025/locked.txt", "2026"):
        (tmp_path / name).chmod(0)
    # Root would read them all the same.
    bound = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    done = run("20*/*.txt", "--out", "out", *ONLY_CLEAN, within=bound)
    assert "Read 3 documents" in done.stdout and "locked.txt" in done.stderr and "`2026`" in done.stderr
    assert "same file as `2025/a.txt`" in (tmp_path / "out/inputs.json").read_text()
    assert "locked.txt" in run("20*/*.txt", "--out", "strict", "--strict", code=2, within=bound).stderr
    assert "Permission denied" in run("2026/*.txt", "--out", "none", code=2, within=bound).stderr
    (tmp_path / "2026").chmod(0o700)


def test_a_named_server_never_gives_a_stale_or_another_runs_result(tmp_path):
    texts = {name: f"The text of {name}." for name in ("a.txt", "b.txt")}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    with serve(BINARY, tmp_path / "data") as service:

        def cleaned(out, *arguments):
            run(*arguments, "--out", out, "--server", service.url)
            return [json.loads(line)["text"] for line in (tmp_path / out / "corpus.jsonl").open()]

        latest = ["--name", "latest", *ONLY_CLEAN]
        assert cleaned("first", "a.txt", *latest) == [texts["a.txt"]]
        service.call("DELETE", "/v1/corpora/latest")
        assert cleaned("second", "b.txt", *latest) == [texts["b.txt"]]
        assert "latest" in run("a.txt", *latest, "--out", "third", "--server", service.url, code=2).stderr
        service.call("DELETE", "/v1/corpora/latest")
        assert cleaned("third", "a.txt", *latest) == [texts["a.txt"]]

        spec = json.dumps({"clean": {"steps": [{"exact_dedup": {"against": "seen"}}]}, "train": None, "pack": None})
        service.open("PUT", "/v1/corpora/seen/files/other.txt", b"Something else.")
        assert cleaned("before", *texts, "--spec", spec) == list(texts.values())
        service.upload("seen", tmp_path / "a.txt")
        assert cleaned("after", *texts, "--spec", spec) == [texts["b.txt"]]


def test_bash_completes_a_flag():
    script = (
        'source <("$0" completions bash); COMP_WORDS=(corpusmill run --pres); COMP_CWORD=2; '
        "_corpusmill corpusmill --pres run; echo $COMPREPLY"
    )
    assert subprocess.check_output(["bash", "-c", script, BINARY], text=True) == "--preset\n"


def test_hidden_files_are_read_only_if_they_are_asked_for(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("Some text.")
    (tmp_path / "in/.env").write_text("PASSWORD=not for a model")
    for out, arguments, documents in [("a", ["in"], 1), ("b", ["in", "--hidden"], 2), ("c", ["in/.*", "in/*"], 2)]:
        run(*arguments, "--out", out, *ONLY_CLEAN)
        assert len((tmp_path / out / "corpus.jsonl").read_text().splitlines()) == documents
    assert "it is hidden" in (tmp_path / "a/inputs.json").read_text()


def test_with_pii_no_message_about_a_file_quotes_an_address(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_text('{"text": "Some text."}\n' * 9 + '"eve@planted.org"\n')
    (tmp_path / "in/b.csv").write_text("bob@planted.org,1,2\n")
    spec = '{"clean": {"steps": [{"pii": {}}]}, "train": null, "pack": null}'
    printed = run("in", "--out", "out", "--spec", spec).stderr
    assert "<EMAIL>" in printed and "planted" not in printed + (tmp_path / "out/inputs.json").read_text()
