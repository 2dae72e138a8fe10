//! The README that a dataset carries.

use itertools::Itertools;
use serde_json::Value;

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
         {training}## Lineage\n\n```json\n{lineage:#}\n```\n",
        format.card_metadata(manifest),
        format.loader(manifest),
        manifest.eos_token_id,
        splits.format(""),
    )
}
