//! Writes the few lines with which `run` ends.

use itertools::Itertools;

use super::plural::several;
use crate::cli::run::input_report::InputTotals;
use crate::operations::{JobResult, JobSpec};
use crate::pack::{PackStats, Split, Strategy};
use crate::pages::parts::{count, decimal, percent, size, word};

pub fn summary(inputs: &InputTotals, spec: &JobSpec, result: &JobResult) -> String {
    let mut lines = vec![format!(
        "Read {}, with {} of text, from {}.",
        several(inputs.documents, "document"),
        size(inputs.text_bytes),
        several(inputs.read_files, "file")
    )];
    if inputs.skipped_records + inputs.refused_files > 0 {
        lines.push(format!(
            "Skipped {} and {}. inputs.json says why.",
            several(inputs.skipped_records, "record"),
            several(inputs.refused_files, "file")
        ));
    }
    if let Some(classifier) = &result.train_classifier {
        let documents = classifier.trained.positive + classifier.trained.negative;
        let auc = classifier.auc.map(|auc| format!(", with an AUC of {auc:.3} on held-out ones"));
        lines.push(format!(
            "Trained model.bin on {}{}.",
            several(documents, "document"),
            auc.unwrap_or_default()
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
        for step in clean.steps.iter().filter(|step| step.flagged > 0) {
            lines.push(format!("`{}` flagged {}.", step.step, several(step.flagged, "document")));
        }
    }
    if let Some(profile) = &result.profile {
        let fields = several(profile.whole.fields.len() as u64, "field");
        lines.push(format!(
            "Profiled {fields}. The report plots them, and job.json has the figures."
        ));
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
            let memory = count(found.sizing.memory_optimal as u64);
            let time = count(found.sizing.inference_optimal as u64);
            format!(
                "For {} with {}, memory is least at {memory} tokens, and time at {time}.",
                word(&found.algorithm),
                word(&found.pre_tokenizer)
            )
        }));
    }
    if let Some(pack) = result
        .pack
        .as_ref()
        .filter(|_| spec.pack.as_ref().is_some_and(|pack| pack.is_blend() || pack.dry_run))
    {
        let verb = if pack.dataset.is_some() { "Packed" } else { "Would pack" };
        let PackStats { tokens, sequences, .. } = pack.splits[&Split::Train];
        lines.push(format!(
            "{verb} {} into {} for the train split:",
            several(tokens, "token"),
            several(sequences, "sequence")
        ));
        lines.extend(pack.sources.iter().map(|source| {
            let share = 100.0 * source.share;
            format!(
                "{:>16}  {share:5.1}%  {:.2} epochs  {}",
                count(source.tokens),
                source.epochs,
                source.name.escape_debug()
            )
        }));
    } else if let Some(total) = result.pack.as_ref().map(|pack| pack.total) {
        // The size of the server's own corpora is not known here.
        let read_bytes = spec.corpora.is_none().then_some(inputs.text_bytes);
        let text_bytes = result.clean.as_ref().map(|clean| clean.bytes_out).or(read_bytes);
        let rate =
            |bytes| format!(", at {:.2} bytes per token,", bytes as f64 / total.tokens as f64);
        lines.push(format!(
            "Packed {}{} into {}.",
            several(total.tokens, "token"),
            text_bytes.map_or(String::new(), rate),
            several(total.sequences, "sequence")
        ));
        if let Some(saved @ 1..) = total.concatenation.cuts.checked_sub(total.cuts)
            && spec.pack.as_ref().is_some_and(|pack| matches!(pack.strategy, Strategy::BestFit))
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
