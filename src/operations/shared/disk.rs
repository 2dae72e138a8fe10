//! Estimates the disk that the rest of a job needs, before any of it is written.

use bytesize::ByteSize;

use super::operation_spec::OperationSpec;
use crate::error::{Code, Result};

/// Shards take about this much for each byte of text.
pub const STORED_PER_TEXT_BYTE: f64 = 0.4;
/// Text may compress better, have more duplicates or give fewer tokens than the estimates assume.
/// A job is refused only if not even this share of its estimate fits.
const MARGIN: f64 = 0.5;

/// The text that reaches an operation.
#[derive(Clone, Copy, Default)]
pub struct Volume {
    pub text_bytes: f64,
    pub documents: f64,
    /// It is true once a setting may have left out any share of the text.
    pub is_upper_bound: bool,
    /// It is true if the tokenizer's ids take four bytes, and not two.
    pub has_wide_ids: bool,
}

/// The bytes that an operation writes to the data directory.
#[derive(Clone, Copy, Default)]
pub struct DiskUse {
    pub output: f64,
    /// These are freed when the operation ends.
    pub work: f64,
}

#[derive(Default)]
pub struct DiskEstimate {
    /// It is the peak if no step removes much.
    likely: f64,
    /// It leaves out the operations whose size cannot be told.
    foreseeable: f64,
}

impl DiskEstimate {
    pub fn new(operations: &[&dyn OperationSpec], mut volume: Volume) -> Self {
        let mut estimate = Self::default();
        let mut outputs = 0.0;
        for operation in operations {
            let DiskUse { output, work } = operation.disk_use(&mut volume);
            outputs += output;
            estimate.likely = estimate.likely.max(outputs + work);
            if !volume.is_upper_bound {
                estimate.foreseeable = estimate.likely;
            }
        }
        estimate
    }

    pub fn fits(&self, free_bytes: u64) -> bool {
        self.likely <= free_bytes as f64
    }

    /// Returns a warning if the job may not fit, and fails if it will not and `may_refuse`.
    pub fn check(&self, free_bytes: u64, may_refuse: bool) -> Result<Option<String>> {
        let free = ByteSize(free_bytes);
        let likely = ByteSize(self.likely as u64);
        if may_refuse && self.foreseeable * MARGIN > free_bytes as f64 {
            let needed = ByteSize(self.foreseeable as u64);
            return Err(Code::DiskFull.error(format!(
                "The job needs about {needed} of disk, and the data directory has {free} free. \
                 Free space there, and retry the job. A retry runs whatever the estimate."
            )));
        }
        Ok((!self.fits(free_bytes)).then(|| {
            format!("The job may need {likely} of disk, and the data directory had {free} free.")
        }))
    }
}
