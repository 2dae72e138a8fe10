//! `pack`: encodes every document, arranges the pieces in rows, and writes the rows as a dataset.

mod arrange;
mod encode;
mod spec;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use arrange::Arrange;
pub(super) use encode::Encode;
pub use spec::PackSpec;
pub(super) use write::WriteRows;

use self::arrange::{Arrangement, PartPlan};
use self::encode::Encoded;
use self::write::Written;
use super::{Context, OperationOutput, TASKS};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::pack::{
    CARD_FILE, LINEAGE_FILE, LengthBin, MANIFEST_FILE, Manifest, PackStats, RowShape, Split,
    SplitFiles, TOKENIZER_FOLDER, card,
};
use crate::resource::DatasetContents;
use crate::store::NewObject;
use crate::tokenizer::{IdType, Roles, TOKENIZER_FILE, TokenizerFiles};

/// What `pack` wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PackResult {
    pub dataset: Name,
    /// All splits together.
    #[serde(flatten)]
    pub total: PackStats,
    pub splits: BTreeMap<Split, PackStats>,
    /// By powers of two, with the cuts that each strategy makes.
    pub document_lengths: Vec<LengthBin>,
    pub seconds: f64,
}

pub(super) fn run(spec: &PackSpec, mut context: Context) -> Result<OperationOutput> {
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
    let (
        Encoded { id_limit, role_ids, .. },
        PackSpec { sequence_length, strategy, format, position_ids, labels, .. },
    ) = (&encoded[0], spec.clone());
    let id_type = format.get().stored_type(*id_limit);
    for token in &encoded[0].ordinary_tokens {
        context.warn(format!(
            "`{token}` ends, pads or begins documents, but is not a special token. Text can encode to it, and `AutoTokenizer` will split text at it."
        ));
    }
    let pad_id = spec.pad.then_some(role_ids.pad);
    let shape = RowShape {
        length: sequence_length,
        id_type: IdType::holding(*id_limit),
        stored_type: id_type,
        pad_id,
        position_ids,
        labels,
    };
    let lengths = encoded.iter().map(|task| task.lengths.clone()).collect();
    let arrange =
        Arrange { spec: spec.clone(), shape, lengths, documents: corpus.totals().documents };
    let Arrangement { splits, lengths: document_lengths, parts } =
        context.stages.run_one(&arrange)?;
    if splits[&Split::Train].documents == 0 {
        let detail =
            "Every document fell in the validation split. Lower `pack.validation_fraction`.";
        return Err(Code::NoDocuments.error(detail).at("/pack/validation_fraction"));
    }
    if splits.get(&Split::Validation).is_some_and(|stats| stats.documents == 0) {
        context.warn("No document fell in the validation split, so it is empty.");
    }
    let tokens = encoded.iter().map(|task| task.tokens.clone()).collect();
    let write = WriteRows { format, shape, tokens, parts };
    let written = context.stages.run(&write)?;
    if encoded.iter().map(|task| task.checksum).fold(0, u32::wrapping_add)
        != written.iter().map(|file| file.checksum).fold(0, u32::wrapping_add)
    {
        return Err(Code::DamagedData.error("The packed ids are not those that were encoded: a work file was damaged. Submit the job again."));
    }

    let mut object = NewObject::create(store)?;
    let mut manifest = Manifest {
        sequence_length,
        strategy,
        format,
        id_type,
        eos_token_id: role_ids.eos,
        pad_token_id: shape.pad_id,
        bos_token_id: role_ids.bos,
        splits: BTreeMap::new(),
        files: Vec::new(),
    };
    link_splits(&mut object, &mut manifest, &splits, write.parts.iter().zip(&written).collect())?;
    let mut tokenizer = TokenizerFiles::read(store, &tokenizer)?;
    tokenizer.roles = spec.roles().or(tokenizer.roles);
    manifest.files.extend(tokenizer.write(&mut object, TOKENIZER_FOLDER)?);
    manifest.files.sort_by(|a, b| a.path.cmp(&b.path));

    let manifest_file = object.write_json(MANIFEST_FILE, &manifest)?;
    let (fingerprint, lineage) =
        (manifest_file.sha256.clone(), serde_json::to_value(context.lineage()?)?);
    let card = object
        .write(CARD_FILE, card(context.output_name().as_str(), &manifest, &lineage).as_bytes())?;
    let files =
        [manifest.files, vec![manifest_file, card, object.write_json(LINEAGE_FILE, &lineage)?]]
            .concat();
    context.make(
        object,
        &DatasetContents {
            fingerprint,
            sequence_length,
            strategy,
            format,
            id_type,
            splits: splits.clone(),
            files,
        },
    )?;
    let (dataset, total) = (context.output_name(), splits.values().copied().sum());
    context.outcome.result.pack =
        Some(PackResult { dataset, total, splits, document_lengths, seconds: context.seconds() });
    Ok(context.outcome)
}

/// Puts each split's data files and metadata in `object`, and lists them in `manifest`.
fn link_splits(
    object: &mut NewObject,
    manifest: &mut Manifest,
    splits: &BTreeMap<Split, PackStats>,
    written: Vec<(&PartPlan, &Written)>,
) -> Result<()> {
    let mut entries = Vec::new();
    for (&split, &stats) in splits {
        let parts = written.iter().filter(|(plan, _)| plan.split == split);
        let files = parts.clone().flat_map(|(_, written)| &written.files);
        files.clone().try_for_each(|(blob, entry)| object.link(&entry.path, blob).map(drop))?;
        manifest.splits.insert(
            split,
            SplitFiles { stats, parts: parts.map(|(plan, _)| plan.part.clone()).collect() },
        );
        entries.push((split, files.map(|(_, entry)| entry.clone()).collect()));
    }
    manifest.files.extend(manifest.format.get().write_metadata(object, &entries)?);
    manifest.files.extend(entries.into_iter().flat_map(|(_, files)| files));
    Ok(())
}
