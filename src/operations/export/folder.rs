//! The folders that the operator lets callers export to. Nothing outside them can be reached.

use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, File};
use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::name::Name;

/// A file has this at the end of a hidden name until it is whole.
const PARTIAL_SUFFIX: &str = ".corpusmill-partial";

/// Holds each root as the operator wrote it, and with its links resolved.
#[derive(Clone, Default)]
pub struct ExportRoots(Vec<[PathBuf; 2]>);

impl ExportRoots {
    pub fn new(roots: &[PathBuf], data_dir: &Path) -> Result<Self> {
        let data_dir = data_dir.canonicalize()?;
        let resolve = |root: &PathBuf| {
            let fault = match root.canonicalize() {
                Ok(real) if real.starts_with(&data_dir) || data_dir.starts_with(&real) => {
                    "overlaps the data directory"
                }
                Ok(real) if real.is_dir() => return Ok([std::path::absolute(root)?, real]),
                _ => "is not a folder",
            };
            Err(Code::InvalidRequest.error(format!("the export root {} {fault}", root.display())))
        };
        roots.iter().map(resolve).collect::<Result<_>>().map(Self)
    }

    /// Returns the folder that `uri` names. A relative path is under the first root.
    pub(super) fn locate(&self, uri: &str) -> Result<Folder> {
        let path = uri.strip_prefix("file://").unwrap_or(uri);
        if path.is_empty() || path.contains("://") || path.contains('\0') {
            return Err(Code::InvalidRequest
                .error("`uri` must be a folder on the server, or begin with `s3://`."));
        }
        let Some([_, first]) = self.0.first() else {
            return Err(Code::InvalidRequest.error(
                "This server exports to no folder. Start it with `--export-root DIR`, or give a \
                 `uri` that begins with `s3://`.",
            ));
        };
        let path = first.join(path);
        let under = |[given, real]: &[PathBuf; 2]| {
            let within = path.strip_prefix(given).or(path.strip_prefix(real)).ok()?;
            let existing = real.join(within).ancestors().find_map(|it| it.canonicalize().ok())?;
            let climbs = within.components().any(|part| part == Component::ParentDir);
            (!climbs && existing.starts_with(real))
                .then(|| Folder { root: real.clone(), within: Path::new(".").join(within) })
        };
        self.0.iter().find_map(under).ok_or_else(|| {
            Code::Forbidden.error(
                "The path is not under an `--export-root` of this server, has `..` in it, or \
                 leads outside by a link.",
            )
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Folder {
    root: PathBuf,
    within: PathBuf,
}

/// Keeps a full export disk from being taken for a full data directory, which pauses the queue.
fn unwritable(error: io::Error) -> Error {
    use io::ErrorKind::{AlreadyExists, NotADirectory, PermissionDenied, ReadOnlyFilesystem};
    let code = match error.kind() {
        PermissionDenied | ReadOnlyFilesystem => Code::Forbidden,
        AlreadyExists | NotADirectory => Code::NameTaken,
        _ => Code::Internal,
    };
    code.error(format!("The export's folder cannot be written: {error}.")).at("/export/uri")
}

fn unless_missing<T>(outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).map_err(unwritable),
    }
}

impl Folder {
    pub fn path(&self) -> PathBuf {
        self.root.join(&self.within).components().collect()
    }

    /// Opens the folder, and makes it if need be. No link that is followed may leave the root.
    pub fn open(&self) -> Result<OpenFolder> {
        let open = || {
            let root = Dir::open_ambient_dir(&self.root, cap_std::ambient_authority())?;
            root.create_dir_all(&self.within)?;
            sync_upwards(&root, &self.within)?;
            root.open_dir(&self.within)
        };
        Ok(OpenFolder { dir: open().map_err(unwritable)?, path: self.path() })
    }
}

/// Makes the names on the way from `top` into the folder `within` durable.
fn sync_upwards(top: &Dir, within: &Path) -> io::Result<()> {
    within.ancestors().try_for_each(|folder| top.open(Path::new(".").join(folder))?.sync_all())
}

pub struct OpenFolder {
    dir: Dir,
    path: PathBuf,
}

struct Output(File);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.0.write(bytes).map_err(unwritable)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl OpenFolder {
    /// Lists the path and the size of each file.
    pub fn list(&self) -> impl Iterator<Item = Result<(String, u64)>> {
        let file = |entry: Result<walkdir::DirEntry, walkdir::Error>| {
            let entry = entry?;
            let path = entry.path().strip_prefix(&self.path).unwrap_or(entry.path());
            let is_file = !entry.file_type().is_dir();
            Ok(is_file.then_some((path.to_string_lossy().into(), entry.metadata()?.len())))
        };
        let entries = walkdir::WalkDir::new(&self.path).into_iter().map(file);
        entries.filter_map(|found: io::Result<_>| {
            unless_missing(found).map(Option::flatten).transpose()
        })
    }

    pub fn size(&self, path: &str) -> Result<Option<u64>> {
        Ok(unless_missing(self.dir.metadata(path))?.map(|file| file.len()))
    }

    pub fn read(&self, path: &str) -> Result<Option<File>> {
        unless_missing(self.dir.open(path))
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        unless_missing(self.dir.remove_file(path))?;
        // This fails for a folder that still has something in it, which is to stay.
        for folder in Path::new(path).ancestors().skip(1).filter(|folder| *folder != "") {
            let _ = self.dir.remove_dir(folder);
        }
        Ok(())
    }

    /// Writes a file, which appears only if `fill` succeeds.
    pub fn write<T>(
        &self,
        path: &str,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        let partial = format!(".{}{PARTIAL_SUFFIX}", Name::unique());
        let write = || {
            let file = self.dir.create(&partial).map_err(unwritable)?;
            let mut out = BufWriter::with_capacity(256 << 10, Output(file));
            let filled = fill(&mut out)?;
            out.flush()?;
            self.publish(&out.get_ref().0, &partial, Path::new(path)).map_err(unwritable)?;
            Ok(filled)
        };
        write().inspect_err(|_| drop(self.dir.remove_file(&partial)))
    }

    fn publish(&self, file: &File, partial: &str, path: &Path) -> io::Result<()> {
        let parent = path.parent().unwrap_or(Path::new(""));
        file.sync_all()?;
        self.dir.create_dir_all(Path::new(".").join(parent))?;
        self.dir.rename(partial, &self.dir, path)?;
        sync_upwards(&self.dir, parent)
    }

    /// Deletes what killed workers had begun to write.
    pub fn remove_partial_files(&self) -> Result<()> {
        for entry in self.dir.entries().map_err(unwritable)? {
            let name = entry.map_err(unwritable)?.file_name();
            if let Some(name) = name.to_str().filter(|name| name.ends_with(PARTIAL_SUFFIX)) {
                self.delete(name)?;
            }
        }
        Ok(())
    }
}
