//! Reads what the elements of an array write.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use crate::error::Result;
use crate::stages::{Event, Monitor, Work};

/// Follows the files that the elements of one array write.
pub struct Logs<'a> {
    work: &'a Work<'a>,
    folder: &'a str,
    pub array: String,
    /// Holds how many bytes of each file have been read.
    read: BTreeMap<String, u64>,
    pub last_output: String,
}

impl<'a> Logs<'a> {
    pub fn new(work: &'a Work<'a>, folder: &'a str, array: String) -> Self {
        Self { work, folder, array, read: BTreeMap::new(), last_output: String::new() }
    }

    pub fn follow(&mut self, monitor: &Monitor) -> Result<()> {
        let prefix = format!("{}.", self.array);
        for file in
            self.work.store.list(self.folder)?.into_iter().filter(|file| file.starts_with(&prefix))
        {
            let worker = format!(
                "Slurm job {}",
                file.rsplit_once('.').map_or("", |(id, _)| id).replace('.', "_")
            );
            let mut log = File::open(self.work.store.path(self.folder).join(&file))?;
            let mut new = Vec::new();
            let read = self.read.entry(file).or_default();
            log.seek(SeekFrom::Start(*read))?;
            log.take(16 << 20).read_to_end(&mut new)?;
            for line in
                new.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"))
            {
                *read += line.len() as u64;
                if serde_json::from_slice::<Event>(line).is_err() {
                    self.last_output = String::from_utf8_lossy(line.trim_ascii()).into();
                }
                monitor.handle_line(&worker, line)?;
            }
        }
        Ok(())
    }
}
