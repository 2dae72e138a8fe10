//! The few lines with which `run` ends.

use itertools::Itertools;
use serde_json::Value;

use super::job::Job;
use crate::error::{Code, Result};
use crate::pages::parts::{count, decimal, percent, size, word};

pub struct Reading {
    files: u64,
    refused_files: u64,
    documents: u64,
    text_bytes: u64,
    skipped: u64,
}

impl Reading {
    /// From what the server said of each file. Fails if it refused most of their bytes.
    pub fn of(files: &[Value]) -> Result<Self> {
        let (refused, read): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| file.get("refused").is_some());
        let sum = |files: &[&Value], pointer: &str| -> u64 {
            files.iter().filter_map(|file| file.pointer(pointer)?.as_u64()).sum()
        };
        if let Some(largest) = refused
            .iter()
            .max_by_key(|file| file["bytes"].as_u64())
            .filter(|_| sum(&refused, "/bytes") > sum(&read, "/bytes"))
        {
            let why = largest["refused"].as_str().unwrap_or_default();
            return Err(Code::UnreadableFile.error(if files.len() == 1 {
                why.into()
            } else {
                format!("most of the input is unreadable; a glob can leave files out. {why}")
            }));
        }
        let (documents, text_bytes, skipped) =
            (sum(&read, "/documents"), sum(&read, "/text_bytes"), sum(&read, "/skipped/count"));
        Ok(Self {
            files: read.len() as u64,
            refused_files: refused.len() as u64,
            documents,
            text_bytes,
            skipped,
        })
    }
}

fn several(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn summary(reading: &Reading, Job { spec, result, .. }: &Job) -> String {
    let mut lines = vec![format!(
        "Read {}, with {} of text, from {}.",
        several(reading.documents, "document"),
        size(reading.text_bytes),
        several(reading.files, "file")
    )];
    if reading.skipped + reading.refused_files > 0 {
        lines.push(format!(
            "Skipped {} and {}. inputs.json says why.",
            several(reading.skipped, "record"),
            several(reading.refused_files, "file")
        ));
    }
    if let Some(clean) = &result.clean {
        let reasons = clean
            .steps
            .iter()
            .flat_map(|step| {
                step.reasons.iter().map(|(reason, count)| (*count, &step.step, reason))
            })
            .sorted()
            .rev()
            .collect_vec();
        let others = if reasons.is_empty() { "" } else { " removed.jsonl lists the others:" };
        lines.push(format!(
            "Kept {} ({}).{others}",
            count(clean.documents_out),
            percent(clean.documents_out, clean.documents_in)
        ));
        lines.extend(reasons.iter().map(|(documents, step, reason)| {
            format!("{:>12}  {step}: {reason}", count(*documents))
        }));
    }
    if let Some(train) = &result.train {
        let measured = train.metrics.as_ref().and_then(|metrics| metrics.figures.bytes_per_token);
        let measured = measured.map_or(String::new(), |figure| {
            format!(", at {figure:.2} bytes per token on held-out text")
        });
        lines
            .push(format!("Trained a vocabulary of {}{measured}.", count(train.vocab_size as u64)));
    }
    for row in result
        .evaluate
        .iter()
        .flat_map(|evaluate| &evaluate.metrics)
        .filter(|row| row.group.is_none())
    {
        lines.push(format!(
            "Measured {} at {} bytes per token.",
            row.tokenizer,
            decimal(row.figures.bytes_per_token)
        ));
    }
    if let Some(sweep) = &result.sweep {
        lines.push(format!(
            "Swept {}, which the report compares.",
            several(sweep.points.len() as u64, "tokenizer")
        ));
        lines.extend(sweep.recommendation.iter().flatten().map(|found| {
            let [memory, time] = [found.sizing.memory_optimal, found.sizing.inference_optimal]
                .map(|size| count(size as u64));
            format!(
                "For {} with {}, memory is least at {memory} tokens, and time at {time}.",
                word(&found.algorithm),
                word(&found.pre_tokenizer)
            )
        }));
    }
    if let Some(total) = result.pack.as_ref().map(|pack| pack.total) {
        let text_bytes = result.clean.as_ref().map_or(reading.text_bytes, |clean| clean.bytes_out);
        lines.push(format!(
            "Packed {}, at {:.2} bytes per token, into {}.",
            several(total.tokens, "token"),
            text_bytes as f64 / total.tokens as f64,
            several(total.sequences, "sequence")
        ));
        if let Some(saved @ 1..) = total.concatenation.cuts.checked_sub(total.cuts)
            && spec["pack"]["strategy"] == "best_fit"
        {
            lines.push(format!(
                "That took {}, {} fewer than concatenation's {}.",
                several(total.cuts, "cut"),
                percent(saved, total.concatenation.cuts),
                count(total.concatenation.cuts)
            ));
        }
    }
    lines.join("\n") + "\n"
}
