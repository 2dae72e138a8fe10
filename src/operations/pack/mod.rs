//! `pack`: encodes every document, arranges the pieces in rows, and writes the rows as a dataset.

mod spec;
mod stages;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use spec::PackSpec;
pub(super) use stages::{Arrange, Encode, WriteRows};

use self::stages::{Arrangement, Encoded, Written};
use super::{Context, Outcome, TASKS};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::pack::{
    DataFile, LINEAGE_FILE, MANIFEST_FILE, Manifest, PackStats, RowShape, Split, SplitFiles,
    TOKENIZER_FOLDER, arrow,
};
use crate::resource::DatasetContents;
use crate::store::NewObject;
use crate::tokenizer::{Roles, TOKENIZER_FILE, TokenizerFiles};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PackResult {
    pub dataset: Name,
    /// All splits together.
    #[serde(flatten)]
    pub total: PackStats,
    pub splits: BTreeMap<Split, PackStats>,
    pub seconds: f64,
}

pub(super) fn run(spec: &PackSpec, mut context: Context) -> Result<Outcome> {
    let store = context.stages.store;
    let (_, corpus) = context.corpus()?;
    let (_, tokenizer) = context.tokenizers().swap_remove(0);
    let (file, roles) = (tokenizer.path(TOKENIZER_FILE), Roles::read(store, &tokenizer)?);

    let encoded = context.stages.run(&Encode {
        spec: spec.clone(),
        shares: corpus.divide(TASKS),
        file,
        roles,
    })?;
    let Encoded { id_type, role_ids, .. } = encoded[0];
    for token in &encoded[0].ordinary_tokens {
        context.warn(format!(
            "`{token}` ends, pads or begins documents, but is not a special token. Text can encode to it, and `AutoTokenizer` will split text at it."
        ));
    }
    let shape = RowShape {
        length: spec.sequence_length,
        id_type,
        pad_id: spec.pad.then_some(role_ids.pad),
    };
    let lengths = encoded.iter().map(|task| task.lengths.clone()).collect();
    let arrange =
        Arrange { spec: spec.clone(), shape, lengths, documents: corpus.totals().documents };
    let Arrangement { splits, files } = context.stages.run_one(&arrange)?;
    if splits[&Split::Train].documents == 0 {
        let detail =
            "Every document fell in the validation split. Lower `pack.validation_fraction`.";
        return Err(Code::NoDocuments.error(detail).at("/pack/validation_fraction"));
    }
    if splits.get(&Split::Validation).is_some_and(|stats| stats.documents == 0) {
        context.warn("No document fell in the validation split, so it is empty.");
    }
    let tokens = encoded.iter().map(|task| task.tokens.clone()).collect();
    let written = context.stages.run(&WriteRows { shape, tokens, files })?;
    if encoded.iter().map(|task| task.checksum).fold(0, u32::wrapping_add)
        != written.iter().map(|file| file.checksum).fold(0, u32::wrapping_add)
    {
        return Err(Code::DamagedData.error("The packed ids are not those that were encoded: a work file was damaged. Submit the job again."));
    }

    let mut object = NewObject::create(store)?;
    let mut manifest = Manifest {
        sequence_length: spec.sequence_length,
        strategy: spec.strategy,
        id_type,
        eos_token_id: role_ids.eos,
        pad_token_id: shape.pad_id,
        bos_token_id: role_ids.bos,
        splits: BTreeMap::new(),
        files: Vec::new(),
    };
    link_splits(&mut object, &mut manifest, &splits, &written)?;
    let mut tokenizer = TokenizerFiles::read(store, &tokenizer)?;
    tokenizer.roles = spec.roles().or(tokenizer.roles);
    manifest.files.extend(tokenizer.write(&mut object, TOKENIZER_FOLDER)?);
    manifest.files.sort_by(|a, b| a.path.cmp(&b.path));

    let manifest_file = object.write_json(MANIFEST_FILE, &manifest)?;
    let (fingerprint, mut files) = (manifest_file.sha256.clone(), manifest.files);
    files.extend([manifest_file, object.write_json(LINEAGE_FILE, &context.lineage()?)?]);
    let PackSpec { sequence_length, strategy, .. } = *spec;
    context.make(
        object,
        &DatasetContents {
            fingerprint,
            sequence_length,
            strategy,
            id_type,
            splits: splits.clone(),
            files,
        },
    )?;
    let (dataset, total) = (context.output_name(), splits.values().copied().sum());
    context.outcome.result.pack =
        Some(PackResult { dataset, total, splits, seconds: context.seconds() });
    Ok(context.outcome)
}

/// Puts each split's data files and metadata in `object`, and lists them in `manifest`.
fn link_splits(
    object: &mut NewObject,
    manifest: &mut Manifest,
    splits: &BTreeMap<Split, PackStats>,
    written: &[Written],
) -> Result<()> {
    let mut entries = Vec::new();
    for (&split, &stats) in splits {
        let files = written.iter().filter(|file| file.split == split);
        files.clone().try_for_each(|file| object.link(&file.entry.path, &file.blob).map(drop))?;
        let data_files = files
            .clone()
            .map(|file| DataFile { path: file.entry.path.clone(), rows: file.rows })
            .collect();
        manifest.splits.insert(split, SplitFiles { stats, data_files });
        entries.push((split, files.map(|file| file.entry.clone()).collect()));
    }
    manifest.files.extend(arrow::write_metadata(object, &entries)?);
    manifest.files.extend(entries.into_iter().flat_map(|(_, files)| files));
    Ok(())
}
