//! `pack` encodes every document, arranges the pieces in rows, and writes the rows as a dataset.

mod arrange;
mod dataset;
mod encode;
mod result;
mod spec;
mod write;

use std::collections::BTreeMap;

pub use result::PackResult;
pub use spec::PackSpec;

use self::arrange::{Arrange, Arrangement};
use self::dataset::make_dataset;
use self::encode::{Encode, Encoded};
use self::write::{WriteRows, Written};
use super::shared::{Context, Existing, OperationSpec, StageRunner, TARGET_TASKS, Upstream};
use crate::error::{Code, Result};
use crate::name::Kind;
use crate::pack::{Checksum, Manifest, PackStats, RowShape, Split};
use crate::store::Store;
use crate::tokenizer::{IdType, Roles, TOKENIZER_FILE, TokenizerFiles, loss_warning};

impl OperationSpec for PackSpec {
    type Result = PackResult;

    fn stages() -> Vec<StageRunner> {
        vec![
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

    fn resolve(&mut self, upstream: &Upstream) -> Result<()> {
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

    fn run(&self, context: &mut Context) -> Result<PackResult> {
        let store = context.stages.store;
        let corpus = context.corpus()?;
        let (tokenizer_name, tokenizer) = context.tokenizers().swap_remove(0);

        let encoded = context.stages.run(&Encode {
            spec: self.clone(),
            slices: corpus.divide(TARGET_TASKS),
            tokenizer_name: tokenizer_name.clone(),
            tokenizer_path: tokenizer.path(TOKENIZER_FILE),
            roles: Roles::read(store, &tokenizer)?,
        })?;
        let Encoded { id_limit, role_ids, ref warnings, .. } = encoded[0];
        context.warn_all(warnings.clone());
        let lossy_documents = encoded.iter().map(|task| task.lossy_documents).sum();
        if let Some(causes) = encoded.iter().find_map(|task| task.loss_causes.as_ref()) {
            let documents = corpus.totals().documents;
            context.warn(loss_warning(&tokenizer_name, lossy_documents, documents, causes));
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
        let Arrangement { splits, lengths, parts } = context.stages.run_one(&Arrange {
            spec: self.clone(),
            shape,
            lengths: encoded.iter().map(|task| task.lengths.clone()).collect(),
            documents: corpus.totals().documents,
        })?;
        check_splits(&splits, context)?;
        context.warn_all(self.training_warning());

        let tokens = encoded.iter().map(|task| task.tokens.clone()).collect();
        let longest_document = encoded.iter().map(|task| task.longest_document).fold(0, u32::max);
        let write = WriteRows { format: self.format(), shape, tokens, parts, longest_document };
        let written = context.stages.run(&write)?;
        check_checksums(store, &encoded, &written)?;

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
            files: Vec::new(),
        };
        let mut tokenizer = TokenizerFiles::read(store, &tokenizer)?;
        tokenizer.roles = self.roles().or(tokenizer.roles);
        let parts = write.parts.iter().zip(&written).collect();
        make_dataset(context, manifest, &splits, parts, &tokenizer)?;
        Ok(PackResult {
            dataset: context.output_name.clone(),
            total: splits.values().copied().sum(),
            splits,
            document_lengths: lengths,
            lossy_documents: Some(lossy_documents),
            seconds: context.seconds(),
        })
    }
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

fn check_checksums(store: &Store, encoded: &[Encoded], written: &[Written]) -> Result<()> {
    let mut before = Checksum::default();
    let mut after = Checksum::default();
    encoded.iter().for_each(|task| before += task.checksum);
    written.iter().for_each(|file| after += file.checksum);
    if before == after {
        return Ok(());
    }
    let is_intact = |task: &&Encoded| {
        let reader = task.tokens.open(store);
        reader.is_ok_and(|mut reader| std::io::copy(&mut reader, &mut std::io::sink()).is_ok())
    };
    let file = encoded.iter().find(|task| !is_intact(task));
    Err(Code::DamagedData.error(format!(
        "The packed ids are not those that were encoded: {} was damaged. Submit the job again.",
        file.map_or("a work file".into(), |task| format!("the work file `{}`", task.tokens.path))
    )))
}
