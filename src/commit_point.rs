//! The moments between the steps of each durable change. Tests kill the process at every one.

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
    /// In a debug build, dies if the folder `CORPUSMILL_CRASH_POINTS` has a file of this point's name, and uses that up.
    pub fn reach(self) {
        if cfg!(debug_assertions)
            && let Some(folder) = std::env::var_os("CORPUSMILL_CRASH_POINTS")
            && std::fs::remove_file(std::path::Path::new(&folder).join(format!("{self:?}"))).is_ok()
        {
            let _ = rustix::process::kill_process(
                rustix::process::getpid(),
                rustix::process::Signal::KILL,
            );
        }
    }
}
