//! Defines `corpusmill transfer`, which moves a model onto another tokenizer.

use std::path::PathBuf;

use crate::checkpoint::{TransferReport, transfer};

#[derive(clap::Args)]
pub struct Args {
    /// The model's folder, with config.json, tokenizer.json and safetensors weights. It is not
    /// changed.
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// The new tokenizer: its unpacked archive, or a tokenizer.json.
    #[arg(long, value_name = "PATH")]
    tokenizer: PathBuf,
    /// The folder to make.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Args { model, tokenizer, out }: Args) -> anyhow::Result<()> {
    let TransferReport { kept, averaged, tensors, left_out, lost_tokens } =
        transfer(&model, &tokenizer, &out)?;
    println!(
        "Wrote {}. In {}, {kept} tokens took one old row, and {averaged} got a mean of rows.",
        out.display(),
        tensors.join(" and ")
    );
    if !left_out.is_empty() {
        println!(
            "Left out, as folders or as files of the old tokenizer or weights: {}",
            left_out.join(", ")
        );
    }
    if !lost_tokens.is_empty() {
        eprintln!(
            "warning: the chat template has {}, which the new tokenizer reads as plain text. Name \
             them in `train.special_tokens`.",
            lost_tokens.join(", ")
        );
    }
    Ok(())
}
