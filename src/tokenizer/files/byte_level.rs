//! The JSON of the pre-tokenizer and decoder steps in our byte-level files. Training writes these
//! steps, and the fast path recognizes them.

use serde_json::{Value, json};

use crate::tokenizer::wordpiece::MAX_WORD_BYTES;

pub fn isolate(pattern: &str) -> Value {
    json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
}

/// Returns the step that cuts byte-level WordPiece's words to [`MAX_WORD_BYTES`].
pub fn word_cutter() -> Value {
    isolate(&format!(".{{1,{MAX_WORD_BYTES}}}"))
}

/// Returns a step that puts a space before a text that lacks one. `ByteLevel` can do that too, but
/// after another cut it would do so to every piece.
pub fn prefix_space() -> Value {
    json!({"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": false})
}

/// Returns the decoder of a byte-level file whose inner tokens have `prefix`.
pub fn byte_level_decoder(prefix: Option<&str>) -> Value {
    let strip = prefix
        .map(|prefix| json!({"type": "Replace", "pattern": {"String": prefix}, "content": ""}));
    sequence("decoders", strip.into_iter().chain([byte_level()]).collect())
}

pub fn byte_level() -> Value {
    json!({
        "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false,
    })
}

pub fn sequence(field: &str, mut steps: Vec<Value>) -> Value {
    if steps.len() > 1 { json!({"type": "Sequence", field: steps}) } else { steps.pop().into() }
}
