//! The moments between the steps of each durable change. Tests kill the process at every one.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use rustix::process::{Signal, getpid, kill_process};

#[derive(Clone, Copy, Debug)]
pub enum CommitPoint {
    /// An object is durable in the staging folder.
    ObjectStaged,
    /// It is in `objects/`, and the transaction that names it is open.
    ObjectAdmitted,
    /// The database has an upload, and the caller has no answer.
    UploadRecorded,
    /// The database has a job, and the caller has no answer.
    JobSubmitted,
    JobClaimed,
    /// A task's outputs are durable, and it has no receipt.
    TaskSynced,
    TaskCommitted,
    /// An operation's output is visible, and its work is still on disk.
    OperationRecorded,
    /// The database has forgotten a resource whose files are still there.
    ResourceForgotten,
}

impl CommitPoint {
    /// Lets a test kill a debug build here. The test writes a number `n` to a file of this point's
    /// name in the folder `CORPUSMILL_CRASH_POINTS`, and the process that makes the `n`th hit dies.
    pub fn reach(self) {
        if cfg!(debug_assertions)
            && let Some(folder) = std::env::var_os("CORPUSMILL_CRASH_POINTS")
            && count_down(&Path::new(&folder).join(format!("{self:?}"))).unwrap_or(false)
        {
            let _ = kill_process(getpid(), Signal::KILL);
        }
    }
}

/// Lowers the number in the file by one. At zero it removes the file and returns true.
fn count_down(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    // The server and its workers count on the same file.
    file.lock()?;
    let hits_left: u32 = fs::read_to_string(path)?.parse().map_err(io::Error::other)?;
    if hits_left > 1 {
        fs::write(path, (hits_left - 1).to_string()).map(|()| false)
    } else {
        fs::remove_file(path).map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_chosen_hit_fires() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("JobClaimed");
        fs::write(&path, "3").unwrap();
        let fired = [(); 4].map(|()| count_down(&path).unwrap_or(false));
        assert_eq!(fired, [false, false, true, false]);
    }
}
