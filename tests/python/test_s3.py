"""Under scripts/with-s3."""

import contextlib
import gzip
import hashlib
import http.server
import json
import os
import re
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from urllib.parse import parse_qs, quote, urlsplit
from xml.sax.saxutils import escape

import pytest
from conftest import BINARY
from datasets import load_from_disk
from helpers import JOB, eventually
from service import Refused, serve

ALLOWED = [
    "--s3-import-prefix",
    "s3://raw/crawl,s3://absent,s3://public",
    "--s3-export-prefix",
    "s3://made/runs/,s3://absent",
]


def s3(method, path, body=b""):
    signing = [
        "--aws-sigv4",
        "aws:amz:us-east-1:s3",
        "--user",
        "test-id:test-secret",
        "-H",
        "x-amz-content-sha256: UNSIGNED-PAYLOAD",
    ]
    sending = ["-H", "Content-Type: application/octet-stream", "--data-binary", "@-"] if method == "PUT" else []
    command = ["curl", "--silent", "--fail", "-X", method, *signing, *sending, f"http://127.0.0.1:8333/{quote(path)}"]
    return subprocess.run(command, input=body, stdout=subprocess.PIPE, check=True).stdout


@pytest.fixture(scope="module", autouse=True)
def buckets():
    if "WITH_S3_INSIDE" not in os.environ:
        pytest.skip("it needs scripts/with-s3")
    for bucket in ("raw", "made", "public"):
        s3("PUT", bucket)

    def takes_objects():
        with contextlib.suppress(subprocess.CalledProcessError):
            return s3("PUT", "public/a.txt", b"open to all") is not None

    eventually(takes_objects)


def fetch(prefix, folder):
    """Every file in the manifest, checked."""
    files = json.loads(s3("GET", f"{prefix}/manifest.json"))["files"]
    for file in files:
        content = s3("GET", f"{prefix}/{file['path']}")
        assert hashlib.sha256(content).hexdigest() == file["sha256"]
        (folder / file["path"]).parent.mkdir(parents=True, exist_ok=True)
        (folder / file["path"]).write_bytes(content)
    return files


def failure(service, **spec):
    error = service.call("POST", "/v1/jobs?wait=300", spec)["error"]
    return error["code"], error["detail"]


def test_from_s3_to_a_dataset_on_s3_in_one_request(file, tmp_path):
    s3("PUT", "raw/crawl/2024 é/a+b%.jsonl.gz", gzip.compress(file.read_bytes()))
    s3("PUT", "raw/crawl/2024 é/_SUCCESS")
    s3("PUT", "raw/crawl/2024 é/notes.md", b"not wanted")
    with serve(BINARY, tmp_path / "data", *ALLOWED) as service:
        export = {"uri": "s3://made/runs/one/"}
        result = service.run(
            corpus="web", output="out", export=export, **JOB, **{"import": {"uri": "s3://raw/crawl/**/*.gz"}}
        )["result"]
        assert (result["import"]["files"], result["import"]["documents"]) == (1, 1500)
        assert result["export"]["files"] == len(fetch("made/runs/one", tmp_path / "out")) + 3
        assert (
            sum(sum(row) for split in load_from_disk(tmp_path / "out").values() for row in split["seq_lengths"])
            == result["pack"]["tokens"]
        )

        assert failure(service, corpus="web", export=export)[0] == "name_taken"
        service.run(corpus="web", export={**export, "overwrite": True})
        assert fetch("made/runs/one", tmp_path / "again")[0]["path"].endswith(".jsonl")
        for uri, files in [("s3://raw/crawl/2024 é", 2), ("s3://raw/crawl/2024 é/notes.md", 1)]:
            assert service.run(corpus=f"some{files}", **{"import": {"uri": uri}})["result"]["import"]["files"] == files
        assert "test-secret" not in service.log.read_text()


def test_what_is_not_allowed_or_not_there_says_why(tmp_path, monkeypatch):
    with serve(BINARY, tmp_path, *ALLOWED) as service:
        service.open("PUT", "/v1/corpora/web/files/a.txt", b"text")
        refusals = [
            ("s3://raw/crawler", 403),
            ("s3://raw/cr*", 403),
            ("s3://made/runs", 403),
            ("s3://raw/crawl/../x", 422),
            ("s3://raw@other/crawl", 422),
        ]
        for operation, uri, status in [
            *(("import", *case) for case in refusals),
            ("export", "s3://raw/crawl", 403),
            ("export", "/tmp", 422),
        ]:
            with pytest.raises(Refused) as refused:
                service.call("POST", "/v1/jobs", {"corpus": "web", operation: {"uri": uri}})
            assert refused.value.status == status
        for spec in ({"import": {"uri": "s3://absent/x"}}, {"export": {"uri": "s3://absent/x"}}):
            code, detail = failure(service, corpus="web", **spec)
            assert code == "unknown_input" and "no bucket `absent`" in detail
        assert "No file matches" in failure(service, corpus="web", **{"import": {"uri": "s3://raw/crawl/none"}})[1]

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with serve(BINARY, tmp_path, *ALLOWED) as service:
        for spec in ({"import": {"uri": "s3://raw/crawl"}}, {"export": {"uri": "s3://made/runs/x", "overwrite": True}}):
            code, detail = failure(service, corpus="web", **spec)
            assert code == "forbidden" and "AWS_SECRET_ACCESS_KEY" in detail

    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(RuntimeError, match="S3 needs `AWS_ACCESS_KEY_ID`"), serve(BINARY, tmp_path, *ALLOWED):
        pass
    with serve(BINARY, tmp_path, *ALLOWED, "--s3-credentials", "anonymous") as service:
        assert service.run(corpus="open", **{"import": {"uri": "s3://public"}})["result"]["import"]["documents"] == 1


def test_a_large_object_is_read_in_parts(tmp_path, file, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_SCALE_DOWN", "512")
    s3("PUT", "raw/crawl/large/a.jsonl", file.read_bytes())
    with serve(BINARY, tmp_path / "data", *ALLOWED) as service:
        service.run(corpus="web", **{"import": {"uri": "s3://raw/crawl/large"}})
        assert "read_parts" in dict(service.stages())
        (imported,) = service.call("GET", "/v1/corpora/web/files")["items"]
        service.open("PUT", f"/v1/corpora/uploaded/files/{quote(imported['name'], safe='')}", file.read_bytes())
        assert imported["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
        assert len({service.call("GET", f"/v1/corpora/{name}")["fingerprint"] for name in ("web", "uploaded")}) == 1


def test_an_export_that_starts_over_after_an_upgrade_is_not_refused_for_its_own_files(tmp_path):
    with serve(BINARY, tmp_path / "data", *ALLOWED) as service:
        service.open("PUT", "/v1/corpora/web/files/a.txt", b"text")
        (shard,) = tmp_path.glob("data/objects/*/*.shard")
        shard.rename(tmp_path / "aside")
        job = service.call("POST", "/v1/jobs?wait=300", {"corpus": "web", "export": {"uri": "s3://made/runs/twice"}})
        assert job["error"]["code"] == "damaged_data"
        (tmp_path / "aside").rename(shard)
        s3("PUT", "made/runs/twice/part-00000-of-00001.jsonl", b"from the first attempt")
        # Another build has a work folder of its own.
        (work,) = tmp_path.glob("data/jobs/*/export-*+*")
        shutil.rmtree(work)
        assert service.call("POST", f"/v1/jobs/{job['id']}/retry?wait=300")["state"] == "succeeded"
    assert len(fetch("made/runs/twice", tmp_path)) == 1


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", 8333)) as upstream:
            threading.Thread(target=self.pump, args=(self.request, upstream, "up"), daemon=True).start()
            self.pump(upstream, self.request, "down")

    def pump(self, source, sink, direction):
        carried = 0
        with contextlib.suppress(OSError):
            while chunk := source.recv(1 << 16):
                carried += len(chunk)
                if self.server.cuts(direction, chunk, carried):
                    break
                sink.sendall(chunk)
        for side in (source, sink):
            with contextlib.suppress(OSError):
                side.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def relay(cuts):
    """Gives an endpoint. `cuts` sees each chunk on its way to or from S3, and says whether to drop the connection."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.cuts, server.daemon_threads = cuts, True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@contextlib.contextmanager
def serve_through_relay(data_dir, cuts):
    with relay(cuts) as endpoint, serve(BINARY, data_dir, *ALLOWED, "--s3-endpoint", endpoint) as service:
        yield service


def test_an_object_that_vanishes_after_the_listing_costs_only_itself(tmp_path):
    for name in ("gone", "kept"):
        s3("PUT", f"raw/crawl/pair/{name}.txt", name.encode())

    def delete_first(direction, chunk, carried):
        if chunk.startswith(b"HEAD /raw/crawl/pair/gone.txt"):
            s3("DELETE", "raw/crawl/pair/gone.txt")

    with serve_through_relay(tmp_path, delete_first) as service:
        job = service.run(corpus="web", **{"import": {"uri": "s3://raw/crawl/pair"}})
    assert job["result"]["import"]["documents"] == 1
    assert "gone.txt" in json.dumps(job["result"]["import"])


def test_large_files_go_in_parts_and_dropped_connections_are_retried(file, tmp_path):
    s3("PUT", "raw/crawl/large.jsonl", file.read_bytes() * 15)
    dropped = []

    def twice_each_way(direction, chunk, carried):
        is_due = carried > 1 << 20 and dropped.count(direction) < 2
        if is_due:
            dropped.append(direction)
        return is_due

    with serve_through_relay(tmp_path / "data", twice_each_way) as service:
        job = service.run(
            corpus="web", export={"uri": "s3://made/runs/large"}, **{"import": {"uri": "s3://raw/crawl/large.jsonl"}}
        )
    assert set(dropped) == {"down", "up"} and job["attempt"] == 1
    (part,) = fetch("made/runs/large", tmp_path)
    texts = [[json.loads(line)["text"] for line in path.open()] for path in (tmp_path / part["path"], file)]
    assert part["bytes"] > 16 << 20 and texts[0] == texts[1] * 15


def keys(bucket, prefix):
    listing = s3("GET", bucket).decode()
    return sorted(key.removeprefix(prefix) for key in re.findall(f"<Key>({prefix}.*?)</Key>", listing))


def test_overwrite_leaves_nothing_of_the_old_export_and_all_else(file, tmp_path):
    export = {"uri": "s3://made/runs/over", "overwrite": True}
    s3("PUT", "made/runs/over/notes.txt", b"mine")
    s3("PUT", "made/runs/over/part-00002-of-00003.jsonl", b"from an export that was interrupted")
    s3("PUT", "made/runs/overflow/part-00002-of-00003.jsonl", b"in another folder")

    sent = []
    with serve_through_relay(tmp_path, lambda direction, chunk, carried: sent.append(chunk[:30])) as service:
        service.upload("web", file)
        service.run(corpus="web", export=export, **JOB)
        assert "train/data-00000-of-00001.arrow" in keys("made", "runs/over/")
        service.run(corpus="web", export=export)
    assert keys("made", "runs/over/") == ["manifest.json", "notes.txt", "part-00000-of-00001.jsonl"]
    assert len(keys("made", "runs/overflow/")) == 1
    # Google's endpoint has no bulk delete.
    assert not any(chunk.startswith(b"POST /made?delete") for chunk in sent)


def test_each_prefix_has_its_own_credentials_and_region(tmp_path, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(f"MADE_{name}", os.environ[name])
        monkeypatch.setenv(name, "wrong")
    sent = []
    flags = ["--s3-import-prefix", "s3://public?credentials=anonymous", "--s3-export-prefix"]
    with relay(lambda direction, chunk, carried: sent.append(chunk)) as endpoint:
        made = f"s3://made,s3://made/runs?env_prefix=MADE_&region=eu-west-1&endpoint={endpoint}"
        with serve(BINARY, tmp_path, *flags, made) as service:
            service.run(corpus="web", export={"uri": "s3://made/runs/own"}, **{"import": {"uri": "s3://public"}})
            assert failure(service, corpus="web", export={"uri": "s3://made/other"})[0] == "forbidden"
    assert b"/eu-west-1/s3/aws4_request" in sent[0] and not any(b"/public" in chunk for chunk in sent)
    with pytest.raises(RuntimeError, match="`regoin` is none of"), serve(BINARY, tmp_path, *flags, "s3://a?regoin=b"):
        pass


class OddBucket(http.server.BaseHTTPRequestHandler):
    """Has keys that Amazon takes and SeaweedFS would tidy, gives them one to a page, and throttles at first."""

    objects = ["d/part-1//a.txt", "d/part-1/../b.txt", "d/part-2 & <c>.txt", "d/part-3\x01.txt", "d/part-4/.env"]

    def do_GET(self):
        self.server.started = self.server.started or time.monotonic()
        query = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
        status, body = 200, b"text"
        if time.monotonic() - self.server.started < 15:
            status, body = 503, b"<Error><Code>SlowDown</Code></Error>"
        elif "list-type" in query:
            self.server.prefixes.add(query["prefix"])
            page = int(query.get("continuation-token", 0))
            key = escape(self.objects[page], {"\x01": "&#x1;"})
            more = f"<NextContinuationToken>{page + 1}</NextContinuationToken>" * (page + 1 < len(self.objects))
            entry = f"<Key>{key}</Key><Size>4</Size><LastModified>2026-01-01T00:00:00Z</LastModified>"
            body = f"<ListBucketResult><Contents>{entry}</Contents>{more}</ListBucketResult>".encode()
        elif self.command == "GET":
            status = 206
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Range", "bytes 0-3/4")
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_a_throttled_bucket_with_odd_keys_is_listed_from_the_globs_literal_prefix(tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OddBucket) as bucket:
        bucket.started, bucket.prefixes = None, set()
        threading.Thread(target=bucket.serve_forever, daemon=True).start()
        flags = ["--s3-import-prefix", "s3://odd", "--s3-endpoint", f"http://127.0.0.1:{bucket.server_address[1]}"]
        with serve(BINARY, tmp_path, *flags) as service:
            job = service.run(corpus="web", **{"import": {"uri": "s3://odd/d/part-*"}})
            assert service.call("GET", "/v1/corpora/web/files")["items"][0]["name"] == "d/part-2 & <c>.txt"
            assert "S3 answered 503" in json.dumps(service.call("GET", f"/v1/jobs/{job['id']}/log"))
        bucket.shutdown()
    skipped = job["result"]["import"]["skipped_files"]
    assert (job["attempt"], bucket.prefixes, skipped["count"], skipped["hidden"]) == (1, {"d/part-"}, 4, 1)
    assert "plainer key" in skipped["examples"][0]["reason"]
