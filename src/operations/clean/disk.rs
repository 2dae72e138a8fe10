//! Estimates the disk that `clean` needs.

use super::spec::CleanSpec;
use crate::clean::Step;
use crate::operations::shared::{DiskUse, STORED_PER_TEXT_BYTE, Volume};

/// A band's key is kept in 8 bytes. Meanwhile it is in two records, with its document's number.
const KEPT_BYTES_PER_KEY: f64 = 8.0;
const WORK_BYTES_PER_KEY: f64 = 24.0;
/// Covers a document's record and outcome in any step that needs the whole corpus.
const WORK_BYTES_PER_DOCUMENT: f64 = 50.0;

impl CleanSpec {
    pub(super) fn estimate_disk(&self, volume: &mut Volume) -> DiskUse {
        let mut disk = DiskUse { output: volume.text_bytes * STORED_PER_TEXT_BYTE, work: 0.0 };
        for step in self.steps() {
            volume.is_upper_bound |= !keeps_most(step) && step.options().flag.is_none();
            if step.settings().needs_whole_corpus() {
                disk.work += volume.documents * WORK_BYTES_PER_DOCUMENT;
            }
            if let Step::NearDedup(step) = step {
                let keys = volume.documents * step.banding().bands as f64;
                disk.output += keys * KEPT_BYTES_PER_KEY;
                disk.work += keys * WORK_BYTES_PER_KEY;
            }
        }
        disk
    }
}

/// Returns whether the step leaves most of an ordinary corpus.
fn keeps_most(step: &Step) -> bool {
    use Step::*;
    match step {
        ExactDedup(step) => step.key.is_none() && step.against.is_none(),
        NearDedup(step) => step.against.is_none(),
        Repair(_) | Normalize(_) | Repeats(_) | Gibberish(_) | Pii(_) | Signals(_) | Set(_)
        | Classify(_) | Decontaminate(_) => true,
        _ => false,
    }
}
