//! Writes a tokenizer into a model's folder, so that `AutoTokenizer` loads it as it is.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::tokenizer::{
    CONFIG_FILE, TOKENIZER_FILE, Tokenizer, TokenizerFiles, TokenizerInfo, kept_settings,
};

/// For these types of model, `AutoTokenizer` ignores the class that a folder names. It takes one
/// that rebuilds the normalizer and pre-tokenizer in the model's original way.
const TYPES_WITH_FORCED_CLASS: [&str; 7] = [
    "qwen2",
    "qwen3_5",
    "qwen3_5_moe",
    "qwen3_5_moe_text",
    "qwen4_exp",
    "hyperclovax_vision_v2",
    "siglip2",
];
const CLASS_MODULE: &str = "tokenization_saved";
const CLASS_SOURCE: &str = "from transformers import PreTrainedTokenizerFast


class SavedTokenizer(PreTrainedTokenizerFast):
    \"\"\"Loads tokenizer.json as it is.\"\"\"
";

/// Writes the `new` tokenizer, with those settings of the `old` one that still apply.
pub fn write_tokenizer(
    folder: &Path,
    (new, mut files): (&Tokenizer, TokenizerFiles),
    old: &TokenizerFiles,
    model_config: &Value,
) -> Result<()> {
    let is_known = |token: &str| new.is_special(token).unwrap_or(false);
    // The chat template and the limit on length are the model's, and so take precedence.
    let configs = [old.config(), files.config()];
    files.settings.extend(kept_settings(&configs, is_known));
    let mut config = files.config();
    if TYPES_WITH_FORCED_CLASS.iter().any(|kind| model_config["model_type"] == *kind) {
        // Naming any class here stops that. The module is run only with `trust_remote_code`.
        config["auto_map"] =
            json!({"AutoTokenizer": [null, format!("{CLASS_MODULE}.SavedTokenizer")]});
        fs::write(folder.join(format!("{CLASS_MODULE}.py")), CLASS_SOURCE)?;
    }
    fs::write(folder.join(CONFIG_FILE), format!("{config:#}\n"))?;
    Ok(fs::write(folder.join(TOKENIZER_FILE), &files.json)?)
}

/// Returns the special tokens in the `old` chat template that are plain text to the `new`
/// tokenizer.
pub fn lost_template_tokens(
    old: &TokenizerFiles,
    info: &TokenizerInfo,
    new: &Tokenizer,
) -> Vec<String> {
    let template = old.settings.get("chat_template").unwrap_or_default().to_string();
    let is_lost =
        |token: &&String| template.contains(*token) && !new.is_special(token).unwrap_or(false);
    info.special_tokens.iter().filter(is_lost).cloned().collect()
}
