//! The few file operations that shared file systems treat differently, and a probe for them.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use tempfile::NamedTempFile;

use super::directory::Store;
use crate::error::{Code, Result};

/// The numbers by which `statfs` names the file systems that several machines mount.
const NETWORK_FILE_SYSTEMS: [(u32, &str); 7] = [
    (0x6969, "NFS"),
    (0x0bd0_0bd0, "Lustre"),
    (0x1983_0326, "BeeGFS"),
    (0x4750_4653, "GPFS"),
    (0x00c3_6400, "CephFS"),
    (0xff53_4d42, "SMB"),
    (0xfe53_4d42, "SMB"),
];

/// Returns the name of the file system that holds `path`, if it is on the network.
pub fn network_file_system(path: &Path) -> Option<&'static str> {
    let kind = rustix::fs::statfs(path).ok()?.f_type as u32;
    NETWORK_FILE_SYSTEMS.iter().find(|(magic, _)| *magic == kind).map(|(_, name)| *name)
}

/// Returns whether `error` says that the file system does not offer an operation at all.
pub fn is_unsupported(error: &io::Error) -> bool {
    let refusals = [Errno::PERM, Errno::XDEV, Errno::NOSYS, Errno::OPNOTSUPP, Errno::NOLCK];
    Errno::from_io_error(error).is_some_and(|errno| refusals.contains(&errno))
}

/// Locks `file`, unless a living process has it. A killed one may have been starting a worker, which
/// shares its lock for a moment, so this waits a little before it gives up.
pub fn take_lock(file: &File) -> Result<(), TryLockError> {
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                thread::sleep(Duration::from_millis(20))
            }
            outcome => return outcome,
        }
    }
}

/// NFS repeats a request whose answer was lost, and then reports that the link exists already.
fn hard_link(from: &Path, to: &Path) -> io::Result<()> {
    // Opening a file makes NFS fetch its attributes afresh.
    let inode = |path| File::open(path)?.metadata().map(|file| (file.dev(), file.ino()));
    match fs::hard_link(from, to) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && inode(from)? == inode(to)? => {
            Ok(())
        }
        linked => linked,
    }
}

/// Gives a synced file a second name. Where links cannot cross folders, as on BeeGFS, it copies.
pub(super) fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    match hard_link(from, to) {
        Err(error) if is_unsupported(&error) => {
            fs::copy(from, to).and_then(|_| File::open(to)?.sync_all())
        }
        linked => linked,
    }
}

/// Names `file` in its own folder, in one step that fails if the name is taken.
pub(super) fn name_once(file: NamedTempFile, path: &Path) -> io::Result<()> {
    match hard_link(file.path(), path) {
        // Some file systems without links can rename without replacing.
        Err(error) if is_unsupported(&error) => {
            file.persist_noclobber(path).map(drop).map_err(|failed| failed.error)
        }
        linked => linked,
    }
}

/// A repeated request to rename finds that its source is gone. The caller made that source.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::NotFound && to.exists() => Ok(()),
        renamed => renamed,
    }
}

impl Store {
    /// Tries what the store needs of its file system. Returns a warning if that will be slow.
    pub fn probe(&self) -> Result<Option<String>> {
        match self.try_operations() {
            // A server must start on a full disk, or nothing could be deleted.
            Err(error) if error.code == Code::DiskFull => Ok(None),
            probed => probed,
        }
    }

    fn try_operations(&self) -> Result<Option<String>> {
        let [first, second] = [self.scratch()?, self.scratch()?];
        let file = format!("{}/probe", first.path);
        let is_exclusive = || Ok(self.create_once(&file, b"a")? && !self.create_once(&file, b"b")?);
        let cause = match is_exclusive() {
            Ok(true) => None,
            Ok(false) => Some("it replaced a file".into()),
            Err(error @ crate::error::Error { code: Code::DiskFull, .. }) => return Err(error),
            Err(error) => Some(error.detail),
        };
        if let Some(cause) = cause {
            return Err(Code::InvalidRequest.error(format!(
                "its file system has neither hard links nor a rename that keeps an existing file, \
                 and tasks need one of them to commit safely ({cause})"
            )));
        }
        match hard_link(&self.path(&file), &self.path(&second.path).join("probe")) {
            Err(error) if is_unsupported(&error) => Ok(Some(format!(
                "The data directory refuses hard links between folders ({error}), so the server \
                 copies each output. That takes longer, and twice the output's space meanwhile."
            ))),
            linked => Ok(linked.map(|()| None)?),
        }
    }

    pub fn available_bytes(&self) -> Result<u64> {
        let disk = rustix::fs::statvfs(self.root()).map_err(io::Error::from)?;
        // Some file systems in user space report no sizes at all.
        Ok(if disk.f_blocks == 0 { u64::MAX / 2 } else { disk.f_bavail * disk.f_frsize })
    }
}
