//! Requests, and the checks that every answer must pass.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use reqwest::blocking::{Body, Client};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{Server, eventually};

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    Client::builder().no_proxy().timeout(None).pool_max_idle_per_host(0).build().unwrap()
});

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Reply {
    /// Returns the JSON of an answer that must have `status`.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", String::from_utf8_lossy(&self.bytes));
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    /// Checks that this is a problem document with `status` and `code` whose detail has `mention`.
    #[track_caller]
    pub fn problem(&self, status: u16, code: &str, mention: &str) -> Value {
        let problem = self.expect(status);
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(
            (&problem["status"], &problem["code"]),
            (&json!(status), &json!(code)),
            "{problem}"
        );
        assert!(problem["detail"].as_str().unwrap().contains(mention), "{problem}");
        problem
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Server {
    pub fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Body>,
    ) -> Reply {
        self.try_request(method, path, headers, body).unwrap()
    }

    pub fn try_request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Body>,
    ) -> reqwest::Result<Reply> {
        let request =
            CLIENT.request(method.parse().unwrap(), format!("{}{path}", self.url)).body(body);
        let response = headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, *value))
            .send()?;
        Ok(Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            bytes: response.bytes()?.into(),
        })
    }

    /// Opens a connection and sends `start` on it.
    pub fn connect(&self, start: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    }

    /// Starts an upload whose last four bytes are still to come.
    pub fn begin_upload(&self, corpus: &str) -> TcpStream {
        let head = format!(
            "PUT /v1/corpora/{corpus}/files/a.txt HTTP/1.1\r\nHost: localhost\r\n\
             Connection: close\r\n"
        );
        let mut stream =
            self.connect(&format!("{head}Content-Length: 4\r\nExpect: 100-continue\r\n\r\n"));
        let mut answer = [0; 25];
        stream.read_exact(&mut answer).unwrap();
        assert!(answer.starts_with(b"HTTP/1.1 100"));
        stream
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path, &[], "")
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.request("DELETE", path, &[], "")
    }

    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) -> Reply {
        self.request("PUT", path, &[], body.into())
    }

    /// Sends the content type that `curl -d` sends.
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.request(
            "POST",
            path,
            &[("content-type", "application/x-www-form-urlencoded")],
            body.to_string(),
        )
    }

    /// Returns the items of every page of a list.
    pub fn all(&self, path: &str) -> Vec<Value> {
        let mut items = Vec::new();
        let mut cursor = String::new();
        loop {
            let separator = if path.contains('?') { '&' } else { '?' };
            let page = self.get(&format!("{path}{separator}cursor={cursor}")).expect(200);
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            let Some(next) = page["next_cursor"].as_str() else { return items };
            cursor = next.into();
        }
    }

    pub fn upload(&self, corpus: &str, texts: &[impl AsRef<str>]) -> Value {
        let records = texts.iter().map(|text| json!({"text": text.as_ref()}));
        self.put(&format!("/v1/corpora/{corpus}/files/a.jsonl"), super::text::jsonl(records))
            .expect(201)
    }

    pub fn texts(&self, corpus: &str) -> Vec<String> {
        self.all(&format!("/v1/corpora/{corpus}/documents?limit=1000"))
            .iter()
            .map(|d| d["text"].as_str().unwrap().into())
            .collect()
    }

    /// Submits a job, and returns its path.
    #[track_caller]
    pub fn submit(&self, spec: Value) -> String {
        let reply = self.post("/v1/jobs", spec);
        reply.expect(202);
        reply.header("location").into()
    }

    /// Waits for the job at `path` to end, checks that it ended in `state`, and returns it.
    #[track_caller]
    pub fn ended(&self, path: &str, state: &str) -> Value {
        let job = self.get(&format!("{path}?wait=300")).expect(200);
        assert_eq!(job["state"], state, "{job}");
        job
    }

    /// Returns the job at `path` once it is running and has finished some tasks.
    pub fn under_way(&self, path: &str) -> Value {
        eventually("the job to make progress", || {
            let job = self.get(path).expect(200);
            let has_receipts = self
                .stored_files()
                .iter()
                .any(|file| file.extension().is_some_and(|e| e == "receipt"));
            (job["state"] == "running"
                && job["progress"]["done"].as_u64() > Some(0)
                && has_receipts)
                .then_some(job)
        })
    }

    /// Runs a job that must succeed.
    #[track_caller]
    pub fn run(&self, spec: Value) -> Value {
        self.ended(&self.submit(spec), "succeeded")
    }

    pub fn encode(&self, tokenizer: &str, texts: &[impl AsRef<str>]) -> Vec<Vec<u32>> {
        let texts: Vec<_> = texts.iter().map(AsRef::as_ref).collect();
        let reply =
            self.post(&format!("/v1/tokenizers/{tokenizer}/encode"), json!({"texts": texts}));
        serde_json::from_value(reply.expect(200)["ids"].take()).unwrap()
    }

    /// Returns the files in the archive of the resource at `path`.
    pub fn archive(&self, path: &str) -> BTreeMap<String, Vec<u8>> {
        let reply = self.get(&format!("{path}/archive"));
        assert_eq!((reply.status, reply.header("content-type")), (200, "application/x-tar"));
        let read = |entry: std::io::Result<tar::Entry<&[u8]>>| {
            let mut entry = entry.unwrap();
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).unwrap();
            (entry.path().unwrap().display().to_string(), bytes)
        };
        tar::Archive::new(&reply.bytes[..]).entries().unwrap().map(read).collect()
    }

    /// Returns everything that the job with this `output` made, except the lineage.
    pub fn outputs(&self, output: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = self.archive(&format!("/v1/datasets/{output}"));
        files.remove("lineage.json").and(files.remove("README.md")).unwrap();
        files.insert("export".into(), self.get(&format!("/v1/corpora/{output}/export")).bytes);
        files.insert(
            "removed".into(),
            json!(self.all(&format!("/v1/corpora/{output}/removed"))).to_string().into(),
        );
        files
    }
}
