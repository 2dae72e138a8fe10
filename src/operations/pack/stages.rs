//! The stages of `pack`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::spec::{PackSpec, RoleIds};
use crate::corpus::{Corpus, is_held_out};
use crate::error::Result;
use crate::operations::context::text_bytes;
use crate::pack::{Layout, PackStats, Piece, RowBatch, RowShape, Split, TokenFiles, arrow};
use crate::stages::{Stage, Task};
use crate::store::{Blob, Digesting, FileEntry, FrameReader, Store};
use crate::tokenizer::{EncodeOptions, IdType, Ids, Roles, Tokenizer};

/// How many bytes of ids are gathered before each write: few enough to stay in the processor's cache.
const BATCH_BYTES: usize = 512 << 10;

/// A document's number of tokens, and its split.
type Length = (u32, Split);

/// Encodes each share into a file of bare ids.
#[derive(Serialize, Deserialize)]
pub struct Encode {
    pub spec: PackSpec,
    pub shares: Vec<Corpus>,
    /// The path of the tokenizer's file.
    pub file: String,
    pub roles: Roles,
}

#[derive(Serialize, Deserialize)]
pub struct Encoded {
    pub tokens: Blob,
    /// A frame of [`Length`]s for each shard.
    pub lengths: Blob,
    pub checksum: u32,
    pub id_type: IdType,
    pub role_ids: RoleIds,
    /// Those of EOS, pad and BOS that are not special tokens.
    pub ordinary_tokens: BTreeSet<String>,
}

impl Stage for Encode {
    const NAME: &'static str = "encode";
    const UNIT: &'static str = "bytes";
    type Output = Encoded;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Encoded> + Sync> {
        let tokenizer = Tokenizer::load(store.read(&self.file)?)?;
        let mut spec = self.spec.clone();
        let role_ids = spec.resolve_for(&tokenizer, self.roles.clone())?;
        let mut ordinary_tokens = BTreeSet::new();
        for (_, token) in spec.roles().named() {
            ordinary_tokens.extend((!tokenizer.is_special(token)?).then(|| token.to_owned()));
        }
        let (id_type, expected_bytes) = (tokenizer.id_type(), self.sizes().iter().sum());
        Ok(move |task: &mut Task| {
            let (mut encoder, mut ids, mut checksum) =
                (tokenizer.encoder(expected_bytes)?, Ids::new(id_type), 0u32);
            let (mut tokens, mut lengths) =
                (task.create("ids")?, task.create_frames::<Vec<Length>>("lengths")?);
            let mut flush = |ids: &mut Ids| {
                checksum = checksum.wrapping_add(TokenFiles::checksum(id_type, ids.as_bytes()));
                tokens.write_all(ids.as_bytes()).map(|()| ids.clear())
            };
            self.shares[task.index].scan(store, |_, shard| {
                let mut frame = Vec::new();
                for document in shard.iter() {
                    let before = ids.len();
                    role_ids.bos.into_iter().for_each(|bos| ids.push(bos));
                    let held_out =
                        is_held_out(document.text, self.spec.validation_fraction, self.spec.seed);
                    let options =
                        if held_out { EncodeOptions::default() } else { self.spec.options() };
                    encoder.encode(document.text, options, &mut ids)?;
                    ids.push(role_ids.eos);

                    frame.push((
                        (ids.len() - before) as u32,
                        if held_out { Split::Validation } else { Split::Train },
                    ));
                    if ids.as_bytes().len() >= BATCH_BYTES {
                        flush(&mut ids)?;
                    }
                }
                task.advance(shard.text_bytes());
                lengths.write(&frame)
            })?;
            flush(&mut ids)?;
            Ok(Encoded {
                tokens: tokens.finish()?,
                lengths: lengths.finish()?,
                checksum,
                id_type,
                role_ids,
                ordinary_tokens: ordinary_tokens.clone(),
            })
        })
    }
}

/// Lays out each split as a whole, and deals its rows out to data files.
#[derive(Serialize, Deserialize)]
pub struct Arrange {
    pub spec: PackSpec,
    pub shape: RowShape,
    pub lengths: Vec<Blob>,
    pub documents: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Arrangement {
    pub splits: BTreeMap<Split, PackStats>,
    pub files: Vec<FilePlan>,
}

#[derive(Serialize, Deserialize)]
pub struct FilePlan {
    split: Split,
    path: String,
    rows: u64,
    /// A [`Layout`] for each batch of rows.
    layouts: Blob,
}

impl Stage for Arrange {
    const NAME: &'static str = "arrange";
    const UNIT: &'static str = "documents";
    type Output = Arrangement;

    fn sizes(&self) -> Vec<u64> {
        vec![self.documents]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Arrangement> + Sync> {
        Ok(|task: &mut Task| {
            let PackSpec { sequence_length, strategy, seed, pad, .. } = self.spec;
            let mut arrangement = Arrangement { splits: BTreeMap::new(), files: Vec::new() };
            for (split, documents) in self.documents(store)? {
                let layout = Layout::new(&documents, sequence_length, strategy, seed);
                arrangement.splits.insert(split, layout.stats(&documents, sequence_length, pad));
                arrangement.files.extend(self.deal(task, split, &layout)?);
                task.advance(documents.len() as u64);
            }
            Ok(arrangement)
        })
    }
}

impl Arrange {
    fn documents(&self, store: &Store) -> Result<BTreeMap<Split, Vec<Piece>>> {
        let mut splits = BTreeMap::from([(Split::Train, Vec::new())]);
        splits
            .extend((self.spec.validation_fraction > 0.0).then(|| (Split::Validation, Vec::new())));
        let mut start = 0;
        for blob in &self.lengths {
            for frame in FrameReader::<Vec<Length>>::open(store, blob)? {
                for (length, split) in frame? {
                    splits.entry(split).or_default().push(Piece { start, length });
                    start += u64::from(length);
                }
            }
        }
        Ok(splits)
    }

    /// About sixteen files, so that several cores write them, of 8 to 512 MiB each.
    fn deal(&self, task: &mut Task, split: Split, layout: &Layout) -> Result<Vec<FilePlan>> {
        let (rows, row_bytes) =
            (layout.row_count(), self.shape.length as usize * self.shape.id_type.bytes());
        let file_bytes = (rows * row_bytes).div_ceil(16).clamp(8 << 20, 512 << 20);
        let count = (rows * row_bytes).div_ceil(file_bytes).min(rows).max(1);
        let batch_rows = (BATCH_BYTES / row_bytes).max(1);
        let plan = |index: usize| {
            let (first, end) = (rows * index / count, rows * (index + 1) / count);
            let mut layouts = task.create_frames("layouts")?;
            for start in (first..end).step_by(batch_rows) {
                layouts.write(&layout.slice(start..end.min(start + batch_rows)))?;
            }
            let path = arrow::data_file_path(split, index, count);
            Ok(FilePlan { split, path, rows: (end - first) as u64, layouts: layouts.finish()? })
        };
        (0..count).map(plan).collect()
    }
}

/// Writes each data file.
#[derive(Serialize, Deserialize)]
pub struct WriteRows {
    pub shape: RowShape,
    pub tokens: Vec<Blob>,
    pub files: Vec<FilePlan>,
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub split: Split,
    pub rows: u64,
    pub blob: Blob,
    pub entry: FileEntry,
    pub checksum: u32,
}

impl Stage for WriteRows {
    const NAME: &'static str = "write";
    const UNIT: &'static str = "sequences";
    type Output = Written;

    fn sizes(&self) -> Vec<u64> {
        self.files.iter().map(|file| file.rows).collect()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Written> + Sync> {
        let tokens = TokenFiles::open(store, &self.tokens)?;
        Ok(move |task: &mut Task| {
            let plan = &self.files[task.index];
            let (mut writer, mut checksum) =
                (arrow::Writer::new(Digesting::new(task.create("arrow")?), self.shape)?, 0u32);
            for layout in FrameReader::<Layout>::open(store, &plan.layouts)? {
                let rows = RowBatch::gather(&tokens, &layout?, self.shape)?;
                checksum = checksum.wrapping_add(rows.checksum);
                task.advance(rows.widths.len() as u64);
                writer.write(rows)?;
            }
            let (file, entry) = writer.finish()?.finish(&plan.path);
            Ok(Written {
                split: plan.split,
                rows: plan.rows,
                blob: file.finish()?,
                entry,
                checksum,
            })
        })
    }
}
