//! Bounds what one file may grow to, so that a few kilobytes cannot fill the disk.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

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

/// The points at which a file's bytes are counted. Columnar formats grow only at the last.
#[derive(Clone, Copy)]
pub enum Count {
    Sent,
    Decompressed,
    Stored,
}

#[derive(Clone)]
pub struct Meter {
    limits: FileLimits,
    counts: Arc<[AtomicU64; 3]>,
}

impl Meter {
    pub fn new(limits: FileLimits) -> Self {
        Self { limits, counts: Arc::default() }
    }

    pub fn add(&self, count: Count, bytes: usize) -> Result<()> {
        let total = self.counts[count as usize].fetch_add(bytes as u64, Relaxed) + bytes as u64;
        let sent = self.counts[Count::Sent as usize].load(Relaxed);
        let ratio = self.limits.ratio;
        if total > sent.saturating_mul(ratio).saturating_add(ALWAYS_ALLOWED_BYTES) {
            return Err(Code::TooLarge.error(format!(
                "The file grows to over {ratio} times its size. If that is right, send it \
                 uncompressed, or raise the server's `--max-compression-ratio`."
            )));
        }
        self.limits.check_size(total)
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
