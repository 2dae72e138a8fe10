//! The stage that finds a blend's sources, and estimates their tokens without encoding them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::entries::{Entry, EntrySlice, Placement};
use crate::error::{Code, Error, Result};
use crate::expression::{MissingFields, Row};
use crate::operations::shared::{READING, reserve_for_documents, text_bytes};
use crate::pack::blend::PoolSize;
use crate::stages::{Stage, Task};
use crate::store::Store;
use crate::tokenizer::{EncodeOptions, Ids, Tokenizer};

pub const MAX_SOURCES: usize = 1000;
/// About this many windows of each entry are encoded, which tells its tokens to one or two percent.
const WINDOWS: u64 = 1024;
const WINDOW_BYTES: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub entries: Vec<Entry>,
    pub slices: Vec<EntrySlice>,
    pub tokenizer_path: String,
}

#[derive(Serialize, Deserialize)]
pub struct Surveyed {
    /// Holds the pools of each split, by the value of `by`.
    pub pools: BTreeMap<String, [PoolSize; 2]>,
    pub missing_fields: MissingFields,
    pub wrong_types: BTreeMap<String, u64>,
}

impl Stage for Survey {
    const NAME: &'static str = "survey";
    const UNIT: &'static str = "bytes";
    type Output = Surveyed;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|part| &part.slice))
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Surveyed> + Sync> {
        let tokenizer = Tokenizer::load(store.read(&self.tokenizer_path)?)?;
        Ok(move |task: &mut Task| {
            reserve_for_documents(task, self.slices.iter().map(|part| &part.slice), READING)?;
            let EntrySlice { entry, slice, .. } = &self.slices[task.index];
            let entry = &self.entries[*entry];
            let stride = (entry.text_bytes / WINDOWS).max(4 * WINDOW_BYTES as u64);
            let mut encoder = tokenizer.encoder(0)?;
            let mut ids = Ids::new(tokenizer.id_type());
            let mut found = Surveyed {
                pools: BTreeMap::new(),
                missing_fields: entry.missing_fields(),
                wrong_types: BTreeMap::new(),
            };
            // This counts down the bytes to each source's next window.
            let mut to_next_window = BTreeMap::<String, u64>::new();
            slice.scan(store, |start, documents| {
                for (row, position) in documents.iter().map(Row::new).zip(start..) {
                    found.missing_fields.observe(&row);
                    let placement = entry.place(&row, position)?;
                    row.count_wrong_types(&mut found.wrong_types);
                    let Some(Placement { label, split, copies }) = placement else { continue };
                    let text = row.document.text;
                    let sizes = found.pools.entry(label.clone()).or_default();
                    for copy in 0..copies {
                        sizes[split as usize]
                            .add_document(entry.ranks.of(position, copy), text.len() as u64);
                    }
                    let next = to_next_window.entry(label).or_insert(text.len() as u64 / 2);
                    while *next < text.len() as u64 {
                        let window = window_at(text, *next as usize);
                        ids.clear();
                        encoder.encode(window, EncodeOptions::default(), &mut ids)?;
                        // Both splits have the same kind of text.
                        for size in sizes.iter_mut() {
                            size.window_bytes += window.len() as u64;
                            size.window_tokens += ids.len() as u64;
                        }
                        *next += stride;
                    }
                    *next -= text.len() as u64;
                    if found.pools.len() > MAX_SOURCES {
                        return Err(too_many_sources());
                    }
                }
                task.advance(documents.text_bytes());
                Ok(())
            })?;
            Ok(found)
        })
    }
}

pub fn too_many_sources() -> Error {
    let detail = format!("`by` gives over {MAX_SOURCES} sources. Name a field with fewer values.");
    Code::TooLarge.error(detail).at("/pack")
}

/// Returns the text around `at`. It begins and ends where a word does if it can, since a cut word
/// has more tokens.
fn window_at(text: &str, at: usize) -> &str {
    let start = text.floor_char_boundary(at.min(text.len().saturating_sub(WINDOW_BYTES)));
    let end = text.ceil_char_boundary(start + WINDOW_BYTES);
    let word_end = |from: usize| {
        let mut pairs = text.as_bytes()[from..].windows(2).take(WINDOW_BYTES / 4);
        let found =
            pairs.position(|pair| !pair[0].is_ascii_whitespace() && pair[1].is_ascii_whitespace());
        found.map_or(from, |offset| from + offset + 1)
    };
    &text[if start == 0 { 0 } else { word_end(start) }..word_end(end)]
}
