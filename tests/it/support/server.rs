//! The real binary, on a port, data directory and database of its own.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::database::Database;

pub struct Server {
    pub url: String,
    process: Child,
    /// The log is a file, so a line written before an answer can be read once the answer arrives.
    log: NamedTempFile,
    state: Arc<(tempfile::TempDir, Option<Database>)>,
}

impl Server {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(flags: &[&str]) -> Self {
        Self::with_environment(flags, &[])
    }

    pub fn with_environment(flags: &[&str], variables: &[(&str, &str)]) -> Self {
        // The name holds what a URL would have to escape.
        let folder = tempfile::Builder::new().prefix("corpusmill ?%#é").tempdir().unwrap();
        Self::spawn(Arc::new((folder, Database::create())), flags, variables)
    }

    /// Starts another process on the same data directory and database.
    pub fn successor(&self) -> Self {
        self.successor_with(&[])
    }

    pub fn successor_with(&self, flags: &[&str]) -> Self {
        Self::spawn(self.state.clone(), flags, &[])
    }

    pub fn successor_with_environment(&self, variables: &[(&str, &str)]) -> Self {
        Self::spawn(self.state.clone(), &[], variables)
    }

    /// Starts a server on SQLite whose data directory is unpacked from `tar`.
    pub fn restored(tar: impl std::io::Read) -> Self {
        let folder = tempfile::tempdir().unwrap();
        tar::Archive::new(tar).unpack(folder.path()).unwrap();
        Self::spawn(Arc::new((folder, None)), &[], &[])
    }

    /// Runs another process with `flags`, checks that it refuses to start, and returns its message.
    #[track_caller]
    pub fn refusal(&self, flags: &[&str]) -> String {
        let mut command = Self::command(&self.state);
        let mut process = command.args(flags).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let message: String = lines.take_while(|line| !line.contains("listening on")).collect();
        let _ = process.kill();
        process.wait().unwrap();
        assert!(message.contains("error: "), "it started");
        message
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    pub fn execute(&self, sql: &'static str) {
        let default = || corpusmill::internal::Db::default_url(self.data_dir());
        super::database::execute(
            &self.state.1.as_ref().map_or_else(default, Database::url),
            sql.into(),
        );
    }

    fn command(state: &(tempfile::TempDir, Option<Database>)) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_corpusmill"));
        command
            .arg("serve")
            .env_clear()
            .envs(state.1.as_ref().map(|database| ("CORPUSMILL_DATABASE_URL", database.url())));
        command.env("CORPUSMILL_DATA_DIR", state.0.path()).envs([
            ("CORPUSMILL_LISTEN", "127.0.0.1:0"),
            ("CORPUSMILL_THREADS", "2"),
            ("CORPUSMILL_LEASE_SECONDS", "4"),
            ("CORPUSMILL_LOG_FORMAT", "json"),
            ("RUST_LOG", "warn,corpusmill=debug,tower_http=info"),
        ]);
        command
    }

    fn spawn(
        state: Arc<(tempfile::TempDir, Option<Database>)>,
        flags: &[&str],
        variables: &[(&str, &str)],
    ) -> Self {
        let log = NamedTempFile::new().unwrap();
        let process = Self::command(&state)
            .args(flags)
            .envs(variables.iter().copied())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let mut server = Self { url: String::new(), process, log, state };
        server.url = eventually("the server to listen", || {
            assert_eq!(server.process.try_wait().unwrap(), None, "the server ended");
            server.log().iter().find_map(|event| {
                Some(event["message"].as_str()?.strip_prefix("listening on ")?.to_owned())
            })
        });
        server
    }

    pub fn log(&self) -> Vec<Value> {
        self.log_text().lines().map(|line| serde_json::from_str(line).unwrap_or_default()).collect()
    }

    fn log_text(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    pub fn on_postgres(&self) -> bool {
        self.state.1.is_some()
    }

    pub fn data_dir(&self) -> &Path {
        self.state.0.path()
    }

    /// Returns every file that holds a resource.
    pub fn object_files(&self) -> Vec<PathBuf> {
        files_under(&self.data_dir().join("objects"))
    }

    /// Returns the files of resources and of unfinished work. A job's work is removed a moment
    /// after the job has ended.
    pub fn stored_files(&self) -> Vec<PathBuf> {
        ["objects", "jobs", "staging"]
            .iter()
            .flat_map(|folder| files_under(&self.data_dir().join(folder)))
            .collect()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.process.wait().unwrap()
    }

    /// Returns the ids of the worker processes that this server has started.
    pub fn workers(&self) -> Vec<Pid> {
        let started = self.log().into_iter().filter(|event| event["message"] == "worker started");
        started.map(|event| Pid::from_raw(event["pid"].as_i64().unwrap() as i32).unwrap()).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("The log of {}:\n{}", self.url, self.log_text());
        }
    }
}

/// Polls until `probe` gives a value.
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = paths
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect();
    files.sort();
    files
}

/// Returns a file's bytes with each zstd frame decompressed, so that a test can search them.
pub fn plain_contents(file: &Path) -> Vec<u8> {
    let bytes = std::fs::read(file).unwrap_or_default();
    let mut rest = &bytes[..];
    let mut plain = Vec::new();
    while let Some(start) = memchr::memmem::find(rest, &[0x28, 0xb5, 0x2f, 0xfd]) {
        plain.extend(&rest[..start]);
        let mut frame = zstd::Decoder::with_buffer(&rest[start..]).unwrap().single_frame();
        let is_frame = frame.read_to_end(&mut plain).is_ok();
        rest = if is_frame { frame.finish() } else { &rest[start + 1..] };
    }
    [&plain, rest].concat()
}
