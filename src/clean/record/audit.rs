//! Checks that every document is accounted for, and warns of steps that removed most of them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::StepTally;
use crate::error::{Code, Error, Result};
use crate::expression::{MissingFields, wrong_type_warning};

const MAX_FILE_WARNINGS: usize = 10;

/// How many documents a step removed from one shard.
#[derive(Serialize, Deserialize)]
pub struct ShardLoss {
    /// Holds the position at which the shard begins.
    pub start: u64,
    pub step: usize,
    pub removed: u64,
}

/// Returns warnings, or an error if nothing is left or the counts do not add up. A failed job has
/// no warnings, so the error repeats the `earlier_warnings`, which may hold its cause.
pub fn audit_corpus(
    tallies: &[StepTally],
    earlier_warnings: &[String],
    documents_in: u64,
    documents_out: u64,
) -> Result<Vec<String>> {
    let mut left = documents_in;
    let mut warnings = Vec::new();
    for tally @ StepTally { step, removed, reasons, .. } in tallies {
        if *removed >= left {
            let reason =
                reasons.iter().max_by_key(|(_, count)| **count).map_or("", |(reason, _)| reason);
            let removed = match left {
                1 => "the only document that reached it,".into(),
                _ => format!("all {left} documents that reached it, most"),
            };
            let detail = format!(
                "`{step}` removed {removed} as `{reason}`. A server's `/v1/preview` shows examples. \
                 Loosen the step, or leave it out."
            );
            let detail = [&detail].into_iter().chain(earlier_warnings).join(" ");
            return Err(Code::NoDocuments.error(detail).at("/clean"));
        }
        if tally.skipped == left {
            warnings.push(format!(
                "The `when` of `{step}` is true for no document, so the step did nothing."
            ));
        }
        if removed * 2 > left && !tally.removed_a_quota() {
            warnings.push(format!(
                "`{step}` removed {removed} of the {left} documents that reached it. The corpus's \
                 `/removed` says why."
            ));
        }
        left -= removed;
    }
    if left != documents_out {
        return Err(Error::internal(format!(
            "The ledger leaves {left} documents, but {documents_out} were written."
        )));
    }
    Ok(warnings)
}

/// Warns of the fields that steps looked for in vain, could not use, or left personal data in.
/// `documents` is the subject for a field that is missing, such as "no document".
pub fn audit_steps(
    tallies: &[StepTally],
    missing: &[MissingFields],
    documents: &str,
) -> Vec<String> {
    let of_step = |(tally, missing): (&StepTally, &MissingFields)| {
        let wrong_types = wrong_type_warning(&tally.step, &tally.wrong_types);
        let not_html = (tally.not_html > 0).then(|| {
            format!(
                "`{}` left {} documents as they are: they are not HTML.",
                tally.step, tally.not_html
            )
        });
        let not_latin = (tally.not_latin > 0).then(|| {
            format!(
                "The duplicates that `{}` found include {} in another script than Latin. Its \
                 default model knows only English, and takes such texts for alike. Give it a \
                 multilingual `model`, or spare them with `when`.",
                tally.step, tally.not_latin
            )
        });
        let missing = missing.warnings(&tally.step, documents).into_iter();
        missing.chain(wrong_types).chain(not_html).chain(not_latin)
    };
    tallies.iter().zip(missing).flat_map(of_step).chain(unmasked_fields(tallies)).collect()
}

fn unmasked_fields(tallies: &[StepTally]) -> Vec<String> {
    let warning = |StepTally { step, unmasked_fields, .. }: &StepTally| {
        let fields = unmasked_fields.iter().map(|(field, count)| format!("`{field}` ({count})"));
        format!(
            "`{step}` left addresses or secrets in these metadata fields, in this many documents: \
             {}. To mask them too, name them in the step's `fields`.",
            fields.format(", ")
        )
    };
    tallies.iter().filter(|tally| !tally.unmasked_fields.is_empty()).map(warning).collect()
}

/// Warns of files that one step mostly removed. `files` has each file's name and number of
/// documents, in order, and the first of them is at `start`.
pub fn audit_files(
    tallies: &[StepTally],
    files: &[(String, u64)],
    start: u64,
    losses: &[ShardLoss],
) -> Vec<String> {
    if files.len() < 2 {
        return Vec::new();
    }
    let ends: Vec<u64> = files
        .iter()
        .scan(start, |end, (_, documents)| Some(*end + documents).inspect(|next| *end = *next))
        .collect();
    let mut removed = BTreeMap::<(usize, usize), u64>::new();
    for loss in losses.iter().filter(|loss| (start..ends[ends.len() - 1]).contains(&loss.start)) {
        *removed.entry((ends.partition_point(|end| *end <= loss.start), loss.step)).or_default() +=
            loss.removed;
    }
    // Where each file is one document, the ledger already tells which were removed.
    let heavy = removed
        .into_iter()
        .filter(|((_, step), _)| !tallies[*step].removed_a_quota())
        .filter(|((file, _), removed)| *removed > 1 && removed * 2 > files[*file].1);
    let warning = |((file, step), removed): ((usize, usize), u64)| {
        format!(
            "`{}` removed {removed} of the {} documents of the file `{}`.",
            tallies[step].step, files[file].1, files[file].0
        )
    };
    let mut warnings: Vec<_> = heavy.map(warning).collect();
    if warnings.len() > MAX_FILE_WARNINGS {
        let more = warnings.split_off(MAX_FILE_WARNINGS).len();
        warnings.push(format!("A step removed most of {more} more files."));
    }
    warnings
}
