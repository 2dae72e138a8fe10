//! The stage of `pack` that turns documents into ids.

mod id_files;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::id_files::IdFile;
use self::id_files::IdWriter;
use super::entries::{Entry, EntrySlice, Placement};
use super::sources::Source;
use super::spec::{PackSpec, RoleIds};
use crate::corpus::Totals;
use crate::error::Result;
use crate::expression::Row;
use crate::name::Name;
use crate::operations::shared::{reserve_by_text, text_bytes};
use crate::pack::blend::{FimEncoder, Pool, WHOLE};
use crate::pack::{
    Assignment, BATCH_BYTES, Checksum, Partitions, Rows, Split, Strategy, max_pieces,
};
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::Store;
use crate::tokenizer::{EncodeOptions, Ids, Roles, Tokenizer};

/// Encodes the wanted documents of each slice into files of bare ids.
#[derive(Clone, Serialize, Deserialize)]
pub struct Encode {
    pub spec: PackSpec,
    pub entries: Vec<Entry>,
    pub slices: Vec<EntrySlice>,
    pub sources: Vec<Source>,
    /// A document is encoded if its lowest rank is in the range of its source and split.
    pub ranks: Vec<[Range<u64>; 2]>,
    /// It sizes the cache of pre-tokens.
    pub expected_bytes: u64,
    /// It is set before the first round.
    pub partitions: Option<Partitions>,
    pub tokenizer_name: Name,
    pub tokenizer_path: String,
    pub roles: Roles,
}

#[derive(Serialize, Deserialize)]
pub struct EncodedDocument {
    /// Counts the ids before it in its file.
    pub start: u64,
    pub length: u32,
    pub source: u32,
    pub split: Split,
    pub copies: u32,
    pub position: u64,
    pub checksum: Checksum,
    pub form: Form,
}

#[derive(Default, Serialize, Deserialize)]
pub enum Form {
    #[default]
    Plain,
    /// It was picked for fill-in-the-middle, but is longer than a row.
    TooLong,
    /// Holds the length of each of its examples of fill-in-the-middle.
    Examples(Vec<u32>),
}

/// What a task added to one pool. Every copy of a document counts.
#[derive(Default, Serialize, Deserialize)]
pub struct PoolTally {
    pub tokens: u64,
    pub bytes: u64,
    /// Counts only the copies whose own rank is in the range.
    pub drawn_tokens: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Encoded {
    pub files: Vec<IdFile>,
    /// Holds the [`EncodedDocument`]s, if there are any.
    pub documents: Option<PartitionedFile>,
    pub tallies: Vec<(u32, Split, PoolTally)>,
    pub document_count: u64,
    pub longest_document: u32,
    pub lossy_documents: u64,
    /// It is set if there are such documents.
    pub loss_causes: Option<String>,
    pub id_limit: usize,
    pub role_ids: RoleIds,
    /// These are about the tokenizer, and so are the same in every task.
    pub warnings: Vec<String>,
}

/// What the tasks of one process share.
struct Loaded {
    tokenizer: Tokenizer,
    role_ids: RoleIds,
    /// Holds the encoder of each entry that has `fim`.
    fims: Vec<Option<FimEncoder>>,
    warnings: Vec<String>,
}

impl Stage for Encode {
    const NAME: &'static str = "encode";
    const UNIT: &'static str = "bytes";
    type Output = Encoded;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|part| &part.slice))
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Encoded> + Sync> {
        let tokenizer = Tokenizer::load(store.read(&self.tokenizer_path)?)?;
        let mut spec = self.spec.clone();
        let role_ids = spec.resolve_for(&tokenizer, self.roles.clone())?;
        let fim_encoder = |entry: &Entry| {
            let Some(fim) = entry.settings.fim.clone() else { return Ok(None) };
            let sentinels = fim.sentinels(|token| tokenizer.token_id(token), "")?;
            // The other formats leave it to their loaders where a row ends.
            let has_rows = fim.split_long || spec.format().get().rows() == Rows::Packed;
            let row_length = has_rows.then_some(spec.sequence_length);
            FimEncoder::new(fim, sentinels, (role_ids.bos, role_ids.eos), row_length, &tokenizer)
                .map(Some)
        };
        let fims = self.entries.iter().map(fim_encoder).try_collect()?;
        let loaded =
            Loaded { warnings: self.warnings(&tokenizer, &spec)?, tokenizer, role_ids, fims };
        Ok(move |task: &mut Task| self.encode(&loaded, task))
    }
}

impl Encode {
    /// Fixes the partitions of all rounds, from the `ranks` that those are likely to encode
    /// together.
    pub fn plan_partitions(&mut self, pools: &[[Pool; 2]], ranks: &[[Range<u64>; 2]]) {
        let (documents, text_bytes) = self.expected_size(pools, ranks);
        let assignment = match self.spec.format().get().rows() {
            _ if self.spec.is_blend() => Assignment::ByLength,
            Rows::Packed if self.spec.strategy == Strategy::BestFit => Assignment::ByLength,
            Rows::Packed => Assignment::ByShard,
            Rows::Stream | Rows::Documents => Assignment::InOrder,
        };
        let partitions =
            Partitions::new(documents, text_bytes, self.spec.sequence_length, assignment);
        self.partitions = Some(partitions);
    }

    /// Returns the stage without the slices of the entries from which nothing is wanted.
    pub fn with_needed_slices(&self, pools: &[[Pool; 2]]) -> Self {
        let (_, text_bytes) = self.expected_size(pools, &self.ranks);
        let mut stage = Self { expected_bytes: text_bytes, ..self.clone() };
        stage.slices.retain(|part| self.ranks_of(part.entry).any(|ranks| !ranks.is_empty()));
        stage
    }

    /// Returns about how many documents and bytes of text have these `ranks`.
    fn expected_size(&self, pools: &[[Pool; 2]], ranks: &[[Range<u64>; 2]]) -> (u64, u64) {
        if !self.spec.is_blend() {
            let totals: Totals = self.slices.iter().map(|part| part.slice.totals()).sum();
            return (totals.documents, totals.text_bytes);
        }
        let wanted = pools.iter().flatten().zip(ranks.iter().flatten());
        let drawn = |size: fn(&Pool) -> u64| {
            let parts = wanted
                .clone()
                .map(|(pool, ranks)| size(pool) as f64 * (ranks.end - ranks.start) as f64);
            (parts.sum::<f64>() / WHOLE as f64) as u64
        };
        (drawn(|pool| pool.size.documents), drawn(|pool| pool.size.bytes()))
    }

    fn ranks_of(&self, entry: usize) -> impl Iterator<Item = &Range<u64>> {
        let own =
            self.sources.iter().zip(&self.ranks).filter(move |(source, _)| source.entry == entry);
        own.flat_map(|(_, ranks)| ranks)
    }

    fn encode(&self, loaded: &Loaded, task: &mut Task) -> Result<Encoded> {
        let Loaded { tokenizer, role_ids, fims, warnings } = loaded;
        let EntrySlice { entry: entry_index, slice, .. } = &self.slices[task.index];
        let entry = &self.entries[*entry_index];
        let sources =
            (0u32..).zip(&self.sources).filter(|(_, source)| source.entry == *entry_index);
        let sources: HashMap<_, _> =
            sources.map(|(index, source)| (&source.label, index)).collect();
        let cost = tokenizer.memory_cost(self.spec.options());
        reserve_by_text(task, self.slices.iter().map(|part| &part.slice), cost, |_| cost)?;
        // A cache takes up to half of the bytes that it is sized for.
        let mut encoder =
            tokenizer.encoder(self.expected_bytes.min(2 * task.budget.bytes as u64))?;
        let id_type = tokenizer.id_type();
        let mut ids = Ids::new(id_type);
        let mut tallies = BTreeMap::<(u32, Split), PoolTally>::new();
        let mut document_count = 0;
        let mut longest_document = 0;
        let mut lossy_documents = 0;
        let partitions = self.partitions.expect("it is set before the stage runs");
        let mut writer = IdWriter::new(task, partitions, self.spec.dry_run)?;
        let mut pieces_before = self.slices[task.index].pieces_before;
        slice.scan(task.store, |start, shard| {
            let mut documents = Vec::new();
            for (row, position) in shard.iter().map(Row::new).zip(start..) {
                let Some(Placement { label, split, copies }) = entry.place(&row, position)? else {
                    continue;
                };
                let source = sources[&label];
                let wanted = &self.ranks[source as usize][split as usize];
                let ranks = (0..copies).map(|copy| entry.ranks.of(position, copy));
                if !ranks.clone().min().is_some_and(|lowest| wanted.contains(&lowest)) {
                    continue;
                }

                let text = row.document.text;
                let is_train = split == Split::Train;
                let options = if is_train { self.spec.options() } else { EncodeOptions::default() };
                let mut is_lossy = false;
                let mut encode = |text: &str, ids: &mut Ids| {
                    let start = ids.len();
                    encoder.encode(text, options, ids)?;
                    is_lossy |= tokenizer.loses(text, ids, start)?;
                    Ok(())
                };
                let before = ids.len();
                let fim = fims[*entry_index].as_ref().filter(|_| is_train).and_then(|fim| {
                    let mut rng = entry.ranks.rng(position, "fim");
                    fim.picks(text, &mut rng).then_some((fim, rng))
                });
                let form = match fim {
                    Some((fim, mut rng)) => {
                        match fim.encode(text, &mut rng, &mut encode, &mut ids)? {
                            lengths if lengths.is_empty() => Form::TooLong,
                            lengths => Form::Examples(lengths),
                        }
                    }
                    None => {
                        role_ids.bos.into_iter().for_each(|bos| ids.push(bos));
                        encode(text, &mut ids)?;
                        ids.push(role_ids.eos);
                        Form::Plain
                    }
                };

                let length = (ids.len() - before) as u32;
                // The writer fills in these two.
                let (start, checksum) = Default::default();
                let document = EncodedDocument {
                    start,
                    length,
                    source,
                    split,
                    copies,
                    position,
                    checksum,
                    form,
                };
                documents.push((document, row.document.id));
                document_count += 1;
                let tally = tallies.entry((source, split)).or_default();
                tally.tokens += u64::from(length) * u64::from(copies);
                tally.bytes += text.len() as u64 * u64::from(copies);
                tally.drawn_tokens +=
                    u64::from(length) * ranks.filter(|rank| *rank < wanted.end).count() as u64;
                longest_document = longest_document.max(length);
                lossy_documents += u64::from(is_lossy);
                // Documents are assigned to partitions a shard at a time.
                if partitions.count == 1 && ids.as_bytes().len() >= BATCH_BYTES {
                    writer.write(task, &mut documents, &mut ids, pieces_before)?;
                }
            }
            writer.write(task, &mut documents, &mut ids, pieces_before)?;
            let text_bytes = shard.text_bytes();
            pieces_before +=
                max_pieces(shard.iter().len() as u64, text_bytes, self.spec.sequence_length);
            task.advance(text_bytes);
            Ok(())
        })?;
        let (files, documents) = writer.finish()?;
        Ok(Encoded {
            files,
            documents,
            tallies: tallies
                .into_iter()
                .map(|((source, split), tally)| (source, split, tally))
                .collect(),
            document_count,
            longest_document,
            lossy_documents,
            loss_causes: (lossy_documents > 0).then(|| tokenizer.loss_causes()).transpose()?,
            id_limit: tokenizer.id_limit(),
            role_ids: *role_ids,
            warnings: warnings.clone(),
        })
    }

    /// `spec` must be resolved for `tokenizer`.
    fn warnings(&self, tokenizer: &Tokenizer, spec: &PackSpec) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for token in spec.roles().named().map(|(_, token)| token).sorted().dedup() {
            if !tokenizer.is_special(token)? {
                warnings.push(format!(
                    "`{token}` ends, pads or begins documents, but is not a special token. Text \
                     can encode to it, and `AutoTokenizer` will split text at it."
                ));
            }
        }
        for (_, fim) in spec.fims() {
            for token in fim.tokens() {
                if !tokenizer.is_special(token)? {
                    warnings.push(format!(
                        "The sentinel `{token}` is not a special token, so text can encode to it."
                    ));
                }
            }
        }
        if let (None, Some(bos)) = (&spec.bos_token, tokenizer.added_bos()?) {
            warnings.push(format!(
                "The tokenizer puts `{bos}` before every prompt, but these documents lack it. Set \
                 `pack.trainer`, which adds it, or `pack.bos_token`."
            ));
        }
        warnings.extend(tokenizer.speed_warning(&self.tokenizer_name, spec.options()));
        Ok(warnings)
    }
}
