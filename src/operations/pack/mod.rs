//! `pack` encodes documents, arranges the pieces in rows, and writes the rows as a dataset.

mod arrange;
mod dataset;
mod disk;
mod encode;
mod entries;
mod mix;
mod result;
mod sources;
mod spec;
mod survey;
mod warnings;
mod write;

use std::collections::BTreeMap;

pub use result::PackResult;
pub use spec::PackSpec;

use self::arrange::{Arrange, Arrangement};
use self::dataset::make_dataset;
use self::encode::{Encode, Encoded};
use self::sources::Sources;
use self::survey::Survey;
use self::write::{RowSettings, WriteRows};
use super::shared::{
    Context, DiskUse, Existing, InputRef, OperationSpec, StageRunner, Upstream, Volume,
};
use crate::error::{Code, Error, Result};
use crate::name::Kind;
use crate::pack::{GROUPS, Manifest, PackStats, RowShape, Split, Trace};
use crate::shuffle::PartitionedFile;
use crate::tokenizer::{IdType, Roles, TOKENIZER_FILE, TokenizerFiles, loss_warning};

impl OperationSpec for PackSpec {
    type Result = PackResult;

    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<Survey>(),
            StageRunner::of::<Encode>(),
            StageRunner::of::<Arrange>(),
            StageRunner::of::<WriteRows>(),
        ]
    }

    fn makes() -> Option<Kind> {
        Some(Kind::Dataset)
    }

    fn uses_tokenizer(&self) -> bool {
        true
    }

    fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    fn main_inputs(&self, upstream: &Upstream) -> Vec<InputRef> {
        let own = upstream.corpora.iter().filter(|_| self.reads_own_corpus());
        own.cloned().chain(self.mix_inputs()).collect()
    }

    fn reads_corpus(&self, upstream: &Upstream) -> bool {
        match self.mix {
            Some(_) => self.reads_own_corpus(),
            None => upstream.training_mix().is_none(),
        }
    }

    fn resolve(&mut self, upstream: &Upstream) -> Result<()> {
        if let (None, Some(parts)) = (&self.mix, upstream.training_mix()) {
            let has_weights = self.balance.is_none();
            let entry = |part| {
                let entry = mix::BlendEntry::from(part);
                mix::BlendEntry { weight: entry.weight.filter(|_| has_weights), ..entry }
            };
            self.mix = Some(parts.into_iter().map(entry).collect());
        }
        self.resolve_settings()?;
        if upstream.tokenizer.is_none() {
            return Err(Upstream::no_tokenizer("pack"));
        }
        let from_scratch = upstream.training.as_ref().filter(|training| training.base.is_none());
        from_scratch
            .map_or(Ok(()), |training| self.resolve_for_trainer(&training.trainer).map(drop))
    }

    fn check(&mut self, upstream: &Upstream, existing: &Existing) -> Result<()> {
        let name = match &upstream.training {
            // An adapted tokenizer has its base's special tokens.
            Some(training) => training.base.as_ref(),
            None => upstream.tokenizer.as_ref().map(|tokenizer| &tokenizer.name),
        };
        let Some(object) = name.and_then(|name| existing.tokenizer(name)) else { return Ok(()) };
        let store = &existing.store;
        let tokenizer = existing.tokenizer_cache.get(store, &object.path(TOKENIZER_FILE), 0)?;
        self.resolve_for(&tokenizer, Roles::read(store, object)?).map(drop)
    }

    fn disk_use(&self, volume: &mut Volume) -> DiskUse {
        self.estimate_disk(volume)
    }

    fn run(&self, context: &mut Context) -> Result<PackResult> {
        let earlier_warnings = context.products.warnings.len();
        if let Some(result) = self.pack(context)? {
            return Ok(result);
        }
        context
            .stages
            .monitor
            .log("The encoded ids were damaged, as by a crash, so `pack` begins again.");
        context.stages.start_over();
        context.products.warnings.truncate(earlier_warnings);
        self.pack(context)?.ok_or_else(|| {
            Code::DamagedData.error(
                "The packed ids were twice not those that were encoded. Check the disk of the data \
                 directory, and retry the job.",
            )
        })
    }
}

impl PackSpec {
    /// Returns `None` if the ids were damaged between the stages.
    fn pack(&self, context: &mut Context) -> Result<Option<PackResult>> {
        let store = context.stages.store;
        let (tokenizer_name, tokenizer) = context.tokenizers().swap_remove(0);
        let (entries, slices) = self.open_entries(context)?;
        let stage = Encode {
            spec: self.clone(),
            entries,
            slices,
            sources: Vec::new(),
            ranks: Vec::new(),
            expected_bytes: 0,
            partitions: None,
            tokenizer_name: tokenizer_name.clone(),
            tokenizer_path: tokenizer.path(TOKENIZER_FILE),
            roles: Roles::read(store, &tokenizer)?,
        };
        let (Sources { stage, encoded, .. }, plan) = if self.is_blend() {
            let mut sources = Sources::survey(stage, context)?;
            let plan = sources.draw(context)?;
            (sources, Some(plan))
        } else {
            (Sources::encode_all(stage, context)?, None)
        };
        let &Encoded { id_limit, role_ids, ref warnings, .. } =
            encoded.first().ok_or_else(no_room)?;
        context.warn_all(warnings.clone());
        let document_count = encoded.iter().map(|task| task.document_count).sum();
        let lossy_documents = encoded.iter().map(|task| task.lossy_documents).sum();
        if let Some(causes) = encoded.iter().find_map(|task| task.loss_causes.as_ref()) {
            context.warn(loss_warning(&tokenizer_name, lossy_documents, document_count, causes));
        }

        let shape = RowShape {
            length: self.sequence_length,
            id_type: IdType::holding(id_limit),
            stored_type: self.format().get().stored_type(id_limit),
            pad_id: self.pads().then_some(role_ids.pad),
            attention_mask: self.pads() && self.trainer.is_none(),
            position_ids: self.position_ids == Some(true),
            labels: self.labels == Some(true),
        };
        let partitions = stage.partitions.expect("a round has run");
        if partitions.count > 1 {
            let count = partitions.count;
            context.stages.monitor.log(format!("The rows are arranged in {count} partitions."));
        }
        let ranked =
            |source: &sources::Source| (source.name.clone(), stage.entries[source.entry].ranks);
        let Arrangement { splits, lengths, sources, too_long, parts, rows, checksum } =
            context.stages.run_one(&Arrange {
                spec: self.clone(),
                shape,
                partitions,
                documents: located_documents(&encoded),
                document_count,
                sources: stage.sources.iter().map(ranked).collect(),
                plan,
            })?;
        if self.is_blend() && splits[&Split::Train].documents == 0 {
            return Err(no_room());
        }
        check_splits(&splits, context)?;
        context.warn_all(warnings::of_blend(self, &sources, too_long));
        context.warn_all(self.training_warning());

        if !self.dry_run {
            let ids: Vec<_> = encoded.iter().flat_map(|task| &task.files).collect();
            let longest_document =
                encoded.iter().map(|task| task.longest_document).fold(0, u32::max);
            let settings = RowSettings { format: self.format(), shape, longest_document };
            let written = WriteRows::run(&mut context.stages, settings, &parts, &ids, checksum)?;
            let Some(written) = written else { return Ok(None) };

            let manifest = Manifest {
                sequence_length: self.sequence_length,
                strategy: self.strategy,
                format: self.format(),
                trainer: self.trainer,
                id_type: shape.stored_type,
                eos_token_id: role_ids.eos,
                pad_token_id: shape.pad_id,
                bos_token_id: role_ids.bos,
                splits: BTreeMap::new(),
                sources: if self.is_blend() { sources.clone() } else { Vec::new() },
                files: Vec::new(),
            };
            let mut tokenizer = TokenizerFiles::read(store, &tokenizer)?;
            tokenizer.roles = self.roles().or(tokenizer.roles);
            let trace = Trace {
                sources: sources.iter().map(|source| source.name.clone()).collect(),
                documents: ids.iter().map(|file| file.trace.clone()).collect(),
                rows,
            };
            let parts = parts.iter().zip(&written).collect();
            make_dataset(context, manifest, &splits, parts, &tokenizer, trace)?;
        }
        Ok(Some(PackResult {
            dataset: (!self.dry_run).then(|| context.output_name.clone()),
            total: splits.values().copied().sum(),
            splits,
            sources,
            document_lengths: lengths,
            lossy_documents: Some(lossy_documents),
            seconds: context.seconds(),
        }))
    }
}

/// Returns each task's file of documents, and where its ids of each group begin among all ids.
fn located_documents(encoded: &[Encoded]) -> Vec<(PartitionedFile, [u64; GROUPS])> {
    let mut end = 0;
    let locate = |task: &Encoded| {
        let mut starts = [0; GROUPS];
        for file in &task.files {
            starts[file.group] = end;
            end += file.ids;
        }
        Some((task.documents.clone()?, starts))
    };
    encoded.iter().filter_map(locate).collect()
}

fn no_room() -> Error {
    let detail = "No whole document fits in the budget. Raise `pack.tokens` or `max_epochs`.";
    Code::NoDocuments.error(detail).at("/pack/tokens")
}

fn check_splits(splits: &BTreeMap<Split, PackStats>, context: &mut Context) -> Result<()> {
    if splits[&Split::Train].documents == 0 {
        let detail =
            "Every document fell in the validation split. Lower `pack.validation_fraction`.";
        return Err(Code::NoDocuments.error(detail).at("/pack/validation_fraction"));
    }
    if splits.get(&Split::Validation).is_some_and(|stats| stats.documents == 0) {
        context.warn("No document fell in the validation split, so it is empty.");
    }
    Ok(())
}
