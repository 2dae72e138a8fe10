//! Assembles the written files, the tokenizer and the metadata into a dataset.

use std::collections::BTreeMap;

use super::arrange::PartPlan;
use super::write::Written;
use crate::error::Result;
use crate::operations::shared::Context;
use crate::pack::{
    CARD_FILE, LINEAGE_FILE, MANIFEST_FILE, Manifest, PackStats, Split, SplitFiles,
    TOKENIZER_FOLDER, Trace, card,
};
use crate::resource::DatasetContents;
use crate::store::NewObject;
use crate::tokenizer::TokenizerFiles;

/// Makes the operation's output. `manifest` has the settings, and gets its files here.
pub fn make_dataset(
    context: &mut Context,
    mut manifest: Manifest,
    splits: &BTreeMap<Split, PackStats>,
    written: Vec<(&PartPlan, &Written)>,
    tokenizer: &TokenizerFiles,
    trace: Trace,
) -> Result<()> {
    let mut object = NewObject::create(context.stages.store)?;
    let (own, of_sources): (Vec<_>, Vec<_>) =
        written.into_iter().partition(|(plan, _)| plan.folder.is_empty());
    link_splits(&mut object, &mut manifest, splits, own)?;
    link_source_folders(&mut object, &mut manifest, &of_sources)?;
    trace.write(&mut object)?;
    manifest.files.extend(tokenizer.write(&mut object, TOKENIZER_FOLDER)?);
    manifest.files.sort_by(|a, b| a.path.cmp(&b.path));

    let lineage = serde_json::to_value(context.lineage())?;
    let card = card(context.output_name.as_str(), &manifest, &lineage);
    let manifest_file = object.write_json(MANIFEST_FILE, &manifest)?;
    let card_file = object.write(CARD_FILE, card.as_bytes())?;
    let lineage_file = object.write_json(LINEAGE_FILE, &lineage)?;
    let contents = DatasetContents {
        fingerprint: manifest_file.sha256.clone(),
        sequence_length: manifest.sequence_length,
        strategy: manifest.strategy,
        format: manifest.format,
        id_type: manifest.id_type,
        splits: splits.clone(),
        sources: manifest.sources,
        files: [manifest.files, vec![manifest_file, card_file, lineage_file]].concat(),
    };
    context.make(object, &contents)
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
    manifest.files.extend(manifest.format.get().write_metadata(object, "", &entries)?);
    manifest.files.extend(entries.into_iter().flat_map(|(_, files)| files));
    Ok(())
}

/// Makes each source's folder a dataset of the same format, with only a validation split.
fn link_source_folders(
    object: &mut NewObject,
    manifest: &mut Manifest,
    written: &[(&PartPlan, &Written)],
) -> Result<()> {
    for parts in written.chunk_by(|(a, _), (b, _)| a.folder == b.folder) {
        let files = parts.iter().flat_map(|(_, written)| &written.files);
        files.clone().try_for_each(|(blob, entry)| object.link(&entry.path, blob).map(drop))?;
        let entries: Vec<_> = files.map(|(_, entry)| entry.clone()).collect();
        let splits = [(Split::Validation, entries.clone())];
        manifest.files.extend(manifest.format.get().write_metadata(
            object,
            &parts[0].0.folder,
            &splits,
        )?);
        manifest.files.extend(entries);
    }
    Ok(())
}
