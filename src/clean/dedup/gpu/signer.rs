//! Feeds a GPU with one task's documents. While it works on one batch, the next is being filled.

use std::ops::Range;
use std::sync::Arc;

use super::device::{Gpu, Input, Submission, TILE_SHINGLES};
use crate::clean::dedup::{BandKey, Shingler, Signer};

/// A batch is sent once its input or its output has this many values, or it has this many tiles.
const BATCH_VALUES: usize = 2 << 20;
const BATCH_TILES: usize = 16 << 10;
/// A longer document is signed on the processor, so that a batch is within every device's limits.
const MAX_DOCUMENT_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Batch {
    values: Vec<u32>,
    tiles: Vec<[u32; 3]>,
    /// Holds each document's number, and where its values lie.
    documents: Vec<(u64, Range<usize>)>,
}

pub struct GpuSigner {
    /// A worker that could not open the device goes on without it.
    gpu: Result<Arc<Gpu>, String>,
    shingler: Shingler,
    signer: Signer,
    filling: Batch,
    /// It is kept until its results are back, so that the processor can take over.
    sent: Batch,
    submission: Option<Submission>,
}

impl GpuSigner {
    pub fn new(gpu: Result<Arc<Gpu>, String>, shingler: Shingler, signer: Signer) -> Self {
        let [filling, sent] = Default::default();
        Self { gpu, shingler, signer, filling, sent, submission: None }
    }

    /// Takes a document, and appends the `keys` that have become ready, of any documents so far.
    pub fn add(&mut self, number: u64, text: &str, keys: &mut Vec<BandKey>) {
        let Batch { values, tiles, documents } = &mut self.filling;
        let start = values.len();
        let fits = text.len() <= MAX_DOCUMENT_BYTES;
        let shingles = if fits { self.shingler.append_units(text, values) } else { 0 };
        if shingles == 0 {
            let own = self.signer.band_keys(self.shingler.shingles(text));
            return keys.extend(own.map(|key| BandKey { key, number }));
        }
        for first in (0..shingles).step_by(TILE_SHINGLES) {
            let first_value = start + first * self.shingler.values_per_unit();
            let tile = [documents.len(), first_value, TILE_SHINGLES.min(shingles - first)];
            tiles.push(tile.map(|value| value as u32));
        }
        documents.push((number, start..values.len()));
        let output = documents.len() * self.signer.multipliers().len();
        if values.len().max(output) >= BATCH_VALUES || tiles.len() >= BATCH_TILES {
            self.advance(keys);
        }
    }

    /// Appends the keys of all documents that are left.
    pub fn finish(&mut self, keys: &mut Vec<BandKey>) {
        self.advance(keys);
        self.advance(keys);
    }

    /// Says why the processor has taken over, if it has.
    pub fn failure(&self) -> Option<&str> {
        self.gpu.as_ref().map_or_else(|why| Some(why.as_str()), |gpu| gpu.failure())
    }

    /// Sends the batch that is being filled, and then collects the one before it.
    pub(super) fn advance(&mut self, keys: &mut Vec<BandKey>) {
        let Batch { values, tiles, documents } = &self.filling;
        let multipliers = self.signer.multipliers();
        let hashes = multipliers.len();
        let shape = [self.shingler.size(), hashes, self.shingler.values_per_unit()];
        let shape = shape.map(|value| value as u32);
        let input = Input { shape, multipliers, tiles, values, documents: documents.len() };
        let gpu = self.gpu.as_ref().ok();
        let next = gpu.filter(|_| !documents.is_empty()).and_then(|gpu| gpu.submit(input));

        let earlier = std::mem::replace(&mut self.submission, next);
        let minima = earlier.and_then(|submission| gpu?.minima(submission));
        for (index, (number, range)) in self.sent.documents.drain(..).enumerate() {
            let key = |key| BandKey { key, number };
            match &minima {
                Some(all) => keys.extend(self.signer.keys_of(&all[index * hashes..]).map(key)),
                None => {
                    let shingles = self.shingler.shingles_of_units(&self.sent.values[range]);
                    keys.extend(self.signer.band_keys(shingles).map(key));
                }
            }
        }
        self.sent.values.clear();
        self.sent.tiles.clear();
        std::mem::swap(&mut self.sent, &mut self.filling);
    }
}
