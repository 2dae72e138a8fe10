//! Prints warnings and errors. The server's messages name the API's options, and are printed as
//! they are. A separate hint names the flags that set those options.

use std::fmt::Display;

use crate::error::{Code, Error};

pub const READ_OPTIONS_HINT: &str = "The reading options are the flags `--input-format` (for \
    `format`), `--text-field`, `--id-field`, `--documents`, `--encoding` and `--strict`.";

pub fn warn(warning: impl Display) {
    print("warning", warning);
}

pub fn hint(hint: impl Display) {
    print("hint", hint);
}

pub fn print_error(error: &anyhow::Error) {
    print("error", format!("{error:#}"));
    if let Some(advice) = error.downcast_ref::<Error>().and_then(hint_for) {
        hint(advice);
    }
}

fn print(label: &str, message: impl Display) {
    // A message may quote a file, whose escape sequences must not reach the terminal.
    eprintln!("{label}: {}", message.to_string().replace(char::is_control, " "));
}

fn hint_for(error: &Error) -> Option<String> {
    match error.code {
        Code::Unauthorized => Some("Give the token with `--token` or `--token-file`.".into()),
        Code::UnreadableFile => Some(READ_OPTIONS_HINT.into()),
        _ => {
            let flag = flag_for(error.pointer.as_deref()?)?;
            Some(format!("The flag for this setting is `{flag}`."))
        }
    }
}

/// Returns the flag that sets the part of a spec or of the reading options at `pointer`.
fn flag_for(pointer: &str) -> Option<&'static str> {
    Some(match pointer {
        "/encoding" => "--encoding",
        "/tokenizer" => "--tokenizer",
        "/output" => "--name",
        "/clean/preset" => "--preset",
        "/train/algorithm" => "--algorithm",
        "/train/vocab_size" => "--vocab-size",
        "/train/pre_tokenizer" => "--pre-tokenizer",
        "/pack/sequence_length" => "--sequence-length",
        "/pack/validation_fraction" => "--validation-fraction",
        "/pack/format" => "--format",
        _ => return None,
    })
}
