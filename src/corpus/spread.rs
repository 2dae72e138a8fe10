//! A sample from all over a corpus, for which only a few shards are read.

use super::{Corpus, Document, DocumentReader};
use crate::error::Result;
use crate::store::Store;

const MAX_SAMPLE_BYTES: usize = 16 << 20;
/// Caps the bytes that are read to draw the sample. Small shards count for little, so a corpus of
/// small files is sampled widely.
const MAX_READ_BYTES: u64 = 128 << 20;

pub struct OwnedDocument {
    pub position: u64,
    pub id: String,
    pub text: String,
    pub meta: String,
    pub has_cells: bool,
}

impl OwnedDocument {
    pub fn borrow(&self) -> Document<'_> {
        Document { id: &self.id, text: &self.text, meta: &self.meta, has_cells: self.has_cells }
    }
}

impl Corpus {
    /// Returns up to `wanted` documents at even distances, in order. The same corpus always gives
    /// the same ones.
    pub fn spread(&self, store: &Store, wanted: usize) -> Result<Vec<OwnedDocument>> {
        let stored = self.plain_bytes();
        let shards: Vec<_> =
            self.shards().step_by(stored.div_ceil(MAX_READ_BYTES).max(1) as usize).collect();
        let available: u64 = shards.iter().map(|(_, shard)| shard.totals.documents).sum();
        let affordable = (MAX_SAMPLE_BYTES as u64 * self.totals().documents / stored.max(1)).max(1);
        let wanted = (wanted as u64).min(affordable).min(available);

        let mut sample = Vec::new();
        let mut reader = DocumentReader::new(store, self);
        let mut passed = 0;
        let mut bytes = 0;
        let mut picks = (0..wanted).map(|pick| pick * available / wanted).peekable();
        for (start, shard) in shards {
            let end = passed + shard.totals.documents;
            while let Some(pick) = picks.next_if(|pick| *pick < end && bytes <= MAX_SAMPLE_BYTES) {
                let position = start + pick - passed;
                let Document { id, text, meta, has_cells } = reader.get(position)?;
                sample.push(OwnedDocument {
                    position,
                    id: id.into(),
                    text: text.into(),
                    meta: meta.into(),
                    has_cells,
                });
                bytes += id.len() + text.len() + meta.len();
            }
            passed = end;
        }
        Ok(sample)
    }
}
