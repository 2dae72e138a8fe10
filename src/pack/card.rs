//! The README that a dataset carries.

use itertools::Itertools;
use serde_json::Value;

use super::blend::SourceStats;
use super::{Manifest, PackStats};

pub const CARD_FILE: &str = "README.md";

pub fn card(name: &str, manifest: &Manifest, lineage: &Value) -> String {
    let format = manifest.format.get();
    let splits = manifest.splits.iter().map(|(split, files)| {
        let PackStats { documents, tokens, sequences, .. } = files.stats;
        format!(
            "| {} | {documents} | {tokens} | {sequences} | {} |\n",
            split.as_str(),
            files.parts.len()
        )
    });
    let training = manifest.trainer.map_or(String::new(), |trainer| {
        format!(
            "## Training\n\nThe dataset was packed for the trainer `{}`. Run this in its folder to \
             train a tiny model for ten steps, and then put your own model in.\n\n\
             ```python\n{}```\n\n",
            trainer.name(),
            trainer.script()
        )
    });
    // No line of JSON can close the fence, whatever its strings hold.
    format!(
        "{}# {name}\n\nToken ids for pre-training, packed by corpusmill. In this folder:\n\n\
         ```python\n{}\n```\n\n`transformers.AutoTokenizer.from_pretrained(\"tokenizer\")` decodes \
         them. Each document ends with the id {}.\n\
         `manifest.json` has the SHA-256 of each file.\n\n\
         | Split | Documents | Tokens | Sequences | Parts |\n|---|---|---|---|---|\n{}\n\
         {}{training}## Lineage\n\n```json\n{lineage:#}\n```\n",
        format.card_metadata(manifest),
        format.loader(manifest),
        manifest.eos_token_id,
        splits.format(""),
        sources(manifest),
    )
}

fn sources(manifest: &Manifest) -> String {
    if manifest.sources.is_empty() {
        return String::new();
    }
    let rows = manifest.sources.iter().map(|source| {
        let SourceStats { name, documents, tokens, share, epochs, validation, .. } = source;
        // A name may be the value of a field, and must not be read as Markdown.
        let name = name.chars().map(|c| match c.is_alphanumeric() || "-_./() ".contains(c) {
            true => c.to_string(),
            false => format!("&#{};", u32::from(c)),
        });
        let about = if source.is_estimated { "≈ " } else { "" };
        let folder =
            validation.folder.as_ref().map_or(String::new(), |folder| format!("`{folder}`"));
        format!(
            "| {} | {documents} | {tokens} | {:.2}% | {about}{epochs:.3} | {folder} |\n",
            name.format(""),
            100.0 * share
        )
    });
    format!(
        "## Sources\n\nThe figures are those of the train split. Each folder has the source's \
         validation documents alone, in the dataset's format.\n\n\
         | Source | Documents | Tokens | Share | Epochs | Folder |\n|---|---|---|---|---|---|\n{}\n",
        rows.format("")
    )
}
