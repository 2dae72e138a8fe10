//! Bounds what one file may grow to, so that a few kilobytes cannot fill the disk.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::memory::FileMemory;
use crate::error::{Code, Result};

/// A file may grow to this much whatever its ratio.
const ALWAYS_ALLOWED_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FileLimits {
    /// Caps a file's size, both as it is sent and decompressed.
    pub bytes: u64,
    /// Caps the ratio of the decompressed size to the sent size.
    pub ratio: u64,
}

impl Default for FileLimits {
    fn default() -> Self {
        Self { bytes: 1 << 40, ratio: 500 }
    }
}

impl FileLimits {
    pub fn check_size(self, bytes: u64) -> Result<()> {
        if bytes <= self.bytes {
            return Ok(());
        }
        Err(Code::TooLarge.error(format!(
            "A file may have {}, as sent and decompressed. Split it, or raise the server's \
             `--max-file-size`.",
            ByteSize(self.bytes)
        )))
    }
}

/// The points at which a file's bytes are counted. Each is counted apart, since the same bytes pass
/// through several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Count {
    Sent,
    /// What comes out of the layers of compression that lie within `depth` archives.
    Decompressed {
        depth: usize,
        layer: usize,
    },
    /// The values of Parquet and Arrow and the bodies in WARC, which are compressed one by one.
    Decoded,
    /// Shards also hold generated ids and offsets, so only the ratio limits them.
    Stored,
}

#[derive(Clone)]
pub struct Meter {
    limits: FileLimits,
    counts: Arc<Mutex<BTreeMap<Count, u64>>>,
    pub memory: Arc<FileMemory>,
}

impl Meter {
    pub fn new(limits: FileLimits, memory: FileMemory) -> Self {
        Self { limits, counts: Arc::default(), memory: memory.into() }
    }

    pub fn add(&self, count: Count, bytes: usize) -> Result<()> {
        let mut counts = self.counts.lock().expect("never held in a panic");
        *counts.entry(count).or_default() += bytes as u64;
        let total = counts[&count];
        let sent = counts.get(&Count::Sent).copied().unwrap_or(0);
        let ratio = self.limits.ratio;
        if total > sent.saturating_mul(ratio).saturating_add(ALWAYS_ALLOWED_BYTES) {
            return Err(Code::TooLarge.error(format!(
                "The file grows to over {ratio} times its size. If that is right, send it \
                 uncompressed, or raise the server's `--max-compression-ratio`."
            )));
        }
        if count == Count::Stored { Ok(()) } else { self.limits.check_size(total) }
    }

    /// Counts what is read from `input`.
    pub fn reading<R: Read>(&self, count: Count, input: R) -> impl Read + use<R> {
        Metered { meter: self.clone(), count, input }
    }
}

struct Metered<R> {
    meter: Meter,
    count: Count,
    input: R,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.input.read(out)?;
        self.meter.add(self.count, bytes)?;
        Ok(bytes)
    }
}
