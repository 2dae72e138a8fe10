//! The steps whose keys are kept with a corpus: `near_dedup`'s bands, and `exact_dedup`'s hash.

use serde_json::json;

use crate::clean::dedup::{BandKey, Signer, TextKey};
use crate::clean::steps::{ExactDedup, NearDedup};
use crate::clean::{Batch, Page, Step};
use crate::corpus::{Document, SignatureFiles};
use crate::error::Result;
use crate::shuffle::PartitionedFile;
use crate::store::Store;

/// The keys of this document name the files, so a build that signs otherwise does not read them.
const PROBE: Document = Document {
    id: "probe",
    text: "// Copyright 2026 Someone, under the MIT License.\n\nThe 12 Straßen of Ὀδυσσεύς lead to \
           東京 and กรุงเทพ, but don't end there: x_1 + y² = 3.5",
    meta: "{}",
    has_cells: false,
};

/// Appends a document's keys.
pub type Sign<'a> = Box<dyn FnMut(&Page, &mut Vec<u64>) + 'a>;

#[derive(Clone, Copy)]
pub enum Signing<'a> {
    Exact(&'a ExactDedup),
    Near(&'a NearDedup),
}

impl<'a> Signing<'a> {
    pub fn of(step: &'a Step) -> Option<Self> {
        match step {
            Step::ExactDedup(step) => Some(Self::Exact(step)),
            Step::NearDedup(step) => Some(Self::Near(step)),
            _ => None,
        }
    }

    pub fn signer(self) -> Sign<'a> {
        match self {
            Self::Exact(step) => Box::new(move |page, keys| {
                keys.push(step.compared(page).map_or(0, |text| TextKey::hash_of(&text) as u64));
            }),
            Self::Near(step) => {
                let mut shingler = step.shingler();
                let mut signer = Signer::new(step.banding());
                Box::new(move |page, keys| {
                    keys.extend(signer.band_keys(shingler.shingles(step.compared(page.text))));
                })
            }
        }
    }

    pub fn files(self) -> SignatureFiles {
        let settings = match self {
            Self::Exact(step) => json!(["exact", step.key]),
            Self::Near(step) => {
                let banding = step.banding();
                let shingles = (step.shingle_unit, step.shingle_size, step.ignore_licence);
                json!(["near", shingles, banding.bands, banding.rows])
            }
        };
        let mut keys = Vec::new();
        Batch::new(0, &[PROBE]).pages().for_each(|page| self.signer()(&page, &mut keys));
        SignatureFiles::new(&json!([settings, keys, char::UNICODE_VERSION]).to_string(), keys.len())
    }

    /// Calls `visit` with each key that the step has collected in a partition of `records`.
    pub fn read_keys(
        self,
        store: &Store,
        records: &[PartitionedFile],
        partition: usize,
        mut visit: impl FnMut(u64),
    ) -> Result<()> {
        let mut visit = |key| {
            visit(key);
            Ok(())
        };
        match self {
            Self::Exact(_) => {
                PartitionedFile::read(store, records, partition, |key: TextKey, _| {
                    visit(key.hash as u64)
                })
            }
            Self::Near(_) => {
                PartitionedFile::read(store, records, partition, |key: BandKey, _| visit(key.key))
            }
        }
    }
}
