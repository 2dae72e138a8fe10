//! Stops jobs at a known task: a named pipe takes a shard's place.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use rustix::fs::{Mode, OFlags};

use super::Server;

pub struct Hold {
    shard: PathBuf,
    bytes: Vec<u8>,
}

impl Hold {
    /// Blocks whoever reads the last shard of the file that was uploaded last.
    pub fn last_shard(server: &Server) -> Self {
        let files = server.object_files();
        let shard =
            files.into_iter().rfind(|path| path.extension().is_some_and(|e| e == "shard")).unwrap();
        let bytes = fs::read(&shard).unwrap();
        fs::remove_file(&shard).unwrap();
        assert!(Command::new("mkfifo").arg(&shard).status().unwrap().success());
        Self { shard, bytes }
    }

    /// Puts the shard back. A worker that is blocked on it goes on if `feed` is set.
    pub fn release(self, feed: bool) {
        let pipe = self.shard.with_extension("pipe");
        let restored = self.shard.with_extension("restored");
        fs::hard_link(&self.shard, &pipe).unwrap();
        if feed {
            // Opening for writing succeeds only once a reader waits.
            let probe =
                || rustix::fs::open(&pipe, OFlags::WRONLY | OFlags::NONBLOCK, Mode::empty()).ok();
            let writer = super::eventually("a worker to reach the shard", probe);
            rustix::fs::fcntl_setfl(&writer, OFlags::empty()).unwrap();
            fs::write(&restored, &self.bytes)
                .and_then(|()| fs::rename(&restored, &self.shard))
                .unwrap();
            fs::File::from(writer).write_all(&self.bytes).unwrap();
        } else {
            fs::write(&restored, &self.bytes)
                .and_then(|()| fs::rename(&restored, &self.shard))
                .unwrap();
        }
        fs::remove_file(pipe).unwrap();
    }
}
