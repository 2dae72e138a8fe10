//! Sorts an import's files into those that were read and those that were skipped.

use itertools::Itertools;

use super::read::ReadFile;
use super::result::{SkippedFile, SkippedFiles};
use crate::corpus::read::{Format, HIDDEN_REASON};
use crate::corpus::{Found, Skip};
use crate::error::{Code, Result};

const MAX_SKIPPED_EXAMPLES: usize = 100;
const MAX_FILE_WARNINGS: usize = 10;

#[derive(Default)]
pub struct Outcomes {
    pub read: Vec<(String, ReadFile)>,
    unreadable: Vec<SkippedFile>,
    unreadable_bytes: u64,
    passed_over: Vec<SkippedFile>,
}

impl Outcomes {
    /// `outputs` has an item for each of the `listed` files that could be opened.
    pub fn new(
        listed: Vec<Found>,
        mut outputs: impl Iterator<Item = Result<ReadFile, Skip>>,
    ) -> Self {
        let mut outcomes = Self::default();
        for Found { name: file, bytes, .. } in listed {
            match bytes.clone().and_then(|_| outputs.next().expect("each file has an output")) {
                Ok(output) => outcomes.read.push((file, output)),
                Err(Skip::PassedOver(reason)) => {
                    outcomes.passed_over.push(SkippedFile { file, reason });
                }
                Err(Skip::Unreadable(reason) | Skip::Failed(reason)) => {
                    outcomes.unreadable_bytes += bytes.unwrap_or(0);
                    outcomes.unreadable.push(SkippedFile { file, reason });
                }
            }
        }
        outcomes
    }

    pub fn read_bytes(&self) -> u64 {
        self.read.iter().map(|(_, file)| file.report.bytes).sum()
    }

    pub fn skipped_records(&self) -> u64 {
        self.read.iter().map(|(_, file)| file.report.skipped.count).sum()
    }

    pub fn skipped_files(&self) -> SkippedFiles {
        let skipped = self.unreadable.iter().chain(&self.passed_over);
        SkippedFiles {
            count: skipped.clone().count() as u64,
            hidden: skipped.clone().filter(|file| file.reason == HIDDEN_REASON).count() as u64,
            examples: skipped.take(MAX_SKIPPED_EXAMPLES).cloned().collect(),
        }
    }

    /// Returns the warnings, or an error if too much was unreadable to add anything.
    pub fn check(&self, is_strict: bool) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let total = self.read.len() + self.unreadable.len() + self.passed_over.len();
        for (files, outcome) in
            [(&self.unreadable, "could not be imported"), (&self.passed_over, "were left out")]
        {
            if let Some(SkippedFile { file, reason }) = files.first() {
                let count = files.len();
                warnings.push(format!(
                    "{count} of {total} files {outcome}. The first is `{file}`: {reason}"
                ));
            }
        }
        let has_failed = self.read.is_empty()
            || self.unreadable_bytes > self.read_bytes()
            || (is_strict && !self.unreadable.is_empty());
        if let Some(summary) = warnings.first().filter(|_| has_failed) {
            let detail = format!("Nothing was added, since {summary}");
            return Err(Code::UnreadableFile.error(detail).at("/import/uri"));
        }
        let plain = self.read.iter().filter(|(_, file)| file.report.format == Format::Text);
        let plain = plain.map(|(name, _)| name).collect_vec();
        if (1..self.read.len()).contains(&plain.len()) {
            warnings.push(format!(
                "Beside the files of records, {} were read as plain text, such as `{}`. A glob can \
                 leave them out.",
                plain.len(),
                plain[0]
            ));
        }
        if let records @ 1.. = self.skipped_records() {
            warnings.push(format!(
                "{records} records were skipped. The corpus's `/files` says which and why."
            ));
        }
        let of_files = self.read.iter().flat_map(|(name, file)| {
            file.report.warnings.iter().map(move |warning| format!("`{name}`: {warning}"))
        });
        warnings.extend(of_files.take(MAX_FILE_WARNINGS));
        Ok(warnings)
    }
}
