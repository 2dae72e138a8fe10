//! Estimates the disk that `pack` needs.

use super::spec::PackSpec;
use crate::operations::shared::{DiskUse, Volume};
use crate::pack::{Assignment, DatasetFormat, GROUPS, Partitions, Rows};

/// English has fewer tokens than this with most tokenizers, and code and other languages have more.
const TOKENS_PER_TEXT_BYTE: f64 = 0.3;
const BYTES_PER_COLUMN: f64 = 4.0;
const TRACE_BYTES_PER_DOCUMENT: f64 = 50.0;
const WORK_BYTES_PER_DOCUMENT: f64 = 40.0;

impl PackSpec {
    pub(super) fn estimate_disk(&self, volume: &mut Volume) -> DiskUse {
        let all_tokens = volume.text_bytes * TOKENS_PER_TEXT_BYTE;
        let entries = || self.mix.iter().flatten();
        let epochs = entries().filter_map(|entry| entry.max_epochs).chain(self.max_epochs);
        let epochs = epochs.fold(1.0, f64::max);
        let repeats =
            epochs > 1.0 || self.repeat.is_some() || entries().any(|entry| entry.repeat.is_some());
        let tokens = self.tokens.map_or(all_tokens * epochs, |tokens| tokens as f64);
        // Conditions and weights may leave most text out, and a budget may be one that cannot be
        // met.
        volume.is_upper_bound |=
            self.is_blend() && !(self.tokens.is_some() && tokens <= all_tokens);
        let documents = volume.documents * (tokens / all_tokens.max(1.0)).min(1.0);
        let work = documents * WORK_BYTES_PER_DOCUMENT;
        if self.dry_run {
            return DiskUse { output: 0.0, work };
        }
        let ids = tokens * if volume.has_wide_ids { 4.0 } else { 2.0 };
        // Only Arrow stores these columns uncompressed.
        let columns = [self.position_ids, self.labels]
            .into_iter()
            .filter(|column| *column == Some(true) && self.format() == DatasetFormat::Arrow);
        let rows = ids + columns.count() as f64 * tokens * BYTES_PER_COLUMN;

        let text_bytes = (tokens / TOKENS_PER_TEXT_BYTE) as u64;
        let partitions = Partitions::new(
            documents as u64,
            text_bytes,
            self.sequence_length,
            Assignment::ByLength,
        );
        let has_many_files =
            self.format().get().rows() == Rows::Packed || self.max_file_bytes.is_some();
        let is_written_in_waves = partitions.count > 1 && has_many_files && !repeats;
        let held_share = if is_written_in_waves { 2.0 / GROUPS as f64 } else { 1.0 };
        let encoded_share = (all_tokens / tokens.max(1.0)).min(1.0);
        DiskUse {
            output: rows + documents * TRACE_BYTES_PER_DOCUMENT,
            work: work + ids * encoded_share * held_share,
        }
    }
}
